// Why is this kernel slow? The questions that launch shapes and counters answer.
#pragma once

#include "link/counters.h"
#include "link/selection.h"
#include "table/chart.h"
#include "table/result.h"

// All that a profile knows of one kernel.
// Adds the tables "kernel", "configs" and "origins", then those of counters and resources.
// With a `rival` other than NO_ROW, the first two hold both kernels, and the rival gets its own
// set of the others, named "versus_…".
void analyze_kernel(const struct selection *selection, row_id kernel, row_id rival,
                    struct result *result);

// The kernels that `matched` marks, by falling selected time; those only in other layers come last.
row_list rank_matches(const struct selection *selection, const bool *matched);
// Adds the table "matches", numbered from 1.
void list_matches(const struct selection *selection, const row_list *kernels,
                  struct result *result);

// What hardware counters say of one kernel.
// Adds the tables "counters", "stalls" and "counter_findings", or a note on how to record counters
// if the kernel has none. Needs PART_COUNTERS.
void inspect_counters(const struct selection *selection, row_id kernel, struct result *result);

// Is each measured kernel bound by compute, by memory or by latency?
// Adds the tables "kernels" and "explanations", with a row per kernel and launch shape, and a point
// for each that has one to `chart`, whose strings live as long as the profile and the result.
void analyze_roofline(const struct profile *profile, const row_list *launches,
                      struct roofline_chart *chart, struct result *result);

// How many waves of each kernel fit on a SIMD of an AMD GPU, and what would let more in?
// Whether the profile has an AMD device or code object, so that waves are its kind of occupancy.
bool profile_runs_waves(const struct profile *profile);
// Adds the table "waves": a row per kernel, launch shape and architecture, by falling time.
// With NO_ROW it covers every selected kernel, and says what is missing for those it cannot
// predict.
void list_waves(const struct selection *selection, row_id kernel, struct result *result);

// Which launches are worth measuring with counters.
struct hot_kernel {
    const char *name; // whole; it belongs to the profile
    int64_t launch;   // from 1: its first on a device, among those of its costliest shape
};

typedef VEC(struct hot_kernel) hot_kernel_list;

// Adds up to `most`, by falling total time. Communication is left out: replaying it hangs.
void find_hottest_kernels(const struct selection *selection, size_t most, hot_kernel_list *kernels);
