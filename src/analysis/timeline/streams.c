#include "analysis/timeline/timeline.h"

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/event_cells.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/time_split.h"

// Far more than any GPU runs at once. It keeps the cost of pairs linear on absurd input.
enum { MOST_PAIRED_STREAMS = 256 };

struct stream_use {
    int64_t launches, transfers, busy, alone;
    int64_t family_time[FAMILY_COUNT], transfer_time, graph_time;
    row_id stretch;    // its latest
    size_t open_place; // where that is among the open ones
};

// The stretches in which single streams of one device are busy, in start order.
struct stretches {
    int_list start, end;
    row_list stream;
};

GROUP(stream_pair, NUMBERS(one, other), SUMS(overlap));

struct survey {
    const struct selection *selection;
    struct stream_use *uses; // by stream
    struct aggregate pairs;
    int64_t busy, concurrent;
    bool skipped_pairs;
};

static void count_work(const struct selection *selection, struct stream_use *use, row_id row) {
    enum work_kind kind = selection->profile->work.kind[row];
    int64_t *time = kind == WORK_KERNEL  ? &use->family_time[work_family(selection, row)]
                    : kind == WORK_GRAPH ? &use->graph_time
                                         : &use->transfer_time;
    add_to(time, work_duration(selection->profile, row));
    use->launches += kind == WORK_KERNEL;
    use->transfers += kind == WORK_COPY || kind == WORK_MEMSET;
}

static void find_stretches(struct survey *survey, row_id device, struct stretches *stretches) {
    const struct selection *selection = survey->selection;
    const struct work *work = &selection->profile->work;
    for (size_t i = selection->device_start[device]; i < selection->device_start[device + 1]; i++) {
        row_id row = selection->work.items[i];
        struct stream_use *use = &survey->uses[work->stream[row]];
        count_work(selection, use, row);
        if (use->stretch < stretches->end.count &&
            work->start[row] <= stretches->end.items[use->stretch]) {
            int64_t *end = &stretches->end.items[use->stretch];
            *end = max_i64(*end, work->end[row]);
        } else if (work->end[row] > work->start[row]) {
            use->stretch = (row_id)stretches->start.count;
            vec_push(&stretches->start, work->start[row]);
            vec_push(&stretches->end, work->end[row]);
            vec_push(&stretches->stream, work->stream[row]);
        }
    }
}

static void close_stretch(struct survey *survey, const struct stretches *stretches, row_list *open,
                          row_id closing) {
    const row_id *streams = stretches->stream.items;
    const int64_t *numbers = survey->selection->profile->streams.number;
    int64_t start = stretches->start.items[closing], end = stretches->end.items[closing];
    struct stream_use *use = &survey->uses[streams[closing]];
    use->busy += end - start;
    row_id moved = open->items[use->open_place] = open->items[--open->count];
    survey->uses[streams[moved]].open_place = use->open_place;
    survey->skipped_pairs |= open->count >= MOST_PAIRED_STREAMS;
    for (size_t i = 0; open->count < MOST_PAIRED_STREAMS && i < open->count; i++) {
        row_id a = streams[closing], b = streams[open->items[i]];
        bool in_order = numbers[a] < numbers[b] || (numbers[a] == numbers[b] && a < b);
        int64_t overlap = end - max_i64(start, stretches->start.items[open->items[i]]);
        add_to(&group_at(&survey->pairs, stream_pair, in_order ? a : b, in_order ? b : a)->overlap,
               overlap);
    }
}

// `levels` gets the time for each number of busy streams.
static void sweep(struct survey *survey, const struct stretches *stretches, int64_t *levels) {
    size_t count = stretches->start.count;
    OWNED row_id *by_end = allocate(count, sizeof *by_end);
    for (size_t i = 0; i < count; i++)
        by_end[i] = (row_id)i;
    sort_rows(by_end, count, stretches->end.items, NULL);
    row_list open = {0};
    vec_reserve(&open, (size_t)1);
    int64_t now = 0;
    for (size_t started = 0, ended = 0; ended < count;) {
        int64_t end = stretches->end.items[by_end[ended]];
        bool starts = started < count && stretches->start.items[started] < end;
        int64_t time = starts ? stretches->start.items[started] : end;
        if (open.count > 0)
            levels[open.count] += time - now;
        if (open.count == 1)
            survey->uses[stretches->stream.items[open.items[0]]].alone += time - now;
        now = time;
        if (starts) {
            survey->uses[stretches->stream.items[started]].open_place = open.count;
            vec_push(&open, (row_id)started++);
        } else {
            close_stretch(survey, stretches, &open, by_end[ended++]);
        }
    }
    vec_free(&open);
}

// Adds the device's rows to the concurrency table, and returns its span.
static int64_t survey_device(struct survey *survey, row_id device, size_t stream_count,
                             struct table *table) {
    struct stretches stretches = {0};
    find_stretches(survey, device, &stretches);
    OWNED int64_t *levels = NEW(int64_t, stream_count + 1);
    sweep(survey, &stretches, levels);
    struct time_split split = split_device(survey->selection, device);
    levels[0] = split.idle;
    for (size_t level = 0; level <= stream_count; level++) {
        if (levels[level] == 0)
            continue;
        table_gpu(table, survey->selection->profile, device);
        table_int(table, (int64_t)level);
        table_int(table, levels[level]);
        table_real(table, percent_of(levels[level], split.span));
    }
    add_to(&survey->busy, split.busy);
    add_to(&survey->concurrent, split.busy - levels[1]);
    vec_free(&stretches.start);
    vec_free(&stretches.end);
    vec_free(&stretches.stream);
    return split.span;
}

static const char *main_work(const struct stream_use *use) {
    const char *name = use->graph_time > use->transfer_time ? "graphs" : "transfers";
    int64_t most = max_i64(use->graph_time, use->transfer_time);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (use->family_time[family] > most) {
            most = use->family_time[family];
            name = family_name(family);
        }
    }
    return most > 0 ? name : NULL;
}

static void add_stream(struct table *table, const struct profile *profile, row_id stream,
                       const struct stream_use *use, int64_t span) {
    table_gpu(table, profile, profile->streams.device[stream]);
    table_int(table, profile->streams.number[stream]);
    table_int(table, use->busy);
    table_real(table, percent_of(use->busy, span));
    table_int(table, use->busy - use->alone);
    table_real(table, percent_of(use->busy - use->alone, use->busy));
    table_int(table, use->launches);
    table_int(table, use->transfers);
    table_text(table, main_work(use));
}

static void list_overlaps(struct survey *survey, struct result *result) {
    enum { TEXT_ROWS = 10 };
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"stream", COLUMN_ID},
        {"other_stream", COLUMN_ID},
        {"overlap_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT, 0, "of the less busy"},
    };
    const struct streams *streams = &survey->selection->profile->streams;
    struct table *table = result_table(result, "overlaps", "Streams that run together", columns);
    table->text_limit = TEXT_ROWS;
    stream_pair_list pairs = groups_as_added(&survey->pairs, stream_pair);
    rank_groups(pairs, overlap);
    FOR_EACH_GROUP(pair, pairs) {
        table_gpu(table, survey->selection->profile, streams->device[pair->one]);
        table_int(table, streams->number[pair->one]);
        table_int(table, streams->number[pair->other]);
        table_int(table, pair->overlap);
        table_real(table, percent_of(pair->overlap, min_i64(survey->uses[pair->one].busy,
                                                            survey->uses[pair->other].busy)));
    }
    if (survey->skipped_pairs)
        result_note(result, "Pairs are not counted while over %d streams are busy at once.",
                    MOST_PAIRED_STREAMS);
}

// By row of devices: its place by rank, then number.
static row_id *place_devices(const struct devices *devices) {
    OWNED row_id *order = allocate(devices->count, sizeof *order);
    for (row_id i = 0; i < devices->count; i++)
        order[i] = i;
    sort_rows(order, devices->count, devices->number, NULL);
    sort_rows(order, devices->count, devices->rank, NULL);
    row_id *places = allocate(devices->count, sizeof *places);
    for (row_id i = 0; i < devices->count; i++)
        places[order[i]] = i;
    return places;
}

row_list streams_in_use(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    const struct streams *streams = &profile->streams;
    OWNED bool *used = NEW(bool, streams->count);
    FOR_EACH_SELECTED(row, selection)
        used[profile->work.stream[row]] = true;
    OWNED row_id *places = place_devices(&profile->devices);
    OWNED row_id *groups = allocate(streams->count, sizeof *groups);
    for (row_id i = 0; i < streams->count; i++)
        groups[i] = places[streams->device[i]];
    row_list list = {
        order_by_group(streams->count, groups, profile->devices.count, streams->number, NULL), 0,
        streams->count};
    for (row_id i = 0; i < streams->count; i++)
        if (used[list.items[i]])
            list.items[list.count++] = list.items[i];
    return list;
}

void analyze_streams(const struct selection *selection, struct result *result) {
    static const struct column stream_columns[] = {
        GPU_COLUMNS,
        {"stream", COLUMN_ID},
        {"busy_ns", COLUMN_NS},
        {"busy_pct", COLUMN_PERCENT, 0, "of span"},
        {"overlapped_ns", COLUMN_NS, DATA_ONLY},
        {"overlapped_pct", COLUMN_PERCENT},
        {"launches", COLUMN_COUNT},
        {"transfers", COLUMN_COUNT, OPTIONAL},
        {"mostly", COLUMN_TEXT},
    };
    static const struct column level_columns[] = {
        GPU_COLUMNS,
        {"busy_streams", COLUMN_COUNT},
        {"time_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT, 0, "of span"},
    };
    const struct profile *profile = selection->profile;
    struct table *table = result_table(result, "streams", NULL, stream_columns);
    struct table *levels = result_table(result, "concurrency", "Concurrency", level_columns);
    OWNED struct stream_use *uses = NEW(struct stream_use, profile->streams.count);
    for (row_id stream = 0; stream < profile->streams.count; stream++)
        uses[stream].stretch = NO_ROW;
    struct survey survey = {selection, uses};
    row_list streams = streams_in_use(selection);
    for (size_t first = 0, end = 0; first < streams.count; first = end) {
        row_id device = profile->streams.device[streams.items[first]];
        while (end < streams.count && profile->streams.device[streams.items[end]] == device)
            end++;
        int64_t span = survey_device(&survey, device, end - first, levels);
        for (size_t i = first; i < end; i++)
            add_stream(table, profile, streams.items[i], &uses[streams.items[i]], span);
    }
    if (survey.concurrent > 0)
        result_note(result,
                    "Two or more streams of a device ran at once for %s, %s of the busy time.",
                    show_duration(survey.concurrent).text,
                    show_percent(percent_of(survey.concurrent, survey.busy)).text);
    else
        result_note(result, "%s",
                    streams.count ? "No two streams of a device ever ran at once."
                                  : "No stream has any work.");
    list_overlaps(&survey, result);
    aggregate_free(&survey.pairs);
    vec_free(&streams);
}
