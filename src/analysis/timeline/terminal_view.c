#include "analysis/timeline/timeline.h"

#include <stdio.h>

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/cells.h"
#include "analysis/aggregate/event_cells.h"
#include "base/busy_line.h"
#include "base/number.h"
#include "table/drawing.h"

enum { DATA_BINS = 100, FEWEST_BINS = 10, MOST_BINS = 1000 };

// Times here count from each device's origin, so that all devices share one axis.
GROUP(window_work, NUMBERS(label), KEPT(struct tally, time));

struct window {
    int64_t start, end;
    row_id device; // where it is the busiest; else NO_ROW
    int64_t busy;
};

static struct window whole_window(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    struct window window = {INT64_MAX, INT64_MIN, NO_ROW, UNKNOWN};
    for (row_id device = 0; device < profile->devices.count; device++) {
        int64_t origin = device_origin(profile, device);
        for (size_t i = selection->device_start[device]; i < selection->device_start[device + 1];
             i++) {
            row_id row = selection->work.items[i];
            window.start = min_i64(window.start, profile->work.start[row] - origin);
            window.end = max_i64(window.end, profile->work.end[row] - origin);
        }
    }
    return window;
}

// A window loses nothing by sliding until it starts with a busy stretch, so only those are tried.
static struct window busiest_window(const struct selection *selection, struct window whole,
                                    int64_t length) {
    const struct profile *profile = selection->profile;
    struct window best = {.busy = -1};
    length = min_i64(length, whole.end - whole.start);
    busy_line line = {0};
    for (row_id device = 0; device < profile->devices.count; device++) {
        int64_t origin = device_origin(profile, device);
        size_t cursor = line.count = 0;
        for (size_t i = selection->device_start[device]; i < selection->device_start[device + 1];
             i++)
            busy_line_add(&line, profile->work.start[selection->work.items[i]] - origin,
                          profile->work.end[selection->work.items[i]] - origin);
        VEC_EACH(stretch, &line) {
            int64_t end = min_i64(add_capped(stretch->start, length), whole.end);
            int64_t busy = covered_before(&line, &cursor, end) - stretch->covered_before;
            if (busy > best.busy)
                best = (struct window){end - length, end, device, busy};
        }
    }
    vec_free(&line);
    return best;
}

static int64_t bin_edge(struct window window, size_t bin, size_t bins) {
    return window.start + (int64_t)((__int128_t)(window.end - window.start) * bin / bins);
}

struct lane {
    int64_t *busy; // by bin
    int64_t reach;
    size_t bin; // the one that `reach` lies in
};

static void fill_lanes(const struct selection *selection, struct window window, size_t bins,
                       struct lane *lanes) {
    const struct profile *profile = selection->profile;
    OWNED int64_t *edges = allocate(bins + 1, sizeof *edges);
    for (size_t bin = 0; bin <= bins; bin++)
        edges[bin] = bin_edge(window, bin, bins);
    FOR_EACH_SELECTED(row, selection) {
        struct lane *lane = &lanes[profile->work.stream[row]];
        int64_t origin = device_origin(profile, work_device(profile, row));
        int64_t start = max_i64(profile->work.start[row] - origin, lane->reach);
        int64_t end = min_i64(profile->work.end[row] - origin, window.end);
        for (; start < end; start = lane->reach) {
            while (edges[lane->bin + 1] <= start)
                lane->bin++;
            lane->reach = min_i64(end, edges[lane->bin + 1]);
            lane->busy[lane->bin] += lane->reach - start;
        }
    }
}

// The window's ends, with its middle between them where there is room.
static const char *axis(struct result *result, struct window window, size_t width) {
    struct shown start = show_moment(window.start), end = show_moment(window.end);
    struct shown middle = show_moment(bin_edge(window, 1, 2));
    size_t half = width / 2, left = strlen(start.text) + 1, right = strlen(end.text) + 1;
    bool has_middle = left < half && half + strlen(middle.text) + 2 + right < width;
    SCOPED(text_free) struct text line = {0};
    text_format(&line, "|%s", start.text);
    if (has_middle) {
        text_repeat(&line, " ", half - line.length);
        text_format(&line, "|%s", middle.text);
    }
    if (line.length + right < width) {
        text_repeat(&line, " ", width - right - line.length);
        text_format(&line, "%s|", end.text);
    }
    return arena_string(&result->arena, text_string(&line));
}

static size_t digits(int64_t number) {
    return (size_t)snprintf(NULL, 0, "%lld", number == UNKNOWN ? 0 : (long long)number);
}

// What the columns before the drawing leave of the line.
static size_t room_to_draw(const struct profile *profile, const row_list *streams, size_t width) {
    size_t stream_width = strlen("stream"), rank_width = 0, device_width = 0;
    VEC_EACH(stream, streams) {
        row_id device = profile->streams.device[*stream];
        stream_width = max_size(stream_width, digits(profile->streams.number[*stream]));
        struct gpu_labels shown = gpu_labels(profile, device);
        if (shown.rank != UNKNOWN)
            rank_width = max_size(rank_width, max_size(digits(shown.rank), strlen("rank")) + 2);
        if (shown.device != UNKNOWN)
            device_width =
                max_size(device_width, max_size(digits(shown.device), strlen("device")) + 2);
    }
    size_t taken = rank_width + device_width + stream_width + strlen("  100.0%  ");
    return min_size(max_size(width, taken + FEWEST_BINS) - taken, MOST_BINS);
}

static void list_bins(const struct profile *profile, const row_list *streams,
                      const struct lane *lanes, struct window window, size_t bins,
                      struct result *result) {
    static const struct column columns[] = {GPU_COLUMNS,
                                            {"stream", COLUMN_ID},
                                            {"start_ns", COLUMN_NS, MOMENT},
                                            {"end_ns", COLUMN_NS, MOMENT},
                                            {"busy_ns", COLUMN_NS}};
    struct table *table = result_table(result, "bins", NULL, columns);
    table->layout = LAYOUT_HIDDEN;
    VEC_EACH(stream, streams) {
        for (size_t bin = 0; bin < bins; bin++) {
            if (lanes[*stream].busy[bin] == 0)
                continue;
            table_gpu(table, profile, profile->streams.device[*stream]);
            table_int(table, profile->streams.number[*stream]);
            table_int(table, bin_edge(window, bin, bins));
            table_int(table, bin_edge(window, bin + 1, bins));
            table_int(table, lanes[*stream].busy[bin]);
        }
    }
}

static void draw_streams(const struct selection *selection, struct window window, bool is_drawn,
                         struct result *result) {
    enum { TEXT_ROWS = 40 };
    static const struct column pattern[] = {
        GPU_COLUMNS,
        {"stream", COLUMN_ID},
        {"busy_ns", COLUMN_NS, DATA_ONLY},
        {"busy_pct", COLUMN_PERCENT},
        {"drawing", COLUMN_TEXT, TEXT_ONLY | NEVER_CUT},
    };
    const struct profile *profile = selection->profile;
    row_list streams = streams_in_use(selection);
    size_t bins = is_drawn ? room_to_draw(profile, &streams, result->text_width) : DATA_BINS;
    OWNED struct lane *lanes = NEW(struct lane, profile->streams.count);
    OWNED int64_t *cells = NEW(int64_t, streams.count * bins);
    for (size_t i = 0; i < streams.count; i++)
        lanes[streams.items[i]] = (struct lane){cells + i * bins, window.start};
    fill_lanes(selection, window, bins, lanes);

    struct column *columns = arena_allocate(&result->arena, sizeof pattern);
    memcpy(columns, pattern, sizeof pattern);
    columns[COUNT_OF(pattern) - 1].heading = axis(result, window, bins);
    struct table *table = result_add_table(result, "streams", NULL, columns, COUNT_OF(pattern));
    table->text_limit = TEXT_ROWS;
    OWNED double *shares = allocate(bins, sizeof *shares);
    VEC_EACH(stream, &streams) {
        int64_t busy = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            int64_t time = lanes[*stream].busy[bin];
            int64_t length = bin_edge(window, bin + 1, bins) - bin_edge(window, bin, bins);
            shares[bin] = time > 0 ? (double)time / (double)length : NAN;
            busy += time;
        }
        if (busy == 0 && window.device != NO_ROW)
            continue;
        table_gpu(table, profile, profile->streams.device[*stream]);
        table_int(table, profile->streams.number[*stream]);
        table_int(table, busy);
        table_real(table, percent_of(busy, window.end - window.start));
        table_sparkline(table, shares, bins, 1);
    }
    list_bins(profile, &streams, lanes, window, bins, result);
    if (is_drawn && streams.count > 0)
        result_note(result,
                    "A column is %s. Its height is the share of that in which the stream "
                    "was busy; blank is idle. --from, --to and --step zoom in.",
                    show_duration((window.end - window.start) / (int64_t)bins).text);
    vec_free(&streams);
}

static void list_window_work(const struct selection *selection, struct window window,
                             struct result *result) {
    enum { TEXT_ROWS = 10 };
    static const struct column columns[] = {KERNEL_NAME_COLUMNS,
                                            {"time_ns", COLUMN_NS},
                                            {"share_pct", COLUMN_PERCENT, 0, "of window"},
                                            {"count", COLUMN_COUNT}};
    const struct profile *profile = selection->profile;
    const struct work *work = &profile->work;
    int64_t origin = device_origin(profile, window.device);
    SCOPED(aggregate_free) struct aggregate names = {0};
    for (size_t i = selection->device_start[window.device];
         i < selection->device_start[window.device + 1]; i++) {
        row_id row = selection->work.items[i];
        int64_t inside = min_i64(work->end[row] - origin, window.end) -
                         max_i64(work->start[row] - origin, window.start);
        string_id label = work_label_id(profile, row);
        if (inside > 0)
            tally_add(&group_at(&names, window_work, label)->time, inside, row);
    }
    window_work_list ranked = groups_as_added(&names, window_work);
    rank_groups(ranked, time.total);
    struct table *table = result_table(result, "work", "In that window", columns);
    table->text_limit = TEXT_ROWS;
    FOR_EACH_GROUP(named, ranked) {
        table_work_name(table, profile, (row_id)named->time.example);
        table_int(table, named->time.total);
        table_real(table, percent_of(named->time.total, window.end - window.start));
        table_int(table, named->time.count);
    }
}

static void list_window(const struct profile *profile, struct window window, bool has_work,
                        struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"start_ns", COLUMN_NS, MOMENT},
        {"end_ns", COLUMN_NS, MOMENT},
        {"busy_ns", COLUMN_NS},
        {"busy_pct", COLUMN_PERCENT, 0, "of window"},
    };
    struct table *table = result_table(result, "window", "Busiest window", columns);
    table->layout = window.device == NO_ROW ? LAYOUT_HIDDEN : LAYOUT_GRID;
    if (!has_work)
        return;
    table_gpu(table, profile, window.device);
    table_int(table, window.start);
    table_int(table, window.end);
    table_int(table, window.busy);
    table_real(table, percent_of(window.busy, window.end - window.start));
}

void analyze_timeline(const struct selection *selection, struct timeline_options options,
                      struct result *result) {
    const struct profile *profile = selection->profile;
    bool has_work = selection->work.count > 0;
    struct window window = has_work ? whole_window(selection) : (struct window){0, 0, NO_ROW};
    if (has_work && options.busiest != UNKNOWN)
        window = busiest_window(selection, window, options.busiest);
    draw_streams(selection, window, options.is_drawn, result);
    list_window(profile, window, has_work, result);
    if (!has_work) {
        result_note(result, "There is no GPU work to draw.");
        return;
    }
    if (window.device != NO_ROW) {
        list_window_work(selection, window, result);
        OWNED char *bounds = format_string("--from %lldns --to %lldns", (long long)window.start,
                                           (long long)window.end);
        result_note(result, "List its launches with `%s`.",
                    result_command(result, "launches", NULL, bounds));
    }
    const row_id *source = profile->devices.source;
    if (source[work_device(profile, selection->work.items[0])] !=
        source[work_device(profile, vec_last(&selection->work))])
        result_note(result, "Each file's times count from its own first event.");
}
