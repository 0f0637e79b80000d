#include "analysis/totals/totals.h"
#include "engine/verb.h"

static void reduce(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    (void)request;
    reduce_summary(selection, aggregate);
}

static void conclude(const struct request *request, struct aggregate *aggregate,
                     struct result *result) {
    (void)request;
    conclude_summary(aggregate, result);
}

const struct verb summary_verb = {
    .name = "summary",
    .group = GROUP_WHERE,
    .brief = "one screen: the time split, the top kernels and operators, and a verdict",
    .description = "Says what was recorded and what was lost, how each GPU's span splits into "
                   "compute, exposed communication, exposed transfers and idle time, and which "
                   "kernels and operators take most of it. It ends with a verdict, and the command "
                   "to try next.\n"
                   "It is what `gpuscope CAPTURE` runs.",
    .examples = "gpuscope trace.json.gz\n"
                "gpuscope summary run.nsys-rep --step 3",
    .flags = VERB_FILTERS | VERB_DAG,
    .parts = PARTS_USUAL,
    .reduce = reduce,
    .conclude = conclude,
};
