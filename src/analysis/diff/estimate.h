// Means with their uncertainty, and whether two of them differ: Welch's t interval.
#pragma once

#include "analysis/aggregate/durations.h"
#include "base/number.h"
#include "table/table.h"

enum { CONFIDENCE_PERCENT = 99 };

// A set of samples. A zeroed one is empty.
struct moments {
    double count, mean;
    double squares; // of the deviations from the mean; NAN where only a total was recorded
};

struct moments moments_of(struct durations *durations);
struct moments moments_join(struct moments a, struct moments b);

// A mean, or a weighted sum of independent means. A zeroed one is an empty sum.
struct estimate {
    double value;
    double variance, variance_noise; // the second is the sum of each term's variance² / degrees
    double untested;                 // the part of `value` from terms that have no variance
};

// `independent` is how many of the samples count as independent of each other.
struct estimate mean_of(struct moments samples, double independent);
void estimate_add(struct estimate *sum, struct estimate term, double weight);
// The same relative uncertainty about another value.
struct estimate rescaled(struct estimate estimate, double value);
// A value with no variance.
struct estimate bare(double value);
// Whether most of the value comes from repeated samples.
bool is_tested(struct estimate estimate);

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_NOISE,
    VERDICT_UP,
    VERDICT_DOWN,
    VERDICT_NEW,
    VERDICT_GONE
};

// Percentages are of `before`, and NAN where there is none, or no interval.
struct change {
    double before, after;
    double percent, low_pct, high_pct;
    enum verdict verdict;
};

struct change change_between(struct estimate before, struct estimate after);

// clang-format off
#define CHANGE_COLUMNS                                                                             \
    {"change_pct", COLUMN_PERCENT, DATA_ONLY}, {"low_pct", COLUMN_PERCENT, DATA_ONLY},             \
    {"high_pct", COLUMN_PERCENT, DATA_ONLY},                                                       \
    {"shown_change", COLUMN_TEXT, TEXT_ONLY | PLAIN | NEVER_CUT | SPARSE, "change"},               \
    {"verdict", COLUMN_TEXT, NEVER_CUT | SPARSE}
// clang-format on

// A time that is up is "slower"; anything else is "higher".
void table_change(struct table *table, const struct change *change, bool is_time);
// "+12.3% ± 0.8", without the second part where there is no interval; "× 250" for a vast one.
struct shown show_change(const struct change *change);
// Rounded to an integer, and UNKNOWN where none holds it.
int64_t whole(double value);
