// The order in which work was issued, the lanes that issued it, and each device's usual lags.
#include "analysis/causes/builder.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/stats.h"
#include "link/link.h"

enum { FOLLOWER_RATIO = 4, MOST_SAMPLES = 4096, DEFAULT_GAP = 1000, DEFAULT_LATENCY = 2000 };

static bool is_ignored(const struct dag *dag, row_id work) {
    const struct selection *selection = dag->selection;
    row_id kernel = selection->profile->work.kernel[work];
    return kernel != NO_ROW && !dag->keeps_ignored && !selection->filter->kernels.count &&
           !selection->kernel_passes[kernel];
}

bool copy_blocks_host(const struct profile *profile, row_id call) {
    row_id work = profile->calls.work[call];
    if (work == NO_ROW || profile->work.kind[work] != WORK_COPY)
        return false;
    int64_t returned = profile->calls.end[call];
    enum host_memory memory = profile->work.host_memory[work];
    enum direction direction = profile->work.direction[work];
    // A pageable upload returns once its last part is staged, just before the copy ends.
    if (memory == HOST_MEMORY_PAGEABLE)
        return direction == COPY_DTOH || returned > start_on_host(profile, work);
    bool may_block = profile->calls.kind[call] == CALL_COPY_BLOCKING ||
                     (memory == HOST_MEMORY_UNKNOWN && direction != COPY_DTOD);
    // ROCm's clocks can put the copy's end just after the call's, but so does a short asynchronous
    // one.
    bool is_sure = profile->calls.kind[call] == CALL_COPY_BLOCKING
                       ? direction != COPY_DTOD
                       : returned - profile->calls.start[call] > 10 * (int64_t)WAIT_SLACK;
    return may_block && returned + (is_sure ? WAIT_SLACK : 0) >= profile->work.end[work];
}

// Ranks are not linked to each other, so those that --rank leaves out cannot matter.
static void list_work(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    row_list *rows = &builder->by_issue;
    vec_reserve(rows, (size_t)profile->work.count);
    for (row_id device = 0, row = 0; device < profile->devices.count; device++) {
        row_id end = work_before_device(profile, device + 1), first = rows->count;
        if (!number_set_admits(&builder->dag->selection->filter->ranks,
                               profile->devices.rank[device]))
            row = end;
        for (; row < end; row++)
            if (!is_ignored(builder->dag, row))
                rows->items[rows->count++] = row;
        builder->devices[device] =
            (struct device_state){first, rows->count - first, .reach = INT64_MIN};
    }
}

static void order_by_end(struct dag_builder *builder) {
    const row_list *rows = &builder->by_issue;
    builder->by_end = allocate(rows->count, sizeof(row_id));
    memcpy(builder->by_end, rows->items, rows->count * sizeof(row_id));
    for (row_id device = 0; device < builder->profile->devices.count; device++)
        sort_rows(builder->by_end + builder->devices[device].first, builder->devices[device].count,
                  builder->profile->work.end, NULL);
}

static void order_by_stream(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    const row_list *rows = &builder->by_issue;
    OWNED row_id *stream = allocate(rows->count, sizeof *stream);
    for (size_t i = 0; i < rows->count; i++)
        builder->streams[stream[i] = profile->work.stream[rows->items[i]]].count++;
    builder->by_stream = order_by_group(rows->count, stream, profile->streams.count, NULL, NULL);
    for (size_t i = 0; i < rows->count; i++)
        builder->by_stream[i] = rows->items[builder->by_stream[i]];
    for (row_id row = 0, first = 0; row < profile->streams.count; row++) {
        builder->streams[row].first = first;
        builder->streams[row].tail = NO_NODE;
        first += builder->streams[row].count;
    }
}

// nsys can put a wait on another device than the work of its stream. A process numbers its streams
// across devices, so a stream with no work stands for the one with that number.
static void find_aliases(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    struct map working = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (row_id row = 0; row < profile->streams.count; row++) {
            row_id process = profile->devices.process[profile->streams.device[row]];
            uint32_t *known =
                map_at(&working, pair_key(process, (uint32_t)profile->streams.number[row]));
            if (builder->streams[row].count > 0)
                *known = row;
            builder->streams[row].alias = *known == MAP_ABSENT ? row : *known;
        }
    }
    map_free(&working);
}

static void find_unknown_streams(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    for (row_id stream = 0; stream < profile->streams.count; stream++) {
        struct stream_state *state = &builder->streams[stream];
        state->is_unknown = profile->streams.number[stream] == 0;
        for (row_id i = 0; state->is_unknown && i < state->count; i++)
            state->is_unknown =
                profile->work.kind[builder->by_stream[state->first + i]] != WORK_KERNEL;
    }
}

// A launch hands its work over when it returns, or earlier if the work is seen to start earlier.
static void find_submit_times(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    const struct calls *calls = &profile->calls;
    int64_t *submit = builder->submit_time = allocate(calls->count, sizeof *submit);
    for (row_id call = 0; call < calls->count; call++)
        submit[call] = UNKNOWN;
    VEC_EACH(row, &builder->by_issue) {
        row_id call = profile->work.call[*row];
        if (call == NO_ROW)
            continue;
        if (submit[call] == UNKNOWN)
            submit[call] = copy_blocks_host(profile, call) ? calls->start[call] : calls->end[call];
        int64_t earliest = min_i64(submit[call], start_on_host(profile, *row));
        submit[call] = max_i64(earliest, calls->start[call]);
    }
}

static void find_issue_times(struct dag_builder *builder, const struct stream_state *stream) {
    const struct profile *profile = builder->profile;
    const row_id *rows = builder->by_stream + stream->first;
    int64_t *issue = builder->issue_time, next = INT64_MAX;
    for (row_id i = stream->count; i-- > 0;) {
        row_id call = profile->work.call[rows[i]];
        next = issue[rows[i]] = call != NO_ROW ? builder->submit_time[call]
                                               : min_i64(next, start_on_host(profile, rows[i]));
    }
    for (row_id i = 1; i < stream->count; i++)
        issue[rows[i]] = max_i64(issue[rows[i]], issue[rows[i - 1]]);
}

static int64_t quantile_or(int_list *samples, double q, int64_t fallback) {
    sort_integers(samples->items, samples->count);
    int64_t value = samples->count ? quantile(samples->items, samples->count, q) : fallback;
    vec_free(samples);
    return min_i64(value, LONGEST_DURATION); // so that it can be added to any time
}

// A long gap in a stream may be a wait for another one.
static int64_t gap_before(const struct dag_builder *builder, row_id row, int64_t in_stream) {
    const struct work *work = &builder->profile->work;
    const struct device_state *device = &builder->devices[work_device(builder->profile, row)];
    const row_id *rows = builder->by_end + device->first;
    size_t ended =
        in_stream < 10 * MICROSECOND
            ? 0
            : PARTITION_POINT(i, 0, device->count, work->end[rows[i]] <= work->start[row]);
    return ended ? min_i64(in_stream, work->start[row] - work->end[rows[ended - 1]])
                 : max_i64(in_stream, 0);
}

// Work that found its stream idle shows the launch latency, and queued work shows the gap.
static void find_usual_lags(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    struct samples {
        int_list latencies, gaps;
    };
    OWNED struct samples *samples = NEW(struct samples, profile->devices.count);
    int_list calls = {0};
    const row_id *rows = builder->by_stream;
    for (size_t i = 0; i < builder->by_issue.count; i++) {
        row_id row = rows[i], call = profile->work.call[row], device = work_device(profile, row);
        // Scattered, since a fixed stride could keep meeting the same kernel of a loop.
        uint32_t stride = builder->devices[device].count / MOST_SAMPLES + 1;
        if (call == NO_ROW || (uint32_t)(i * 0x9E3779B97F4A7C15U >> 32) % stride)
            continue;
        bool follows = i > 0 && profile->work.stream[rows[i - 1]] == profile->work.stream[row];
        int64_t free_at = follows ? end_on_host(profile, rows[i - 1]) : INT64_MIN;
        int64_t start = start_on_host(profile, row), submit = builder->submit_time[call];
        if (submit >= free_at)
            vec_push(&samples[device].latencies, max_i64(start - submit, 0));
        else if (submit + 10 * MICROSECOND < free_at)
            vec_push(&samples[device].gaps, gap_before(builder, row, start - free_at));
        vec_push(&calls, profile->calls.end[call] - profile->calls.start[call]);
    }
    for (row_id device = 0; device < profile->devices.count; device++) {
        // The lower quartile, as a wait for another stream looks like latency too.
        builder->devices[device].latency =
            quantile_or(&samples[device].latencies, 0.25, DEFAULT_LATENCY);
        builder->devices[device].gap = quantile_or(&samples[device].gaps, 0.5, DEFAULT_GAP);
    }
    builder->usual_call = quantile_or(&calls, 0.1, 0);
}

static row_id lane_root(row_id *lane, row_id thread) {
    while (lane[thread] != thread)
        thread = lane[thread] = lane[lane[thread]];
    return thread;
}

static row_id launching_thread(const struct profile *profile, row_id work) {
    row_id call = profile->work.call[work];
    return call == NO_ROW ? NO_ROW : profile->calls.thread[call];
}

static void join_lanes(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    row_id *lane = builder->dag->lane_of_thread;
    for (row_id stream = 0; stream < profile->streams.count; stream++) {
        const struct stream_state *state = &builder->streams[stream];
        row_id before = NO_ROW;
        for (row_id i = 0; i < state->count; i++) {
            row_id thread = launching_thread(profile, builder->by_stream[state->first + i]);
            if (thread == NO_ROW)
                continue;
            if (before != NO_ROW &&
                profile->threads.process[before] == profile->threads.process[thread])
                lane[lane_root(lane, thread)] = lane_root(lane, before);
            before = thread;
        }
    }
    for (row_id thread = 0; thread < profile->threads.count; thread++)
        lane[thread] = lane_root(lane, thread);
}

// A thread that launches little, such as a prefetcher, keeps pace with the one that it serves.
static void find_leaders(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    const row_id *process = profile->threads.process;
    OWNED int64_t *launches = NEW(int64_t, profile->threads.count);
    OWNED row_id *device_of = NEW(row_id, profile->threads.count);
    OWNED row_id *busiest_plus_one = NEW(row_id, profile->devices.count);
    VEC_EACH(row, &builder->by_issue) {
        row_id thread = launching_thread(profile, *row);
        if (thread == NO_ROW)
            continue;
        row_id lane = builder->dag->lane_of_thread[thread];
        row_id *busiest = &busiest_plus_one[device_of[lane] = work_device(profile, *row)];
        launches[lane]++;
        if (!*busiest || launches[lane] > launches[*busiest - 1])
            *busiest = lane + 1;
    }
    for (row_id lane = 0; lane < profile->threads.count; lane++) {
        row_id leader = launches[lane] ? busiest_plus_one[device_of[lane]] - 1 : lane;
        bool follows =
            launches[lane] * FOLLOWER_RATIO < launches[leader] && process[leader] == process[lane];
        builder->lanes[lane] = (struct lane_state){.leader = follows ? leader : NO_ROW,
                                                   .last = NO_NODE,
                                                   .last_stream = NO_ROW,
                                                   .stream_before = NO_ROW,
                                                   .last_recorded = NO_NODE};
    }
}

static void prepare_streams(void *builder) {
    order_by_stream(builder);
    find_aliases(builder);
    find_unknown_streams(builder);
    join_lanes(builder);
    find_leaders(builder);
}

static void prepare_calls(void *context) {
    struct dag_builder *builder = context;
    const struct profile *profile = builder->profile;
    builder->sync_record = allocate(profile->calls.count, sizeof(row_id));
    memset(builder->sync_record, 0xFF, profile->calls.count * sizeof(row_id));
    for (row_id row = 0; row < profile->syncs.count; row++)
        if (profile->syncs.call[row] != NO_ROW)
            builder->sync_record[profile->syncs.call[row]] = row;
    find_submit_times(builder);
}

static void prepare_moments(void *builder) {
    list_moments(builder);
}

static void prepare_work(void *context) {
    struct dag_builder *builder = context;
    order_by_end(builder);
    for (row_id stream = 0; stream < builder->profile->streams.count; stream++)
        find_issue_times(builder, &builder->streams[stream]);
    find_usual_lags(builder);
    sort_rows(builder->by_issue.items, builder->by_issue.count, builder->issue_time, NULL);
}

void prepare_builder(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    builder->devices = NEW(struct device_state, profile->devices.count);
    builder->streams = NEW(struct stream_state, profile->streams.count);
    builder->lanes = NEW(struct lane_state, profile->threads.count);
    builder->issue_time = NEW(int64_t, profile->work.count);
    list_work(builder);
    unsigned threads = threads_for(builder->by_issue.count, builder->dag->selection->threads);
    parallel_calls(threads, builder, prepare_streams, prepare_calls);
    parallel_calls(threads, builder, prepare_work, prepare_moments);
}

void release_builder(struct dag_builder *builder) {
    for (row_id stream = 0; stream < builder->profile->streams.count; stream++)
        vec_free(&builder->streams[stream].awaited);
    for (row_id lane = 0; lane < builder->profile->threads.count; lane++)
        vec_free(&builder->lanes[lane].unsynced);
    vec_free(&builder->by_issue);
    vec_free(&builder->moments.times);
    vec_free(&builder->moments.rows);
    vec_free(&builder->moments.kinds);
    free(builder->moments.order);
    free(builder->by_stream);
    free(builder->by_end);
    free(builder->issue_time);
    free(builder->submit_time);
    free(builder->sync_record);
    free(builder->devices);
    free(builder->streams);
    free(builder->lanes);
}
