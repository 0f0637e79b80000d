// AMD's rocprofv3. It writes rocpd from ROCm 7 on and CSV before that, and we read either.
#include "base/vendor_tools.h"
#include "record/collector.h"

static bool suits(const struct recording *recording, struct text *obstacle) {
    (void)obstacle;
    OWNED char *tool = find_rocprofv3();
    return tool && has_gpu_of(recording->gpus, "amd");
}

static long long whole_milliseconds(int64_t nanoseconds) {
    return nanoseconds / 1000000 + (nanoseconds % 1000000 != 0);
}

static bool prepare(const struct recording *recording, const char *folder, struct launch *launch,
                    struct error *error) {
    const int64_t a_year_ns = INT64_C(365) * 24 * 3600 * 1000000000; // a period must have an end
    OWNED char *tool = find_rocprofv3();
    if (!tool)
        return error_set(error, "rocprofv3 was not found; install ROCm's rocprofiler-sdk, or put "
                                "it on PATH");
    if (strchr(folder, '%'))
        return error_set(error, "rocprofv3 would expand the %% in %s; choose another --output",
                         folder);
    launch_add(launch, "%s", tool);
    launch_add_words(launch, "--kernel-trace", "--hip-runtime-trace", "--memory-copy-trace",
                     "--marker-trace");
    bool has_end = recording->duration_ns != UNKNOWN;
    if (recording->delay_ns > 0 || has_end) {
        launch_add_words(launch, "--collection-period-unit", "msec", "--collection-period");
        launch_add(launch, "%lld:%lld:1", whole_milliseconds(recording->delay_ns),
                   whole_milliseconds(has_end ? recording->duration_ns : a_year_ns));
    }
    launch_add_words(launch, "--output-directory", folder, "--");
    return true;
}

const struct collector rocprofv3_collector = {
    .name = "rocprofv3",
    .is_exclusive = true,
    .suits = suits,
    .prepare = prepare,
    .needs = "it uses HIP, and rocprofv3 itself reports no error",
};
