// The rates that operators achieve, derived from their shapes, beside the device's peaks.
#pragma once

#include "analysis/flops/op_calls.h"
#include "catalog/peaks.h"
#include "link/selection.h"

// The calls of one operator with one shape on one model of GPU. Reals are NAN where unknown.
struct op_rate {
    row_id range;     // its first call: for the name, the shapes and the place in the program
    row_id main_work; // that call's longest kernel
    enum op_kind kind;
    enum precision precision;
    int64_t calls, kernel_time;
    double flops, bytes;               // of the mean call
    double flop_rate, bandwidth;       // a second; unknown too where they would exceed the peak
    double peak_flops, peak_bandwidth; // a second
    double efficiency_pct;             // the least time that both peaks allow, over the time taken
    bool is_memory_bound;              // bandwidth is the peak that sets that least time
    bool is_above_peak;                // so the formula or the peak is wrong, or a cache served it
    bool flops_at_most, bytes_at_most; // see cost
    bool is_inferred;                  // see op_call
};

struct op_rates {
    VEC(struct op_rate) list; // by falling kernel time
    row_id *rate_of_call;     // by index into `calls.list`: an index into `list`, or NO_ROW
    struct op_calls calls;
    int64_t kernel_time, covered_time; // of the selected kernels; of those among them in `list`
};

// Needs PARTS_ORIGIN. A call is taken whole if any of its kernels is selected.
// Start one as `SCOPED(op_rates_free) struct op_rates rates = {0};`.
void find_op_rates(const struct selection *selection, struct stated_peaks stated,
                   struct op_rates *rates);
void op_rates_free(struct op_rates *rates);

// An index into `list`, or NO_ROW.
static inline row_id rate_of_work(const struct op_rates *rates, row_id work) {
    row_id call = rates->calls.call_of_work[work];
    return call == NO_ROW ? NO_ROW : rates->rate_of_call[call];
}

// The same figures for some of a rate's calls: those with these indexes into `calls.list`.
struct op_rate rate_of_calls(const struct op_rates *rates, const row_id *calls, size_t count);

// What text shows beside it, or NULL. note_op_rates explains them.
static inline const char *op_rate_mark(const struct op_rate *rate) {
    return rate->is_above_peak ? "!" : rate->flops_at_most || rate->bytes_at_most ? "≤" : NULL;
}

// "compute" or "memory": the roof above it. "latency" where it has too little work to get near
// either. NULL without peaks.
const char *op_rate_bound(const struct op_rate *rate);
// The operator's name without "aten::".
const char *op_rate_label(const struct profile *profile, const struct op_rate *rate);

static inline struct peaks device_peaks(const struct profile *profile, row_id device,
                                        struct stated_peaks stated) {
    const struct devices *devices = &profile->devices;
    return peaks_of((struct gpu_facts){text_of(profile, devices->name[device]),
                                       text_of(profile, devices->architecture[device]),
                                       devices->multiprocessors[device],
                                       devices->memory_bytes[device],
                                       devices->memory_bandwidth[device]},
                    stated);
}
