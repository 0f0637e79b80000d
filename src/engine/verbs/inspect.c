#include "analysis/kernel/kernel.h"
#include "engine/lookup.h"
#include "engine/verb.h"

// Sets `*kernel` to the one that is meant, or lists the candidates and leaves it as NO_ROW.
static bool choose(const struct selection *selection, const char *pattern, int64_t pick,
                   row_id *kernel, struct result *result, struct error *error) {
    OWNED bool *matched = lookup_kernels(selection->profile, pattern, error);
    if (!matched)
        return false;
    row_list matches = rank_matches(selection, matched);
    size_t count = matches.count;
    if (count > 1 && pick == UNKNOWN)
        list_matches(selection, &matches, result);
    else if (count > 0 && pick <= (int64_t)count)
        *kernel = matches.items[pick == UNKNOWN ? 0 : pick - 1];
    vec_free(&matches);
    if (count == 0)
        result_note(result, "This capture holds no kernels.");
    return count == 0 || pick <= (int64_t)count ||
           error_usage(error, "--pick %lld: only %zu %s '%s'", (long long)pick, count,
                       plural((int64_t)count, "kernel matches", "kernels match"), pattern);
}

static bool read_pick(const struct request *request, int64_t *pick, struct error *error) {
    *pick = UNKNOWN;
    return request_count(request, "--pick", pick, error) &&
           (*pick != 0 || error_usage(error, "--pick counts from 1"));
}

static bool check(const struct request *request, struct error *error) {
    int64_t pick;
    return read_pick(request, &pick, error);
}

// The numbers depend on the filters.
static const char *pick_command(const struct request *request, const char *versus,
                                struct result *result) {
    SCOPED(text_free) struct text options = {0};
    if (result->filters)
        text_format(&options, "%s ", result->filters);
    if (versus) {
        text_add(&options, "--versus ");
        text_add_shell_word(&options, versus);
        text_add_char(&options, ' ');
    }
    text_add(&options, "--pick 1");
    return result_command(result, "inspect", request->argument, options.bytes);
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    const char *versus = request_option(request, "--versus");
    row_id kernel = NO_ROW, rival = NO_ROW;
    int64_t pick;
    if (!read_pick(request, &pick, error) ||
        !choose(selection, request->argument, pick, &kernel, result, error) ||
        (kernel != NO_ROW && versus && !choose(selection, versus, UNKNOWN, &rival, result, error)))
        return false;
    if (kernel != NO_ROW && (!versus || rival != NO_ROW))
        analyze_kernel(selection, kernel, rival, result);
    else if (kernel != NO_ROW)
        result_note(result, "Several kernels match --versus. Give one of these names.");
    else if (result->tables.count > 0)
        result_note(result, "Several kernels match. Give one of these names, or its number: `%s`",
                    pick_command(request, versus, result));
    return true;
}

static const struct option_spec options[] = {
    {"--pick", "N", "of several matches, the Nth by total time"},
    {"--versus", "KERNEL", "show a second kernel beside it"},
    {0},
};

const struct verb inspect_verb = {
    .name = "inspect",
    .group = GROUP_KERNEL,
    .argument = "KERNEL",
    .brief = "all about one kernel: times, shapes, origin and hardware counters",
    .description = "Shows one kernel's launches and their spread, its commonest launch shapes, its "
                   "registers and shared memory, and where in the program it comes from.\n"
                   "Give an Nsight Compute report, ROCm counters or a code object beside the "
                   "timeline, and it also says what limits the kernel.",
    .examples = "gpuscope inspect flash_fwd run.sqlite\n"
                "gpuscope inspect gemm run.sqlite run.ncu-rep --pick 1",
    .options = options,
    .flags = VERB_FILTERS | VERB_KERNEL,
    .parts = PARTS_ORIGIN | PART_COUNTERS,
    .check = check,
    .answer = answer,
};
