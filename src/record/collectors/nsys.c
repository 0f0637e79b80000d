// NVIDIA's Nsight Systems.
#include <unistd.h>

#include "base/file.h"
#include "base/vendor_tools.h"
#include "record/collector.h"
#include "record/nsys_importer.h"
#include "record/relay.h"
#include "record/tool_log.h"

static char *chosen_nsys(const struct recording *recording) {
    return recording->nsys ? copy_string(recording->nsys) : find_nsys();
}

static bool suits(const struct recording *recording, struct text *obstacle) {
    OWNED char *nsys = chosen_nsys(recording);
    if (!nsys || !(recording->is_cuda_source || has_gpu_of(recording->gpus, "nvidia")))
        return false;
    SCOPED(text_free) struct text cause = {0};
    if (nsys_makes_reports(nsys, &cause))
        return true;
    text_format(obstacle, "%s cannot make a report (%s)", nsys, text_string(&cause));
    return false;
}

static bool prepare(const struct recording *recording, const char *folder, struct launch *launch,
                    struct error *error) {
    OWNED char *nsys = chosen_nsys(recording);
    OWNED char *self = path_resolve("/proc/self/exe");
    if (!nsys)
        return error_set(error,
                         "nsys was not found; install Nsight Systems, or name it with --nsys");
    if (!self)
        return error_system(error, "cannot find gpuscope's own executable");
    launch_add(launch, "%s", nsys);
    launch_add_words(launch, "profile", "--trace=cuda,nvtx", "--cuda-memory-usage=true",
                     "--cuda-graph-trace=node", "--sample=none", "--cpuctxsw=none",
                     "--wait=primary", "--kill=none");
    if (recording->delay_ns > 0)
        launch_add(launch, "--delay=%.9g", (double)recording->delay_ns / 1e9);
    if (recording->duration_ns != UNKNOWN)
        launch_add(launch, "--duration=%.9g", (double)recording->duration_ns / 1e9);
    launch_add(launch, "--output=%s/timeline", escape_percent(&launch->arena, folder));
    launch_add(launch, "%s", self);
    launch_add_words(launch, RELAY_OPTION);
    launch->relay_log = arena_format(&launch->arena, "%s.log", folder);
    return true;
}

static bool recover(const struct recording *recording, const char *stream, struct text *message) {
    OWNED char *nsys = chosen_nsys(recording);
    SCOPED(text_free) struct text cause = {0};
    if (nsys && nsys_import(nsys, stream, &cause)) {
        unlink(stream);
        return true;
    }
    text_format(
        message,
        "it left only %s, and %s; run `QdstrmImporter -i` on that where the same version of "
        "Nsight Systems is installed whole, or record `--with cupti`",
        stream, text_string(&cause));
    return false;
}

static bool check(const struct recording *recording, const char *folder, struct text *message) {
    OWNED char *stream = format_string("%s/timeline.qdstrm", folder);
    OWNED char *report = format_string("%s/timeline.nsys-rep", folder);
    OWNED char *log = format_string("%s.log", folder);
    if (path_exists(report))
        return true;
    if (path_exists(stream))
        return recover(recording, stream, message);
    SCOPED(text_free) struct text output = {0};
    read_tool_log(log, &output);
    text_format(message, "it wrote no report (%.400s)%s", tool_complaint(&output),
                recording->delay_ns > 0 ? "; the program may have ended before --delay" : "");
    return false;
}

const struct collector nsys_collector = {
    .name = "nsys",
    .is_exclusive = true,
    .takes = TAKES_MEMORY | TAKES_COUNTERS,
    .suits = suits,
    .prepare = prepare,
    .check = check,
    .needs = "it uses CUDA or NVTX",
};
