// Who waited for which GPU work: from the capture's wait records, or else from the timing.
#include "analysis/causes/builder.h"
#include "base/sort.h"

enum {
    CLOCK_SLACK = 2000, // how far two clocks may disagree, beyond a known offset
    WAKE_UP = 3000,     // from the end of work until a waiting host returns
    PROMPT = 50000,     // what follows an end within this time may have waited for it
    NOTICEABLE = 3000,  // a shorter delay needs no explanation
    DEEP_QUEUE = 64,    // with less work pending, no launch waits for room
    LOOK_BACK = 16,     // keeps each search short
};

void add_edge(struct dag_builder *builder, node_id from, enum edge_kind kind, int64_t usual_lag) {
    vec_push(&builder->edges, (struct edge){from, kind});
    vec_push(&builder->lags, usual_lag);
}

static row_id node_device(const struct dag_builder *builder, node_id node) {
    return work_device(builder->profile, builder->dag->nodes[node].row);
}

static bool ended_by(const struct dag_builder *builder, node_id work, int64_t time) {
    return work != NO_NODE && builder->dag->nodes[work].time <= time &&
           node_end(builder->dag, work) - time <=
               CLOCK_SLACK + clock_offset(builder->profile, node_device(builder, work));
}

static bool ended_before_return(const struct dag_builder *builder, node_id work, int64_t time) {
    return ended_by(builder, work, time) ||
           (work != NO_NODE && node_end(builder->dag, work) - time <= WAIT_SLACK);
}

// How much of a device's work has ended.
static row_id count_ended(const struct dag_builder *builder, row_id device, int64_t time) {
    const row_id *rows = builder->by_end + builder->devices[device].first;
    int64_t device_time = time - clock_offset(builder->profile, device);
    return PARTITION_POINT(i, 0, builder->devices[device].count,
                           builder->profile->work.end[rows[i]] <= device_time);
}

// The work that ended last before a node's time, among that issued before the node.
static node_id last_ended(const struct dag_builder *builder, row_id device, node_id node) {
    const row_id *rows = builder->by_end + builder->devices[device].first;
    row_id count = count_ended(builder, device, builder->dag->nodes[node].time);
    for (row_id i = count; i > 0 && count - i < LOOK_BACK; i--)
        if (builder->dag->work_node[rows[i - 1]] < node)
            return builder->dag->work_node[rows[i - 1]];
    return NO_NODE;
}

static row_id waiting_stream(const struct dag_builder *builder, row_id record) {
    row_id stream = record == NO_ROW ? NO_ROW : builder->profile->syncs.stream[record];
    return stream == NO_ROW ? NO_ROW : builder->streams[stream].alias;
}

// The work that a recorded event stands behind.
static node_id work_before_event(const struct dag_builder *builder, row_id record) {
    const struct profile *profile = builder->profile;
    const struct stream_state *stream =
        &builder->streams[builder->streams[profile->syncs.event_stream[record]].alias];
    const row_id *rows = builder->by_stream + stream->first;
    int64_t time = profile->calls.start[profile->syncs.record_call[record]];
    size_t low = PARTITION_POINT(i, 0, stream->count, builder->issue_time[rows[i]] <= time);
    return low ? builder->dag->work_node[rows[low - 1]] : NO_NODE;
}

static bool names_event(const struct profile *profile, row_id record) {
    return record != NO_ROW && profile->syncs.event_stream[record] != NO_ROW &&
           profile->syncs.record_call[record] != NO_ROW;
}

static node_id stream_tail(const struct dag_builder *builder, row_id stream) {
    return stream == NO_ROW ? NO_NODE : builder->streams[stream].tail;
}

void note_event_call(struct dag_builder *builder, row_id call) {
    const struct profile *profile = builder->profile;
    struct lane_state *lane = call_lane(builder, call);
    row_id record = builder->sync_record[call];
    row_id stream = waiting_stream(builder, record);
    if (profile->calls.kind[call] == CALL_EVENT_RECORD)
        lane->last_recorded = stream_tail(builder, lane->last_stream);
    else if (stream == NO_ROW)
        lane->must_wait = true;
    else if (!names_event(profile, record))
        builder->streams[stream].must_wait = true;
    else
        vec_push(&builder->streams[stream].awaited, work_before_event(builder, record));
}

// When the newest node could start, going by the edges that it has so far. A host edge still
// holds all the time that a call waited, and so tells nothing.
static int64_t ready_time(const struct dag_builder *builder, node_id node) {
    int64_t ready = INT64_MIN;
    for (size_t edge = builder->dag->nodes[node].first_edge; edge < builder->edges.count; edge++)
        if (builder->edges.items[edge].kind != EDGE_HOST)
            ready = max_i64(ready, node_end(builder->dag, builder->edges.items[edge].from) +
                                       builder->lags.items[edge]);
    return ready;
}

static bool follow(struct dag_builder *builder, node_id node, node_id work, enum edge_kind kind) {
    if (!(kind == EDGE_SYNC ? ended_before_return : ended_by)(builder, work,
                                                              builder->dag->nodes[node].time))
        return false;
    add_edge(builder, work, kind,
             kind == EDGE_SYNC ? WAKE_UP : builder->devices[node_device(builder, work)].gap);
    return true;
}

// An unnamed event is taken to stand behind the last work that the lane put on another stream.
// A copy on an unknown stream is taken to be in order with the lane's work before and after it.
static void follow_unnamed_event(struct dag_builder *builder, node_id node, struct lane_state *lane,
                                 row_id stream) {
    bool must_wait = lane->must_wait || builder->streams[stream].must_wait;
    row_id other = lane->last_stream == stream ? lane->stream_before : lane->last_stream;
    must_wait |= lane->last_stream != stream && other != NO_ROW &&
                 (builder->streams[stream].is_unknown || builder->streams[other].is_unknown);
    if (must_wait && follow(builder, node, stream_tail(builder, other), EDGE_EVENT))
        builder->dag->assumed.stream_waits++;
    lane->must_wait = builder->streams[stream].must_wait = false;
}

// Work that started late, and just as other work ended, is taken to have waited for it.
static void explain_late_start(struct dag_builder *builder, node_id node, row_id device,
                               const struct lane_state *lane) {
    struct dag *dag = builder->dag;
    int64_t start = dag->nodes[node].time, ready = ready_time(builder, node);
    if (ready > start - NOTICEABLE)
        return;
    node_id awaited = last_ended(builder, device, node);
    node_id elsewhere = lane ? stream_tail(builder, lane->stream_before) : NO_NODE;
    if (ended_by(builder, elsewhere, start) &&
        (awaited == NO_NODE || node_end(dag, elsewhere) > node_end(dag, awaited)))
        awaited = elsewhere; // on another device
    if (awaited == NO_NODE || node_end(dag, awaited) <= ready)
        return;
    if (!lane || start - node_end(dag, awaited) <= PROMPT)
        dag->assumed.stream_waits += follow(builder, node, awaited, EDGE_EVENT) && lane;
}

// A page fault belongs to the kernel that it stalls, or else to the host code that touched the
// page.
static void follow_fault(struct dag_builder *builder, node_id node, row_id device) {
    const struct dag *dag = builder->dag;
    node_id cause = builder->devices[device].last_kernel_plus_one - 1;
    if (cause == NO_NODE || dag->nodes[cause].time > dag->nodes[node].time ||
        node_end(dag, cause) < dag->nodes[node].time)
        cause = builder->process_last[node_process(dag, node)] - 1;
    if (cause != NO_NODE)
        add_edge(builder, cause, dag->nodes[cause].kind == NODE_WORK ? EDGE_EVENT : EDGE_LAUNCH, 0);
}

void add_work_edges(struct dag_builder *builder, node_id node) {
    const struct profile *profile = builder->profile;
    struct dag *dag = builder->dag;
    row_id row = dag->nodes[node].row, call = profile->work.call[row];
    row_id stream = profile->work.stream[row], device = work_device(profile, row);
    struct stream_state *state = &builder->streams[stream];
    struct lane_state *lane = call == NO_ROW ? NULL : call_lane(builder, call);
    if (profile->work.host_memory[row] == HOST_MEMORY_FAULTED) {
        follow_fault(builder, node, device);
        return;
    }
    if (profile->work.kind[row] == WORK_KERNEL)
        builder->devices[device].last_kernel_plus_one = node + 1;
    if (state->tail != NO_NODE)
        add_edge(builder, state->tail, EDGE_STREAM, builder->devices[device].gap);
    VEC_EACH(awaited, &state->awaited)
        follow(builder, node, *awaited, EDGE_EVENT);
    state->awaited.count = 0;
    if (lane) {
        add_edge(builder, dag->call_node[call], EDGE_LAUNCH, builder->devices[device].latency);
        follow_unnamed_event(builder, node, lane, stream);
        if (lane->last_stream != stream)
            lane->stream_before = lane->last_stream;
        lane->last_stream = stream;
        if (!state->is_unsynced)
            vec_push(&lane->unsynced, stream);
        state->is_unsynced = true;
    }
    dag->assumed.unlinked_work += !lane;
    explain_late_start(builder, node, device, lane);
    state->tail = node;
    builder->devices[device].issued++;
    builder->devices[device].reach = max_i64(builder->devices[device].reach, node_end(dag, node));
}

static void follow_all_streams(struct dag_builder *builder, node_id node, struct lane_state *lane) {
    size_t kept = 0;
    VEC_EACH(stream, &lane->unsynced) {
        if (follow(builder, node, builder->streams[*stream].tail, EDGE_SYNC))
            builder->streams[*stream].is_unsynced = false;
        else
            lane->unsynced.items[kept++] = *stream;
    }
    lane->unsynced.count = kept;
}

// A call that returned long after all that it is known to wait for is taken to have waited for
// whatever ended just before.
static bool explain_late_return(struct dag_builder *builder, node_id node, row_id stream) {
    const struct dag *dag = builder->dag;
    int64_t began = builder->profile->calls.start[dag->nodes[node].row];
    int64_t ready = max_i64(ready_time(builder, node), began);
    if (stream == NO_ROW || ready > dag->nodes[node].time - 2 * NOTICEABLE)
        return false;
    node_id awaited = last_ended(builder, builder->profile->streams.device[stream], node);
    return awaited != NO_NODE && node_end(dag, awaited) > ready &&
           follow(builder, node, awaited, EDGE_SYNC);
}

// For calls that are not known to wait: whether this one returned just as its device fell idle.
static bool returned_on_idle(const struct dag_builder *builder, node_id node, row_id stream) {
    if (stream == NO_ROW)
        return false;
    int64_t idle_from = builder->devices[builder->profile->streams.device[stream]].reach;
    int64_t returned = builder->dag->nodes[node].time;
    return idle_from <= returned && idle_from >= returned - PROMPT;
}

// Polls were a wait if they ended soon after work that the lane could have been asking about.
static bool explain_polling(struct dag_builder *builder, node_id node,
                            const struct lane_state *lane) {
    const struct dag *dag = builder->dag;
    if (lane->last_stream == NO_ROW)
        return false;
    int64_t began = wait_start(builder->profile, dag->nodes[node].row),
            ended = dag->nodes[node].time;
    const node_id candidates[] = {stream_tail(builder, lane->last_stream), lane->last_recorded,
                                  stream_tail(builder, lane->stream_before)};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i] != NO_NODE &&
            node_end(dag, candidates[i]) > began + (ended - began) / 2 &&
            follow(builder, node, candidates[i], EDGE_SYNC))
            return true;
    return false;
}

// A lane that has launched nothing yet can only wait for work from before the capture.
static row_id likely_stream(const struct dag_builder *builder, row_id call) {
    const struct profile *profile = builder->profile;
    row_id stream = call_lane(builder, call)->last_stream;
    row_id process = profile->threads.process[profile->calls.thread[call]];
    for (row_id device = 0; stream == NO_ROW && device < profile->devices.count; device++)
        if (profile->devices.process[device] == process && builder->devices[device].issued)
            stream = profile->work.stream[builder->by_end[builder->devices[device].first]];
    return stream;
}

void add_sync_edges(struct dag_builder *builder, node_id node) {
    const struct profile *profile = builder->profile;
    struct dag *dag = builder->dag;
    row_id call = dag->nodes[node].row, record = builder->sync_record[call];
    struct lane_state *lane = call_lane(builder, call);
    row_id stream = waiting_stream(builder, record);
    enum call_kind kind = profile->calls.kind[call];
    if (profile->calls.work[call] != NO_ROW) {
        node_id copy = dag->work_node[profile->calls.work[call]];
        if (copy < node && dag->nodes[copy].time <= dag->nodes[node].time + WAIT_SLACK)
            add_edge(builder, copy, EDGE_SYNC, WAKE_UP);
        return;
    }
    if (kind == CALL_POLL) {
        dag->assumed.host_waits += explain_polling(builder, node, lane);
        return;
    }
    bool is_assumed = false;
    if (kind == CALL_SYNC_DEVICE || kind == CALL_FREE)
        follow_all_streams(builder, node, lane);
    else if (kind == CALL_SYNC_STREAM && stream != NO_ROW)
        follow(builder, node, stream_tail(builder, stream), EDGE_SYNC);
    else if (kind == CALL_SYNC_STREAM)
        is_assumed = follow(builder, node, stream_tail(builder, lane->last_stream), EDGE_SYNC);
    else if (kind == CALL_SYNC_EVENT && names_event(profile, record))
        follow(builder, node, work_before_event(builder, record), EDGE_SYNC);
    else if (kind == CALL_SYNC_EVENT)
        is_assumed = follow(builder, node, lane->last_recorded, EDGE_SYNC);
    bool is_sync = kind == CALL_SYNC_DEVICE || kind == CALL_SYNC_STREAM || kind == CALL_SYNC_EVENT;
    stream = stream == NO_ROW ? likely_stream(builder, call) : stream;
    if (is_sync || returned_on_idle(builder, node, stream))
        is_assumed |= explain_late_return(builder, node, stream) && kind != CALL_SYNC_DEVICE;
    dag->assumed.host_waits += is_assumed;
}

void add_queue_edge(struct dag_builder *builder, node_id node) {
    const struct profile *profile = builder->profile;
    struct dag *dag = builder->dag;
    row_id call = dag->nodes[node].row, device = work_device(profile, profile->calls.work[call]);
    int64_t began = profile->calls.start[call], time = dag->nodes[node].time;
    if (time - began <= 2 * builder->usual_call + NOTICEABLE ||
        builder->devices[device].reach <= time ||
        builder->devices[device].issued - count_ended(builder, device, time) < DEEP_QUEUE)
        return;
    node_id awaited = last_ended(builder, device, node);
    if (awaited == NO_NODE || node_end(dag, awaited) <= began + builder->usual_call)
        return;
    // The host's own share is then its time up to the call, and a usual call.
    edge_id host = dag->nodes[node].first_edge;
    if (host < builder->edges.count) {
        int64_t waited = time - began - builder->usual_call;
        builder->lags.items[host] = max_i64(builder->lags.items[host] - waited, 0);
    }
    add_edge(builder, awaited, EDGE_QUEUE, 0);
    dag->assumed.full_queues++;
}
