// Picks some members out of a JSON object, in one pass and without copying.
#pragma once

#include "codec/json_scan.h"

enum { JSON_MOST_FIELDS = 64, JSON_KEY_SLOTS = 256 };

// A key on the way to a field.
struct json_key {
    const char *text;
    uint8_t length, parent; // slots count from 1, and the record itself is 0
    uint8_t field_plus_one;
    bool has_members;
};

struct json_record {
    uint64_t present; // a bit per field
    struct json_span fields[JSON_MOST_FIELDS];
    struct json_key keys[JSON_KEY_SLOTS];
};

// Field i is at `paths[i]`, such as "args.name". The paths must outlive the record.
void json_record_start(struct json_record *record, const char *const *paths, size_t count);
// Like json_scan_nested. The fields refer to the text.
const char *json_scan_record(const char *at, struct json_record *record, int depth,
                             enum json_fault *fault);

static inline bool json_has(const struct json_record *record, int field) {
    return record->present >> field & 1;
}

// A number times 10^`scale`. It may be quoted, and then hexadecimal. UNKNOWN for anything else.
int64_t json_span_number(struct json_span value, int scale);

static inline int64_t json_field_number(const struct json_record *record, int field, int scale) {
    return json_has(record, field) ? json_span_number(record->fields[field], scale) : UNKNOWN;
}

// A string's content, or another value as written; NULL to NULL if absent. No NUL follows it.
// A string with escapes is decoded into `room`.
struct json_span json_span_text(struct json_span value, struct text *room);

static inline struct json_span json_field_text(const struct json_record *record, int field,
                                               struct text *room) {
    return json_has(record, field) ? json_span_text(record->fields[field], room)
                                   : (struct json_span){0};
}

static inline size_t json_span_length(struct json_span span) {
    return (size_t)(span.end - span.start);
}

static inline bool json_span_is(struct json_span span, const char *text) {
    return span.start && equals_bytes(text, span.start, json_span_length(span));
}
