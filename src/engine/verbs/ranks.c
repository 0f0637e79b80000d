#include "analysis/job/ranks.h"
#include "engine/verb.h"

static void reduce(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    (void)request;
    reduce_ranks(selection, aggregate);
}

static void conclude(const struct request *request, struct aggregate *aggregate,
                     struct result *result) {
    (void)request;
    conclude_ranks(aggregate, result);
}

const struct verb ranks_verb = {
    .name = "ranks",
    .group = GROUP_TIMELINE,
    .brief = "a job's ranks side by side: who waits for whom, and why",
    .description =
        "Matches collectives across ranks by process group and order, and splits each into "
        "waiting for the last rank and moving data. The ranks need no common clock. It names the "
        "straggler, if there is one, and what that rank did longer than its peers.\n"
        "Sizes, algorithm bandwidth and bus bandwidth are as nccl-tests defines them. The table "
        "`steps` has a row for each rank and step.",
    .examples = "gpuscope ranks traces/\n"
                "gpuscope ranks traces/ --table steps --format csv",
    .flags = VERB_FILTERS | VERB_TIMELINE,
    .parts = PARTS_ORIGIN,
    .reduce = reduce,
    .conclude = conclude,
};
