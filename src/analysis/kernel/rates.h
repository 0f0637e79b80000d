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
