// Every verb, on traces that parse but make no sense. Its seeds have an event a line, and its
// mutations keep the syntax, so a finding is a trace that gpuscope itself can be run on.
#include <ctype.h>

#include "fuzz_questions.h"

extern const struct format kineto_format;

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

enum { MOST_MUTATIONS = 24, LONGEST_COPY = 4096 };

// Around the limits of times in microseconds, of durations, and of 32 and 64 bits.
// clang-format off
static const char *const extremes[] = {
    "0", "1", "2", "-1", "0.001", "255", "65536", "2147483648", "4294967295", "4294967296",
    "4503599627370", "4611686018427387", "4607182418800017", "-2305843009213693", "3037000500",
    "4611686018427387904", "9223372036854775807", "-9223372036854775807", "1e308"};
// clang-format on

struct mutation {
    char *bytes;
    size_t size, room;
    unsigned seed;
};

struct extent {
    size_t start, end;
};

static size_t below(struct mutation *trace, size_t limit) {
    return (size_t)rand_r(&trace->seed) % limit;
}

static void replace(struct mutation *trace, struct extent old, const char *text, size_t length) {
    char copy[LONGEST_COPY];
    size_t size = trace->size - (old.end - old.start) + length;
    if (size > trace->room || size == 0 || length > sizeof copy)
        return;
    memcpy(copy, text, length);
    memmove(trace->bytes + old.start + length, trace->bytes + old.end, trace->size - old.end);
    memcpy(trace->bytes + old.start, copy, length);
    trace->size = size;
}

static bool is_numeric(char byte) {
    return isdigit((unsigned char)byte) || (byte && strchr("-.e", byte));
}

// The first number that starts after `at`, or an empty extent.
static struct extent number_after(const struct mutation *trace, size_t at) {
    const char *bytes = trace->bytes;
    while (++at < trace->size)
        if (strchr(":,[#", bytes[at - 1]) && is_numeric(bytes[at]))
            break;
    size_t end = at;
    while (end < trace->size && is_numeric(bytes[end]))
        end++;
    return (struct extent){at, end};
}

// A number of some other event, under the same key.
static struct extent counterpart(struct mutation *trace, struct extent number) {
    size_t key = min_size(number.start, 4), from = below(trace, trace->size);
    const char *found =
        memmem(trace->bytes + from, trace->size - from, trace->bytes + number.start - key, key);
    return found ? number_after(trace, (size_t)(found - trace->bytes)) : number;
}

static struct extent some_line(struct mutation *trace) {
    size_t at = below(trace, trace->size);
    const char *start = memrchr(trace->bytes, '\n', at);
    const char *end = memchr(trace->bytes + at, '\n', trace->size - at);
    if (!start || !end)
        return (struct extent){0, 0};
    return (struct extent){(size_t)(start - trace->bytes), (size_t)(end - trace->bytes)};
}

// Half are starts and durations, since most arithmetic is on those.
static struct extent some_number(struct mutation *trace) {
    static const char *const keys[] = {"\"ts\"", "\"dur\"", "", ""};
    const char *key = keys[below(trace, COUNT_OF(keys))];
    size_t from = below(trace, trace->size);
    const char *found = memmem(trace->bytes + from, trace->size - from, key, strlen(key));
    return number_after(trace, found ? (size_t)(found - trace->bytes) : from);
}

static void mutate(struct mutation *trace) {
    struct extent number = some_number(trace);
    struct extent line = some_line(trace), other = counterpart(trace, number);
    const char *extreme = extremes[below(trace, COUNT_OF(extremes))];
    size_t choice = below(trace, 10);
    if (choice == 0 || number.start == number.end)
        replace(trace, line, "", 0);
    else if (choice == 1)
        replace(trace, (struct extent){line.end, line.end}, trace->bytes + line.start,
                line.end - line.start);
    else if (choice < 5)
        replace(trace, number, trace->bytes + other.start, other.end - other.start);
    else
        replace(trace, number, extreme, strlen(extreme));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    struct mutation trace = {(char *)data, size, room, seed};
    for (size_t left = 1 + below(&trace, MOST_MUTATIONS); size > 0 && left > 0; left--)
        mutate(&trace);
    return trace.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&kineto_format, data, size, ask_a_question);
}
