// Where does the time go in a program that logs its own stages and launches?
#pragma once

#include "base/stats.h"
#include "link/selection.h"
#include "table/result.h"

struct timings {
    struct spread spread;
    double median, p95; // as in the spread, but not rounded to a nanosecond
};

struct stage_group {
    string_id name;
    struct timings cpu;
};

// The launches of one kernel, backend, phase and way of sampling.
struct launch_group {
    row_id setup; // the first; it names the group
    struct timings gpu, enqueue, completion;
    row_list configurations; // a row of `launch_setups` for each distinct one, in text order
};

// Start one as `SCOPED(stage_summary_free) struct stage_summary summary = {0};`.
struct stage_summary {
    VEC(struct stage_group) stages;    // in order of first sight
    VEC(struct launch_group) launches; // by falling GPU time
    bool mixes_sampling;               // some launches were waited for, and others were not
};

// Covers the selected launches of one kernel, or of all with NO_ROW.
void summarize_stages(const struct selection *selection, row_id kernel,
                      struct stage_summary *summary);
void stage_summary_free(struct stage_summary *summary);

// The row of `metadata->resources` that a logged kernel runs from, or NO_ROW. The last one counts.
row_id find_logged_resource(const struct profile *profile, row_id setup,
                            const struct profile *metadata);

// What such logs cannot say. Ends with NULL.
extern const char *const stage_caveats[];

// Adds the tables "stages", "kernels", "host_times" and "configurations", and their notes.
// `metadata` holds the code objects, and may be the selection's own profile.
void list_stages(const struct profile *profile, const struct stage_summary *summary,
                 const struct profile *metadata, struct result *result);
// Adds the table "logged", if the kernel has logged launches.
void inspect_logged_launches(const struct selection *selection, row_id kernel,
                             struct result *result);
