#include "analysis/causes/causes.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)error;
    bool lists_chain =
        request_option(request, "--chain") || (request->table && equals(request->table, "chain"));
    analyze_critical_path(selection, lists_chain, result);
    return true;
}

static const struct option_spec options[] = {
    {"--chain", NULL, "list every piece of the path, in time order"},
    {0},
};

const struct verb critical_path_verb = {
    .name = "critical-path",
    .group = GROUP_FIX,
    .brief = "the chain of host code and GPU work that sets the time",
    .description = "Follows what the last GPU work had to wait for, back to the first. The parts "
                   "(host code, launch latency, kernels, copies, communication) add up to the "
                   "span, or with --step to that step's duration. Speeding up anything that is "
                   "not on the path gains nothing.\n"
                   "Filters choose the stretch of time. All work still takes part in the chain.",
    .examples = "gpuscope critical-path trace.json.gz\n"
                "gpuscope critical-path trace.json.gz --step 3 --chain",
    .options = options,
    .flags = VERB_FILTERS | VERB_DAG | VERB_TIMELINE,
    .parts = DAG_PARTS,
    .answer = answer,
};
