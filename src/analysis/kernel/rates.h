// How fast a measured launch computed and moved data, beside what its GPU could have done.
#pragma once

#include "link/counters.h"

// Per second, at the clocks of the measurement. NAN where the counters are absent.
struct rates {
    const char *pipe; // "FP32", "BF16 tensor": the one nearest its peak; NULL if none did any work
    double flops, peak_flops;
    double bandwidth, peak_bandwidth; // of DRAM
    bool lacks_tensor_counts;         // tensor cores did the work, and it was not counted
};

struct rates measure_rates(const struct readings *readings);
// DRAM's, from what is known of the device.
double peak_bandwidth(const struct readings *readings);

enum { SECTOR_BYTES = 32 };
enum memory_level { LEVEL_L1, LEVEL_L2, LEVEL_DRAM, LEVEL_COUNT };

// The traffic at one level of memory. NAN where it was not counted.
struct level {
    const char *name;
    double bytes, bandwidth, hit_pct;
};

void measure_levels(const struct readings *readings, struct level levels[LEVEL_COUNT]);
// Loaded and stored through L1, in the space "global" or "local".
double l1_sectors(const struct readings *readings, const char *space);
