// Group and sum. An aggregate holds groups of any declared types and owns their texts. It can be
// sent as bytes and merges in any order, so a job's ranks can be read and freed one by one.
//
//     GROUP(op_total, TEXTS(name), NUMBERS(rank), SUMS(calls, time));
//     group_at(&aggregate, op_total, name, rank)->calls++;
//     FOR_EACH_GROUP(op, sorted_groups(&aggregate, op_total)) ...
#pragma once

#include "analysis/aggregate/durations.h"
#include "base/intern.h"
#include "base/text.h"

// Keys, which come first and have no padding. Texts are compared by content and may be NULL.
#define TEXTS(...) (FIELD_TEXTS, key_text, 0, __VA_ARGS__)
#define NUMBERS(...) (FIELD_NUMBERS, int64_t, 0, __VA_ARGS__)
#define KEY(type, ...) (FIELD_KEY, type, 0, __VA_ARGS__)
// Values. A merge adds sums, of which UNKNOWN on either side gives UNKNOWN, and joins lists.
#define SUMS(...) (FIELD_SUMS, int64_t, 0, __VA_ARGS__)
#define SUMS_OF(type_of_int64s, ...) (FIELD_SUMS, type_of_int64s, 0, __VA_ARGS__)
#define DURATIONS(name) (FIELD_DURATIONS, struct durations, 0, name)
#define LIST(type, name) (FIELD_LIST, __typeof__(VEC(type)), sizeof(type), name)
// A merge keeps the first that it meets.
#define KEPT(type, ...) (FIELD_KEPT, type, 0, __VA_ARGS__)

typedef const char *key_text;

struct group_type {
    char name[32];
    uint32_t size;
    struct group_field {
        enum {
            FIELD_TEXTS = 1,
            FIELD_NUMBERS,
            FIELD_KEY,
            FIELD_SUMS,
            FIELD_DURATIONS,
            FIELD_LIST,
            FIELD_KEPT
        } kind;
        uint32_t offset, size, item_size;
    } fields[7]; // ends with a zeroed one
};

// clang-format off
// Declares `struct NAME`, and `NAME_list` for groups that were listed.
#define GROUP(name, ...)                                                                           \
    struct name { EACH_FIELD(DECLARE_FIELD, name, __VA_ARGS__, (), (), (), (), (), ()) };          \
    typedef struct { struct name **items; size_t count; } name##_list;                             \
    __attribute__((unused)) static const struct group_type name##_type = {#name,                   \
        sizeof(struct name), {EACH_FIELD(DESCRIBE_FIELD, name, __VA_ARGS__, (), (), (), (), (), ())}}
#define EACH_FIELD(DO, name, a, b, c, d, e, f, ...) FIELD(DO, name, SPREAD a)                      \
    FIELD(DO, name, SPREAD b) FIELD(DO, name, SPREAD c) FIELD(DO, name, SPREAD d)                  \
    FIELD(DO, name, SPREAD e) FIELD(DO, name, SPREAD f)
#define SPREAD(...) __VA_ARGS__
#define FIELD(DO, name, ...) __VA_OPT__(DO(name, __VA_ARGS__))
#define DECLARE_FIELD(name, kind, type, item_size, ...) type __VA_ARGS__;
#define DESCRIBE_FIELD(name, kind, type, item_size, first, ...) {kind, offsetof(struct name, first), \
    sizeof(struct { type first __VA_OPT__(,) __VA_ARGS__; }), item_size},
// clang-format on

// A zeroed aggregate is empty.
struct aggregate {
    VEC(struct group_set *) sets; // one for each type
    struct string_pool texts;
    struct arena arena;
};

// The group with these keys, which never moves. A new one starts with any values given too.
#define group_at(aggregate, name, ...)                                                             \
    ((struct name *)aggregate_group(aggregate, &name##_type, &(struct name){__VA_ARGS__}, true))
// NULL if there is none.
#define find_group(aggregate, name, ...)                                                           \
    ((struct name *)aggregate_group(aggregate, &name##_type, &(struct name){__VA_ARGS__}, false))

// Lists end with a NULL, and live as long as the aggregate. Only the order of the keys, in which
// NULL and UNKNOWN come last, is the same after any merge.
#define groups_as_added(aggregate, name) LIST_GROUPS(aggregate, name, false)
#define sorted_groups(aggregate, name) LIST_GROUPS(aggregate, name, true)
#define LIST_GROUPS(aggregate, name, is_sorted)                                                    \
    ((name##_list){aggregate_list(aggregate, &name##_type, is_sorted),                             \
                   aggregate_count(aggregate, &name##_type)})

// Stable, by a falling int64_t.
#define rank_groups(list, member)                                                                  \
    rank_by_offset((list).items, (list).count, offsetof(__typeof__(**(list).items), member))

#define FOR_EACH_GROUP(group, list)                                                                \
    for (__typeof__(*(list).items) *group##_place = (list).items, group; (group = *group##_place); \
         group##_place++)

// Empties `from`.
void aggregate_merge(struct aggregate *into, struct aggregate *from);
void aggregate_free(struct aggregate *aggregate);

// Bytes for another process of the same program. Unpacking merges them in, and trusts them.
void aggregate_pack(const struct aggregate *aggregate, struct text *bytes);
void aggregate_unpack(struct aggregate *into, const char *bytes, size_t length);

// For the macros above. `wanted` is changed.
void *aggregate_group(struct aggregate *aggregate, const struct group_type *type, void *wanted,
                      bool adds);
void *aggregate_list(struct aggregate *aggregate, const struct group_type *type, bool is_sorted);
size_t aggregate_count(struct aggregate *aggregate, const struct group_type *type);
void rank_by_offset(void *groups, size_t count, size_t offset);

// Amounts, with the event that had the largest.
struct tally {
    int64_t count, total, max;
    size_t example;
};

static inline void tally_merge(struct tally *into, const struct tally *more) {
    bool is_largest = into->count == 0 || more->max > into->max;
    *into = (struct tally){into->count + more->count, add_capped(into->total, more->total),
                           is_largest ? more->max : into->max,
                           is_largest ? more->example : into->example};
}

static inline void tally_add(struct tally *tally, int64_t amount, size_t example) {
    tally_merge(tally, &(struct tally){1, amount, amount, example});
}
