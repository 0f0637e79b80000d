#include "analysis/totals/totals.h"
#include "engine/verb.h"

enum grouping { BY_NAME, BY_SHAPE, BY_MODULE, BY_SOURCE };

static enum grouping grouping_of(const struct request *request) {
    return request_choice(request, "--by", BY_NAME);
}

static unsigned more_parts(const struct request *request) {
    enum grouping grouping = grouping_of(request);
    return grouping == BY_SHAPE || grouping == BY_SOURCE ? PART_INPUTS : 0;
}

static void reduce(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    enum grouping grouping = grouping_of(request);
    if (grouping == BY_MODULE)
        reduce_modules(selection, aggregate);
    else if (grouping == BY_SOURCE)
        reduce_source_lines(selection, aggregate);
    else
        reduce_ops(selection, grouping == BY_SHAPE, aggregate);
}

// A tree is cut by weight, not by position.
static size_t most_modules(const struct request *request) {
    enum { SHOWN_BY_DEFAULT = 30 };
    if (request->sort)
        return 0;
    if (request->limit != UNKNOWN)
        return (size_t)request->limit;
    return request->format == FORMAT_TEXT ? SHOWN_BY_DEFAULT : 0;
}

static void conclude(const struct request *request, struct aggregate *aggregate,
                     struct result *result) {
    enum grouping grouping = grouping_of(request);
    if (grouping == BY_MODULE)
        conclude_modules(aggregate, most_modules(request), result);
    else if (grouping == BY_SOURCE)
        conclude_source_lines(aggregate, result);
    else
        conclude_ops(aggregate, 0, result);
    conclude_notes(aggregate, "ops", result);
}

static const struct option_spec options[] = {
    {"--by", "GROUPING",
     "a row per operator, per operator and shape, per module or per source line",
     "name|shape|module|source"},
    {0},
};

const struct verb ops_verb = {
    .name = "ops",
    .group = GROUP_WHERE,
    .brief = "kernel time by operator, shape, module or source line",
    .description = "Gives each kernel to the operator that was innermost when it was launched, and "
                   "shows that time beside the operator's CPU time.\n"
                   "--by module draws a tree, and --by source uses the innermost Python frame "
                   "outside the framework. Both count a backward kernel where its forward operator "
                   "ran, and need a trace recorded with with_stack=True.",
    .examples = "gpuscope ops trace.json.gz\n"
                "gpuscope ops trace.json.gz --by module",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PARTS_HOST,
    .more_parts = more_parts,
    .reduce = reduce,
    .conclude = conclude,
};
