#include "analysis/timeline/timeline.h"

#include "analysis/aggregate/cells.h"
#include "analysis/aggregate/event_cells.h"
#include "analysis/aggregate/marks.h"
#include "base/number.h"
#include "base/sort.h"

enum { SLOW_LAUNCH_PERCENT = 50 };

static string_id input_shapes(const struct profile *profile, row_id work) {
    row_id op = work_op(profile, work);
    row_id inputs = op == NO_ROW ? NO_ROW : rare_at(profile->ranges.inputs, op);
    return inputs == NO_ROW ? NO_STRING : profile->inputs.shapes[inputs];
}

// By row of work. A launch is held against all others on its device with the same kernel, launch
// shape and input shapes, so a filter on time or steps changes no mark.
static uint8_t *mark_launches(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    const struct work *work = &profile->work;
    SCOPED(pool_free) struct string_pool keys = {0};
    OWNED row_id *series = allocate(work->count, sizeof *series);
    for (row_id row = 0; row < work->count; row++) {
        const row_id key[] = {work->kernel[row], work->config[row], work_device(profile, row),
                              input_shapes(profile, row)};
        bool counts = key[0] != NO_ROW && selection->kernel_passes[key[0]];
        series[row] = counts ? pool_intern(&keys, key, sizeof key) - 1 : NO_ROW;
    }
    // Each series gets a stretch of `durations`, and `series` turns into each row's place there.
    OWNED size_t *next = NEW(size_t, keys.entries.count + 1);
    for (row_id row = 0; row < work->count; row++)
        if (series[row] != NO_ROW)
            next[series[row] + 1]++;
    for (size_t i = 0; i < keys.entries.count; i++)
        next[i + 1] += next[i];
    OWNED int64_t *durations = allocate(work->count, sizeof *durations);
    for (row_id row = 0; row < work->count; row++) {
        if (series[row] != NO_ROW) {
            series[row] = (row_id)next[series[row]]++;
            durations[series[row]] = work_duration(profile, row);
        }
    }
    OWNED uint8_t *by_place = NEW(uint8_t, work->count);
    for (size_t i = 0, start = 0; i < keys.entries.count; start = next[i++])
        mark_slow_repeats(durations + start, next[i] - start, SLOW_LAUNCH_PERCENT,
                          by_place + start);
    uint8_t *marks = NEW(uint8_t, work->count);
    for (row_id row = 0; row < work->count; row++)
        marks[row] = series[row] == NO_ROW ? MARK_NONE : by_place[series[row]];
    return marks;
}

// By row of work: how long its stream had been free. UNKNOWN for a stream's first.
static int64_t *stream_gaps(const struct profile *profile) {
    const struct work *work = &profile->work;
    bool has_times = profile_timing(profile) == TIMING_TIMELINE;
    int64_t *gaps = allocate(work->count, sizeof *gaps);
    OWNED int64_t *reach = allocate(profile->streams.count, sizeof *reach);
    for (row_id stream = 0; stream < profile->streams.count; stream++)
        reach[stream] = UNKNOWN;
    for (row_id row = 0; row < work->count; row++) {
        int64_t *free_from = &reach[work->stream[row]];
        bool is_known = has_times && *free_from != UNKNOWN;
        gaps[row] = is_known ? max_i64(work->start[row] - *free_from, 0) : UNKNOWN;
        *free_from = max_i64(*free_from, work->end[row]);
    }
    return gaps;
}

static int64_t launch_delay(const struct profile *profile, row_id work) {
    row_id call = profile->work.call[work];
    if (call == NO_ROW)
        return UNKNOWN;
    row_id device = work_device(profile, work);
    if (profile->sources.timing[profile->devices.source[device]] != TIMING_TIMELINE)
        return UNKNOWN;
    return profile->work.start[work] + profile->devices.clock_offset[device] -
           profile->calls.start[call];
}

// The rows that come first in `order`, as many as the budget allows.
static row_id *first_in_order(const struct profile *profile, const row_list *rows,
                              enum launch_order order, const int64_t *gaps, size_t budget,
                              size_t *count) {
    OWNED int64_t *values = allocate(rows->count, sizeof *values);
    for (size_t i = 0; i < rows->count; i++) {
        row_id row = rows->items[i];
        if (order == LAUNCHES_BY_START)
            values[i] =
                device_origin(profile, work_device(profile, row)) - profile->work.start[row];
        else if (order == LAUNCHES_BY_DURATION)
            values[i] = work_duration(profile, row);
        else
            values[i] = order == LAUNCHES_BY_GAP ? gaps[row] : launch_delay(profile, row);
    }
    row_id *chosen = largest_values(values, rows->count, budget, count);
    for (size_t i = 0; i < min_size(*count, rows->count); i++)
        chosen[i] = rows->items[chosen[i]];
    return chosen;
}

// Launches share few shapes, so each is worded once. `first_cells` is by config, and 0 until then.
static void add_shape(struct table *table, const struct profile *profile, row_id config,
                      size_t *first_cells) {
    size_t *first = &first_cells[config == NO_ROW ? profile->configs.count : config];
    if (*first == 0) {
        *first = table->cells.count;
        table_shape(table, profile, config);
        return;
    }
    table_borrowed_text(table, table->cells.items[*first].text);
    table_borrowed_text(table, table->cells.items[*first + 1].text);
}

static void add_launch(struct table *table, const struct profile *profile, row_id row, int64_t gap,
                       enum mark mark, size_t *shape_cells) {
    row_id device = work_device(profile, row);
    bool has_times = profile->sources.timing[profile->devices.source[device]] == TIMING_TIMELINE;
    table_gpu(table, profile, device);
    table_int(table,
              has_times ? profile->work.start[row] - device_origin(profile, device) : UNKNOWN);
    table_work_name(table, profile, row);
    table_int(table, work_duration(profile, row));
    table_int(table, gap);
    table_int(table, launch_delay(profile, row));
    table_int(table, profile->streams.number[profile->work.stream[row]]);
    add_shape(table, profile, profile->work.config[row], shape_cells);
    table_borrowed_text(table, range_name(profile, work_op(profile, row)));
    table_mark(table, mark);
}

void analyze_launches(const struct selection *selection, enum launch_order order, bool only_slow,
                      struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"start_ns", COLUMN_NS, MOMENT | SPARSE},
        KERNEL_NAME_COLUMNS,
        {"duration_ns", COLUMN_NS},
        {"gap_ns", COLUMN_NS, SPARSE},
        {"delay_ns", COLUMN_NS, SPARSE},
        {"stream", COLUMN_ID, OPTIONAL | SPARSE},
        {"grid", COLUMN_TEXT, OPTIONAL | SPARSE},
        {"block", COLUMN_TEXT, OPTIONAL | SPARSE},
        {"op", COLUMN_TEXT, OPTIONAL | SPARSE},
        MARK_COLUMNS,
    };
    const struct profile *profile = selection->profile;
    struct table *table = result_table(result, "launches", NULL, columns);
    if (profile_timing(profile) == TIMING_TOTALS) {
        result_note(result, "This capture holds only totals, which `kernels` shows. Record single "
                            "launches with `gpuscope record -- COMMAND`.");
        return;
    }
    OWNED uint8_t *marks = mark_launches(selection);
    OWNED int64_t *gaps = stream_gaps(profile);
    int64_t marked[MARK_PARTIAL] = {0};
    row_list rows = {0};
    FOR_EACH_SELECTED(row, selection) {
        if (profile->work.kind[row] != WORK_KERNEL)
            continue;
        marked[marks[row]]++;
        if (!only_slow || marks[row] != MARK_NONE)
            vec_push(&rows, row);
    }
    size_t count;
    OWNED row_id *chosen = first_in_order(profile, &rows, order, gaps, result->row_budget, &count);
    OWNED size_t *shape_cells = NEW(size_t, (size_t)profile->configs.count + 1);
    for (size_t i = 0; i < count; i++)
        add_launch(table, profile, chosen[i], gaps[chosen[i]], marks[chosen[i]], shape_cells);
    table->omitted_rows = rows.count - count;
    vec_free(&rows);
    int64_t all = marked[MARK_NONE] + marked[MARK_WARM_UP] + marked[MARK_OUTLIER];
    if (all > marked[MARK_NONE])
        result_note(result, "Slow for their kernel and shape, of %s: %s in warm-up and %s %s%s.",
                    show_count(all).text, show_count(marked[MARK_WARM_UP]).text,
                    show_count(marked[MARK_OUTLIER]).text,
                    plural(marked[MARK_OUTLIER], "outlier", "outliers"),
                    only_slow ? "" : " (--outliers lists only those)");
    else if (all > 0)
        result_note(result, "No launch is unusually slow for its kernel and shape.");
    else if (!filter_is_set(selection->filter))
        result_note(result, "This capture holds no kernels. Record them with "
                            "`gpuscope record -- COMMAND`.");
    if (count > 0 && profile_timing(profile) == TIMING_TIMELINE)
        result_note(result, "The gap counts from the work before it on its stream, and the delay "
                            "from the start of its launch call.");
}
