#include "analysis/timeline/timeline.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)error;
    analyze_memory(selection, request_option(request, "--host") != NULL, result);
    return true;
}

static const struct option_spec options[] = {
    {"--host", NULL, "the host's memory instead of the devices'"},
    {0},
};

const struct verb memory_verb = {
    .name = "memory",
    .group = GROUP_TIMELINE,
    .brief = "memory over time, the peak and who held it",
    .description =
        "Follows allocations and frees on each device: the peak and who held it, what was not "
        "freed by the end of the capture, the largest blocks, and churn.\n"
        "It needs torch.profiler's profile_memory=True, nsys's --cuda-memory-usage=true, or a "
        "memory snapshot of PyTorch, which also shows fragmentation.",
    .examples = "gpuscope memory trace.json.gz\n"
                "gpuscope memory trace.json.gz --step 3 --table holders --limit 20",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PARTS_ORIGIN | PART_MEMORY,
    .answer = answer,
};
