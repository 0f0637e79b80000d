#include "analysis/totals/totals.h"
#include "engine/lookup.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    const struct profile *profile = selection->profile;
    OWNED bool *matched = lookup_kernels(profile, request->argument, error);
    if (!matched)
        return false;
    size_t count = 0;
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++)
        count += matched[kernel];
    if (count == 0 || profile->work.count == 0)
        result_note(result, "This capture holds no kernel launches.");
    else if (count > 1)
        result_note(result, "%zu kernels match, and are added up; `%s` lists them.", count,
                    result_command(result, "inspect", request->argument, NULL));
    list_callers(selection, matched, false, result);
    return true;
}

const struct verb callers_verb = {
    .name = "callers",
    .group = GROUP_WHERE,
    .argument = "KERNEL",
    .brief = "the operators, modules and source lines that launch a kernel",
    .description = "Lists where the kernels that match come from. For a kernel of the backward "
                   "pass it also finds where the forward operator ran.",
    .examples = "gpuscope callers gemm trace.json.gz",
    .flags = VERB_FILTERS | VERB_KERNEL,
    .parts = PARTS_ORIGIN,
    .answer = answer,
};
