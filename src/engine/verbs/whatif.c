#include "analysis/causes/causes.h"
#include "base/number.h"
#include "engine/verb.h"

// In the order of enum change_kind.
static const struct option_spec options[] = {
    {"--speedup", "PATTERN=FACTOR", "these kernels or operators run FACTOR times as fast"},
    {"--remove", "PATTERN", "these kernels or operators do not run"},
    {"--no-launch-overhead", NULL, "launch calls take no time, and work starts without latency"},
    {"--no-sync", NULL, "the host never waits for the GPU"},
    {"--graphs", NULL, "each step's launches become one replay of a CUDA or HIP graph"},
    {0},
};

// The factor follows the last '=', since a kernel's name may hold one.
static bool parse_speedup(const char *text, struct arena *arena, struct change *change,
                          struct error *error) {
    enum { DIGITS = 6, ONE = 1000000 };
    const char *sign = strrchr(text, '='), *end = text + strlen(text);
    int64_t millionths = 0;
    end -= ends_with(text, "x");
    if (!sign || sign == text || parse_scaled(sign + 1, end, DIGITS, &millionths) != end ||
        millionths <= 0)
        return error_usage(error,
                           "--speedup takes PATTERN=FACTOR with a factor above 0, such as "
                           "gemm=2, not '%s'",
                           text);
    change->pattern = arena_copy(arena, text, (size_t)(sign - text));
    change->speedup = (double)millionths / ONE;
    return true;
}

// NULL after a usage error. There is a change for each of the request's options.
static struct change *parse_changes(const struct request *request, struct arena *arena,
                                    struct error *error) {
    struct change *changes = arena_allocate(arena, (request->options.count + 1) * sizeof *changes);
    for (size_t i = 0; i < request->options.count; i++) {
        const struct given_option *option = &request->options.items[i];
        changes[i].kind = (enum change_kind)(option->spec - options);
        if (changes[i].kind == CHANGE_REMOVE)
            changes[i].pattern = option->value;
        if (changes[i].kind == CHANGE_SPEEDUP &&
            !parse_speedup(option->value, arena, &changes[i], error))
            return NULL;
    }
    return changes;
}

static bool check(const struct request *request, struct error *error) {
    SCOPED(arena_free) struct arena arena = {0};
    return parse_changes(request, &arena, error) != NULL;
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    const struct change *changes = parse_changes(request, &result->arena, error);
    return changes && analyze_whatif(selection, changes, request->options.count, result, error);
}

const struct verb whatif_verb = {
    .name = "whatif",
    .group = GROUP_FIX,
    .brief = "the predicted time after a change, and what limits it next",
    .description = "Simulates the run's dependency graph with changes, which may be repeated and "
                   "combined. The time is that of the steps, or without steps the GPU's span.\n"
                   "A pattern that names kernels or copies changes their time on the GPU. One "
                   "that names an operator, module, region or frame changes its host time and "
                   "all the GPU work that it launches. Filters choose what is measured.",
    .examples = "gpuscope whatif trace.json.gz --speedup gemm=2\n"
                "gpuscope whatif trace.json.gz --remove aten::dropout --no-sync",
    .options = options,
    .flags = VERB_FILTERS | VERB_DAG | VERB_TIMELINE,
    .parts = DAG_PARTS,
    .check = check,
    .answer = answer,
};
