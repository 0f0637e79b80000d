// Python's pickles, as plain data. A pickle is a program; this follows only the opcodes that build
// numbers, strings, lists, tuples and dicts, and refuses every other by name. Nothing is ever run.
//
// Values are shared, not copied, so a container may be in several places, and inside itself.
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "codec/stream.h"
#include "codec/stream_layer.h"

// A tuple is a list, and a bool an integer.
enum pickle_type {
    PICKLE_NONE,
    PICKLE_INTEGER,
    PICKLE_REAL,
    PICKLE_STRING,
    PICKLE_LIST,
    PICKLE_DICT
};

// An index into the values. 0 is None, which also stands for whatever is absent.
typedef uint32_t pickle_id;

struct pickle_value {
    uint8_t type, capacity_log;
    uint32_t count; // of items; a dict has each key, then its value
    union {
        int64_t integer; // UNKNOWN if it does not fit
        double real;
        string_id string;
        pickle_id *items;
    };
};

// A zeroed one is empty.
struct pickle {
    VEC(struct pickle_value) values;
    struct string_pool strings;
    struct arena arena;
    pickle_id root;
};

static inline bool is_pickle(const char *head, size_t length) {
    return length > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

bool pickle_read(struct byte_stream *stream, struct pickle *pickle, struct error *error);
void pickle_free(struct pickle *pickle);

// For pickle_member; NO_STRING, which finds nothing, if the pickle holds no such string.
string_id pickle_key(const struct pickle *pickle, const char *text);

// Each of these gives None, UNKNOWN, NULL or no items for a value of another type.
pickle_id pickle_member(const struct pickle *pickle, pickle_id dict, string_id key);

static inline int64_t pickle_integer(const struct pickle *pickle, pickle_id id) {
    const struct pickle_value *value = &pickle->values.items[id];
    return value->type == PICKLE_INTEGER ? value->integer : UNKNOWN;
}

static inline const char *pickle_string(const struct pickle *pickle, pickle_id id) {
    const struct pickle_value *value = &pickle->values.items[id];
    return value->type == PICKLE_STRING ? pool_string(&pickle->strings, value->string) : NULL;
}

// For VEC_EACH.
struct pickle_list {
    const pickle_id *items;
    size_t count;
};

static inline struct pickle_list pickle_list(const struct pickle *pickle, pickle_id id) {
    const struct pickle_value *value = &pickle->values.items[id];
    return value->type == PICKLE_LIST ? (struct pickle_list){value->items, value->count}
                                      : (struct pickle_list){0};
}
