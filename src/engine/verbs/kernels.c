#include "analysis/totals/totals.h"
#include "engine/verb.h"

static enum kernel_grouping grouping_of(const struct request *request) {
    return request_choice(request, "--by", KERNELS_BY_NAME);
}

static void reduce(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    reduce_kernels(selection, grouping_of(request), aggregate);
}

static void conclude(const struct request *request, struct aggregate *aggregate,
                     struct result *result) {
    conclude_kernels(aggregate, grouping_of(request), result);
}

static const struct option_spec options[] = {
    {"--by", "GROUPING", "a row per kernel, per family, or per kernel and launch shape",
     "name|family|config"},
    {0},
};

const struct verb kernels_verb = {
    .name = "kernels",
    .group = GROUP_WHERE,
    .brief = "kernels ranked by total time",
    .description = "Ranks kernels by their total time on the GPU, with the spread of their "
                   "launches and their family. Short names can be used as patterns; JSON and CSV "
                   "have the whole names too.\n"
                   "A kernel whose launches fall into two distinct groups is marked, since no mean "
                   "describes it.",
    .examples = "gpuscope kernels trace.json.gz\n"
                "gpuscope kernels run.sqlite --by config --kernel flash",
    .options = options,
    .flags = VERB_FILTERS,
    .reduce = reduce,
    .conclude = conclude,
};
