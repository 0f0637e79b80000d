#include "analysis/timeline/timeline.h"
#include "engine/verb.h"

static bool check(const struct request *request, struct error *error) {
    int64_t length = UNKNOWN;
    return request_duration(request, "--busiest", &length, error) &&
           (length != 0 || error_usage(error, "--busiest needs a length above 0, such as 10ms"));
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    struct timeline_options asked = {UNKNOWN, request->format == FORMAT_TEXT ||
                                                  request->format == FORMAT_MARKDOWN};
    if (!request_duration(request, "--busiest", &asked.busiest, error))
        return false;
    analyze_timeline(selection, asked, result);
    return true;
}

static const struct option_spec options[] = {
    {"--busiest", "DURATION", "only the busiest window of this length"},
    {0},
};

const struct verb timeline_verb = {
    .name = "timeline",
    .group = GROUP_TIMELINE,
    .brief = "streams as rows in the terminal",
    .description = "Draws a row per stream, where the height of a column is the share of its time "
                   "in which the stream was busy. Filters zoom in.\n"
                   "--busiest finds the window in which one device was busy for longest, draws "
                   "only that, and lists the work in it.",
    .examples = "gpuscope timeline trace.json.gz --step 5\n"
                "gpuscope timeline run.sqlite --busiest 10ms",
    .options = options,
    .flags = VERB_FILTERS | VERB_TIMELINE,
    .parts = PARTS_HOST,
    .check = check,
    .answer = answer,
};
