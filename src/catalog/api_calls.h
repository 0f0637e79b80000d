// Facts about the calls of GPU APIs.
#pragma once

#include "base/text.h"

// Whether a launch call's grid is given in work-items, and not in blocks.
static inline bool grid_counts_work_items(const char *call) {
    return starts_with(call, "hipExtModuleLaunch") || starts_with(call, "hipHccModuleLaunch");
}
