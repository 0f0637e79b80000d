#include "analysis/totals/totals.h"
#include "engine/lookup.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    const struct profile *profile = selection->profile;
    OWNED bool *matched = lookup_operators(profile, request->argument, error);
    if (!matched)
        return false;
    if (!memchr(matched, true, pool_id_limit(&profile->strings)))
        result_note(result, "This capture names no operators. Record them with torch.profiler, or "
                            "with emit_nvtx() under nsys; `regions` shows other ranges.");
    analyze_op_trace(selection, matched, result);
    return true;
}

const struct verb trace_verb = {
    .name = "trace",
    .group = GROUP_WHERE,
    .argument = "OP",
    .brief = "an operator's modules, shapes, CPU time and kernels",
    .description = "Shows where the operators that match are called and with which shapes, then "
                   "the kernels that were launched while they ran.",
    .examples = "gpuscope trace aten::addmm trace.json.gz",
    .flags = VERB_FILTERS,
    .parts = PARTS_ORIGIN,
    .answer = answer,
};
