#include "analysis/advice/findings.h"
#include "analysis/aggregate/shared.h"
#include "engine/verb.h"

static void reduce(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    (void)request;
    reduce_findings(selection, ADVICE_IN_FULL, aggregate);
    reduce_devices(selection, aggregate);
    reduce_for_straggler(selection, aggregate);
}

static void conclude(const struct request *request, struct aggregate *aggregate,
                     struct result *result) {
    (void)request;
    SCOPED(findings_free) struct findings findings;
    merge_findings(aggregate, &findings);
    list_findings(&findings, result);
}

const struct verb advise_verb = {
    .name = "advise",
    .group = GROUP_FIX,
    .brief = "what to fix first, and what it would gain",
    .description = "Looks for known faults, simulates the run with each one fixed, and ranks them "
                   "by the time saved. Each finding has its evidence, its place in your code, the "
                   "usual fix and a command that shows more.\n"
                   "A healthy run gets no finding. Where the capture lacks what is needed to judge "
                   "it, the finding says what to record next.",
    .examples = "gpuscope advise trace.json.gz\n"
                "gpuscope advise run.sqlite --step 5-8",
    .flags = VERB_FILTERS | VERB_DAG,
    .parts = ADVICE_PARTS,
    .reduce = reduce,
    .conclude = conclude,
};
