#include "analysis/kernel/metrics.h"
#include "engine/measured_options.h"
#include "engine/verb.h"

static unsigned more_parts(const struct request *request) {
    return request_option(request, "--instances") ? PART_INSTANCES : 0;
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    SCOPED(measured_list_free) struct measured_list launches = {0};
    struct metrics_query query = {.wants_instances = more_parts(request) != 0};
    VEC_EACH(option, &request->options)
        if (equals(option->spec->name, "--metric"))
            vec_push(&query.patterns, option->value);
    bool done = requested_launches(request, selection, &launches, error) &&
                analyze_metrics(selection->profile, &launches.rows, &query, result, error);
    vec_free(&query.patterns);
    return done;
}

static const struct option_spec options[] = {
    {"--metric", "PATTERN", "only these metrics; may be repeated"},
    LAUNCH_OPTION,
    {"--instances", NULL, "also each metric's values per opcode, instruction or sample"},
    {0},
};

const struct verb metrics_verb = {
    .name = "metrics",
    .group = GROUP_KERNEL,
    .brief = "hardware counters as recorded, with their units",
    .description = "Lists the counters of each measured launch, from an Nsight Compute report, "
                   "its CSV, or ROCm's counter files. Values are in base units: nanoseconds, "
                   "bytes, cycles. One that a failed pass left out is null.\n"
                   "--table launches lists the measured launches with their numbers.",
    .examples = "gpuscope metrics run.ncu-rep --metric dram__bytes\n"
                "gpuscope metrics run.ncu-rep --launch 2 --format csv\n"
                "gpuscope metrics run.ncu-rep --metric sass__inst_executed_per_opcode --instances",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PART_COUNTERS,
    .more_parts = more_parts,
    .check = check_measured_options,
    .answer = answer,
};
