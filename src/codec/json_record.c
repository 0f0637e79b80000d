#include "codec/json_record.h"

#include <stdlib.h>

#include "base/number.h"

// The key's slot, or the empty one where it belongs. Slot 0 is never used.
static inline unsigned slot_of(const struct json_record *record, unsigned parent, const char *text,
                               size_t length) {
    unsigned slot = parent * 37 + (unsigned)length * 11 + (unsigned char)text[0] * 5 +
                    (unsigned char)text[length - (length > 0)];
    for (;; slot++) {
        const struct json_key *key = &record->keys[slot %= JSON_KEY_SLOTS];
        if (slot > 0 && (!key->text || (key->length == length && key->parent == parent &&
                                        memcmp(key->text, text, length) == 0)))
            return slot;
    }
}

void json_record_start(struct json_record *record, const char *const *paths, size_t count) {
    *record = (struct json_record){0};
    for (size_t field = 0; field < count; field++) {
        unsigned parent = 0;
        for (const char *at = paths[field]; *at;) {
            size_t length = strcspn(at, ".");
            unsigned slot = slot_of(record, parent, at, length);
            struct json_key *key = &record->keys[slot];
            *key =
                (struct json_key){at, length, parent, at[length] ? key->field_plus_one : field + 1,
                                  key->has_members || at[length]};
            parent = slot;
            at += length + (at[length] == '.');
        }
    }
}

static const char *invalid(enum json_fault *fault) {
    *fault = JSON_INVALID;
    return NULL;
}

static const char *scan_members(const char *at, struct json_record *record, unsigned parent,
                                int depth, enum json_fault *fault) {
    at = json_skip_space(at + 1);
    if (*at == '}')
        return at + 1;
    for (;; at = json_skip_space(at + 1)) {
        const char *name = at;
        if (*at != '"')
            return invalid(fault);
        if (!(at = json_scan_string(ISA_BASELINE, at, fault)))
            return NULL;
        unsigned slot = slot_of(record, parent, name + 1, (size_t)(at - name) - 2);
        const struct json_key *key = &record->keys[slot];
        if (UNLIKELY(*at != ':') && *(at = json_skip_space(at)) != ':')
            return invalid(fault);
        const char *value = json_skip_space(at + 1);
        at = key->has_members && *value == '{' ? scan_members(value, record, slot, depth + 1, fault)
                                               : json_scan_value(ISA_BASELINE, value, depth, fault);
        if (!at)
            return NULL;
        if (key->field_plus_one) {
            record->fields[key->field_plus_one - 1] = (struct json_span){value, at};
            record->present |= UINT64_C(1) << (key->field_plus_one - 1);
        }
        if (UNLIKELY(*at != ',') && *(at = json_skip_space(at)) != ',')
            return *at == '}' ? at + 1 : invalid(fault);
    }
}

const char *json_scan_record(const char *at, struct json_record *record, int depth,
                             enum json_fault *fault) {
    record->present = 0;
    return *at == '{' ? scan_members(at, record, 0, depth + 1, fault)
                      : json_scan_nested(at, depth, fault);
}

static inline bool is_digit(char byte) {
    return (unsigned)(byte - '0') < 10;
}

int64_t json_span_number(struct json_span value, int scale) {
    enum { SAFE_DIGITS = 18 };
    bool is_quoted = *value.start == '"';
    const char *start = value.start + is_quoted, *end = value.end - is_quoted, *at = start;
    uint64_t number = 0;
    for (; is_digit(*at); at++)
        number = number * 10 + (uint64_t)(*at - '0');
    bool is_short = at > start && at - start + scale <= SAFE_DIGITS;
    if (LIKELY(is_short && at == end && scale == 0))
        return (int64_t)number;
    bool has_point = *at == '.';
    at += has_point;
    for (int i = 0; i < scale; i++)
        number = number * 10 + (has_point && is_digit(*at) ? (uint64_t)(*at++ - '0') : 0);
    number += has_point && is_digit(*at) && *at >= '5';
    while (is_digit(*at))
        at++;
    if (LIKELY(is_short && at == end))
        return (int64_t)number;
    if (is_quoted && scale == 0 && starts_with(start, "0x"))
        return (int64_t)(strtoull(start, NULL, 16) & INT64_MAX);
    int64_t unusual;
    return parse_scaled(start, end, scale, &unusual) == end ? unusual : UNKNOWN;
}

struct json_span json_span_text(struct json_span value, struct text *room) {
    if (*value.start != '"')
        return value;
    if (LIKELY(!memchr(value.start, '\\', json_span_length(value))))
        return (struct json_span){value.start + 1, value.end - 1};
    text_truncate(room, 0);
    json_add_unescaped(room, value);
    return (struct json_span){room->bytes, room->bytes + room->length};
}
