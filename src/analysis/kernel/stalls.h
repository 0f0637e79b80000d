// Why a launch's warps could not issue.
#pragma once

#include "link/counters.h"

struct stall {
    char reason[48];     // the collector's word for it: "long_scoreboard"
    const char *cause;   // in a few words: "memory latency"
    const char *meaning; // completes "Warps wait …"
    double percent;      // of all warp time
};

// Fills `stalls` with at most `most`, the largest first, and returns how many.
size_t top_stalls(const struct readings *readings, struct stall *stalls, size_t most);
