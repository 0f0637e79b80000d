// PM sampling sees the whole GPU. Where a report has a trace of context switches, that tells which
// samples are of the profiled program, and which are of the profiler or of another process.
#pragma once

#include "link/counters.h"

// When the program had the GPU during one pass.
struct turns {
    const struct counter_instances *switches;
    struct row_span rows;
    int64_t first_start; // UNKNOWN if there is no trace
};

static inline bool is_sample_time(int64_t time) {
    return time >= 0 && time < LATEST_TIME / 2;
}

// Those of the pass that sampled this row of `counters`.
struct turns turns_of_series(const struct readings *readings, row_id counter);
// Whether the program had the GPU at any time in [start, end); true if there is no trace.
// Ask in the order of time: it steps past the switches that are over.
bool turns_include(struct turns *turns, int64_t start, int64_t end);
