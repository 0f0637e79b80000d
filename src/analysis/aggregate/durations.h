// The durations of one kind of thing, which can be merged with others in any order.
// They stay exact until a merge makes them many; then only a histogram is kept.
#pragma once

#include "base/stats.h"
#include "base/vec.h"
#include "model/profile.h"

enum { MOST_EXACT_DURATIONS = 16384 };
// The largest error of a quantile that comes from the histogram.
#define DURATIONS_ERROR_PERCENT 0.4

// A zeroed one is empty.
struct durations {
    int64_t count, total;
    int64_t without_values; // how many of them are known only through the total
    struct stated_spread {  // what tables of totals say of some of those
        int64_t count, min, median, max;
    } stated;
    int_list values; // each duration, or with `is_binned` the count in each bin
    int64_t is_binned, first_bin, min, max;
    uint64_t squares[2]; // the low and the high half of their sum
};

// Only before any merge.
static inline void durations_add(struct durations *durations, int64_t duration) {
    add_to(&durations->count, 1);
    add_to(&durations->total, duration);
    vec_push(&durations->values, duration);
}

void durations_add_total(struct durations *durations, int64_t count, int64_t total);
// For a row of work that stands for several launches.
void durations_add_repeated(struct durations *durations, const struct profile *profile,
                            row_id work);

static inline void durations_add_work(struct durations *durations, const struct profile *profile,
                                      row_id work) {
    if (rare_at(profile->work.repeats, work) == UNKNOWN)
        durations_add(durations, work_duration(profile, work));
    else
        durations_add_repeated(durations, profile, work);
}

// Empties `from`.
void durations_merge(struct durations *into, struct durations *from);
// Both sort the values.
struct spread durations_spread(struct durations *durations);
struct modes durations_modes(struct durations *durations);
