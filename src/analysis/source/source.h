// Which lines of a kernel take its time, and why? Needs PART_COUNTERS and PART_INSTANCES.
#pragma once

#include "link/counters.h"
#include "table/result.h"

struct source_query {
    word_list folders; // where to look for files that the capture does not hold
    bool wants_sass;
    bool is_flat; // text shows "lines", which can be sorted, and not "listing"
};

// Adds the tables "lines", "listing" and "instructions" for the costliest of the `launches` that
// has counts per instruction. Fails only where SASS is wanted and cannot be had.
bool analyze_source(const struct profile *profile, const row_list *launches,
                    const struct source_query *query, struct result *result, struct error *error);

// For a page: adds the table "listing", and "annotated", which has the lines that ran, in their
// files' order and with their neighbours. Without lines it adds the costliest "instructions".
void annotate_source(const struct profile *profile, row_id launch, struct result *result);
