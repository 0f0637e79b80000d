#include "base/stats.h"

#include <math.h>

#include "base/sort.h"

int64_t rounded_mean(int64_t total, int64_t count) {
    if (count <= 0 || total == UNKNOWN)
        return UNKNOWN;
    __int128_t half = total < 0 ? -(count / 2) : count / 2;
    return (int64_t)((total + half) / count);
}

int64_t quantile(const int64_t *sorted, size_t count, double q) {
    if (count == 0)
        return UNKNOWN;
    // In millionths, so that 0.95 is exact and a half always rounds the same way.
    const int64_t scale = 1000000;
    __int128_t position = (__int128_t)(count - 1) * llround(q * (double)scale);
    size_t below = (size_t)(position / scale);
    if (below + 1 >= count)
        return sorted[count - 1];
    __int128_t step = (__int128_t)sorted[below + 1] - sorted[below];
    return (int64_t)(sorted[below] + (step * (position % scale) + scale / 2) / scale);
}

struct spread spread_of_total(int64_t count, int64_t total) {
    return (struct spread){count,   total,  rounded_mean(total, count), UNKNOWN, UNKNOWN, UNKNOWN,
                           UNKNOWN, UNKNOWN};
}

struct spread spread_of(int64_t *values, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        add_to(&total, values[i]);
    struct spread spread = spread_of_total((int64_t)count, total);
    if (count == 0)
        return spread;
    sort_integers(values, count);
    spread.median = quantile(values, count, 0.5);
    spread.p95 = quantile(values, count, 0.95);
    spread.min = values[0];
    spread.max = values[count - 1];
    double mean = (double)total / (double)count, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += ((double)values[i] - mean) * ((double)values[i] - mean);
    if (count > 1)
        spread.stddev = llround(sqrt(squares / (double)(count - 1)));
    return spread;
}

// The widest jump between neighbours must be threefold, with a tenth of the values on each side.
struct modes modes_of(const int64_t *sorted, size_t count) {
    size_t margin = max_size(2, (count + 9) / 10), split = 0;
    double widest = 3;
    for (size_t i = margin; i + margin <= count; i++) {
        double jump = (double)sorted[i] / (double)max_i64(sorted[i - 1], 1);
        if (jump >= widest) {
            widest = jump;
            split = i;
        }
    }
    if (split == 0)
        return (struct modes){false, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    return (struct modes){true, (int64_t)split, quantile(sorted, split, 0.5),
                          (int64_t)(count - split), quantile(sorted + split, count - split, 0.5)};
}
