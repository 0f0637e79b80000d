// What monitoring comes to: a row and a verdict for each GPU, and one verdict for all.
#pragma once

#include "base/map.h"
#include "live/tally.h"
#include "model/profile.h"
#include "table/result.h"

struct gpu_summary {
    const char *gpu, *name; // `name` may be NULL
    struct gpuscope_summary figures;
    int64_t missed; // of its lost samples, those for which a log has no row
};

// The tables `gpus`, `throttles`, `traffic` and `verdict`, with their notes and warnings. `command`
// is the program that was watched, quoted for a shell, or NULL.
void add_gpu_summaries(const struct gpu_summary *gpus, size_t count, const char *command,
                       struct result *result);

// The rows of one log up to a long pause, after which other GPUs may be logged.
struct logged_run {
    row_id source;
    string_id last_gpu;
    int64_t round; // a new one begins where a GPU comes again
    int64_t last_time, longest_step;
};

struct logged_gpu {
    string_id gpu, name;
    row_id source;
    struct gpu_tally tally;
    int64_t rows;
    size_t run; // of its last row, like `round`
    int64_t round;
    int64_t turns;  // how often it followed another GPU
    int64_t missed; // rounds that lack it
};

// The GPUs of logs, as their rows go by. A zeroed one is empty.
struct log_tallies {
    int64_t assumed_interval_ns; // between a GPU's rows, where they have no time; 0 if unknown
    VEC(struct logged_gpu) gpus;
    VEC(struct logged_run) runs;
    struct map places;
};

// Adds all of the profile's telemetry. Fits a log reader's `take_batch`.
void log_tallies_add(void *context, const struct profile *profile);
void log_tallies_report(const struct log_tallies *tallies, const struct profile *profile,
                        const char *command, struct result *result);
void log_tallies_free(struct log_tallies *tallies);
