// The peak rates of GPUs, from their makers' data sheets. All are dense: sparsity would double
// them.
#pragma once

#include "catalog/data_types.h"

// Rates are per second, and NAN where unknown.
struct peaks {
    const char *model, *source; // NULL for a device that the table lacks
    double flops[PRECISION_COUNT];
    double bandwidth;
};

// What the user states, for every device and data type. 0 leaves it to the table.
struct stated_peaks {
    double flops, bandwidth;
};

// What a capture says of a GPU. Any of it may be NULL or UNKNOWN.
struct gpu_facts {
    const char *name, *architecture;
    int64_t multiprocessors, memory_bytes, memory_bandwidth;
};

struct peaks peaks_of(struct gpu_facts gpu, struct stated_peaks stated);
// "989e12", "989T", "989 TFLOP/s" or "3.35TB/s", where `unit` is "FLOP" or "B".
bool parse_peak(const char *string, const char *unit, double *rate);
