// What changed between two runs, and is it more than noise?
// Each side is first reduced to an aggregate, so only one profile need be in memory at a time.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "base/error.h"
#include "link/selection.h"
#include "table/result.h"

#define DIFF_PARTS (PARTS_ORIGIN | PART_COUNTERS | PART_INSTANCES)

// Fills an empty aggregate from one profile. The aggregates of a job's ranks can be merged.
void reduce_for_diff(const struct selection *selection, struct aggregate *aggregate);

struct diff_options {
    double fail_above_pct; // NAN for no gate
    int64_t min_change;    // a smaller change passes the gate, whatever its percentage
    bool picks_work;    // a filter keeps only some of a step's work, so its duration says nothing
    bool picks_kernels; // by name
    word_list metrics;  // patterns; empty for those that changed
};

// Says through `*fails_gate` whether a regression that is not noise is over both limits.
bool compare_sides(struct aggregate *before, struct aggregate *after,
                   const struct diff_options *options, struct result *result, bool *fails_gate,
                   struct error *error);
