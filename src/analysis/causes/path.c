#include "analysis/causes/path.h"

#include "link/seek.h"
#include "link/time_split.h"

static const struct {
    const char *name, *words;
} parts[PATH_PARTS] = {
    [PATH_HOST] = {"host", "host code"},
    [PATH_LAUNCH] = {"launch_latency", "launch latency"},
    [PATH_KERNEL] = {"kernels", "kernels"},
    [PATH_COPY] = {"copies", "copies"},
    [PATH_COMMUNICATION] = {"communication", "communication"},
    [PATH_SYNC] = {"sync_latency", "returning from synchronizations"},
    [PATH_UNEXPLAINED] = {"unexplained", "waits that the capture does not explain"},
    [PATH_OTHER_PROCESS] = {"other_process", "other processes on the GPU"},
};

const char *path_part_name(enum path_part part) {
    return parts[part].name;
}

const char *path_part_words(enum path_part part) {
    return parts[part].words;
}

enum path_part largest_part(const struct path *path) {
    enum path_part largest = 0;
    for (enum path_part part = 1; part < PATH_PARTS; part++)
        largest = path->totals[part] > path->totals[largest] ? part : largest;
    return largest;
}

// The path is found backwards: each piece ends where the last one added began.
struct walk {
    struct path *path;
    int64_t reached;
    const struct simulation *simulation;
    node_id work;   // on whose device gaps count
    node_id resume; // once it has crossed a gap: what ended the time before that
};

static void add_piece(struct walk *walk, int64_t time, enum path_part part, row_id work,
                      row_id thread) {
    struct path *path = walk->path;
    time = max_i64(time, path->start);
    if (time >= walk->reached)
        return;
    path->totals[part] += walk->reached - time;
    path->length += walk->reached - time;
    struct path_piece *later = path->pieces.count ? &vec_last(&path->pieces) : NULL;
    if (later && part == PATH_HOST && later->part == PATH_HOST && later->thread == thread &&
        later->start == walk->reached)
        later->start = time;
    else
        vec_push(&path->pieces, (struct path_piece){time, walk->reached, part, work, thread});
    walk->reached = time;
}

static void step_back(struct walk *walk, int64_t time, enum path_part part, row_id work,
                      row_id thread) {
    if (walk->resume != NO_NODE)
        return;
    const struct unrecorded_gap *gap =
        unrecorded_gap_in(walk->simulation, walk->work, time, walk->reached);
    add_piece(walk, gap ? gap->end : time, part, work, thread);
    if (gap) {
        walk->reached = gap->start;
        walk->resume = gap->before;
    }
}

// A thread that hands over to another is at work until it last enters or leaves a range.
static int64_t last_activity(const struct profile *profile, row_id thread, int64_t from,
                             int64_t to) {
    const struct ranges *ranges = &profile->ranges;
    int64_t last = from;
    row_id count = rows_before(ranges, 0, thread, to);
    row_id range = count > 0 && ranges->thread[count - 1] == thread ? count - 1 : NO_ROW;
    for (; range != NO_ROW && ranges->end[range] <= to; range = ranges->parent[range])
        last = max_i64(last, ranges->end[range]);
    return range == NO_ROW ? last : max_i64(last, ranges->start[range]);
}

static void cross_host_edge(struct walk *walk, const struct simulation *simulation, node_id node,
                            node_id from) {
    const struct dag *dag = simulation->scenario->dag;
    row_id thread = node_thread(dag, node), earlier = node_thread(dag, from);
    if (earlier != thread) {
        int64_t began = dag->nodes[from].time;
        int64_t handoff = last_activity(dag->profile, earlier, began, dag->nodes[node].time);
        step_back(walk, simulation->start[from] + (handoff - began), PATH_HOST, NO_ROW, thread);
    }
    step_back(walk, simulation->start[from], PATH_HOST, NO_ROW, earlier);
}

static void cross_edge(struct walk *walk, const struct simulation *simulation, node_id node,
                       edge_id id) {
    enum { SLOW_RETURN = 200000 }; // after this long, the call is busy with something of its own
    const struct dag *dag = simulation->scenario->dag;
    const struct edge *edge = &dag->edges[id];
    int64_t end = simulation->start[edge->from] + simulation->scenario->duration[edge->from];
    if (edge->kind == EDGE_HOST) {
        cross_host_edge(walk, simulation, node, edge->from);
    } else if (dag->nodes[node].kind != NODE_WORK) {
        enum path_part part = simulation->scenario->lag[id] > SLOW_RETURN ? PATH_HOST : PATH_SYNC;
        step_back(walk, end, part, NO_ROW, node_thread(dag, node));
    } else if (dag->nodes[edge->from].kind != NODE_WORK &&
               dag->nodes[edge->from].kind != NODE_SUBMIT) {
        step_back(walk, end, PATH_HOST, NO_ROW, node_thread(dag, edge->from));
    } else {
        static const enum path_part part_of[] = {PATH_LAUNCH, PATH_UNEXPLAINED, PATH_OTHER_PROCESS};
        step_back(walk, end, part_of[edge->delay], dag->nodes[node].row, NO_ROW);
    }
}

// The time beyond either end of the chain.
static void cross_outside(struct walk *walk, const struct dag *dag, node_id node, int64_t time) {
    const struct node *at = &dag->nodes[node];
    row_id call = at->kind == NODE_WORK ? dag->profile->work.call[at->row] : NO_ROW;
    if (at->kind != NODE_WORK)
        step_back(walk, time, PATH_HOST, NO_ROW, node_thread(dag, node));
    else if (call == NO_ROW)
        step_back(walk, time, PATH_UNEXPLAINED, NO_ROW, NO_ROW);
    else
        step_back(walk, time, PATH_HOST, NO_ROW, dag->profile->calls.thread[call]);
}

void trace_path(const struct simulation *simulation, node_id last, int64_t from, int64_t to,
                struct path *path) {
    static const enum path_part part_of[] = {[CLASS_COMPUTE] = PATH_KERNEL,
                                             [CLASS_COMMUNICATION] = PATH_COMMUNICATION,
                                             [CLASS_TRANSFER] = PATH_COPY};
    const struct dag *dag = simulation->scenario->dag;
    *path = (struct path){.start = from, .end = to};
    if (from == simulation->run.start && to == simulation->run.end)
        vec_reserve(&path->pieces, (size_t)dag->node_count); // rather than grow to it
    struct walk walk = {path, to, simulation,
                        dag->nodes[last].kind == NODE_WORK ? last : simulation->run.last, NO_NODE};
    cross_outside(&walk, dag, last, simulation->start[last] + simulation->scenario->duration[last]);
    for (node_id node = last; walk.reached > from;) {
        node = walk.resume == NO_NODE ? node : walk.resume;
        walk.resume = NO_NODE;
        row_id row = dag->nodes[node].row;
        if (dag->nodes[node].kind == NODE_WORK)
            step_back(&walk, simulation->start[node], part_of[work_class(dag->selection, row)], row,
                      NO_ROW);
        edge_id edge = binding_edge(simulation, node);
        if (edge == NO_EDGE) {
            cross_outside(&walk, dag, node, from);
            continue;
        }
        cross_edge(&walk, simulation, node, edge);
        node = dag->edges[edge].from;
    }
    for (size_t i = 0, count = path->pieces.count; i < count / 2; i++) {
        struct path_piece piece = path->pieces.items[i];
        path->pieces.items[i] = path->pieces.items[count - 1 - i];
        path->pieces.items[count - 1 - i] = piece;
    }
}

void trace_run(const struct simulation *simulation, struct path *path) {
    *path = (struct path){0};
    if (simulation->run.last != NO_NODE)
        trace_path(simulation, simulation->run.final, simulation->run.start, simulation->run.end,
                   path);
}

void find_critical_path(const struct selection *selection, struct path *path) {
    SCOPED(dag_free) struct dag dag;
    dag_build(&dag, selection, false);
    SCOPED(simulation_free) struct simulation simulation = {0};
    simulate(&simulation, &dag.recorded);
    trace_run(&simulation, path);
}

void path_free(struct path *path) {
    vec_free(&path->pieces);
}
