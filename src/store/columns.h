// What storing needs to know about the model, beyond its schema.
#pragma once

#include "model/schema.h"

// The values of an ENUM column. Files and SQL carry the names, so numbers may change between
// releases and names may not.
struct enum_names {
    const char *const *names; // NULL where the numbers are the meaning: flags and sets of bits
    size_t count;             // values are below this; 0 for a column that nobody has described
};

struct enum_names enum_names_of(enum set_id set, size_t column);
// The column's index, or -1.
int find_column(enum set_id set, const char *name, size_t length);
// The part that brings a set with it, or 0 for one that is always loaded.
unsigned part_of_set(enum set_id set);
