// Searches, and stable sorts that take linear time on input that is nearly in order.
#pragma once

#include "base/common.h"

// Reorders `rows` by rising `first[row]`. Ties go by falling `second[row]` where that is given.
void sort_rows(uint32_t *rows, size_t count, const int64_t *first, const int64_t *second);
// The rows 0 to count - 1, by rising `group[row]` (each below `group_count`; any other value comes
// last) and within a group as by sort_rows, or in their own order if `first` is NULL.
// The caller frees the result.
uint32_t *order_by_group(size_t count, const uint32_t *group, size_t group_count,
                         const int64_t *first, const int64_t *second);
// The same, for a set of events, which may be large.
uint32_t *order_on_threads(size_t count, const uint32_t *group, size_t group_count,
                           const int64_t *first, const int64_t *second, unsigned threads);
// The rows 0 to count - 1, by falling `value[row]`. The caller frees the result.
uint32_t *order_descending(size_t count, const int64_t *value);
void sort_integers(int64_t *values, size_t count);

// The indexes of the `wanted` largest values (0 is all), largest first; ties keep their order.
// Sets `*found` to their number. The caller frees the result.
uint32_t *largest_values(const int64_t *values, size_t count, size_t wanted, size_t *found);

// The first `i` from `low` up to `high` for which `is_before` fails, or else `high`. It must hold
// for a leading run and no more: PARTITION_POINT(i, 0, count, times[i] < time).
#define PARTITION_POINT(i, low, high, is_before)                                                   \
    ({                                                                                             \
        size_t i##_low = (low), i##_high = (high);                                                 \
        while (i##_low < i##_high) {                                                               \
            size_t i = i##_low + (i##_high - i##_low) / 2;                                         \
            if (is_before)                                                                         \
                i##_low = i + 1;                                                                   \
            else                                                                                   \
                i##_high = i;                                                                      \
        }                                                                                          \
        i##_low;                                                                                   \
    })

// The same over all `count`, at a cost that grows with the logarithm of its distance from `hint`.
#define PARTITION_POINT_NEAR(i, hint, count, is_before)                                            \
    ({                                                                                             \
        size_t low_ = min_size(hint, count), high_ = low_;                                         \
        for (size_t stride = 1, i; low_ > 0 && (i = low_ - 1, !(is_before)); stride *= 2)          \
            high_ = i, low_ -= min_size(stride, low_);                                             \
        for (size_t stride = 1, i; high_ < (count) && (i = high_, is_before); stride *= 2)         \
            low_ = i + 1, high_ = min_size(i + stride, count);                                     \
        PARTITION_POINT(i, low_, high_, is_before);                                                \
    })
