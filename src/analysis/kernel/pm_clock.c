#include "analysis/kernel/pm_clock.h"

#include "analysis/kernel/pm_turns.h"
#include "base/sort.h"

enum { LONE_SAMPLE_NS = 1000 };

static bool is_timed(const struct profile *profile, row_id instance) {
    return is_sample_time(profile->counter_instances.key[instance]);
}

double stored_peak(const struct profile *profile, row_id counter) {
    const struct counter_instances *instances = &profile->counter_instances;
    struct row_span span = counter_instances(profile, counter);
    double peak = NAN;
    for (row_id row = span.first; row < span.end; row++)
        peak = fmax(peak, number_of(instances->integer[row], instances->real[row]));
    return peak;
}

bool has_samples(const struct profile *profile, row_id counter) {
    if (!profile->counters.is_series[counter])
        return false;
    struct row_span span = counter_instances(profile, counter);
    while (span.first < span.end && !is_timed(profile, span.first))
        span.first++;
    return span.first < span.end;
}

// What placing a series needs of it.
struct pass {
    int64_t *times;     // the series' own, at first on the clock of its pass
    int64_t turn_start; // when the profiled program got the GPU, or UNKNOWN
    bool is_placed;
};

static struct pass copy_samples(const struct readings *readings, row_id counter,
                                struct series *series, struct arena *arena) {
    const struct profile *profile = readings->profile;
    const struct counter_instances *instances = &profile->counter_instances;
    struct row_span span = counter_instances(profile, counter);
    OWNED row_id *rows = allocate(span.end - span.first, sizeof *rows);
    size_t count = 0;
    for (row_id row = span.first; row < span.end; row++)
        if (is_timed(profile, row))
            rows[count++] = row;
    sort_rows(rows, count, instances->key, NULL);
    int64_t *times = arena_allocate(arena, (count + 1) * sizeof *times);
    double *values = arena_allocate(arena, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        times[i] = instances->key[rows[i]];
    int64_t last_step = count > 1 ? times[count - 1] - times[count - 2] : LONE_SAMPLE_NS;
    times[count] = times[count - 1] + min_i64(max_i64(last_step, 1), LONGEST_DURATION);
    struct turns turns = turns_of_series(readings, counter);
    series->peak = NAN;
    for (size_t i = 0; i < count; i++) {
        double value = number_of(instances->integer[rows[i]], instances->real[rows[i]]);
        values[i] = turns_include(&turns, times[i], times[i + 1]) ? value : NAN;
        series->peak = fmax(series->peak, values[i]);
    }
    series->times = times;
    series->values = values;
    series->count = count;
    return (struct pass){times, turns.first_start};
}

struct span {
    int64_t start, end; // UNKNOWN while it is empty
};

static void widen(struct span *span, int64_t start, int64_t end) {
    span->start = span->start == UNKNOWN ? start : min_i64(span->start, start);
    span->end = max_i64(span->end, end);
}

// The times of the marks that the sampler left at the kernel's start or end, in every pass.
static void find_marks(const struct readings *readings, const char *prefix, int_list *marks) {
    const struct profile *profile = readings->profile;
    for (row_id row = readings->rows.first; row < readings->rows.end; row++) {
        if (!starts_with(counter_name(profile, row), prefix))
            continue;
        struct row_span span = counter_instances(profile, row);
        for (row_id mark = span.first; mark < span.end; mark++)
            if (is_timed(profile, mark))
                vec_push(marks, profile->counter_instances.key[mark]);
    }
}

static struct span marks_during(const int_list *marks, const struct series *series) {
    struct span span = {UNKNOWN, UNKNOWN};
    VEC_EACH(mark, marks)
        if (*mark >= series->times[0] && *mark <= series->times[series->count])
            widen(&span, *mark, *mark);
    return span;
}

// Widens `span` to the samples above `share` of the series' peak.
static void widen_to_activity(struct span *span, const struct series *series, double share) {
    for (size_t i = 0; i < series->count; i++)
        if (series->values[i] > 0 && series->values[i] >= share * series->peak)
            widen(span, series->times[i], series->times[i + 1]);
}

// Multiprocessors and their L1 work only while the kernel runs; memory also serves the profiler.
static struct span estimate_kernel(const struct series_chart *chart) {
    struct span span = {UNKNOWN, UNKNOWN};
    VEC_EACH(series, &chart->series)
        if ((equals(series->group, "SM") || equals(series->group, "L1")) && span.start == UNKNOWN)
            widen_to_activity(&span, series, 0.01);
    return span;
}

// A hit rate peaks on a single access, and a low percentage draws as nothing.
static bool peak_means_work(const struct series *series) {
    enum { VISIBLE_PERCENT = 5 };
    return !strcasestr(series->label, "hit rate") && !strstr(series->label, "hit_rate") &&
           100 * series->peak >= VISIBLE_PERCENT * series_top(series);
}

// From the first valid sample to the last; if there is none, all the samples.
static struct span sampled_span(const struct series_chart *chart) {
    struct span all = {UNKNOWN, UNKNOWN}, valid = all;
    VEC_EACH(series, &chart->series) {
        widen(&all, series->times[0], series->times[series->count]);
        for (size_t i = 0; i < series->count; i++)
            if (!isnan(series->values[i]))
                widen(&valid, series->times[i], series->times[i + 1]);
    }
    return valid.start == UNKNOWN ? all : valid;
}

// Sampling runs long before and after a short kernel. What is shown holds it, and the peaks.
static void choose_window(struct series_chart *chart) {
    struct span all = sampled_span(chart), active = {chart->start, chart->end};
    int64_t step = 1;
    VEC_EACH(series, &chart->series) {
        if (peak_means_work(series))
            widen_to_activity(&active, series, 1);
        step = max_i64(step, series->times[series->count] - series->times[series->count - 1]);
    }
    if (chart->start == UNKNOWN)
        active = all;
    else
        widen(&all, chart->start, chart->end);
    int64_t margin = max_i64((active.end - active.start) / 8, 3 * step);
    chart->from = max_i64(all.start, active.start - margin);
    chart->to = max_i64(min_i64(all.end, active.end + margin), chart->from + 1);
}

static void shift(struct pass *pass, const struct series *series, int64_t by) {
    for (size_t i = 0; i <= series->count; i++)
        pass->times[i] += by;
    pass->is_placed = true;
}

static void align_by_marks(const struct readings *readings, struct series_chart *chart,
                           struct pass *passes) {
    int_list starts = {0}, ends = {0};
    find_marks(readings, "profiler__timestamp_workload_start", &starts);
    find_marks(readings, "profiler__timestamp_workload_end", &ends);
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        int64_t start = marks_during(&starts, series).start, end = marks_during(&ends, series).end;
        if (start == UNKNOWN || end < start)
            continue;
        shift(&passes[i], series, -start);
        chart->start = 0;
        chart->end = max_i64(chart->end, end - start);
    }
    vec_free(&starts);
    vec_free(&ends);
}

// Sampling stops a steady time after the kernel does, but starts a varying time before it.
static void align_rest_by_ends(const struct series_chart *chart, struct pass *passes) {
    int64_t common_end = 0;
    for (size_t i = 0; i < chart->series.count; i++)
        if (passes[i].is_placed)
            common_end = passes[i].times[chart->series.items[i].count];
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        if (!passes[i].is_placed)
            shift(&passes[i], series, common_end - series->times[series->count]);
    }
}

static void start_at_estimate(struct series_chart *chart, struct pass *passes) {
    struct span kernel = estimate_kernel(chart);
    int64_t origin = kernel.start;
    chart->is_estimated = origin != UNKNOWN;
    for (size_t i = 0; !chart->is_estimated && i < chart->series.count; i++)
        origin = i == 0 ? passes[i].times[0] : min_i64(origin, passes[i].times[0]);
    for (size_t i = 0; i < chart->series.count; i++)
        shift(&passes[i], &chart->series.items[i], -origin);
    if (chart->is_estimated) {
        chart->start = 0;
        chart->end = kernel.end - origin;
    }
}

void place_series(const struct readings *readings, const row_id *counters,
                  struct series_chart *chart, struct arena *arena) {
    size_t count = chart->series.count;
    OWNED struct pass *passes = allocate(count, sizeof *passes);
    for (size_t i = 0; i < count; i++)
        passes[i] = copy_samples(readings, counters[i], &chart->series.items[i], arena);
    chart->start = chart->end = UNKNOWN;
    align_by_marks(readings, chart, passes);
    for (size_t i = 0; chart->start == UNKNOWN && i < count; i++)
        if (passes[i].turn_start != UNKNOWN)
            shift(&passes[i], &chart->series.items[i], -passes[i].turn_start);
    align_rest_by_ends(chart, passes);
    if (chart->start == UNKNOWN)
        start_at_estimate(chart, passes);
    choose_window(chart);
}
