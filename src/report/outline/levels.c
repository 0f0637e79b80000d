// What rises and falls beside a timeline: memory in use, and telemetry.
#include "analysis/aggregate/event_cells.h"
#include "analysis/timeline/memory_ledger.h"
#include "base/sort.h"
#include "report/outline/outline.h"

struct samples {
    int64_t *times;
    double *values;
    size_t count;
};

static struct samples samples_make(size_t most, struct arena *arena) {
    return (struct samples){arena_allocate(arena, (most + 1) * sizeof(int64_t)),
                            arena_allocate(arena, most * sizeof(double))};
}

static void samples_add(struct samples *samples, int64_t time, double value) {
    samples->times[samples->count] = time;
    samples->values[samples->count++] = value;
}

static double amount(int64_t value) {
    return value == UNKNOWN ? NAN : (double)value;
}

// The last sample holds until `end`. A series with no value at all is left out.
static void add_series(struct series_chart *chart, struct series series, struct samples samples,
                       int64_t end) {
    series.peak = NAN;
    for (size_t i = 0; i < samples.count; i++)
        series.peak = fmax(series.peak, samples.values[i]);
    if (isnan(series.peak))
        return;
    samples.times[samples.count] = end;
    series.times = samples.times, series.values = samples.values, series.count = samples.count;
    bool is_first = chart->series.count == 0;
    chart->from = is_first ? samples.times[0] : min_i64(chart->from, samples.times[0]);
    chart->to = is_first ? end : max_i64(chart->to, end);
    chart->start = chart->end = UNKNOWN;
    vec_push(&chart->series, series);
}

static const char *device_words(const struct profile *profile, row_id device, struct arena *arena) {
    struct gpu_labels labels = gpu_labels(profile, device);
    long long number = profile->devices.number[device];
    const char *gpu = number == UNKNOWN ? "GPU" : arena_format(arena, "GPU %lld", number);
    return labels.rank == UNKNOWN
               ? gpu
               : arena_format(arena, "Rank %lld, %s", (long long)labels.rank, gpu);
}

void outline_memory(const struct selection *selection, struct series_chart *chart,
                    struct arena *arena) {
    const struct profile *profile = selection->profile;
    const struct allocations *events = &profile->allocations;
    row_id source = drawn_source(selection);
    SCOPED(ledger_free) struct memory_ledger ledger = {0};
    ledger_make(&ledger, profile);
    VEC_EACH(pool, &ledger.pools) {
        if (pool->device == NO_ROW || profile->devices.source[pool->device] != source ||
            !selection_has_device(selection, pool->device))
            continue;
        struct samples held = samples_make(pool->events.count, arena);
        struct samples reserved = samples_make(pool->events.count, arena);
        VEC_EACH(event, &pool->events) {
            int64_t time = events->time[*event], total = events->total_reserved[*event];
            if (events->thread[*event] != NO_ROW &&
                !selection_has_moment(selection, events->thread[*event],
                                      allocation_place(selection->profile, *event), NO_ROW))
                continue;
            samples_add(&held, time - pool->origin, amount(ledger.level[*event]));
            double level = total > 0 ? (double)total : NAN;
            if (reserved.count == 0 || reserved.values[reserved.count - 1] != level)
                samples_add(&reserved, time - pool->origin, level);
        }
        if (held.count == 0)
            continue;
        int64_t last = held.times[held.count - 1], end = last + (last - held.times[0]) / 200 + 1;
        size_t after_work = selection->device_start[pool->device + 1];
        if (after_work > selection->device_start[pool->device])
            end = max_i64(end,
                          profile->work.end[selection->work.items[after_work - 1]] - pool->origin);
        const char *group = device_words(profile, pool->device, arena);
        add_series(chart, (struct series){"Allocated", group, "B"}, held, end);
        add_series(chart, (struct series){"Reserved", group, "B"}, reserved, end);
    }
}

static int64_t date_of(const struct profile *profile, row_id source, int64_t time) {
    int64_t base = profile->sources.base_time[source], date;
    return base == UNKNOWN || time == UNKNOWN || __builtin_add_overflow(base, time, &date) ||
                   date < 0
               ? UNKNOWN
               : date;
}

// The date of the timeline's first event, if any sample falls near the timeline; else UNKNOWN.
static int64_t shared_origin(const struct selection *selection) {
    const int64_t slack = 1000000000;
    const struct profile *profile = selection->profile;
    row_id source = drawn_source(selection);
    if (source == NO_ROW)
        return UNKNOWN;
    int64_t first = profile->sources.first_event[source], length = 0;
    int64_t origin = date_of(profile, source, first);
    FOR_EACH_SELECTED(row, selection)
        if (profile->devices.source[work_device(profile, row)] == source)
            length = max_i64(length, profile->work.end[row] - first);
    for (row_id row = 0; origin != UNKNOWN && row < profile->telemetry.count; row++) {
        int64_t date =
            date_of(profile, profile->telemetry.source[row], profile->telemetry.time[row]);
        if (date != UNKNOWN && date - origin >= -slack && date - origin <= length + slack)
            return origin;
    }
    return UNKNOWN;
}

// `rows` are one GPU's samples, by rising `times`.
static void add_gpu(const struct profile *profile, const row_id *rows, size_t count,
                    const int64_t *times, struct series_chart *chart, struct arena *arena) {
    const struct telemetry *log = &profile->telemetry;
    const struct {
        const char *label, *unit;
        const double *values; // NULL for the memory, which is an integer
    } fields[] = {{"Utilization", "%", log->util_pct},
                  {"SM active", "%", log->sm_active_pct},
                  {"Tensor active", "%", log->tensor_active_pct},
                  {"Memory used", "B", NULL},
                  {"Power", "W", log->power_w},
                  {"Clock", "MHz", log->clock_mhz},
                  {"Temperature", "°C", log->temperature_c}};
    const char *gpu = text_of(profile, log->gpu[rows[0]]),
               *name = text_of(profile, log->name[rows[0]]);
    const char *group =
        arena_format(arena, "%s%s%s", gpu ? gpu : "GPU", name ? " · " : "", name ? name : "");
    int64_t last = times[rows[count - 1]];
    int64_t end = last + max_i64((last - times[rows[0]]) / (int64_t)max_size(count - 1, 1), 1);
    for (size_t field = 0; field < COUNT_OF(fields); field++) {
        struct samples samples = samples_make(count, arena);
        for (const row_id *row = rows; row < rows + count; row++)
            samples_add(&samples, times[*row],
                        fields[field].values ? fields[field].values[*row]
                                             : amount(log->memory_used_bytes[*row]));
        add_series(chart, (struct series){fields[field].label, group, fields[field].unit}, samples,
                   end);
    }
}

bool outline_telemetry(const struct selection *selection, struct series_chart *chart,
                       struct arena *arena) {
    const struct profile *profile = selection->profile;
    const struct telemetry *log = &profile->telemetry;
    if (log->count == 0)
        return false;
    int64_t origin = shared_origin(selection);
    OWNED int64_t *times = allocate(log->count, sizeof *times);
    OWNED uint32_t *gpus = allocate(log->count, sizeof *gpus);
    struct string_pool keys = {0};
    for (row_id row = 0; row < log->count; row++) {
        row_id source = log->source[row];
        int64_t time =
            origin == UNKNOWN ? log->time[row] : date_of(profile, source, log->time[row]);
        int64_t first = origin == UNKNOWN ? profile->sources.first_event[source] : origin;
        bool is_usable = time != UNKNOWN && !__builtin_sub_overflow(time, first, &times[row]) &&
                         times[row] > -LONGEST_DURATION && times[row] < LONGEST_DURATION;
        const uint32_t key[] = {source, log->gpu[row]};
        gpus[row] = is_usable ? pool_intern(&keys, key, sizeof key) : NO_ROW;
        times[row] = is_usable ? times[row] : 0;
    }
    OWNED uint32_t *order = order_by_group(log->count, gpus, pool_id_limit(&keys), times, NULL);
    pool_free(&keys);
    for (size_t first = 0, end = 0; first < log->count && gpus[order[first]] != NO_ROW;
         first = end) {
        while (end < log->count && gpus[order[end]] == gpus[order[first]])
            end++;
        add_gpu(profile, order + first, end - first, times, chart, arena);
    }
    return origin != UNKNOWN;
}

bool thin_series(struct series_chart *chart, size_t most, struct arena *arena) {
    bool any = false;
    VEC_EACH(series, &chart->series) {
        if (series->count <= most)
            continue;
        int64_t from = series->times[0], to = max_i64(series->times[series->count], from + 1);
        struct samples samples = samples_make(most, arena);
        series_resample(series, from, to, samples.values, most);
        for (size_t i = 0; i <= most; i++)
            samples.times[i] = from + (int64_t)((__int128_t)(to - from) * i / most);
        series->times = samples.times, series->values = samples.values, series->count = most;
        any = true;
    }
    return any;
}
