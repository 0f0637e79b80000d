// The summary of one GPU's samples, in constant memory.
#pragma once

#include "live/sample.h"

struct series {
    int64_t count;
    double sum, peak;
};

// A zeroed tally is empty.
struct gpu_tally {
    int64_t samples, stalled, lost;
    struct series util, sm_active, tensor_active, temperature, power, memory, memory_total;
    int64_t throttle_samples, throttled, throttle_counts[GPUSCOPE_THROTTLE_BITS];

    bool has_time, has_counter, has_power;
    int64_t first_time, last_time;
    double last_counter, last_power;
    int64_t last_power_time, power_step;
    struct series counted_energy, estimated_energy;
};

void gpu_tally_add(struct gpu_tally *tally, const struct gpuscope_sample *sample);
// A reading at the very start or end, which counts only towards the duration and the energy.
void tally_add_edge(struct gpu_tally *tally, const struct gpuscope_sample *sample);
struct gpuscope_summary tally_summary(const struct gpu_tally *tally);
