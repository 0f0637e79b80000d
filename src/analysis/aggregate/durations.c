#include "analysis/aggregate/durations.h"

#include "model/readings.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"

// A bin keeps a value's eight leading bits, so its middle is within 1/256 of all that it holds.
enum { KEPT_BITS = 8, BINS_PER_OCTAVE = 1 << (KEPT_BITS - 1) };

static int64_t bin_of(int64_t value) {
    int shift = value < 1 << KEPT_BITS ? 0 : 64 - __builtin_clzll((uint64_t)value) - KEPT_BITS;
    return (int64_t)shift * BINS_PER_OCTAVE + (value >> shift);
}

static int64_t middle_of(int64_t bin) {
    int64_t shift = max_i64(bin / BINS_PER_OCTAVE - 1, 0);
    return ((bin - shift * BINS_PER_OCTAVE) << shift) + ((INT64_C(1) << shift) >> 1);
}

static __uint128_t squares_of(const struct durations *durations) {
    return (__uint128_t)durations->squares[1] << 64 | durations->squares[0];
}

static void add_to_bin(struct durations *durations, int64_t bin, int64_t count) {
    int_list *bins = &durations->values;
    if (bins->count == 0)
        durations->first_bin = bin;
    size_t before = (size_t)max_i64(durations->first_bin - bin, 0);
    size_t length =
        max_size(bins->count + before, (size_t)max_i64(bin - durations->first_bin + 1, 0));
    if (length > bins->count) {
        vec_reserve(bins, length);
        memmove(bins->items + before, bins->items, bins->count * sizeof *bins->items);
        memset(before ? bins->items : bins->items + bins->count, 0,
               (length - bins->count) * sizeof *bins->items);
        bins->count = length;
        durations->first_bin -= (int64_t)before;
    }
    bins->items[bin - durations->first_bin] += count;
}

static void add_binned(struct durations *into, const struct durations *from) {
    __uint128_t squares = squares_of(into) + squares_of(from);
    for (size_t i = 0; i < from->values.count; i++) {
        int64_t value = from->values.items[i];
        if (from->is_binned) {
            add_to_bin(into, from->first_bin + (int64_t)i, value);
            continue;
        }
        add_to_bin(into, bin_of(value), 1);
        squares += (__uint128_t)value * (uint64_t)value;
        into->min = min_i64(into->min, value);
        into->max = max_i64(into->max, value);
    }
    if (from->is_binned) {
        into->min = min_i64(into->min, from->min);
        into->max = max_i64(into->max, from->max);
    }
    into->squares[0] = (uint64_t)squares;
    into->squares[1] = (uint64_t)(squares >> 64);
}

void durations_add_total(struct durations *durations, int64_t count, int64_t total) {
    add_to(&durations->count, count);
    add_to(&durations->without_values, count);
    add_to(&durations->total, total);
}

// Two medians do not give a third.
static void merge_stated(struct stated_spread *into, struct stated_spread from) {
    if (into->count > 0 && from.count > 0)
        from = (struct stated_spread){add_capped(into->count, from.count),
                                      min_i64(into->min, from.min), UNKNOWN,
                                      max_i64(into->max, from.max)};
    if (from.count > 0)
        *into = from;
}

void durations_add_repeated(struct durations *durations, const struct profile *profile,
                            row_id work) {
    const struct work_spreads *spreads = &profile->work_spreads;
    int64_t count = rare_at(profile->work.repeats, work);
    durations_add_total(durations, count, work_duration(profile, work));
    struct row_span rows = rows_linking_to(spreads->work, spreads->count, work);
    if (rows.first < rows.end)
        merge_stated(&durations->stated,
                     (struct stated_spread){count, spreads->shortest[rows.first],
                                            spreads->median[rows.first],
                                            spreads->longest[rows.first]});
}

void durations_merge(struct durations *into, struct durations *from) {
    merge_stated(&into->stated, from->stated);
    add_to(&into->count, from->count);
    add_to(&into->total, from->total);
    add_to(&into->without_values, from->without_values);
    if (!into->is_binned && into->count - into->without_values > MOST_EXACT_DURATIONS) {
        struct durations exact = *into;
        *into = (struct durations){exact.count,  exact.total,       exact.without_values,
                                   exact.stated, .is_binned = true, .min = INT64_MAX};
        add_binned(into, &exact);
        vec_free(&exact.values);
    }
    if (into->is_binned)
        add_binned(into, from);
    else
        VEC_EACH(value, &from->values)
            vec_push(&into->values, *value);
    vec_free(&from->values);
    *from = (struct durations){0};
}

// The value that would stand at `position` if all were sorted.
static int64_t binned_value(const struct durations *durations, int64_t position) {
    size_t bin = 0;
    for (; bin + 1 < durations->values.count && position >= durations->values.items[bin]; bin++)
        position -= durations->values.items[bin];
    int64_t middle = middle_of(durations->first_bin + (int64_t)bin);
    return min_i64(max_i64(middle, durations->min), durations->max);
}

static int64_t binned_quantile(const struct durations *durations, double q) {
    double position = (double)(durations->count - 1) * q, below = floor(position);
    int64_t low = binned_value(durations, (int64_t)below);
    int64_t high = binned_value(durations, (int64_t)below + 1);
    return low + llround((double)(high - low) * (position - below));
}

struct spread durations_spread(struct durations *durations) {
    if (!durations->without_values && !durations->is_binned)
        return spread_of(durations->values.items, durations->values.count);
    struct spread spread = spread_of_total(durations->count, durations->total);
    if (durations->without_values && durations->stated.count == durations->count) {
        spread.min = durations->stated.min;
        spread.median = durations->stated.median;
        spread.max = durations->stated.max;
    }
    if (durations->without_values)
        return spread;
    long double count = (long double)durations->count, total = (long double)durations->total;
    long double variance =
        ((long double)squares_of(durations) - total * total / count) / (count - 1);
    spread.median = binned_quantile(durations, 0.5);
    spread.p95 = binned_quantile(durations, 0.95);
    spread.min = durations->min;
    spread.max = durations->max;
    spread.stddev = llround(sqrt(fmax((double)variance, 0)));
    return spread;
}

struct modes durations_modes(struct durations *durations) {
    enum { SAMPLES = 1000 };
    if (!durations->is_binned || durations->without_values) {
        size_t count = durations->without_values ? 0 : durations->values.count;
        sort_integers(durations->values.items, count);
        return modes_of(durations->values.items, count);
    }
    int64_t samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = binned_quantile(durations, (i + 0.5) / SAMPLES);
    struct modes modes = modes_of(samples, SAMPLES);
    if (!modes.found)
        return modes;
    double between = sqrt((double)samples[modes.low_count - 1] * (double)samples[modes.low_count]);
    modes.low_count = 0;
    for (size_t bin = 0; bin < durations->values.count; bin++)
        if ((double)middle_of(durations->first_bin + (int64_t)bin) <= between)
            modes.low_count += durations->values.items[bin];
    modes.high_count = durations->count - modes.low_count;
    return modes;
}
