#include "analysis/flops/flops.h"
#include "engine/peak_options.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)error;
    analyze_flops(selection, request_peaks(request), result);
    return true;
}

static const struct option_spec options[] = {PEAK_OPTIONS, {0}};

const struct verb flops_verb = {
    .name = "flops",
    .group = GROUP_FIX,
    .brief = "operators' FLOPs and bandwidth against the device's peaks",
    .description =
        "Works out from each operator's shapes what it must compute and move, and holds the rate "
        "that its kernels achieved against the device's dense peak for that data type. It covers "
        "matrix products, convolutions and attention, and gives bandwidth for elementwise, "
        "reduction and normalization operators.\n"
        "A step's MFU (model FLOPs utilization) is the share of its time that its arithmetic would "
        "take at the peak; its share of the peak bandwidth stands beside that. The trace must be "
        "recorded with record_shapes=True, and graph replays need --origins.",
    .examples = "gpuscope flops trace.json.gz\n"
                "gpuscope flops trace.json.gz --peak-flops 165T --peak-bandwidth 1008G",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PARTS_ORIGIN,
    .check = check_peak_options,
    .answer = answer,
};
