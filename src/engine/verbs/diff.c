#include "analysis/diff/diff.h"
#include "base/number.h"
#include "engine/engine.h"
#include "engine/job.h"
#include "engine/output_path.h"
#include "engine/verb.h"

static bool parse_percent(const char *string, double *percent) {
    enum { DECIMALS = 6 };
    int64_t millionths;
    const char *rest = parse_scaled(string, string + strlen(string), DECIMALS, &millionths);
    if (!rest || millionths < 0 || (*rest && !equals(rest, "%")))
        return false;
    *percent = (double)millionths / 1e6;
    return true;
}

static bool read_gate(const struct request *request, struct diff_options *options,
                      struct error *error) {
    const char *limit = request_option(request, "--fail-above");
    options->fail_above_pct = NAN;
    if (limit && !parse_percent(limit, &options->fail_above_pct))
        return error_usage(error, "--fail-above takes a percentage, such as 5%%, not '%s'", limit);
    if (!limit && request_option(request, "--min-change"))
        return error_usage(error, "--min-change only sets a floor for --fail-above; give that too");
    return request_duration(request, "--min-change", &options->min_change, error);
}

static bool check(const struct request *request, struct error *error) {
    const word_list *captures = &request->captures;
    if (captures->count != 2)
        return error_usage(error, "diff takes two captures, BEFORE and AFTER; put a side's several "
                                  "files in a folder");
    if (equals(captures->items[0], "-") && equals(captures->items[1], "-"))
        return error_usage(error, "only one side of a diff can come from standard input");
    const char *path = request_option(request, "--output");
    if (path && !ends_with(path, ".html"))
        return error_usage(error, "--output writes a page, so its name must end in .html");
    if (path && !check_output_path(request, &(struct profile){0}, path, error))
        return false;
    struct diff_options options = {0};
    return read_gate(request, &options, error);
}

static void reduce(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    (void)request;
    reduce_for_diff(selection, aggregate);
}

// The notes about a side are made to say which it is.
static bool reduce_side(struct engine *engine, const struct request *request, const char *side,
                        struct aggregate *aggregate, struct result *result, struct error *error) {
    size_t earlier_notes = result->notes.count;
    if (!engine_reduce(engine, request, aggregate, error))
        return false;
    engine_free(engine); // so that only one profile is in memory at a time
    report_reduced_losses(request, aggregate, result);
    for (size_t i = earlier_notes; i < result->notes.count; i++)
        result->notes.items[i] =
            arena_format(&result->arena, "%s: %s", side, result->notes.items[i]);
    return true;
}

bool compare_engines(struct engine sides[2], const struct request *request, struct result *result,
                     struct error *error) {
    SCOPED(aggregate_free) struct aggregate before = {0}, after = {0};
    struct diff_options options = {.picks_work = filter_picks_work(&request->filter) ||
                                                 request->filter.regions.count > 0,
                                   .picks_kernels = request->filter.kernels.count > 0};
    if (!read_gate(request, &options, error) ||
        !reduce_side(&sides[0], request, "Before", &before, result, error) ||
        !reduce_side(&sides[1], request, "After", &after, result, error))
        return false;
    VEC_EACH(option, &request->options)
        if (equals(option->spec->name, "--metric"))
            vec_push(&options.metrics, option->value);
    bool fails_gate = false;
    bool done = compare_sides(&before, &after, &options, result, &fails_gate, error);
    vec_free(&options.metrics);
    if (fails_gate)
        result->exit_status = EXIT_GATE;
    return done;
}

static bool run(const struct request *request, struct result *result, struct error *error) {
    struct engine sides[2] = {0};
    bool done = true;
    for (size_t side = 0; done && side < 2; side++)
        done = engine_open(&sides[side], request, (word_list){request->captures.items + side, 1},
                           error);
    done = done && compare_engines(sides, request, result, error);
    engine_free(&sides[0]);
    engine_free(&sides[1]);
    return done;
}

static const struct option_spec options[] = {
    {"--fail-above", "PERCENT",
     "exit with 3 on a regression above this, such as 5%, that is not noise"},
    {"--min-change", "DURATION", "but let a regression pass that is smaller than this"},
    {"--metric", "PATTERN", "the hardware metrics to compare; by default those that changed"},
    {"--output", "FILE", "also write a page with the two runs side by side, as .html"},
    {0},
};

const struct verb diff_verb = {
    .name = "diff",
    .group = GROUP_FIX,
    .operands = "BEFORE AFTER",
    .brief = "what changed between two runs, and whether it is noise",
    .description =
        "Says first what makes two runs incomparable, then compares them per step, or per launch "
        "where they have no steps: the time split, kernels, operators, hardware metrics and logged "
        "stages. Each change has a confidence interval and a verdict. Operators are matched by "
        "name and shape, so runs on different vendors' GPUs compare too.\n"
        "With --fail-above it is a gate for CI, which goes by the time of a step, or by the GPU "
        "work that the filters keep. Each side is one file, or one folder of ranks or layers.",
    .examples = "gpuscope diff before.json.gz after.json.gz\n"
                "gpuscope diff main/ branch/ --fail-above 5% --min-change 1ms --format markdown",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = DIFF_PARTS,
    .check = check,
    .run = run,
    .reduce = reduce,
};
