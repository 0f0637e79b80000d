#include "engine/load.h"
#include "model/schema.h"
#include "unit.h"

// Names that look like the boundary between two events, and faults that need mending.
static void add_event(struct text *trace, uint64_t *seed, int index, bool damages) {
    static const char *const names[] = {
        "gemm", "a},{\\\"ph\\\": \\\"X\\\"", "}]", "é", "bare \" quote", "raw\nline"};
    static const char *const categories[] = {"kernel", "cpu_op", "cuda_runtime", "python_function"};
    static const char *const spaces[] = {"", " ", "\n  ", "\r\n\t"};
    const char *space = spaces[random_below(seed, COUNT_OF(spaces))];
    text_format(trace,
                "%s%s{%s\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": 1, \"tid\": 7,%s"
                "\"ts\": %d.%03d, \"dur\": %d, \"args\": {\"correlation\": %d, \"device\": 0, "
                "\"nested\": [{\"ph\": \"X\"},%s{\"ph\": \"X\", \"cat\": \"kernel\"}]}}",
                index ? "," : "", space, space,
                categories[random_below(seed, COUNT_OF(categories))],
                names[random_below(seed, damages ? 6 : 4)], space, index * 10,
                (int)random_below(seed, 1000), (int)random_below(seed, 9), index / 2, space);
}

static void assert_same_profiles(const struct profile *a, const struct profile *b) {
    for (enum set_id set = 0; set < SET_COUNT; set++) {
        size_t rows = set_rows(a, set);
        assert_int_equal(rows, set_rows(b, set));
        for (size_t column = 0; rows && column < profile_schema[set].column_count; column++) {
            enum value_type type = profile_schema[set].columns[column].type;
            const string_id *one = set_column(a, set, column), *other = set_column(b, set, column);
            assert_int_equal(!one, !other);
            if (!one || !other)
                continue;
            if (type != VALUE_TEXT)
                assert_memory_equal(one, other, rows * value_size(type));
            for (size_t row = 0; type == VALUE_TEXT && row < rows; row++)
                assert_true(same_text(text_of(a, one[row]), text_of(b, other[row])));
        }
    }
}

TEST(neither_chunks_nor_threads_change_a_profile) {
    enum { EVENTS = 300 };
    for (uint64_t round = 0, seed = 7; round < 60; round++) {
        SCOPED(text_free) struct text trace = {0};
        text_add(&trace, "{\"traceEvents\": [");
        for (int i = 0; i < EVENTS; i++)
            add_event(&trace, &seed, i, round % 2);
        text_add(&trace, "], \"distributedInfo\": {\"rank\": 3}}");
        bool is_cut = round % 3 == 2;
        size_t length = trace.length - (is_cut ? (size_t)random_below(&seed, 5000) : 0);

        SCOPED(profile_free) struct profile whole = {0};
        SCOPED(profile_free) struct profile chunked = {0};
        struct read_options options = {.parts = PARTS_ALL, .threads = 1};
        struct error error;
        assert_true(read_memory(trace.bytes, length, &options, &whole, &error));
        assert_true(is_cut || whole.work.count + whole.calls.count + whole.ranges.count == EVENTS);
        options.threads = 1 + (unsigned)random_below(&seed, 4);
        options.chunk_bytes = 64 + (size_t)random_below(&seed, 3000);
        assert_true(read_memory(trace.bytes, length, &options, &chunked, &error));
        assert_same_profiles(&whole, &chunked);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neither_chunks_nor_threads_change_a_profile)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
