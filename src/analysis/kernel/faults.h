// What a measured launch wastes, and how much faster it could be without. Needs PART_COUNTERS;
// PART_INSTANCES tells spills from arrays in more reports.
#pragma once

#include "analysis/kernel/loads.h"
#include "analysis/source/costs.h"

enum fault_kind {
    FAULT_UNCOALESCED,
    FAULT_BANK_CONFLICTS,
    FAULT_SPILLS,
    FAULT_LOCAL_ARRAY,
    FAULT_TAIL,
    FAULT_DIVERGENCE, // from here on they are of arithmetic
    FAULT_FP64,
    FAULT_NO_TENSOR_CORES,
    FAULT_KINDS,
};

// Shares run from 0 to 1.
struct fault {
    bool is_present;
    char cause[320]; // sentences
    const char *fix;
    cost_set costs;            // they point to its line; none for a fault of the whole launch
    double relief[UNIT_COUNT]; // the share of each unit's work that the fix removes
    double saving;             // the most that it saves of the launch's time; 0 if that is little
    bool eases_limit;          // else the saving is likely to be much less
    const char *next_limit;    // the unit that caps the saving, or NULL
    double next_limit_pct;     // its load now
};

struct diagnosis {
    struct fault of[FAULT_KINDS];
    bool knows_local_traffic;
};

struct diagnosis diagnose(const struct readings *readings, bool is_latency_bound);
