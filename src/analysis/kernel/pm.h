// What the GPU's units did from moment to moment: during one launch, or over a whole capture.
#pragma once

#include "link/counters.h"
#include "table/chart.h"
#include "table/result.h"

struct pm_query {
    word_list patterns; // of metrics or labels; none means all
    bool wants_samples;
    bool is_brief; // text shows only the few series that tell most
};

bool launch_is_sampled(const struct profile *profile, row_id launch);

// Both fill `chart`, which borrows from the profile and the result, and add the tables of
// pm_tables.h. They fail only on a pattern that is bad or matches nothing.

// For a launch that is sampled. It adds the table "missing" too.
bool analyze_pm(const struct profile *profile, row_id launch, const struct pm_query *query,
                struct series_chart *chart, struct result *result, struct error *error);
// For the series that were sampled beside a timeline. Needs PART_SERIES, and some samples.
bool analyze_capture_series(const struct selection *selection, const struct pm_query *query,
                            struct series_chart *chart, struct result *result, struct error *error);
