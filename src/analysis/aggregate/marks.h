// Which of a series of repeats were slow: at its start (warm-up), or later (outliers).
#pragma once

#include "table/table.h"

enum mark { MARK_NONE, MARK_WARM_UP, MARK_OUTLIER, MARK_PARTIAL };

// A repeat is slow if it exceeds the median by over 5 median absolute deviations, by over
// `least_percent` of the median, and by over a microsecond. Where over a tenth of a long series is
// slow, that is a second speed, and outliers are held against it. `durations` are in time order.
void mark_slow_repeats(const int64_t *durations, size_t count, int least_percent, uint8_t *marks);

// clang-format off
#define MARK_COLUMNS                                                                               \
    {"warm_up", COLUMN_BOOL, DATA_ONLY}, {"outlier", COLUMN_BOOL, DATA_ONLY},                      \
    {"mark", COLUMN_TEXT, TEXT_ONLY | SPARSE, ""}
// clang-format on
void table_mark(struct table *table, enum mark mark);
