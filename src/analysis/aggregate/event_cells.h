// Columns that tables of timeline events share, each with the function that fills them.
#pragma once

#include "link/selection.h"
#include "table/result.h"

// clang-format off
// Text shows the rank and the device only where the profile has several.
#define GPU_COLUMNS                                                                                \
    {"rank", COLUMN_ID, DATA_ONLY}, {"device", COLUMN_ID, DATA_ONLY},                              \
    {"shown_rank", COLUMN_ID, TEXT_ONLY | SPARSE, "rank"},                                         \
    {"shown_device", COLUMN_ID, TEXT_ONLY | SPARSE, "device"}

// Text has room for the source line or else the region, but seldom for both.
#define CALLER_COLUMNS                                                                              \
    {"op", COLUMN_TEXT, SPARSE}, {"source", COLUMN_TEXT, DATA_ONLY},                               \
    {"region", COLUMN_TEXT, DATA_ONLY},                                                            \
    {"where", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE | KEEPS_END}
// clang-format on

// What text shows of a device; UNKNOWN where it shows nothing.
struct gpu_labels {
    int64_t rank, device;
};

struct gpu_labels gpu_labels(const struct profile *profile, row_id device);
// Nulls for NO_ROW.
void table_gpu(struct table *table, const struct profile *profile, row_id device);

// The id of work_label's text.
static inline string_id work_label_id(const struct profile *profile, row_id work) {
    row_id kernel = profile->work.kernel[work];
    return kernel == NO_ROW ? profile->work.name[work] : profile->kernels.short_name[kernel];
}

// Fills KERNEL_NAME_COLUMNS for any work. Whole names can take kilobytes, so they are borrowed.
void table_work_name(struct table *table, const struct profile *profile, row_id work);

// Who in the program did something. It has no padding, so it can be a tally's key.
struct caller {
    string_id op, region; // the innermost of each
    const char *source;   // as origin_source gives it
};

// `op` is a row of ranges, or NO_ROW.
struct caller caller_at(struct origins *origins, struct place place, row_id op);
void table_caller(struct table *table, const struct profile *profile, struct caller caller);

// How many of `count` rows, which are added in their final order, a table needs.
static inline size_t rows_wanted(const struct result *result, size_t count) {
    return result->row_budget ? min_size(result->row_budget, count) : count;
}
