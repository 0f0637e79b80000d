#include "analysis/source/source.h"

#include "base/file.h"
#include "engine/measured_options.h"
#include "engine/verb.h"

static bool check(const struct request *request, struct error *error) {
    VEC_EACH(option, &request->options)
        if (equals(option->spec->name, "--source-dir") && !path_is_folder(option->value))
            return error_set(error, "--source-dir: %s is not a folder", option->value);
    return check_measured_options(request, error);
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    SCOPED(measured_list_free) struct measured_list launches = {0};
    struct source_query query = {.wants_sass = request_option(request, "--sass") != NULL,
                                 .is_flat = request->sort != NULL};
    VEC_EACH(option, &request->options)
        if (equals(option->spec->name, "--source-dir"))
            vec_push(&query.folders, option->value);
    bool done = requested_launches(request, selection, &launches, error) &&
                analyze_source(selection->profile, &launches.rows, &query, result, error);
    vec_free(&query.folders);
    return done;
}

static const struct option_spec options[] = {
    LAUNCH_OPTION,
    {"--source-dir", "FOLDER", "look here for files that the report lacks; may be repeated"},
    {"--sass", NULL, "list the instructions, as NVIDIA's nvdisasm prints them"},
    {0},
};

const struct verb source_verb = {
    .name = "source",
    .group = GROUP_KERNEL,
    .brief = "which lines of a kernel take its time, and why",
    .description =
        "Lists one launch's source lines by their samples, from an Nsight Compute report: what the "
        "warps wait for there, the instructions executed, and wasted sectors and bank conflicts. A "
        "line includes what was inlined into it, and the main inlined lines stand below it.\n"
        "A kernel that was compiled without -lineinfo is listed by instruction. Without --launch "
        "or --kernel it takes the kernel that takes most time.",
    .examples = "gpuscope source run.ncu-rep --kernel gemm --source-dir src\n"
                "gpuscope source run.ncu-rep --launch 2 --sass\n"
                "gpuscope source run.ncu-rep --sort wasted_sectors",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PART_COUNTERS | PART_INSTANCES,
    .check = check,
    .answer = answer,
};
