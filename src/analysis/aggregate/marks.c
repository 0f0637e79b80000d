#include "analysis/aggregate/marks.h"

#include <string.h>

#include "base/sort.h"
#include "base/stats.h"

enum { FEWEST_REPEATS = 3, FEWEST_FOR_TWO_SPEEDS = 20, DEVIATIONS = 5, TIMER_NOISE_NS = 1000 };

// Deviations rise on both sides of the median, so merging the sides finds theirs without a sort.
static int64_t median_deviation(const int64_t *sorted, size_t count, int64_t median) {
    size_t below = count / 2, above = count / 2;
    int64_t previous = 0, deviation = 0;
    for (size_t taken = 0; taken <= count / 2; taken++) {
        bool goes_down =
            above == count || (below > 0 && median - sorted[below - 1] < sorted[above] - median);
        previous = deviation;
        deviation = goes_down ? median - sorted[--below] : sorted[above++] - median;
    }
    return count % 2 ? deviation : previous + (deviation - previous) / 2;
}

static int64_t slow_limit(const int64_t *sorted, size_t count, int least_percent) {
    int64_t median = quantile(sorted, count, 0.5);
    int64_t deviation = min_i64(median_deviation(sorted, count, median), INT64_MAX / DEVIATIONS);
    int64_t excess = max_i64(DEVIATIONS * deviation, median / 100 * least_percent);
    return add_capped(median, max_i64(excess, TIMER_NOISE_NS));
}

void mark_slow_repeats(const int64_t *durations, size_t count, int least_percent, uint8_t *marks) {
    memset(marks, MARK_NONE, count);
    if (count < FEWEST_REPEATS)
        return;
    OWNED int64_t *sorted = allocate(count, sizeof *sorted);
    memcpy(sorted, durations, count * sizeof *sorted);
    sort_integers(sorted, count);
    int64_t limit = slow_limit(sorted, count, least_percent);
    size_t settled = 0, slow = 0;
    while (settled < count && durations[settled] > limit)
        settled++;
    while (slow < count && sorted[count - 1 - slow] > limit)
        slow++;
    if (count >= FEWEST_FOR_TWO_SPEEDS && (slow - settled) * 10 > count)
        limit = slow_limit(sorted + count - slow, slow, least_percent);
    enum mark slow_mark = MARK_WARM_UP;
    for (size_t i = 0; i < count; i++) {
        if (durations[i] > limit)
            marks[i] = slow_mark;
        else
            slow_mark = MARK_OUTLIER;
    }
}

void table_mark(struct table *table, enum mark mark) {
    static const char *const words[] = {NULL, "warm-up", "outlier", "partial"};
    table_bool(table, mark == MARK_WARM_UP);
    table_bool(table, mark == MARK_OUTLIER);
    table_borrowed_text(table, words[mark]);
}
