#include "analysis/totals/totals.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)request, (void)error;
    analyze_transfers(selection, result);
    return true;
}

const struct verb transfers_verb = {
    .name = "transfers",
    .group = GROUP_TIMELINE,
    .brief = "copies and memsets, with bandwidth and overlap",
    .description = "Totals copies and memsets by kind, and by whether the host's memory was "
                   "pageable or pinned, then lists the longest. Hidden is the share of their time "
                   "in which their device also ran compute.",
    .examples = "gpuscope transfers run.sqlite\n"
                "gpuscope transfers trace.json.gz --table transfers --sort size",
    .flags = VERB_FILTERS,
    .parts = PARTS_ORIGIN,
    .answer = answer,
};
