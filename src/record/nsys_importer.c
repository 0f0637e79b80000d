#include "record/nsys_importer.h"

#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "record/collector.h"
#include "record/tool_log.h"

// Beside nsys's own folder; or where Debian puts it, and its nsys does not look.
static char *find_importer(const char *nsys) {
    OWNED char *found = strchr(nsys, '/') ? copy_string(nsys) : find_program(nsys, NULL);
    OWNED char *real = found ? path_resolve(found) : NULL;
    if (!real)
        return NULL;
    OWNED char *folder = path_folder(real);
    OWNED char *beside = format_string("%s/../*linux*/QdstrmImporter", folder);
    const char *debians = starts_with(real, "/usr/bin/") || starts_with(real, "/usr/lib/")
                              ? "/usr/lib/nsight-systems/host-linux-*/QdstrmImporter"
                              : NULL;
    return find_program("QdstrmImporter", (const char *const[]){beside, debians, NULL});
}

static bool succeeds(const char *const *command, struct text *cause) {
    SCOPED(text_free) struct text output = {0};
    struct error error;
    int status;
    if (!run_program(command, &output, &status, &error))
        text_add(cause, error.message);
    else if (status != 0)
        text_format(cause, "%s failed (%.300s)", path_name(command[0]), tool_complaint(&output));
    else
        return true;
    return false;
}

// For an nsys that is a script, or is installed in a way that we do not know.
static bool passes_a_trial(const char *nsys, struct text *cause) {
    OWNED char *folder = format_string("%s/gpuscope-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    if (!mkdtemp(folder))
        return true; // nothing speaks against it
    SCOPED(arena_free) struct arena arena = {0};
    const char *output = arena_format(&arena, "--output=%s/trial", escape_percent(&arena, folder));
    const char *const command[] = {
        nsys, "profile", "--trace=nvtx", "--sample=none", "--cpuctxsw=none", output, "true", NULL};
    bool has_run = succeeds(command, cause);
    bool has_report = unlink(arena_format(&arena, "%s/trial.nsys-rep", folder)) == 0;
    bool has_stream = unlink(arena_format(&arena, "%s/trial.qdstrm", folder)) == 0;
    rmdir(folder);
    if (has_run && !has_report)
        text_add(cause, has_stream
                            ? "its importer is missing or cannot run, so it leaves only a .qdstrm"
                            : "it wrote no report in a trial");
    return has_run && has_report;
}

bool nsys_makes_reports(const char *nsys, struct text *cause) {
    OWNED char *importer = find_importer(nsys);
    SCOPED(text_free) struct text complaint = {0};
    if (importer && succeeds((const char *const[]){importer, "--version", NULL}, &complaint))
        return true;
    if (passes_a_trial(nsys, cause))
        return true;
    if (importer)
        text_format(cause, ": %s", text_string(&complaint));
    return false;
}

bool nsys_import(const char *nsys, const char *stream, struct text *cause) {
    OWNED char *importer = find_importer(nsys);
    if (!importer)
        text_add(cause, "QdstrmImporter was not found");
    return importer && succeeds((const char *const[]){importer, "-i", stream, NULL}, cause);
}
