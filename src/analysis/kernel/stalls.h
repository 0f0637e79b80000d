// Why a launch's warps could not issue.
#pragma once

#include "model/readings.h"

#define SAMPLED_STALL_PREFIX "smsp__pcsamp_warps_issue_stalled_"

enum stall_reason {
    STALL_LONG_SCOREBOARD,
    STALL_SHORT_SCOREBOARD,
    STALL_BARRIER,
    STALL_MEMBAR,
    STALL_WAIT,
    STALL_MATH_PIPE,
    STALL_MIO_QUEUE,
    STALL_LG_QUEUE,
    STALL_TEX_QUEUE,
    STALL_NOT_SELECTED,
    STALL_NO_INSTRUCTION,
    STALL_IMC_MISS,
    STALL_BRANCH,
    STALL_DISPATCH,
    STALL_DRAIN,
    STALL_SLEEPING,
    STALL_GMMA,
    STALL_MISC,
    STALL_SELECTED, // issuing, and so no stall
    STALL_REASONS,
};

// From the collector's word for it; STALL_MISC for one that is not known.
enum stall_reason find_stall_reason(const char *word);
const char *stall_reason_name(enum stall_reason reason);

struct stall {
    enum stall_reason reason;
    const char *cause;   // in a few words: "memory latency"
    const char *meaning; // completes "Warps wait …"
    double percent;      // of all warp time
    bool is_by_design;   // warps of an asynchronous pipeline wait so however well it runs
};

// By reason, as percentages of all warp time. False, and all zero, if they were not recorded.
bool measure_stalls(const struct readings *readings, double percent[STALL_REASONS]);
// Fills `stalls` with at most `most`, the largest first, and returns how many.
size_t top_stalls(const struct readings *readings, struct stall *stalls, size_t most);

// Whether it hands matrix products or bulk copies to units that run beside its warps, as kernels
// for Hopper and later can (wgmma, tcgen05, TMA).
bool is_asynchronous(const struct readings *readings);
