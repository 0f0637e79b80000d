#include "analysis/stages/stages.h"
#include "analysis/stages/stages_json.h"
#include "base/file.h"
#include "engine/engine.h"
#include "engine/load.h"
#include "engine/output_path.h"
#include "engine/verb.h"

#define NO_RECORD                                                                                  \
    "no complete record was found: `stages` reads the D4R_STAGE and D4R_KERNEL_PROFILE lines of "  \
    "*.log files"

// A folder without metadata is no error: its kernels then match nothing.
static bool load_metadata(const struct request *request, const char *folder,
                          struct profile *metadata, struct result *result, struct error *error) {
    if (!path_is_folder(folder))
        return load_captures(&folder, 1, request, 0, metadata, error);
    SCOPED(arena_free) struct arena arena = {0};
    word_list paths = {0};
    bool done = list_folder(folder, &arena, &paths, error);
    for (size_t i = 0; done && i < paths.count; i++) {
        SCOPED(input_close) struct input input = {0};
        if (path_is_folder(paths.items[i]))
            continue;
        done = input_open(&input, paths.items[i], error);
        const struct format *format = done ? find_format(&input, error) : NULL;
        if (format && format_role(format) == ROLE_BUILD)
            done = load_captures(&paths.items[i], 1, request, 0, metadata, error);
    }
    vec_free(&paths);
    if (done && metadata->resources.count == 0)
        result_warn(result, "no_metadata", 1,
                    "%s holds no code object and no `llvm-readobj --notes` text", folder);
    return done;
}

static bool write_output(const struct request *request, const char *path,
                         const struct profile *profile, const struct stage_summary *summary,
                         const struct profile *metadata, struct error *error) {
    SCOPED(text_free) struct text json = {0};
    SCOPED(output_discard) struct output_file file = {0};
    if (plain_name_ends_with(path, ".log") && path_exists(path))
        return error_usage(error, "%s is a log; give --output another name", path);
    if (!check_output_path(request, profile, path, error) ||
        !check_output_path(request, metadata, path, error) || !output_open(&file, path, error))
        return false;
    add_stages_json(&json, profile, summary, metadata);
    fwrite(json.bytes, 1, json.length, file.stream);
    return output_commit(&file, error);
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    const struct profile *profile = selection->profile;
    const char *folder = request_option(request, "--metadata-directory");
    const char *output = request_option(request, "--output");
    if (profile->stage_samples.count == 0 && profile->launch_samples.count == 0)
        return error_set(error, "%s: " NO_RECORD, text_of(profile, profile->sources.path[0]));
    SCOPED(profile_free) struct profile named = {0};
    if (folder && !load_metadata(request, folder, &named, result, error))
        return false;
    const struct profile *metadata = folder ? &named : profile;
    SCOPED(stage_summary_free) struct stage_summary summary = {0};
    summarize_stages(selection, NO_ROW, &summary);
    list_stages(profile, &summary, metadata, result);
    report_losses(request, &named, 0, result);
    return !output || write_output(request, output, profile, &summary, metadata, error);
}

static const struct option_spec options[] = {
    {"--metadata-directory", "DIR", "code objects, or `llvm-readobj --notes` text, to join"},
    {"--output", "FILE", "also write d4r's JSON summary, in milliseconds"},
    {0},
};

const struct verb stages_verb = {
    .name = "stages",
    .group = GROUP_WHERE,
    .operands = "FOLDER",
    .brief = "CPU stages and kernels from d4r's logs",
    .description = "Summarises the D4R_STAGE and D4R_KERNEL_PROFILE lines of a folder's *.log "
                   "files. Kernels are grouped by name, backend and phase, and ranked by total GPU "
                   "time, with their enqueue and completion times and their configurations.\n"
                   "--metadata-directory adds the registers and spills of kernels whose backend is "
                   "native. In phase prep, a kernel's name has _prep appended.",
    .examples = "gpuscope stages logs\n"
                "gpuscope stages logs --metadata-directory notes --output summary.json",
    .options = options,
    .when_no_capture = NO_RECORD,
    .flags = VERB_FILTERS,
    .answer = answer,
};
