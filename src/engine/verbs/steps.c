#include "analysis/timeline/steps.h"
#include "engine/verb.h"

static void reduce(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    (void)request;
    reduce_steps(selection, aggregate);
}

static void conclude(const struct request *request, struct aggregate *aggregate,
                     struct result *result) {
    (void)request;
    conclude_steps(aggregate, result);
}

const struct verb steps_verb = {
    .name = "steps",
    .group = GROUP_TIMELINE,
    .brief = "each step's period and time split",
    .description =
        "Lists the steps with their period, from the end of the step before to their "
        "own, and splits the GPU work that "
        "each launched into compute, exposed communication, exposed transfer and idle "
        "time. Slow first steps are marked as warm-up, later ones as outliers.\n"
        "An inference engine's steps have a phase, tokens and requests, and their time is also "
        "given "
        "by the size of the batch. Without markers, steps are inferred from a repeating region or "
        "sequence of kernels, and the answer says so.",
    .examples = "gpuscope steps trace.json.gz\n"
                "gpuscope steps run.sqlite --sort duration --limit 5",
    .flags = VERB_FILTERS | VERB_TIMELINE,
    .parts = PARTS_HOST,
    .reduce = reduce,
    .conclude = conclude,
};
