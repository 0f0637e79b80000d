// Gaps in a device's work of which nothing is known: between two windows of a rank, or where its
// records were lost. They are no part of the span, so they are neither idle time nor a stall.
#pragma once

#include "base/sort.h"
#include "model/registry.h"

// The first of the device's rows that ends after `time`, or else the row after its last.
static inline row_id unrecorded_after(const struct profile *profile, row_id device, int64_t time) {
    const struct unrecorded *gaps = &profile->unrecorded;
    return (row_id)PARTITION_POINT(i, 0, gaps->count,
                                   gaps->device[i] < device ||
                                       (gaps->device[i] == device && gaps->end[i] <= time));
}

// How much of the time from `start` up to `end`, on the device's own clock, is unrecorded.
static inline int64_t unrecorded_time(const struct profile *profile, row_id device, int64_t start,
                                      int64_t end) {
    const struct unrecorded *gaps = &profile->unrecorded;
    int64_t total = 0;
    for (row_id row = unrecorded_after(profile, device, start);
         start < end && row < gaps->count && gaps->device[row] == device && gaps->start[row] < end;
         row++)
        total += min_i64(gaps->end[row], end) - max_i64(gaps->start[row], start);
    return total;
}

// Whether one of a process's windows ends, and another begins, between two times.
bool pauses_between(const struct profile *profile, row_id process, int64_t start, int64_t end);

// Once the work is in order: turns the times given to add_unrecorded into the whole gaps that they
// touch.
void settle_unrecorded(struct profile *profile);
// For a profile of one source: says what lies between its windows, if it has several.
void note_windows(struct profile *profile);
// Ends the inferred steps that would last until the next window.
void end_steps_with_windows(struct profile *profile);
