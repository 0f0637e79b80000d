// What the rules about a slow host share: the host code on the critical path.
#pragma once

#include "analysis/advice/rule.h"

// The parts of the path's host time that lie inside some windows, which are in order and apart,
// and that no earlier finding explains. Returns their sum.
int64_t host_time_inside(const struct advisor *advisor, const struct window *windows, size_t count,
                         struct path *part);
// " Its largest parts: a (3 ms), b (2 ms)."
const char *name_largest_parts(struct advisor *advisor, const struct path_costs *costs,
                               int64_t total);
// Points the finding at a stretch of host time.
void point_at_host(const struct advisor *advisor, struct finding *finding, struct window window);
