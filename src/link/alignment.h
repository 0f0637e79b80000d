// Lays two sequences of kernels side by side, where either may have a few that the other lacks.
#pragma once

#include "model/profile.h"

// `count` symbols that are `stride` bytes apart, and a place among them.
struct strand {
    const uint32_t *symbols;
    size_t stride;
    ptrdiff_t index, count;
};

// Takes the two places for a pair, and goes both ways from there for as long as the two agree.
// `matches` gets for each of `own` an index into `other`, or NO_ROW. Returns how many it matched.
size_t align_around(struct strand own, struct strand other, row_id *matches);
