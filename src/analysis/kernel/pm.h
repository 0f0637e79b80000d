// What the GPU's units did from moment to moment during one launch: PM sampling.
#pragma once

#include "link/counters.h"
#include "table/chart.h"
#include "table/result.h"

bool launch_is_sampled(const struct profile *profile, row_id launch);

// For a launch that is sampled: adds the tables "series" and "missing", and fills `chart`, which
// borrows from the profile and the result. With `wants_samples` it adds the table "samples" too.
void analyze_pm(const struct profile *profile, row_id launch, bool wants_samples,
                struct series_chart *chart, struct result *result);
