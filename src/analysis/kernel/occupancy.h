// How full a kernel keeps NVIDIA's multiprocessors, what stops it there, and what would help.
#pragma once

#include "link/counters.h"
#include "table/result.h"

// Unknown figures are NAN, UNKNOWN or NULL.
struct occupancy_view {
    double theoretical_pct, achieved_pct, waves;
    int64_t blocks;    // per multiprocessor
    const char *limit; // "registers" and the like; NULL also at 100%
};

// `launch` is a row of `measured` or NO_ROW. What the collector worked out for it takes precedence
// over our prediction, as it also knew the launch's barriers and its split of L1 and shared memory.
struct occupancy_view view_occupancy(const struct profile *profile, row_id device, row_id config,
                                     row_id launch);

// Adds the table "kernels", with a row per kernel and launch shape, of the selected work and of
// the measured `launches`.
void analyze_occupancy(const struct selection *selection, const row_list *launches,
                       struct result *result);
