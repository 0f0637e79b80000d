#include "analysis/layers/layers.h"
#include "engine/peak_options.h"

static bool check(const struct request *request, struct error *error) {
    int64_t block = 1;
    return request_count(request, "--block", &block, error) &&
           (block > 0 || error_usage(error, "--block counts from 1")) &&
           check_peak_options(request, error);
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    int64_t block = 1;
    if (!request_count(request, "--block", &block, error))
        return false;
    analyze_layers(selection, block, request_peaks(request), result);
    return true;
}

static const struct option_spec options[] = {
    {"--block", "N", "show this block's kernels, not the costliest one's"}, PEAK_OPTIONS, {0}};

const struct verb layers_verb = {
    .name = "layers",
    .group = GROUP_WHERE,
    .brief = "the block of kernels that repeats in a step, folded into one",
    .description =
        "Finds the blocks of kernels that repeat inside a step, such as a model's layers, from "
        "the order of the kernels alone. It shows one of them in order, with each kernel's "
        "operator, median time, spread, gap, share, and share of the device's peak. Repeats that "
        "stand out are named.\n"
        "For an inference engine it also says what a prefill and a decode step cost.",
    .examples = "gpuscope layers trace.json.gz\n"
                "gpuscope layers decode.json.gz --origins capture_traces --phase decode",
    .options = options,
    .flags = VERB_FILTERS | VERB_TIMELINE,
    .parts = PARTS_ORIGIN,
    .check = check,
    .answer = answer,
};
