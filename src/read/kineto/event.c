#include "read/kineto/event.h"

#include "base/hash.h"
#include "base/number.h"

// Edges 1 and 2 stand for an unknown layout at that depth. Edge 0 is no one's child.
enum { ROOT = 0, FIRST_LEARNT = 3, DEPTH_OF_EVENTS = 2 };

static enum field field_of_key(const char *key, size_t length, int depth) {
#define KEY_TEXT(name, text) [FIELD_##name] = text,
    static const char *const keys[] = {EVENT_KEYS(KEY_TEXT) ARGUMENT_KEYS(KEY_TEXT)};
    enum field end = depth == 1 ? FIELD_LABEL : FIELD_COUNT;
    for (enum field field = depth == 1 ? FIELD_PHASE : FIELD_LABEL; field < end; field++)
        if (strncmp(keys[field], key, length) == 0 && keys[field][length] == '\0')
            return field;
    return FIELD_OTHER;
}

// Steps from the end of a value to the start of the next, or past the event, without any guess.
static const char *scan_between(const char *at, bool is_first, struct layout_edge *edge,
                                bool *may_recur, enum json_fault *fault) {
    for (*fault = JSON_INVALID;;) {
        at = json_skip_space(at);
        if (*at == '}') {
            at++;
            is_first = false;
            if (--edge->depth == 0)
                return at;
            continue;
        }
        if (!is_first && *at++ != ',')
            return NULL;
        const char *key = json_skip_space(at);
        if (*key != '"' || !(at = json_scan_string(ISA_BASELINE, key, fault)))
            return NULL;
        size_t length = (size_t)(at - key - 2);
        at = json_skip_space(at);
        if (*at != ':')
            return NULL;
        at = json_skip_space(at + 1);
        bool is_arguments = edge->depth == 1 && starts_with(key, "\"args\"");
        if (!is_arguments || *at != '{') {
            edge->field = field_of_key(key + 1, length, edge->depth);
            *may_recur = !is_arguments;
            return at;
        }
        at++;
        edge->depth = 2;
        is_first = true;
    }
}

// Adds the edge that leaves `from` at `*at`, and steps over it. NULL if the text is invalid.
__attribute__((noinline)) static const struct layout_edge *
learn_edge(struct event_scanner *scanner, const struct layout_edge *from, const char **at,
           enum json_fault *fault) {
    static const struct layout_edge end_of_event = {0};
    struct layout_edge edge = {.depth = from->depth};
    bool may_recur = true;
    const char *start = *at;
    if (!(*at = scan_between(start, from == &scanner->edges[ROOT], &edge, &may_recur, fault)))
        return NULL;
    size_t length = (size_t)(*at - start);
    if (!may_recur || length > LONGEST_EDGE || scanner->edge_count == LAYOUT_EDGES) {
        if (edge.depth == 0)
            return &end_of_event;
        scanner->edges[edge.depth].field = edge.field;
        return &scanner->edges[edge.depth];
    }
    memcpy(edge.text, start, length);
    edge.length = (uint8_t)length;
    edge.mask = UINT64_MAX >> (LONGEST_EDGE - length);
    uint16_t *link = &scanner->edges[from - scanner->edges].first_child;
    while (*link)
        link = &scanner->edges[*link].next_sibling;
    *link = scanner->edge_count++;
    scanner->edges[*link] = edge;
    return &scanner->edges[*link];
}

ALWAYS_INLINE bool edge_fits(enum isa isa, const struct layout_edge *edge, const char *at) {
    uint64_t same = bytes_equal(isa, edge->text, at);
    if (isa == ISA_AVX2 || edge->length > VECTOR_BYTES)
        same |= (uint64_t)bytes_equal(isa, edge->text + VECTOR_BYTES, at + VECTOR_BYTES) << 32;
    return (~same & edge->mask) == 0;
}

ALWAYS_INLINE const char *scan_with(enum isa isa, struct event_scanner *scanner, const char *at,
                                    struct event *event, enum json_fault *fault) {
    const struct layout_edge *edge = &scanner->edges[ROOT];
    uint64_t present = 0;
    for (at++;;) {
        unsigned next = edge->first_child;
        while (next && !edge_fits(isa, &scanner->edges[next], at))
            next = scanner->edges[next].next_sibling;
        if (LIKELY(next)) {
            edge = &scanner->edges[next];
            at += edge->length;
        } else {
            const char *position = at;
            if (!(edge = learn_edge(scanner, edge, &position, fault)))
                return NULL;
            at = position;
        }
        if (edge->depth == 0) {
            event->present = present;
            return at;
        }
        if (UNLIKELY(*at <= ' '))
            at = json_skip_space(at);
        const char *end = json_scan_value(isa, at, DEPTH_OF_EVENTS + edge->depth, fault);
        if (UNLIKELY(!end))
            return NULL;
        event->fields[edge->field] = (struct json_span){at, end};
        present |= UINT64_C(1) << edge->field;
        at = end;
    }
}

#define SCAN_AS(name, isa, ...)                                                                    \
    __VA_ARGS__ __attribute__((flatten)) static const char *name(                                  \
        struct event_scanner *scanner, const char *at, struct event *event,                        \
        enum json_fault *fault) {                                                                  \
        return scan_with(isa, scanner, at, event, fault);                                          \
    }
SCAN_AS(scan_scalar, ISA_SCALAR, )
SCAN_AS(scan_baseline, ISA_BASELINE, )
#ifdef TARGET_AVX2
SCAN_AS(scan_avx2, ISA_AVX2, TARGET_AVX2)
#endif

const char *scan_event(struct event_scanner *scanner, const char *at, struct event *event,
                       enum json_fault *fault) {
    event->start = at;
    if (UNLIKELY(scanner->edge_count == 0 || scanner->edge_count == LAYOUT_EDGES)) {
        for (int i = 0; i < FIRST_LEARNT; i++)
            scanner->edges[i] = (struct layout_edge){.depth = i == 2 ? 2 : 1};
        scanner->edge_count = FIRST_LEARNT;
    }
#ifdef TARGET_AVX2
    if (scanner->isa == ISA_AVX2)
        return scan_avx2(scanner, at, event, fault);
#endif
    return scanner->isa == ISA_SCALAR ? scan_scalar(scanner, at, event, fault)
                                      : scan_baseline(scanner, at, event, fault);
}

// The value of the `count` digits at `at`, from 1 to 8 of them.
static inline uint64_t digits_value(const char *at, unsigned count) {
    uint64_t word = (load_u64(at) & 0x0F0F0F0F0F0F0F0FU) << (64 - 8 * count);
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFFU;
}

// Digits with at most `scale` decimals, as nearly all are; UNKNOWN for anything else.
static inline int64_t plain_number(const char *at, size_t length, int scale) {
    static const uint64_t powers[] = {1, 10, 100, 1000};
    uint32_t others =
        ~bytes_below(ISA_BASELINE, at, '9' + 1) | bytes_below(ISA_BASELINE, at, '0') | 1U << 24;
    unsigned whole = __builtin_ctz(others);
    size_t decimals = length > whole ? length - whole - 1 : 0;
    if (whole - 1 >= 16 || whole > length || decimals > (size_t)scale ||
        (length > whole && (at[whole] != '.' || (others >> (whole + 1) & ~(~0U << decimals)))))
        return UNKNOWN;
    uint64_t value =
        whole <= 8 ? digits_value(at, whole)
                   : digits_value(at, whole - 8) * 100000000 + digits_value(at + whole - 8, 8);
    value *= powers[scale];
    if (decimals)
        value += digits_value(at + whole + 1, decimals) * powers[scale - decimals];
    return value <= INT64_MAX ? (int64_t)value : UNKNOWN;
}

int64_t event_number(const struct event *event, enum field field, int scale) {
    if (!(event->present >> field & 1))
        return UNKNOWN;
    const char *start = event->fields[field].start, *end = event->fields[field].end;
    int64_t value = plain_number(start, (size_t)(end - start), scale);
    if (LIKELY(value != UNKNOWN))
        return value;
    bool quoted = *start == '"';
    return parse_scaled(start + quoted, end - quoted, scale, &value) == end - quoted ? value
                                                                                     : UNKNOWN;
}

// A key is its purpose, then for each field its number, its length and its text.
void event_pack(const struct event *event, uint64_t fields, char purpose, struct text *key) {
    key->length = 0;
    if (UNLIKELY(key->capacity == 0))
        text_reserve(key, 1);
    key->bytes[key->length++] = purpose;
    for (fields &= event->present; fields; fields &= fields - 1) {
        int field = __builtin_ctzll(fields);
        struct json_span span = event->fields[field];
        uint32_t length = (uint32_t)(span.end - span.start);
        if (UNLIKELY(key->capacity - key->length < (size_t)length + JSON_PADDING))
            text_reserve(key, (size_t)length + JSON_PADDING);
        char *to = key->bytes + key->length;
        *to++ = (char)field;
        memcpy(to, &length, sizeof length);
        if (length <= VECTOR_BYTES)
            memcpy(to + sizeof length, span.start, VECTOR_BYTES);
        else
            memcpy(to + sizeof length, span.start, length);
        key->length += 1 + sizeof length + length;
    }
}

void event_unpack(const char *key, size_t length, struct event *event) {
    event->present = 0;
    for (const char *at = key + 1; at < key + length;) {
        int field = (unsigned char)*at++;
        uint32_t size;
        memcpy(&size, at, sizeof size);
        at += sizeof size;
        event->fields[field] = (struct json_span){at, at + size};
        event->present |= UINT64_C(1) << field;
        at += size;
    }
}

// Of a valid object. `value` starts as its opening brace alone.
static bool next_member(struct json_span *key, struct json_span *value) {
    enum json_fault none;
    const char *at = json_skip_space(value->end);
    key->start = json_skip_space(at + (*at == ','));
    if (*key->start != '"')
        return false;
    key->end = json_scan_nested(key->start, 0, &none);
    value->start = json_skip_space(json_skip_space(key->end) + 1);
    return (value->end = json_scan_nested(value->start, 0, &none));
}

void event_other_arguments(const struct event *event, struct text *object) {
    static const char *const numbering[] = {
        "External id",      "external id",      "Ev Idx",        "Record function id", "Python id",
        "Python parent id", "Python module id", "Python thread", "Fwd thread id",      "cbid"};
    struct json_span key, value = {.end = event->start + 1};
    text_truncate(object, 0);
    do {
        if (!next_member(&key, &value))
            return;
    } while (!starts_with(key.start, "\"args\"") || *value.start != '{');
    for (value.end = value.start + 1; next_member(&key, &value);) {
        size_t length = (size_t)(key.end - key.start) - 2;
        enum field field = field_of_key(key.start + 1, length, 2);
        bool is_known = field != FIELD_OTHER && field != FIELD_KERNEL;
        for (size_t i = 0; i < COUNT_OF(numbering); i++)
            is_known |= equals_bytes(numbering[i], key.start + 1, length);
        if (is_known)
            continue;
        text_add(object, object->length ? "," : "{");
        json_add_minified(object, (struct json_span){key.start, value.end});
    }
    text_add(object, object->length ? "}" : "");
}
