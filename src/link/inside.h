// Whether any of some ranges is open at a place, at a cost that does not grow with the stack.
#pragma once

#include "link/origin.h"

// By range, of the chosen ones of its thread up to it: the one that ends last, or NO_ROW.
struct chosen_ranges {
    row_id any, region;
};

// Those whose name is marked in `names`. `kinds` has a bit per range_kind. The caller frees it.
struct chosen_ranges *choose_ranges(const struct profile *profile, unsigned kinds,
                                    const bool *names);
// Regions include those of outer threads.
bool is_inside(const struct profile *profile, struct place place,
               const struct chosen_ranges *chosen);
