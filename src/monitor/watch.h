// Watching this machine's GPUs for a time, for the life of a command, or until stopped.
#pragma once

#include "monitor/server.h"
#include "record/telemetry_writer.h"
#include "table/result.h"

struct watch_plan {
    int64_t interval_ns;
    int64_t duration_ns;        // UNKNOWN for no limit
    const char *const *command; // ends with NULL; NULL for none
    bool keeps_stdout;          // the command's standard output goes to standard error
    const char *log_path;       // or NULL
    enum telemetry_syntax log_syntax;
    const struct listen_address *address; // or NULL
    bool has_dcgm_names;
};

// The result gets the summary, and the command's exit status.
bool watch_gpus(const struct watch_plan *plan, struct result *result, struct error *error);
