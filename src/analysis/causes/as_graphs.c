#include "analysis/causes/as_graphs.h"
#include "base/hash.h"

enum {
    GRAPH_LAUNCH = 25000, // of host time, beyond what the first launch took
    GAP_IN_A_GRAPH = 1000,
    SMALLEST_GRAPH = 200, // launches, where only the kernels' order marks the steps
};

static const struct {
    const char *name, *remedy;
} obstacles[OBSTACLE_KINDS] = {
    {"synchronization", "keep the value on the GPU, or capture the parts on either side"},
    {"pageable copy", "copy from pinned memory, or before the replay"},
    {"allocation", "allocate before the capture"},
    {"changing shapes", "pad to a few sizes, and capture a graph for each"},
};

const char *obstacle_name(enum obstacle_kind kind) {
    return obstacles[kind].name;
}

const char *obstacle_remedy(enum obstacle_kind kind) {
    return obstacles[kind].remedy;
}

struct capture {
    struct scenario *scenario;
    struct conversion conversion;
    bool *is_captured; // by call
    // Of the lane at hand.
    row_id last_kernel_launch;
    bool is_open;                       // its next launch joins the same replay
    uint64_t signature, last_signature; // of this step's kernels and shapes, and of the last one's
};

static void add_obstacle(struct capture *capture, enum obstacle_kind kind, row_id call) {
    struct obstacle *obstacle = &capture->conversion.obstacles[kind];
    obstacle->call = obstacle->count++ ? obstacle->call : call;
}

static bool is_judged(const struct dag *dag, row_id call) {
    row_id step = dag->profile->calls.step[call];
    return dag->is_selected[dag->call_node[call]] &&
           (!dag->counts_step || (step != NO_ROW && dag->counts_step[step]));
}

// Only what lies between two kernels of a step would be inside its graph.
static void find_obstacles(struct capture *capture, row_id earlier, row_id launch) {
    const struct dag *dag = capture->scenario->dag;
    const struct calls *calls = &dag->profile->calls;
    for (row_id call = launch - 1; call != NO_ROW && calls->thread[call] == calls->thread[launch] &&
                                   calls->start[call] > calls->start[earlier];
         call--) {
        node_id node = dag->call_node[call];
        row_id work = calls->work[call];
        if (work != NO_ROW && dag->profile->work.host_memory[work] == HOST_MEMORY_PAGEABLE &&
            dag->profile->work.direction[work] == COPY_HTOD)
            add_obstacle(capture, OBSTACLE_PAGEABLE_COPY, call);
        else if (calls->kind[call] == CALL_ALLOCATE || calls->kind[call] == CALL_FREE) {
            if (!strstr(text_of(dag->profile, calls->name[call]), "Async"))
                add_obstacle(capture, OBSTACLE_ALLOCATION, call);
        } else if (node != NO_NODE && find_edge(dag, node, EDGE_SYNC) != NO_EDGE)
            add_obstacle(capture, OBSTACLE_SYNC, call);
    }
}

static void end_step(struct capture *capture) {
    if (capture->last_signature && capture->signature != capture->last_signature)
        add_obstacle(capture, OBSTACLE_SHAPES, capture->last_kernel_launch);
    capture->last_signature = capture->signature;
    capture->signature = 0;
}

static void note_kernel(struct capture *capture, row_id call) {
    const struct profile *profile = capture->scenario->dag->profile;
    row_id work = profile->calls.work[call], earlier = capture->last_kernel_launch;
    if (earlier != NO_ROW && profile->calls.step[earlier] == profile->calls.step[call])
        find_obstacles(capture, earlier, call);
    else if (earlier != NO_ROW)
        end_step(capture);
    // A sum, since the threads of a lane need not launch in the same order each time.
    capture->signature += hash_mix(profile->work.name[work] + 1,
                                   (uint64_t)profile->work.config[work] + 0x9E3779B97F4A7C15U);
    capture->last_kernel_launch = call;
}

static void drop_host_time(struct capture *capture, edge_id edge) {
    struct scenario *scenario = capture->scenario;
    if (edge != NO_EDGE && scenario->dag->recorded.lag[edge] < LONG_STRETCH) {
        add_to(&capture->conversion.host_time, scenario->lag[edge]);
        scenario->lag[edge] = 0;
    }
}

static void convert_lane(struct capture *capture, const row_list *nodes) {
    const struct dag *dag = capture->scenario->dag;
    const struct calls *calls = &dag->profile->calls;
    row_id step = NO_ROW;
    int64_t launches_before = 0; // the replay at hand
    VEC_EACH(id, nodes) {
        const struct node *node = &dag->nodes[*id];
        edge_id edge = find_edge(dag, *id, EDGE_HOST);
        if (node->kind == NODE_STEP || !is_judged(dag, node->row) ||
            calls->kind[node->row] == CALL_GRAPH_LAUNCH ||
            find_edge(dag, dag->call_node[node->row], EDGE_SYNC) != NO_EDGE) {
            capture->is_open = false;
            continue;
        }
        // A short loop is captured several iterations at a time.
        bool is_short = step != NO_ROW && dag->profile->steps.basis[step] == STEPS_FROM_KERNELS &&
                        capture->conversion.launches - launches_before < SMALLEST_GRAPH;
        if (capture->is_open && (calls->step[node->row] == step || is_short)) {
            drop_host_time(capture, edge);
            step = calls->step[node->row];
        } else if (node->kind == NODE_SUBMIT) {
            launches_before = capture->conversion.launches;
            capture->conversion.replays++;
            capture->is_open = true;
            step = calls->step[node->row];
            if (edge != NO_EDGE && dag->profile->work.kind[calls->work[node->row]] == WORK_KERNEL)
                capture->scenario->lag[edge] += GRAPH_LAUNCH;
        }
        if (node->kind != NODE_SUBMIT)
            continue;
        capture->conversion.launches++;
        capture->is_captured[node->row] = true;
        if (dag->profile->work.kind[calls->work[node->row]] == WORK_KERNEL)
            note_kernel(capture, node->row);
    }
}

// Kernels that are launched one by one start further apart than those of a graph, even when they
// are queued.
static void close_gaps(struct capture *capture) {
    const struct dag *dag = capture->scenario->dag;
    for (node_id id = 0; id < dag->node_count; id++) {
        row_id call =
            dag->nodes[id].kind == NODE_WORK ? dag->profile->work.call[dag->nodes[id].row] : NO_ROW;
        if (call == NO_ROW || !capture->is_captured[call])
            continue;
        FOR_EACH_EDGE(edge, dag, id)
            if (dag->edges[edge].kind != EDGE_LAUNCH && !dag->edges[edge].delay)
                capture->scenario->lag[edge] =
                    min_i64(capture->scenario->lag[edge], GAP_IN_A_GRAPH);
    }
}

struct conversion replay_as_graphs(struct scenario *scenario, const struct activities *activities) {
    const struct dag *dag = scenario->dag;
    OWNED bool *is_captured = NEW(bool, dag->profile->calls.count);
    struct capture capture = {scenario, .is_captured = is_captured};
    for (row_id lane = 0; lane < dag->profile->threads.count; lane++) {
        capture = (struct capture){scenario, capture.conversion, is_captured, NO_ROW};
        convert_lane(&capture, &dag->lane_nodes[lane]);
    }
    close_gaps(&capture);
    for (enum activity activity = 0; activity < ACTIVITIES; activity++)
        VEC_EACH(stretch, &activities->of[activity])
            keep_host_time(scenario, stretch->thread, stretch->from, stretch->to);
    return capture.conversion;
}
