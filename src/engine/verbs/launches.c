#include "analysis/timeline/timeline.h"
#include "engine/verb.h"

enum { MOST_TEXT_ROWS = 20 };

static enum launch_order order_asked_for(const struct request *request) {
    static const char *const keys[][2] = {[LAUNCHES_BY_DURATION] = {"duration", "duration_ns"},
                                          [LAUNCHES_BY_GAP] = {"gap", "gap_ns"},
                                          [LAUNCHES_BY_DELAY] = {"delay", "delay_ns"}};
    for (size_t order = LAUNCHES_BY_DURATION; request->sort && order < COUNT_OF(keys); order++)
        if (equals(request->sort, keys[order][0]) || equals(request->sort, keys[order][1]))
            return (enum launch_order)order;
    return LAUNCHES_BY_START;
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)error;
    enum launch_order order = order_asked_for(request);
    // These orders need no table of all launches, so the rows that will be cut are never made.
    if (order != LAUNCHES_BY_START && request->limit != UNKNOWN)
        result->row_budget = (size_t)request->limit;
    else if (order != LAUNCHES_BY_START && request->format == FORMAT_TEXT)
        result->row_budget = MOST_TEXT_ROWS;
    analyze_launches(selection, order, request_option(request, "--outliers") != NULL, result);
    return true;
}

static const struct option_spec options[] = {
    {"--outliers", NULL, "only warm-up and outliers"},
    {0},
};

const struct verb launches_verb = {
    .name = "launches",
    .group = GROUP_TIMELINE,
    .brief = "each launch, with outliers marked",
    .description =
        "Lists launches in time order with their duration, shape and stream, the gap since the "
        "work before them on that stream, and the delay since their launch call.\n"
        "A launch that is much slower than the others of its kernel and shape is marked as warm-up "
        "if it is among the first, and else as an outlier.",
    .examples = "gpuscope launches trace.json.gz --kernel flash\n"
                "gpuscope launches run.sqlite --outliers --sort duration",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PARTS_ORIGIN,
    .answer = answer,
};
