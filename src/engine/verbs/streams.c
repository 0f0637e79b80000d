#include "analysis/timeline/timeline.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)request, (void)error;
    analyze_streams(selection, result);
    return true;
}

const struct verb streams_verb = {
    .name = "streams",
    .group = GROUP_TIMELINE,
    .brief = "use, concurrency and overlap of streams",
    .description = "Shows how busy each stream was within its device's span, and how much of that "
                   "overlapped with other streams. Then the time for each number of streams that "
                   "were busy at once, and the pairs that ran together.",
    .examples = "gpuscope streams trace.json.gz\n"
                "gpuscope streams run.sqlite --device 0 --step 3",
    .flags = VERB_FILTERS | VERB_TIMELINE,
    .parts = PART_CALLS, // to know lost work from idle time
    .answer = answer,
};
