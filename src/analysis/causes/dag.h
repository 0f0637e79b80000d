// The dependency graph of a timeline: what each launch, wait and piece of GPU work had to follow.
//
// A node starts at the latest of its edges, each being the end of an earlier node plus a lag. The
// edge that held a node back keeps its measured lag, and the others get the device's usual one.
// Nodes are in the order in which the program issued them, so every edge points backwards.
// Times are on the host's clock: each device's offset is added.
#pragma once

#include "link/selection.h"

typedef uint32_t node_id;
typedef uint32_t edge_id;
#define NO_NODE UINT32_MAX
#define NO_EDGE UINT32_MAX
enum { MOST_EDGES = 1 << 28 }; // before the last node's; some 50 GB of profile

enum node_kind {
    NODE_WORK,   // its row is one of `work`
    NODE_STEP,   // a step begins or ends on the host; its row is one of `steps`
    NODE_SUBMIT, // a launch hands its work over; from here on, the row is one of `calls`
    NODE_BLOCK,  // a call that can wait for the GPU begins, and hands over any work of its own
    NODE_RESUME, // that call returns
};

enum edge_kind {
    EDGE_HOST,   // host code; a host node's first edge, unless it is the first of its process
    EDGE_LAUNCH, // from a launch to its work
    EDGE_STREAM, // stream order
    EDGE_EVENT,  // from work on another stream
    EDGE_SYNC,   // from work to the host that waits for it
    EDGE_QUEUE,  // from work to a launch that waits for room in a full queue
};

// Why work started far later than a dependency of its kind explains.
enum delay { DELAY_NONE, DELAY_UNEXPLAINED, DELAY_OTHER_PROCESS };

struct node {
    int64_t time;
    row_id row;
    edge_id first_edge : 29; // its edges end where the next node's begin
    unsigned kind : 3;
};

struct edge {
    node_id from;
    uint8_t kind, delay;
};

// How long everything takes: as recorded, or after a change. See scenario.h.
struct scenario {
    const struct dag *dag;
    int64_t *duration; // by node; 0 for host nodes
    int64_t *lag;      // by edge; negative where work overlaps what it follows
};

// What the capture did not record, and so was inferred from the timing.
struct assumptions {
    int64_t stream_waits, host_waits, full_queues, handoffs, unlinked_work, cut_waits;
};

// Any of them may be NO_NODE.
struct step_nodes {
    node_id start, end; // its range begins and ends at the starts of these
    // Where its period begins after its range: the earlier work that it begins after, or else its
    // own that it begins with.
    node_id leftover, first_work;
    row_id thread;
};

// Holds a pointer to itself, so it cannot be moved.
struct dag {
    const struct selection *selection;
    const struct profile *profile;
    bool is_timeline; // else the work simply runs end to end, and there is no host
    bool keeps_ignored;
    bool *counts_step; // by step: whether the time is made of it; NULL if the time is the span
    uint32_t node_count, edge_count;
    struct node *nodes; // one more than node_count, to end the last one's edges
    struct edge *edges;
    bool *is_selected; // by node; for a host node, whether its call passes the filters
    bool is_borrowed;  // from the selection or `cached`, but for `is_selected` and `counts_step`
    void *cached;      // the bytes that it came from the cache in, or NULL
    struct scenario recorded;
    node_id *work_node;            // by row of work; NO_NODE for what --ignore or --rank leaves out
    node_id *call_node;            // by call: its NODE_SUBMIT or NODE_RESUME, or NO_NODE
    struct step_nodes *step_nodes; // by step
    row_list overheads;            // those of the profiler that are long enough to matter, by start
    row_id *sharer; // by device: the next that is the same GPU in another process, in a ring
    // Threads that launch on a common stream take turns, and form one lane: PyTorch's forward and
    // backward threads do. A lane is numbered as one of its threads.
    row_id *lane_of_thread;
    row_list *lane_nodes; // by lane, in time order
    struct assumptions assumed;
};

// Covers all the work, since unselected work still holds up the rest: filters choose what is
// measured. Only --ignore takes kernels out of it, unless `keeps_ignored`. The selection must
// outlive the graph.
void dag_build(struct dag *dag, const struct selection *selection, bool keeps_ignored);
void dag_free(struct dag *dag);

#define FOR_EACH_EDGE(edge, dag, node)                                                             \
    for (edge_id edge = (dag)->nodes[node].first_edge; edge < (dag)->nodes[(node) + 1].first_edge; \
         edge++)

// NO_EDGE if it has none.
static inline edge_id find_edge(const struct dag *dag, node_id node, enum edge_kind kind) {
    FOR_EACH_EDGE(edge, dag, node)
        if (dag->edges[edge].kind == kind)
            return edge;
    return NO_EDGE;
}

static inline int64_t node_end(const struct dag *dag, node_id node) {
    return dag->nodes[node].time + dag->recorded.duration[node];
}

// The edge that held a node back as it was recorded, or NO_EDGE.
static inline edge_id recorded_binding_edge(const struct dag *dag, node_id node) {
    FOR_EACH_EDGE(edge, dag, node)
        if (node_end(dag, dag->edges[edge].from) + dag->recorded.lag[edge] >= dag->nodes[node].time)
            return edge;
    return NO_EDGE;
}

// For a host node.
static inline row_id node_thread(const struct dag *dag, node_id node) {
    row_id row = dag->nodes[node].row;
    return dag->nodes[node].kind == NODE_STEP ? dag->step_nodes[row].thread
                                              : dag->profile->calls.thread[row];
}

static inline row_id node_process(const struct dag *dag, node_id node) {
    const struct profile *profile = dag->profile;
    return dag->nodes[node].kind == NODE_WORK
               ? profile->devices.process[work_device(profile, dag->nodes[node].row)]
               : profile->threads.process[node_thread(dag, node)];
}

// How far the host's clock and a GPU's may disagree about a wait's end, beyond a known offset.
enum { WAIT_SLACK = 10000 };

// The start of a call, or of the run of polls that it ends.
int64_t wait_start(const struct profile *profile, row_id call);
// The profiler's overhead that covers most of a thread's time in an interval, or NO_ROW.
row_id overhead_between(const struct dag *dag, row_id thread, int64_t from, int64_t to);
// Whether other processes were using the same GPU for most of an interval on a device's clock.
bool is_used_by_others(const struct dag *dag, row_id device, int64_t from, int64_t to);

static inline int64_t clock_offset(const struct profile *profile, row_id device) {
    int64_t offset = profile->devices.clock_offset[device];
    return offset == UNKNOWN ? 0 : offset;
}
