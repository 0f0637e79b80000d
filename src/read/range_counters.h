// The counters that CUPTI's range profiler leaves inside a PyTorch trace.
#pragma once

#include "model/profile.h"

// Adds a row of `measured`. The numbers in the JSON object `arguments`, which may be NULL, are its
// metrics.
void add_range_counters(struct profile *profile, string_id kernel, row_id device,
                        const char *arguments);

// Such a trace has launch calls, but no GPU work: the counters took its place.
static inline bool has_only_counters(const struct profile *profile) {
    return profile->measured.count > 0 && profile->work.count == 0;
}
