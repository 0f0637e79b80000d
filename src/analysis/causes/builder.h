// What the files that build a graph share.
#pragma once

#include "analysis/causes/dag.h"

#define MICROSECOND INT64_C(1000)

struct device_state {
    row_id first, count;  // its part of `by_end`
    int64_t latency, gap; // the usual lags of EDGE_LAUNCH and EDGE_STREAM
    int64_t issued;       // how much of its work has a node so far
    int64_t reach;        // and the latest end among that
    node_id last_kernel_plus_one;
};

struct stream_state {
    row_id first, count; // its part of `by_stream`
    row_id alias;        // itself, or the stream that a wait record means by it
    node_id tail;
    row_list awaited; // nodes that its next work must follow
    bool must_wait;   // for an event that the capture does not name
    bool is_unsynced;
    bool is_unknown; // ROCm can file every copy under stream 0, whatever stream it ran on
};

struct lane_state {
    row_id leader; // a far busier lane on the same device, whose progress this one follows
    node_id last;
    row_id last_stream, stream_before; // the last two that it launched on
    node_id last_recorded;             // its last work before it last recorded an event
    bool must_wait;                    // it told a stream that the capture does not name to wait
    row_list unsynced;                 // streams used since it last waited for them all
};

// The moments that get a node, or that order streams.
enum { MOMENT_EVENT_CALL = NODE_RESUME + 1, MOMENT_STEP_END };
struct moments {
    int_list times;
    row_list rows;
    VEC(uint8_t) kinds;
    uint32_t *order; // by time
};

struct dag_builder {
    struct dag *dag;
    const struct profile *profile;
    // Rows of the work that the graph holds.
    row_list by_issue;
    row_id *by_stream, *by_end;
    int64_t *issue_time;  // by row of work; never falls along a stream
    int64_t *submit_time; // by call; UNKNOWN if it launched nothing
    row_id *sync_record;  // by call
    int64_t usual_call;   // how long an unhindered launch call takes
    struct device_state *devices;
    struct stream_state *streams;
    struct lane_state *lanes;
    node_id *process_last; // by process: its newest host node, plus one
    struct moments moments;
    VEC(struct edge) edges;
    int_list lags;
};

// issue_order.c: fills all that is known before the first node is added.
void prepare_builder(struct dag_builder *builder);
void release_builder(struct dag_builder *builder);
bool copy_blocks_host(const struct profile *profile, row_id call);

// host_moments.c: needs only the submit times.
void list_moments(struct dag_builder *builder);

// step_nodes.c: the first finishes a graph that has all its nodes; the second gives `counts_step`.
void place_steps(struct dag *dag);
bool *choose_steps(const struct dag *dag);

// dag_cache.c: for a timeline's whole graph, where the selection has a cache.
void keep_dag(struct dag *dag);
bool fetch_dag(struct dag *dag, const struct selection *selection);

// interference.c
void find_interference(struct dag *dag);

// waits.c: each adds edges to the newest node.
void add_edge(struct dag_builder *builder, node_id from, enum edge_kind kind, int64_t usual_lag);
void add_work_edges(struct dag_builder *builder, node_id node);
void add_sync_edges(struct dag_builder *builder, node_id node);
void add_queue_edge(struct dag_builder *builder, node_id node);
// For calls that only order streams, and so have no node.
void note_event_call(struct dag_builder *builder, row_id call);

static inline int64_t start_on_host(const struct profile *profile, row_id work) {
    return profile->work.start[work] + clock_offset(profile, work_device(profile, work));
}

static inline int64_t end_on_host(const struct profile *profile, row_id work) {
    return profile->work.end[work] + clock_offset(profile, work_device(profile, work));
}

static inline struct lane_state *call_lane(const struct dag_builder *builder, row_id call) {
    return &builder->lanes[builder->dag->lane_of_thread[builder->profile->calls.thread[call]]];
}
