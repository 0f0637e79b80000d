// Choosing and grouping measured launches.
#pragma once

#include "link/selection.h"
#include "model/readings.h"

// The measured launches that pass the filters, in file order.
struct measured_list {
    row_list rows;
};

// `only` is a launch's number, or UNKNOWN for all. Fails if there is no such launch.
bool select_measured(const struct selection *selection, int64_t only, struct measured_list *list,
                     struct error *error);
void measured_list_free(struct measured_list *list);

// Launches of one kernel with one shape on one device.
struct measured_group {
    row_id typical; // the one with the median duration
    int64_t launches, total_ns;
};

// By falling total duration. The caller frees the result.
struct measured_group *group_measured(const struct profile *profile, const row_list *launches,
                                      size_t *count);

// "exact", "by name", "ambiguous" or "unmatched"; NULL without a timeline.
const char *join_name(enum join_kind join);
