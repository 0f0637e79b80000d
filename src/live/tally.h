// The summary of one GPU's samples, in constant memory.
#pragma once

#include "live/sample.h"

struct series {
    int64_t count;
    double sum, peak;
};

// A device's counter, which starts again when its driver does.
struct counter {
    bool is_known;
    double last;
    struct series rises;
};

#define TALLY_SERIES(name) struct series name;
#define TALLY_COUNTER(name) struct counter name;

// A zeroed tally is empty.
struct gpu_tally {
    int64_t samples, stalled, lost, impossible_readings;
    bool is_lost;
    struct series util, sm_active, tensor_active, temperature, power, instant_power;
    struct series memory, memory_total;
    TRAFFIC_READINGS(TALLY_SERIES)
    ERROR_COUNTERS(TALLY_COUNTER)
    uint16_t xids[GPUSCOPE_MOST_XIDS];
    int64_t throttle_samples, throttled, throttle_counts[GPUSCOPE_THROTTLE_BITS];

    bool has_time, has_power;
    int64_t first_time, last_time;
    double last_power;
    int64_t last_power_time, power_step;
    struct series estimated_energy;
    struct counter energy;
    int64_t energy_moved; // the time at which the counter last did
    double estimated_since_move;
};

void gpu_tally_add(struct gpu_tally *tally, const struct gpuscope_sample *sample);
// A reading at the very start or end, which counts only towards the duration and the counters.
void tally_add_edge(struct gpu_tally *tally, const struct gpuscope_sample *sample);
struct gpuscope_summary tally_summary(const struct gpu_tally *tally);
