// What repeats in a sequence of kernels, though here and there one is added, missing or another.
#pragma once

#include "model/profile.h"

// Repeats that follow one another.
struct run {
    row_list pattern; // the symbols of one repeat
    size_t repeats;
    // For each repeat in turn and each place in the pattern: an index into the sequence, or NO_ROW.
    row_list members;
};
typedef VEC(struct run) run_list;

// Adds the runs that take a notable part of the time. Linear in `count`.
void find_runs(const uint32_t *symbols, const int64_t *times, const bool *may_lead, size_t count,
               run_list *runs);
void run_list_free(run_list *runs);
