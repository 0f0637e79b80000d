// Telemetry logs with their summary, and the two things that the kernel gives us to parse.
#include "fuzz.h"
#include "live/amd/metrics.h"
#include "live/drm/fdinfo.h"
#include "monitor/summary.h"
#include "read/telemetry/log.h"

static void summarize(const uint8_t *data, size_t size) {
    SCOPED(input_close) struct input input = {0};
    SCOPED(profile_free) struct profile profile = {0};
    SCOPED(log_tallies_free) struct log_tallies tallies = {.assumed_interval_ns = 1000000000};
    SCOPED(result_free) struct result result = {0};
    const struct telemetry_options options = {"timestamp,utilization.gpu,power.draw",
                                              log_tallies_add, &tallies};
    struct error error;
    input_from_memory(&input, "fuzz", data, size);
    add_row(&profile, sources);
    if (read_telemetry_log(&input, &options, &profile, &error))
        log_tallies_report(&tallies, &profile, NULL, &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct gpuscope_sample sample = blank_sample();
    struct drm_client client;
    OWNED char *text = memcpy(allocate_zeroed(size + 1, 1), data, size);
    decode_gpu_metrics(data, size, &(struct residencies){true}, &sample);
    decode_partition_metrics(data, size, (struct partition){size % 4, 2}, &sample);
    parse_fdinfo(text, &client);
    summarize(data, size);
    return fuzz_format(&telemetry_log_format, data, size);
}
