#include "analysis/totals/totals.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)request, (void)error;
    analyze_calls(selection, result);
    return true;
}

const struct verb calls_verb = {
    .name = "calls",
    .group = GROUP_TIMELINE,
    .brief = "host time in API calls, and who blocks",
    .description = "Ranks the host's CUDA, HIP and other API calls by their total time. Those that "
                   "wait for the device (synchronizations, blocking or pageable copies, and frees) "
                   "are listed again by the operator, source line and region that made them.\n"
                   "With --kernel, --ignore, --device or --stream, only the calls that launched "
                   "such work count.",
    .examples = "gpuscope calls trace.json.gz\n"
                "gpuscope calls trace.json.gz --table blocking --step 5",
    .flags = VERB_FILTERS | VERB_TIMELINE,
    .parts = PARTS_ORIGIN,
    .answer = answer,
};
