// Chooses the tracks that are drawn, and the stretches of time that keep their detail.
#include "analysis/timeline/steps.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/blocking.h"
#include "link/counters.h"
#include "report/outline/sketch.h"

enum { MOST_THREADS = 64, MOST_STREAMS = 256 };

// Shares of the budget, in percent. With five findings they add up to 100.
enum { WHOLE_SHARE = 15, STEP_SHARE = 35, FINDING_SHARE = 3, MOST_FINDING_WINDOWS = 5 };

struct draft {
    struct sketch sketch;
    const struct profile *profile;
    uint32_t *by_stream;  // positions in the selection
    size_t *stream_start; // into that, by stream
    int64_t from, to, events;
};

row_id drawn_source(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    const struct sources *sources = &profile->sources;
    for (row_id device = 0; device < profile->devices.count; device++)
        if (selection->device_start[device] < selection->device_start[device + 1] &&
            sources->timing[profile->devices.source[device]] == TIMING_TIMELINE)
            return profile->devices.source[device];
    for (row_id source = 0; source < sources->count; source++)
        if (sources->timing[source] == TIMING_TIMELINE)
            return source;
    return NO_ROW;
}

static void widen(struct draft *draft, int64_t start, int64_t end) {
    draft->from = min_i64(draft->from, start);
    draft->to = max_i64(draft->to, end);
}

// Keeps the `most` busiest of the tracks that have events, in their own order.
static void keep_tracks(struct draft *draft, const struct track *tracks, size_t count, size_t most,
                        const char *noun, struct result *result) {
    OWNED int64_t *weights = allocate(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = tracks[i].events + (tracks[i].launches > 0 ? INT64_C(1) << 40 : 0);
    OWNED uint32_t *order = order_descending(count, weights);
    int64_t left_out = 0, events = 0;
    for (size_t i = most; i < count; i++) {
        left_out += weights[order[i]] > 0;
        events += tracks[order[i]].events;
        weights[order[i]] = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (weights[i] > 0) {
            vec_push(&draft->sketch.tracks, tracks[i]);
            draft->events += tracks[i].events;
        }
    }
    if (left_out > 0)
        result_note(result, "Only the %zu busiest %s are drawn, which leaves out %s with %s %s.",
                    most, noun, show_count(left_out).text, show_count(events).text,
                    plural(events, "event", "events"));
}

static void choose_threads(struct draft *draft, struct result *result) {
    const struct selection *selection = draft->sketch.selection;
    const struct profile *profile = draft->profile;
    OWNED struct track *tracks = NEW(struct track, profile->threads.count);
    for (row_id thread = 0; thread < profile->threads.count; thread++) {
        if (profile->processes.source[profile->threads.process[thread]] != draft->sketch.source)
            continue;
        struct track *track = &tracks[thread];
        *track = (struct track){TRACK_THREAD, thread};
        struct row_span ranges =
            rows_linking_to(profile->ranges.thread, profile->ranges.count, thread);
        struct row_span calls =
            rows_linking_to(profile->calls.thread, profile->calls.count, thread);
        for (row_id row = ranges.first; row < ranges.end; row++) {
            if (!selection_has_range(selection, row))
                continue;
            track->events++;
            widen(draft, profile->ranges.start[row], profile->ranges.end[row]);
        }
        for (row_id row = calls.first; row < calls.end; row++) {
            if (!selection_has_call(selection, row))
                continue;
            track->events++;
            track->launches += profile->calls.work[row] != NO_ROW;
            widen(draft, profile->calls.start[row], profile->calls.end[row]);
        }
    }
    keep_tracks(draft, tracks, profile->threads.count, MOST_THREADS, "threads", result);
}

static void choose_streams(struct draft *draft, struct result *result) {
    const struct selection *selection = draft->sketch.selection;
    const struct profile *profile = draft->profile;
    size_t count = profile->streams.count;
    OWNED struct track *tracks = NEW(struct track, count);
    OWNED uint32_t *streams = allocate(selection->work.count, sizeof *streams);
    for (size_t i = 0; i < selection->work.count; i++) {
        row_id row = selection->work.items[i];
        bool is_drawn = profile->devices.source[work_device(profile, row)] == draft->sketch.source;
        streams[i] = is_drawn ? profile->work.stream[row] : NO_ROW;
        if (is_drawn) {
            tracks[streams[i]].events++;
            widen(draft, profile->work.start[row], profile->work.end[row]);
        }
    }
    draft->by_stream = order_by_group(selection->work.count, streams, count, NULL, NULL);
    draft->stream_start = NEW(size_t, count + 1);
    for (row_id stream = 0; stream < count; stream++) {
        tracks[stream] = (struct track){TRACK_STREAM, stream, tracks[stream].events};
        draft->stream_start[stream + 1] =
            draft->stream_start[stream] + (size_t)tracks[stream].events;
    }
    keep_tracks(draft, tracks, count, MOST_STREAMS, "streams", result);
}

// Among several timelines, the path may be that of another one.
static bool path_is_drawn(const struct draft *draft, const struct path *path) {
    const struct profile *profile = draft->profile;
    VEC_EACH(piece, &path->pieces)
        if (piece->work != NO_ROW)
            return profile->devices.source[work_device(profile, piece->work)] ==
                   draft->sketch.source;
    return false;
}

static void choose_path(struct draft *draft) {
    const struct path *path = draft->sketch.path;
    if (!path || !path_is_drawn(draft, path)) {
        draft->sketch.path = NULL;
        return;
    }
    vec_push(&draft->sketch.tracks, (struct track){TRACK_PATH, 0, (int64_t)path->pieces.count});
    draft->events += (int64_t)path->pieces.count;
    widen(draft, path->start, path->end);
}

static void add_window(struct draft *draft, struct window window, int64_t from, int64_t to,
                       size_t budget) {
    vec_push(&draft->sketch.windows, window);
    vec_push(&draft->sketch.thinning.zones, (struct zone){from, to, budget});
}

// From its start on the host until the work that it launched has ended.
static void add_step_window(struct draft *draft, const char *purpose, const struct step *step,
                            size_t budget) {
    int64_t to = step->end;
    for (size_t i = 0; i < step->work_count; i++)
        to = max_i64(to, draft->profile->work.end[step->work[i]]);
    add_window(draft, (struct window){purpose, step->number}, step->start, to, budget);
}

static bool step_is_drawn(const struct draft *draft, const struct step *step) {
    const struct profile *profile = draft->profile;
    return step->work_count > 0 &&
           profile->devices.source[work_device(profile, step->work[0])] == draft->sketch.source;
}

// The typical step is the steady one that is nearest to the median.
static bool choose_steps(struct draft *draft, size_t budget) {
    SCOPED(step_list_free) struct step_list list = {0};
    measure_steps(draft->sketch.selection, &list);
    int64_t median = steady_durations(&list).median, nearest = INT64_MAX;
    const struct step *typical = NULL, *slowest = NULL;
    VEC_EACH(step, &list.steps) {
        if (!step_is_drawn(draft, step))
            continue;
        int64_t distance = llabs(step->period - median);
        distance += step->mark == MARK_NONE ? 0 : LONGEST_DURATION;
        if (!typical || distance < nearest)
            typical = step, nearest = distance;
        if (!slowest || step->period > slowest->period)
            slowest = step;
    }
    if (typical)
        add_step_window(draft, "typical", typical, slowest == typical ? 2 * budget : budget);
    if (slowest != typical)
        add_step_window(draft, "slowest", slowest, budget);
    return typical != NULL;
}

// Where nothing repeats, a stretch from the middle of the GPU work stands in for a step.
static void choose_sample(struct draft *draft, size_t budget) {
    const struct work *work = &draft->profile->work;
    const struct track *busiest = NULL;
    VEC_EACH(track, &draft->sketch.tracks)
        if (track->kind == TRACK_STREAM && (!busiest || track->events > busiest->events))
            busiest = track;
    if (!busiest)
        return;
    const uint32_t *positions = draft->by_stream + draft->stream_start[busiest->row];
    const row_id *rows = draft->sketch.selection->work.items;
    size_t count = (size_t)busiest->events;
    size_t taken = min_size(count * budget / (size_t)draft->events / 2, count - 1);
    size_t first = (count - 1 - taken) / 2;
    add_window(draft, (struct window){"sample", UNKNOWN}, work->start[rows[positions[first]]],
               work->end[rows[positions[first + taken]]], budget);
}

static int64_t integer_at(const struct table *table, size_t row, const char *name) {
    int column = table_find_column(table, name);
    const struct cell *cell = column < 0 ? NULL : table_cell(table, row, (size_t)column);
    return cell && cell->kind == CELL_INT ? cell->integer : UNKNOWN;
}

static bool rank_is_drawn(const struct draft *draft, int64_t rank) {
    const struct devices *devices = &draft->profile->devices;
    bool is_drawn = rank == UNKNOWN;
    for (row_id device = 0; device < devices->count; device++)
        is_drawn |=
            devices->rank[device] == rank && devices->source[device] == draft->sketch.source;
    return is_drawn;
}

static void choose_evidence(struct draft *draft, const struct table *findings, size_t budget) {
    for (size_t row = 0; row < min_size(table_rows(findings), MOST_FINDING_WINDOWS); row++) {
        int64_t from = integer_at(findings, row, "from_ns"),
                to = integer_at(findings, row, "to_ns");
        if (from != UNKNOWN && to != UNKNOWN &&
            rank_is_drawn(draft, integer_at(findings, row, "rank")))
            add_window(draft, (struct window){"finding", (int64_t)row + 1},
                       draft->sketch.origin + from, draft->sketch.origin + to, budget);
    }
}

static void choose_windows(struct draft *draft, struct outline_options options) {
    size_t percent = options.most_events / 100;
    bool fits = (size_t)draft->events <= options.most_events;
    add_window(draft, (struct window){"whole", UNKNOWN}, draft->from, draft->to,
               fits ? options.most_events : WHOLE_SHARE * percent);
    struct zone *whole = draft->sketch.thinning.zones.items;
    if (!fits) // a first guess, which spares rounds
        whole->resolution = (whole->to - whole->from) / (int64_t)(whole->budget / 8 + 1) + 1;
    if (!choose_steps(draft, STEP_SHARE * percent) && !fits)
        choose_sample(draft, 2 * percent * STEP_SHARE);
    if (options.findings)
        choose_evidence(draft, options.findings, FINDING_SHARE * percent);
}

// Ranges and calls, each in start order already, as one sequence.
static void add_thread(struct draft *draft, uint32_t track, row_id thread) {
    const struct selection *selection = draft->sketch.selection;
    const struct ranges *ranges = &draft->profile->ranges;
    const struct calls *calls = &draft->profile->calls;
    struct row_span range = rows_linking_to(ranges->thread, ranges->count, thread);
    struct row_span call = rows_linking_to(calls->thread, calls->count, thread);
    bool takes_all = filter_parts(selection->filter) == 0;
    while (range.first < range.end || call.first < call.end) {
        if (call.first == call.end ||
            (range.first < range.end && ranges->start[range.first] <= calls->start[call.first])) {
            row_id row = range.first++;
            if (takes_all || selection_has_range(selection, row))
                thinning_add(&draft->sketch.thinning, track,
                             (struct event){ranges->start[row], ranges->end[row], row,
                                            ranges->below[row], EVENT_RANGE + ranges->kind[row]});
        } else {
            row_id row = call.first++;
            if (takes_all || selection_has_call(selection, row))
                thinning_add(
                    &draft->sketch.thinning, track,
                    (struct event){calls->start[row], calls->end[row], row, calls->range[row],
                                   call_blocks(draft->profile, row) ? EVENT_WAIT : EVENT_CALL});
        }
    }
}

static void add_stream(struct draft *draft, uint32_t track, row_id stream) {
    const struct selection *selection = draft->sketch.selection;
    const struct work *work = &draft->profile->work;
    for (size_t i = draft->stream_start[stream]; i < draft->stream_start[stream + 1]; i++) {
        row_id row = selection->work.items[draft->by_stream[i]];
        _Static_assert((int)FAMILY_COUNT <= MOST_EVENT_KINDS, "GPU work's kind is its family");
        bool is_transfer = work_class(selection, row) == CLASS_TRANSFER;
        thinning_add(&draft->sketch.thinning, track,
                     (struct event){work->start[row], work->end[row], row, NO_ROW,
                                    is_transfer ? FAMILY_TRANSFER : work_family(selection, row)});
    }
}

static void add_path(struct draft *draft, uint32_t track) {
    const struct path *path = draft->sketch.path;
    VEC_EACH(piece, &path->pieces)
        thinning_add(&draft->sketch.thinning, track,
                     (struct event){piece->start, piece->end, (row_id)(piece - path->pieces.items),
                                    NO_ROW, (uint8_t)piece->part});
}

static void add_events(struct draft *draft) {
    for (uint32_t i = 0; i < draft->sketch.tracks.count; i++) {
        const struct track *track = &draft->sketch.tracks.items[i];
        if (track->kind == TRACK_THREAD)
            add_thread(draft, i, track->row);
        else if (track->kind == TRACK_STREAM)
            add_stream(draft, i, track->row);
        else
            add_path(draft, i);
    }
}

static void draft_free(struct draft *draft) {
    vec_free(&draft->sketch.tracks);
    vec_free(&draft->sketch.windows);
    thinning_free(&draft->sketch.thinning);
    free(draft->by_stream);
    free(draft->stream_start);
}

void outline_timeline(const struct selection *selection, struct outline_options options,
                      struct result *result) {
    const struct profile *profile = selection->profile;
    row_id source = drawn_source(selection);
    if (source == NO_ROW) {
        result_note(result, "This capture has no start times, and so no timeline. Record one with "
                            "`gpuscope record -- COMMAND`, torch.profiler, nsys or rocprofv3.");
        return;
    }
    SCOPED(draft_free)
    struct draft draft = {{selection, options.path, source, profile->sources.first_event[source]},
                          profile,
                          .from = INT64_MAX,
                          .to = INT64_MIN};
    choose_threads(&draft, result);
    choose_streams(&draft, result);
    choose_path(&draft);
    if (draft.events == 0) {
        result_note(result, "%s",
                    filter_is_set(selection->filter)
                        ? "No event passes the filters."
                        : "This capture holds no events. Record some with `gpuscope record "
                          "-- COMMAND`.");
        return;
    }
    choose_windows(&draft, options);
    do
        add_events(&draft);
    while (!thinning_finish(&draft.sketch.thinning));
    list_sketch(&draft.sketch, result);
}
