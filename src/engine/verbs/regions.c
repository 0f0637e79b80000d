#include "analysis/totals/totals.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)error;
    analyze_regions(selection, request_option(request, "--tree") != NULL, result);
    return true;
}

static const struct option_spec options[] = {
    {"--tree", NULL, "show how the regions nest"},
    {0},
};

const struct verb regions_verb = {
    .name = "regions",
    .group = GROUP_WHERE,
    .brief = "annotated ranges and the work launched in them",
    .description = "Lists NVTX, ROCTx and record_function ranges by name, with the kernels that "
                   "were launched while they were open on the launching thread. Other GPU time is "
                   "that of copies, memsets and graphs that were recorded as single blocks.",
    .examples = "gpuscope regions run.sqlite\n"
                "gpuscope regions trace.json.gz --tree",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PARTS_HOST,
    .answer = answer,
};
