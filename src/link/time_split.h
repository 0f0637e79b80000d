// Unions of intervals, and how a device's span splits.
#pragma once

#include "link/selection.h"

// The length of a union of intervals that are added in start order.
struct coverage {
    int64_t total, reach;
};

#define NO_COVERAGE ((struct coverage){0, INT64_MIN})

static inline void coverage_add(struct coverage *coverage, int64_t start, int64_t end) {
    if (end > coverage->reach) {
        coverage->total += end - max_i64(start, coverage->reach);
        coverage->reach = end;
    }
}

enum work_class { CLASS_COMPUTE, CLASS_COMMUNICATION, CLASS_TRANSFER };

static inline enum work_class work_class(const struct selection *selection, row_id work) {
    enum work_kind kind = selection->profile->work.kind[work];
    enum family family = work_family(selection, work);
    if (kind == WORK_COPY || kind == WORK_MEMSET || family == FAMILY_TRANSFER)
        return CLASS_TRANSFER;
    return family == FAMILY_COMMUNICATION ? CLASS_COMMUNICATION : CLASS_COMPUTE;
}

// compute + exposed_comm + exposed_transfer = busy, and busy + idle = span. The span leaves out
// unrecorded gaps.
struct time_split {
    int64_t start, span, busy, idle, compute, exposed_comm, exposed_transfer;
};

// `rows` are work of one device, in start order. All zero for no rows.
struct time_split split_time(const struct selection *selection, const row_id *rows, size_t count);
// The same for all of a device's selected work.
struct time_split split_device(const struct selection *selection, row_id device);
