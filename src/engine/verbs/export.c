#include "store/export.h"

#include <unistd.h>

#include "base/file.h"
#include "engine/output_path.h"
#include "engine/verb.h"

enum kind { KIND_CHROME, KIND_FOLDED };

// NULL for standard output.
static const char *output_path(const struct request *request) {
    const char *path = request_option(request, "--output");
    return path && !equals(path, "-") ? path : NULL;
}

static bool check(const struct request *request, struct error *error) {
    if (!request_option(request, "--to"))
        return error_usage(error, "export needs a format: --to chrome or --to folded");
    bool floods = request_choice(request, "--to", KIND_CHROME) == KIND_CHROME &&
                  !request_option(request, "--output") && isatty(STDOUT_FILENO);
    return !floods ||
           error_usage(error, "a trace is too long for a terminal: add --output trace.json");
}

static unsigned more_parts(const struct request *request) {
    return request_choice(request, "--to", KIND_CHROME) == KIND_CHROME ? PART_INPUTS | PART_MEMORY
                                                                       : 0;
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    static const struct column columns[] = {
        {"path", COLUMN_TEXT, KEEPS_END}, {"size_bytes", COLUMN_BYTES}, {"records", COLUMN_COUNT}};
    int64_t (*export_to)(FILE *, const struct selection *, struct result *) =
        request_choice(request, "--to", KIND_CHROME) == KIND_CHROME ? export_chrome : export_folded;
    const char *path = output_path(request);
    if (!path) {
        export_to(stdout, selection, result);
        result->took_stdout = true;
        return flush_all(stdout) || error_system(error, "cannot write the export");
    }
    SCOPED(output_discard) struct output_file file = {0};
    if (!check_output_path(request, selection->profile, path, error) ||
        !output_open(&file, path, error))
        return false;
    result->took_stdout = !file.temporary_path; // it may be /dev/stdout
    int64_t records = export_to(file.stream, selection, result);
    if (!output_commit(&file, error))
        return false;
    struct table *table = result_table(result, "exported", "Exported", columns);
    table_text(table, path);
    table_int(table, written_bytes(path));
    table_int(table, records);
    return true;
}

static const struct option_spec options[] = {
    {"--to", "KIND", "chrome for Perfetto and chrome://tracing; folded for flame graphs",
     "chrome|folded"},
    {"--output", "FILE", "write here, and not to standard output"},
    {0},
};

const struct verb export_verb = {
    .name = "export",
    .group = GROUP_SHARE,
    .brief = "a trace for Perfetto, or stacks for a flame graph",
    .description =
        "Converts any capture for the viewers that you already use. Filters apply, so --step 3 "
        "cuts a huge trace down to one that a viewer opens.\n"
        "chrome is Trace Event JSON, with an arrow from each launch call to its work, and with "
        "kernels that overlap on separate lanes. folded is a line per stack of frames, modules, "
        "regions, operators and the kernel, with its nanoseconds on the GPU, as flamegraph.pl and "
        "speedscope read it.\n"
        "--to with a duration is the filter, as on other verbs; both can be given.",
    .examples = "gpuscope export run.nsys-rep --to chrome --step 3 --output step3.json\n"
                "gpuscope export trace.json.gz --to folded | flamegraph.pl > gpu.svg",
    .options = options,
    .flags = VERB_FILTERS | VERB_WRITES,
    .parts = PARTS_HOST,
    .more_parts = more_parts,
    .check = check,
    .answer = answer,
};
