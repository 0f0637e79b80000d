#include "codec/json_mend.h"
#include "codec/json_tree.h"
#include "unit.h"

struct answers {
    uint32_t equal, are, below;
    ptrdiff_t scanned; // -1 for a refusal
};

ALWAYS_INLINE struct answers ask(enum isa isa, const char *text, char probe) {
    enum json_fault fault;
    const char *end = json_scan_value(isa, text, 0, &fault);
    return (struct answers){bytes_equal(isa, text, text + 3), bytes_are(isa, text, probe),
                            bytes_below(isa, text, probe), end ? end - text : -1};
}

#ifdef TARGET_AVX2
TARGET_AVX2
#endif
static struct answers ask_avx2(const char *text, char probe) {
    return ask(ISA_AVX2, text, probe);
}

static void assert_same_answers(struct answers found, struct answers expected) {
    assert_int_equal(found.equal, expected.equal);
    assert_int_equal(found.are, expected.are);
    assert_int_equal(found.below, expected.below);
    assert_int_equal(found.scanned, expected.scanned);
}

// Returns how much the scalar twin scanned, having checked that every vector path agrees.
static ptrdiff_t scan_with_every_isa(const char *bytes, size_t length, char probe) {
    SCOPED(text_free) struct text text = {0};
    text_append(&text, bytes, length);
    json_pad(&text);
    struct answers scalar = ask(ISA_SCALAR, text.bytes, probe);
    assert_same_answers(ask(ISA_BASELINE, text.bytes, probe), scalar);
    if (best_isa() == ISA_AVX2)
        assert_same_answers(ask_avx2(text.bytes, probe), scalar);
    return scalar.scanned;
}

static ptrdiff_t scan(const char *text) {
    return scan_with_every_isa(text, strlen(text), '"');
}

TEST(vector_paths_agree_with_the_scalar_twin_on_any_bytes) {
    static const char alphabet[] = "\"\\u0123456789.eE-+ \n[]{}:,ab\xc3\xa9\xff\x01";
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        char bytes[100];
        size_t length = (size_t)random_below(&seed, sizeof bytes);
        int64_t variety = 1 + random_below(&seed, 12);
        for (size_t i = 0; i < length; i++)
            bytes[i] = random_below(&seed, variety)
                           ? '7'
                           : alphabet[random_below(&seed, sizeof alphabet - 1)];
        if (round % 2)
            bytes[0] = '"';
        scan_with_every_isa(bytes, length, (char)random_next(&seed));
    }
}

TEST(a_string_ends_at_its_quote_wherever_an_escape_falls) {
    for (size_t before = 0; before < 100; before++) {
        SCOPED(text_free) struct text string = {0};
        text_add_char(&string, '"');
        text_repeat(&string, "a", before);
        text_add(&string, "\\\"é\\\\\" and more");
        assert_int_equal(scan(string.bytes), before + 8);
    }
}

// The grammar of RFC 8259.
TEST(valid_values_are_scanned_whole_and_invalid_ones_refused) {
    static const char *const valid[] = {"0",    "-1.5e+3", "12345678901234567890123456789012345.5",
                                        "true", "null",    "\"\\u00e9\\n\"",
                                        "[]",   "{ }",     "[1, [2, {\"a\" : [\n    3]}], \"]\"]"};
    static const char *const invalid[] = {
        "",       "-",        ".5",   "1e",    "tru",     "inf",    "\"a", "\"\\x\"", "\"\\u12\"",
        "\"\n\"", "\"\xff\"", "[1,]", "[1 2]", "{\"a\"}", "{1: 2}", "[}",  "[[]"};
    for (size_t i = 0; i < COUNT_OF(valid); i++)
        assert_int_equal(scan(valid[i]), strlen(valid[i]));
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_int_equal(scan(invalid[i]), -1);
}

TEST(nesting_is_refused_just_past_the_limit) {
    for (size_t depth = JSON_DEEPEST; depth <= JSON_DEEPEST + 1; depth++) {
        SCOPED(text_free) struct text text = {0};
        text_repeat(&text, "[", depth);
        text_repeat(&text, "]", depth);
        assert_int_equal(scan(text.bytes), depth == JSON_DEEPEST ? (ptrdiff_t)text.length : -1);
    }
}

TEST(escapes_become_utf8) {
    static const char text[] = "\"\\u00e9\\ud83d\\ude00\\t\\/\"";
    SCOPED(arena_free) struct arena arena = {0};
    struct error error;
    assert_string_equal(json_string(json_parse(text, strlen(text), &arena, &error)), "é😀\t/");
}

static void check_mended_name(const char *damaged, const char *name) {
    static const char *const keys[] = {"name", "dur", NULL};
    SCOPED(text_free) struct text text = {0};
    SCOPED(text_free) struct text mended = {0};
    SCOPED(arena_free) struct arena arena = {0};
    text_add(&text, damaged);
    json_pad(&text);
    struct json_damaged whole = {text.bytes + text.length, true, keys};
    enum json_fault fault;
    struct error error;
    assert_non_null(json_mend(text.bytes, &whole, &mended, &fault));
    const struct json *object = json_parse(mended.bytes, mended.length, &arena, &error);
    assert_non_null(object);
    assert_string_equal(json_string(json_member(object, "name")), name);
    assert_int_equal(json_scaled(json_member(object, "dur"), 3), 1500);
}

TEST(no_exponent_after_a_decimal_comma_makes_the_mender_write_invalid_json) {
    static const char *const endings[] = {"e", "e+", "-3", "+", "e1e1", "E-2", ".5", "e2.5"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        SCOPED(text_free) struct text text = {0}, mended = {0};
        SCOPED(arena_free) struct arena arena = {0};
        text_format(&text, "{\"a\": 1,2%s}", endings[i]);
        json_pad(&text);
        struct json_damaged whole = {text.bytes + text.length, true, NULL};
        enum json_fault fault;
        struct error error;
        bool is_mended = json_mend(text.bytes, &whole, &mended, &fault);
        assert_int_equal(is_mended, equals(endings[i], "E-2"));
        assert_true(!is_mended || json_parse(mended.bytes, mended.length, &arena, &error));
    }
}

TEST(the_mender_recovers_what_was_meant) {
    check_mended_name("{\"name\": \"say \"hi\" now\", \"dur\": 1.5}", "say \"hi\" now");
    check_mended_name("{\"name\": \"two\nlines\", \"dur\": 1.5}", "two\nlines");
    check_mended_name("{\"name\": \"C:\\Users\\x\", \"dur\": 1.5}", "C:\\Users\\x");
    check_mended_name("{\"name\": \"a\", \"x\": -inf, \"y\": nan, \"dur\": 1,5}", "a");
    check_mended_name("{\"name\": \"a\", \"x\": , \"dur\": 1.5,}", "a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_paths_agree_with_the_scalar_twin_on_any_bytes),
        cmocka_unit_test(a_string_ends_at_its_quote_wherever_an_escape_falls),
        cmocka_unit_test(valid_values_are_scanned_whole_and_invalid_ones_refused),
        cmocka_unit_test(nesting_is_refused_just_past_the_limit),
        cmocka_unit_test(escapes_become_utf8),
        cmocka_unit_test(no_exponent_after_a_decimal_comma_makes_the_mender_write_invalid_json),
        cmocka_unit_test(the_mender_recovers_what_was_meant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
