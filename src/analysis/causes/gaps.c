#include "analysis/causes/gaps.h"

#include "base/map.h"
#include "base/sort.h"
#include "link/blocking.h"
#include "link/seek.h"
#include "link/steps.h"
#include "link/time_split.h"
#include "link/unrecorded.h"

// Time that a lane spent blocked on the GPU since its last launch. Without it, the lane would have
// made its next launches that much sooner.
struct wait {
    uint64_t key; // its lane, and the node that ends it
    int64_t blocked;
    row_id longest_call;
};

struct finder {
    const struct dag *dag;
    VEC(struct wait) waits; // by key
    size_t last_wait;       // plus one: the last that the current device has met
    struct wait unspent;    // what is left of it, or of a longer one, for later gaps
};

static void find_waits(struct finder *finder, row_id lane) {
    const struct dag *dag = finder->dag;
    struct wait wait = {0};
    int64_t longest = 0;
    VEC_EACH(id, &dag->lane_nodes[lane]) {
        const struct node *node = &dag->nodes[*id];
        if (node->kind == NODE_SUBMIT)
            wait.blocked = longest = 0;
        edge_id edge = node->kind == NODE_RESUME ? recorded_binding_edge(dag, *id) : NO_EDGE;
        if (edge == NO_EDGE || dag->edges[edge].kind != EDGE_SYNC)
            continue;
        int64_t blocked = node->time - wait_start(dag->profile, node->row);
        wait = (struct wait){pair_key(lane, *id), add_capped(wait.blocked, blocked),
                             blocked >= longest ? node->row : wait.longest_call};
        longest = max_i64(longest, blocked);
        vec_push(&finder->waits, wait);
    }
}

// Where a step ends with a wait and the next opens with one long stretch of host code, such as
// loading data, that code is the cause and not the wait.
static bool opens_a_step(const struct dag *dag, const struct gap *gap, node_id launch) {
    const struct profile *profile = dag->profile;
    const struct steps *steps = &profile->steps;
    row_id step = profile->calls.step[gap->last_sync_call];
    if (step == NO_ROW)
        return false;
    int64_t least = max_i64(gap->host / 2, (steps->end[step] - steps->start[step]) / 20);
    int64_t from = dag->nodes[launch].time - gap->host;
    for (edge_id edge; gap->host >= least && dag->nodes[launch].time > from &&
                       (edge = find_edge(dag, launch, EDGE_HOST)) != NO_EDGE;
         launch = dag->edges[edge].from)
        if (dag->recorded.lag[edge] >= least)
            return step_at(profile, steps->process[step],
                           dag->nodes[launch].time - dag->recorded.lag[edge] / 2) != step;
    return false;
}

// Moves as much of `host` to `sync` as the lane has lost by waiting, and no earlier gap has taken.
static void blame_waits(struct finder *finder, struct gap *gap, node_id launch) {
    const struct dag *dag = finder->dag;
    uint64_t key = pair_key(dag->lane_of_thread[node_thread(dag, launch)], launch);
    const struct wait *waits = finder->waits.items;
    size_t count =
        PARTITION_POINT_NEAR(i, finder->last_wait, finder->waits.count, waits[i].key < key);
    if (count == 0 || waits[count - 1].key >> 32 != key >> 32)
        return;
    bool is_first = count != finder->last_wait;
    if (is_first && waits[count - 1].blocked >= finder->unspent.blocked)
        finder->unspent = waits[count - 1];
    finder->last_wait = count;
    if (finder->unspent.blocked == 0)
        return;
    gap->last_sync_call = dag->nodes[(node_id)waits[count - 1].key].row;
    gap->sync = opens_a_step(dag, gap, launch) ? 0 : min_i64(gap->host, finder->unspent.blocked);
    gap->sync_call = gap->sync > 0 || is_first ? finder->unspent.longest_call : NO_ROW;
    gap->host -= gap->sync;
    finder->unspent.blocked -= gap->sync;
}

static void blame_profiler(const struct dag *dag, struct gap *gap, node_id launch) {
    const struct overheads *overheads = &dag->profile->overheads;
    int64_t to = dag->nodes[launch].time, from = to - gap->host;
    row_id row = overhead_between(dag, node_thread(dag, launch), from, to);
    if (row == NO_ROW)
        return;
    gap->host -= min_i64(overheads->end[row], to) - max_i64(overheads->start[row], from);
    gap->rest_cause = GAP_PROFILER;
    gap->awaited = row;
}

// By the dependency that held back the work which ends the gap.
static void explain(struct finder *finder, struct gap *gap) {
    const struct dag *dag = finder->dag;
    node_id node = dag->work_node[gap->after];
    edge_id id = recorded_binding_edge(dag, node);
    const struct work *work = &dag->profile->work;
    if (is_used_by_others(dag, work_device(dag->profile, gap->after), gap->start, gap->end))
        gap->rest_cause = GAP_OTHER_PROCESS;
    if (id == NO_EDGE || work->call[gap->after] == NO_ROW || gap->rest_cause == GAP_OTHER_PROCESS)
        return;
    const struct edge *edge = &dag->edges[id];
    const struct node *from = &dag->nodes[edge->from];
    gap->rest_cause = edge->delay                ? GAP_UNKNOWN
                      : edge->kind == EDGE_EVENT ? GAP_STREAM_WAIT
                                                 : GAP_LATENCY;
    gap->awaited = edge->kind == EDGE_EVENT ? from->row : NO_ROW;
    if (edge->kind != EDGE_LAUNCH)
        return;
    int64_t length = gap->end - gap->start, latency = dag->nodes[node].time - from->time;
    gap->host = min_i64(max_i64(length - latency, 0), length);
    if (gap->host > 0)
        blame_profiler(dag, gap, edge->from);
    if (gap->host > 0)
        blame_waits(finder, gap, edge->from);
    if (from->kind == NODE_BLOCK &&
        gap->rest_cause != GAP_PROFILER) // a blocking copy is staged by the host
        gap->host = length - gap->sync;
}

// Sweeps all of a device's work, so that work which the filters hide is never taken for a gap.
static void sweep_device(struct finder *finder, const row_id *selected, size_t count,
                         struct gap_list *list) {
    const struct profile *profile = finder->dag->profile;
    const struct work *work = &profile->work;
    row_id device = work_device(profile, selected[0]), last = NO_ROW;
    row_id row = PARTITION_POINT(i, 0, selected[0], work_device(profile, i) < device);
    struct coverage passing = NO_COVERAGE;
    int64_t explained = 0;
    finder->last_wait = finder->unspent.blocked = 0;
    for (size_t next = 0; next < count; row++) {
        bool passes = row == selected[next];
        if (passes && next > 0 && work->start[row] > work->end[last] &&
            !unrecorded_time(profile, device, work->end[last], work->start[row])) {
            struct gap gap = {work->end[last], work->start[row], 0,      0,          last, row,
                              NO_ROW,          NO_ROW,           NO_ROW, GAP_UNKNOWN};
            explain(finder, &gap);
            const enum gap_cause causes[] = {GAP_HOST, GAP_SYNC, gap.rest_cause};
            for (size_t i = 0; i < COUNT_OF(causes); i++)
                add_to(&list->by_cause[causes[i]], gap_part(&gap, causes[i]));
            explained += gap.end - gap.start;
            vec_push(&list->gaps, gap);
        }
        if (passes)
            coverage_add(&passing, work->start[row], work->end[row]);
        next += passes;
        if (finder->dag->work_node[row] != NO_NODE &&
            (last == NO_ROW || work->end[row] >= work->end[last]))
            last = row;
    }
    int64_t start = work->start[selected[0]];
    int64_t idle = passing.reach - start - passing.total -
                   unrecorded_time(profile, device, start, passing.reach);
    add_to(&list->span, idle + passing.total);
    add_to(&list->idle, idle);
    add_to(&list->by_cause[GAP_FILTERED], idle - explained);
}

void find_gaps(const struct dag *dag, struct gap_list *list) {
    const struct selection *selection = dag->selection;
    struct finder finder = {dag};
    *list = (struct gap_list){0};
    for (row_id lane = 0; lane < dag->profile->threads.count; lane++)
        find_waits(&finder, lane);
    vec_reserve(&list->gaps, selection->work.count);
    for (row_id device = 0; dag->is_timeline && device < dag->profile->devices.count; device++) {
        size_t first = selection->device_start[device], end = selection->device_start[device + 1];
        if (end > first)
            sweep_device(&finder, selection->work.items + first, end - first, list);
    }
    vec_free(&finder.waits);
}

void gap_list_free(struct gap_list *list) {
    vec_free(&list->gaps);
}

enum gap_cause gap_main_cause(const struct gap *gap) {
    enum gap_cause cause = gap->sync >= gap->host ? GAP_SYNC : GAP_HOST;
    return gap_part(gap, gap->rest_cause) > gap_part(gap, cause) ? gap->rest_cause : cause;
}

const char *gap_cause_name(enum gap_cause cause) {
    static const char *const names[] = {"host",    "sync",     "stream_wait",   "launch_latency",
                                        "unknown", "profiler", "other_process", "filtered"};
    return names[cause];
}
