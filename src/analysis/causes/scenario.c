#include "analysis/causes/scenario.h"
#include "base/sort.h"

static int64_t *copy_of(const int64_t *values, size_t count) {
    return memcpy(allocate(count, sizeof *values), values, count * sizeof *values);
}

struct scenario scenario_copy(const struct scenario *scenario) {
    const struct dag *dag = scenario->dag;
    return (struct scenario){dag, copy_of(scenario->duration, dag->node_count),
                             copy_of(scenario->lag, dag->edge_count)};
}

struct scenario scenario_make(const struct dag *dag) {
    return scenario_copy(&dag->recorded);
}

void scenario_free(struct scenario *scenario) {
    free(scenario->duration);
    free(scenario->lag);
    *scenario = (struct scenario){0};
}

// Cuts add up, until nothing is left.
static int64_t with_both(int64_t recorded, int64_t one, int64_t other) {
    if (one == DROPPED || other == DROPPED)
        return DROPPED;
    return max_i64(one - recorded + other, min_i64(recorded, 0));
}

void scenario_merge(struct scenario *scenario, const struct scenario *other) {
    const struct dag *dag = scenario->dag;
    for (node_id node = 0; node < dag->node_count; node++)
        scenario->duration[node] = with_both(dag->recorded.duration[node], scenario->duration[node],
                                             other->duration[node]);
    for (edge_id edge = 0; edge < dag->edge_count; edge++)
        scenario->lag[edge] =
            with_both(dag->recorded.lag[edge], scenario->lag[edge], other->lag[edge]);
}

static int64_t to_duration(double nanoseconds) {
    return (int64_t)fmin(fmax(nanoseconds + 0.5, 0), (double)LONGEST_DURATION);
}

void scale_work(struct scenario *scenario, row_id work, double factor) {
    node_id node = scenario->dag->work_node[work];
    if (node != NO_NODE)
        scenario->duration[node] = to_duration((double)scenario->duration[node] * factor);
}

void remove_work(struct scenario *scenario, row_id work) {
    const struct dag *dag = scenario->dag;
    node_id node = dag->work_node[work];
    if (node == NO_NODE)
        return;
    scenario->duration[node] = 0;
    FOR_EACH_EDGE(edge, dag, node)
        if (!dag->edges[edge].is_unexplained)
            scenario->lag[edge] = min_i64(scenario->lag[edge], 0);
}

void cut_host_time(struct scenario *scenario, row_id thread, int64_t from, int64_t to,
                   double share) {
    const struct dag *dag = scenario->dag;
    const row_list *lane = &dag->lane_nodes[dag->lane_of_thread[thread]];
    size_t first = PARTITION_POINT(i, 0, lane->count, dag->nodes[lane->items[i]].time <= from);
    for (size_t i = first; i < lane->count; i++) {
        edge_id edge = find_edge(dag, lane->items[i], EDGE_HOST);
        if (edge == NO_EDGE)
            continue;
        // Where the node waited, the host's own time comes first and the wait after it.
        int64_t start = dag->nodes[dag->edges[edge].from].time;
        if (start >= to)
            break;
        int64_t inside = min_i64(to, start + dag->recorded.lag[edge]) - max_i64(from, start);
        if (inside > 0)
            scenario->lag[edge] = to_duration((double)scenario->lag[edge] - (double)inside * share);
    }
}

bool drop_wait(struct scenario *scenario, row_id call) {
    const struct dag *dag = scenario->dag;
    node_id node = dag->call_node[call];
    if (node == NO_NODE || find_edge(dag, node, EDGE_SYNC) == NO_EDGE)
        return false;
    FOR_EACH_EDGE(edge, dag, node)
        if (dag->edges[edge].kind == EDGE_SYNC)
            scenario->lag[edge] = DROPPED;
    return true;
}

void remove_call(struct scenario *scenario, row_id call) {
    const struct calls *calls = &scenario->dag->profile->calls;
    drop_wait(scenario, call);
    cut_host_time(scenario, calls->thread[call], calls->start[call], calls->end[call], 1);
}

// Work may overlap what it follows, but never starts before it.
static inline int64_t edge_time(const struct simulation *simulation, edge_id edge) {
    const struct scenario *scenario = simulation->scenario;
    node_id from = scenario->dag->edges[edge].from;
    if (scenario->lag[edge] == DROPPED)
        return INT64_MIN;
    return simulation->start[from] + max_i64(scenario->duration[from] + scenario->lag[edge], 0);
}

edge_id binding_edge(const struct simulation *simulation, node_id node) {
    FOR_EACH_EDGE(edge, simulation->scenario->dag, node)
        if (edge_time(simulation, edge) >= simulation->start[node])
            return edge;
    return NO_EDGE;
}

static void extend(struct extent *extent, struct extent more) {
    if (more.last == NO_NODE)
        return;
    extent->start = extent->last == NO_NODE ? more.start : min_i64(extent->start, more.start);
    if (extent->last == NO_NODE || more.end >= extent->end) {
        extent->end = more.end;
        extent->last = more.last;
    }
}

static struct extent longest_process(const struct dag *dag, const struct extent *devices) {
    const struct profile *profile = dag->profile;
    // A device that no process claims stands alone.
    size_t count = profile->processes.count + profile->devices.count;
    OWNED struct extent *groups = NEW(struct extent, count);
    for (size_t i = 0; i < count; i++)
        groups[i].last = NO_NODE;
    struct extent longest = {.last = NO_NODE};
    for (row_id device = 0; device < profile->devices.count; device++) {
        size_t group = dag->is_timeline ? profile->devices.process[device] : 0;
        group = group == NO_ROW ? profile->processes.count + device : group;
        extend(&groups[group], devices[device]);
        if (longest.last == NO_NODE || extent_length(&groups[group]) > extent_length(&longest))
            longest = groups[group];
    }
    return longest;
}

int64_t simulate(struct simulation *simulation, const struct scenario *scenario) {
    const struct dag *dag = scenario->dag;
    const struct profile *profile = dag->profile;
    if (!simulation->start) {
        simulation->start = allocate(dag->node_count, sizeof *simulation->start);
        simulation->devices = allocate(profile->devices.count, sizeof *simulation->devices);
    }
    simulation->scenario = scenario;
    for (row_id device = 0; device < profile->devices.count; device++)
        simulation->devices[device] = (struct extent){.last = NO_NODE};
    for (node_id id = 0; id < dag->node_count; id++) {
        const struct node *node = &dag->nodes[id];
        int64_t start = INT64_MIN;
        FOR_EACH_EDGE(edge, dag, id)
            start = max_i64(start, edge_time(simulation, edge));
        // The cap keeps an absurd slowdown from overflowing.
        start = start == INT64_MIN ? node->time : min_i64(start, LATEST_TIME + LATEST_TIME / 4);
        simulation->start[id] = start;
        if (node->kind == NODE_WORK && dag->is_selected[id])
            extend(&simulation->devices[work_device(profile, node->row)],
                   (struct extent){start, start + scenario->duration[id], id});
    }
    simulation->run = longest_process(dag, simulation->devices);
    return extent_length(&simulation->run);
}

void simulation_free(struct simulation *simulation) {
    free(simulation->start);
    free(simulation->devices);
    *simulation = (struct simulation){0};
}
