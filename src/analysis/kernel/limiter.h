// What limits a measured launch: compute, memory or latency, and which unit. Needs PART_COUNTERS.
#pragma once

#include "link/counters.h"

enum bound { BOUND_UNKNOWN, BOUND_COMPUTE, BOUND_MEMORY, BOUND_LATENCY };

// Percentages are of a unit's peak rate over the launch, and NAN where it was not measured.
struct limiter {
    enum bound bound;
    const char *unit; // "FP64 pipe", "DRAM", "too few blocks"; NULL if the bound is unknown
    double compute_pct, memory_pct;
    double busiest_pct; // no fix that leaves the busiest unit's work alone saves more than the rest
};

struct limiter find_limiter(const struct readings *readings);
// Whether the throughputs were to be measured, but came without values.
bool throughputs_failed(const struct readings *readings);
// "compute", "memory", "latency", or NULL.
const char *bound_name(enum bound bound);
// Adds a few sentences: the evidence, and what kind of change would help.
void explain_limiter(struct text *out, const struct readings *readings,
                     const struct limiter *limiter);

// The most that acting on a row of `rule_results` can save, as a percentage of the launch's time:
// the headroom of the busiest unit whose work the change leaves alone.
struct gain_cap {
    double percent; // NAN if no unit was measured
    const char *unit;
};

struct gain_cap cap_on_gain(const struct readings *readings, row_id rule_result);
