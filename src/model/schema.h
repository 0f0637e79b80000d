// The profile's sets and columns as data, and the operations that treat all of them alike.
#pragma once

#include "model/profile.h"

enum value_type { VALUE_INT, VALUE_REAL, VALUE_TEXT, VALUE_ENUM, VALUE_LINK };

enum presence { PRESENT_ALWAYS, PRESENT_RARE, PRESENT_LATE };

struct column_schema {
    const char *name;
    enum value_type type;
    enum set_id target; // of a link
    enum presence presence;
};

struct set_schema {
    const char *name;
    const struct column_schema *columns;
    size_t column_count;
    size_t offset; // in struct profile
};

extern const struct set_schema profile_schema[SET_COUNT];

size_t value_size(enum value_type type);
uint32_t set_rows(const struct profile *profile, enum set_id set);
// NULL for a RARE or LATE one that has no memory.
void *set_column(const struct profile *profile, enum set_id set, size_t column);

// Adds `count` rows with nothing known, and returns the first.
row_id set_add_rows(struct profile *profile, enum set_id id, size_t count);
// Ends the reading: makes the LATE columns.
void profile_complete(struct profile *profile, unsigned threads);
// Makes an empty set use `columns`, which lie in the profile's mapping.
void set_borrow(struct profile *profile, enum set_id id, uint32_t rows, void *const *columns);
// Frees the rows. Links into the set are the caller's concern.
void set_clear(struct profile *profile, enum set_id id);
// Keeps only `rows`, in that order. Links into the set follow, or become NO_ROW. Columns may move.
void set_keep(struct profile *profile, enum set_id id, const row_id *rows, size_t count,
              unsigned threads);

// Makes each link into the set lead to `replacements[row]` instead.
void set_redirect(struct profile *profile, enum set_id id, const row_id *replacements);
// `links` may be NULL.
void clear_links(row_id *links, size_t count);

// Moves all of `other` into `profile`, and leaves `other` empty. Call profile_index afterwards.
void profile_absorb(struct profile *profile, struct profile *other);
