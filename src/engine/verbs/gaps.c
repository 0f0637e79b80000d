#include "analysis/causes/causes.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    struct gap_bounds bounds = {request_option(request, "--after"),
                                request_option(request, "--before")};
    return analyze_gaps(selection, bounds, result, error);
}

static const struct option_spec options[] = {
    {"--after", "PATTERN", "only gaps after this operator, module, region or kernel"},
    {"--before", "PATTERN", "only gaps before this one"},
    {0},
};

const struct verb gaps_verb = {
    .name = "gaps",
    .group = GROUP_TIMELINE,
    .brief = "idle time by cause and culprit",
    .description =
        "Splits the time in which a device ran nothing by cause: the host had not launched yet, it "
        "had been blocked in a synchronization, the work waited on another stream, or launch "
        "latency. The causes add up to the idle time that `summary` shows.\n"
        "Each part names its culprit: the API call, operator, module, region or Python frame that "
        "the host was in; under nsys also the OS call or the sampled function. With --after and "
        "--before, only the gaps from the one to the next of the "
        "other count.",
    .examples = "gpuscope gaps trace.json.gz\n"
                "gpuscope gaps trace.json.gz --after aten::item --before aten::addmm",
    .options = options,
    .flags = VERB_FILTERS | VERB_DAG | VERB_TIMELINE,
    .parts = PARTS_ORIGIN | PART_SYNCS | PART_STACKS,
    .answer = answer,
};
