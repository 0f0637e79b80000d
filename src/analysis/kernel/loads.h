// How busy each unit of the GPU was during a measured launch. Needs PART_COUNTERS.
#pragma once

#include "model/readings.h"

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

enum unit {
    UNIT_DRAM,
    UNIT_L2,
    UNIT_L1,
    UNIT_OTHER_MEMORY,
    UNIT_TENSOR,
    UNIT_FP64,
    UNIT_FMA,
    UNIT_ALU,
    UNIT_SPECIAL,
    UNIT_ISSUE,
    UNIT_OTHER_COMPUTE,
    UNIT_COUNT,
    FIRST_COMPUTE_UNIT = UNIT_TENSOR,
};

// Percentages of a peak rate, and NAN where it was not measured.
struct loads {
    double of_unit[UNIT_COUNT], compute, memory;
    const char *names[UNIT_COUNT]; // as the GPU's maker has them
    bool is_whole;                 // no unit that could be the limit is left unmeasured
};

struct loads measure_loads(const struct readings *readings);
// The busiest of the units from `first` up to `end`, except those in `skipped`, or UNIT_COUNT.
enum unit busiest_unit(const struct loads *loads, int first, int end, unsigned skipped);
// A sentence: what helps a kernel that this unit limits, and that wastes none of its work.
const char *unit_advice(enum unit unit);
