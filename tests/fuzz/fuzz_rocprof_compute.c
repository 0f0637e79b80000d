// The pmc_perf.csv of rocprof-compute, in either form.
#include "fuzz_counters.h"

extern const struct format rocprof_compute_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_counters(&rocprof_compute_format, data, size);
}
