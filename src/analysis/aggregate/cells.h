// Columns that many tables share, each with the function that fills them.
#pragma once

#include "analysis/aggregate/durations.h"
#include "base/stats.h"
#include "link/origin.h"
#include "link/time_split.h"
#include "table/result.h"

// clang-format off
#define KERNEL_NAME_COLUMNS                                                                        \
    {"name", COLUMN_TEXT, DATA_ONLY}, {"short_name", COLUMN_TEXT, 0, "kernel"}

// `count_name` is "launches", "calls" or the like.
#define SPREAD_COLUMNS(count_name)                                                                 \
    {"total_ns", COLUMN_NS}, {"share_pct", COLUMN_PERCENT}, {count_name, COLUMN_COUNT},            \
    {"mean_ns", COLUMN_NS}, {"median_ns", COLUMN_NS, OPTIONAL | SPARSE},                           \
    {"p95_ns", COLUMN_NS, OPTIONAL | SPARSE}, {"min_ns", COLUMN_NS, OPTIONAL | SPARSE},            \
    {"max_ns", COLUMN_NS, OPTIONAL | SPARSE}, {"stddev_ns", COLUMN_NS, DATA_ONLY}

#define SHAPE_COLUMNS {"grid", COLUMN_TEXT, SPARSE}, {"block", COLUMN_TEXT, SPARSE}
// clang-format on

enum { DIMENSIONS_LENGTH = 64 };

struct shape_text {
    const char *grid, *block; // "128x1x1", or NULL where unknown
    char room[2][DIMENSIONS_LENGTH];
};

void describe_shape(struct shape_text *shape, const struct config *config);

// Nulls for NO_ROW.
void table_kernel_name(struct table *table, const struct profile *profile, row_id kernel);
// Compute, exposed communication, exposed transfer and idle time.
void table_split(struct table *table, const struct time_split *split);
// The share is of `whole`.
struct spread table_durations(struct table *table, struct durations *durations, int64_t whole);
// "128x1x1" twice; nulls where unknown.
void table_shape(struct table *table, const struct profile *profile, row_id config);
// One cell: an operator's tensors as "bf16[64,128] bf16[128,32]"; null if they were not recorded.
void table_inputs(struct table *table, const struct profile *profile, row_id op);
// The same text. Adds nothing, and returns false, if they were not recorded.
bool add_inputs(struct text *out, const struct profile *profile, row_id op);
