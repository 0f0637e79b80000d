// What monitoring comes to: a row and a verdict for each GPU, and one verdict for all.
#pragma once

#include "base/map.h"
#include "live/tally.h"
#include "model/profile.h"
#include "table/result.h"

struct gpu_summary {
    const char *gpu, *name; // `name` may be NULL
    struct gpuscope_summary figures;
};

// The tables `gpus`, `throttles` and `verdict`, with their notes and warnings. `command` is the
// program that was watched, quoted for a shell, or NULL.
void add_gpu_summaries(const struct gpu_summary *gpus, size_t count, const char *command,
                       struct result *result);

struct logged_gpu {
    string_id gpu, name;
    row_id source;
    struct gpu_tally tally;
    int64_t rows;
};

// The GPUs of logs, as their rows go by. A zeroed one is empty.
struct log_tallies {
    int64_t assumed_interval_ns; // between a GPU's rows, where they have no time; 0 if unknown
    VEC(struct logged_gpu) gpus;
    struct map places;
};

// Adds all of the profile's telemetry. Fits a log reader's `take_batch`.
void log_tallies_add(void *context, const struct profile *profile);
void log_tallies_report(const struct log_tallies *tallies, const struct profile *profile,
                        const char *command, struct result *result);
void log_tallies_free(struct log_tallies *tallies);
