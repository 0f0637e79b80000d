#include "analysis/causes/scenario.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "link/steps.h"

struct scenario scenario_copy(const struct scenario *scenario) {
    struct scenario copy = {0};
    scenario_join(&copy, &scenario, 1);
    return copy;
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

struct joining {
    struct scenario *joint;
    const struct scenario *const *parts;
    size_t count;
    bool of_lags;
};

static int64_t *values_of(const struct joining *job, const struct scenario *scenario) {
    return job->of_lags ? scenario->lag : scenario->duration;
}

static void join_span(void *context, size_t first, size_t end) {
    const struct joining *job = context;
    const int64_t *recorded = values_of(job, &job->joint->dag->recorded);
    const int64_t *so_far = values_of(job, job->parts[0]);
    int64_t *joint = values_of(job, job->joint);
    if (job->count == 1)
        memmove(joint + first, so_far + first, (end - first) * sizeof *joint);
    for (size_t part = 1; part < job->count; part++, so_far = joint) {
        const int64_t *other = values_of(job, job->parts[part]);
        for (size_t i = first; i < end; i++)
            joint[i] = with_both(recorded[i], so_far[i], other[i]);
    }
}

void scenario_join(struct scenario *joint, const struct scenario *const *parts, size_t count) {
    const struct dag *dag = parts[0]->dag;
    if (!joint->dag)
        *joint = (struct scenario){dag, allocate(dag->node_count, sizeof *joint->duration),
                                   allocate(dag->edge_count, sizeof *joint->lag)};
    unsigned threads = dag->selection->threads;
    parallel_spans(dag->node_count, threads, join_span, &(struct joining){joint, parts, count});
    parallel_spans(dag->edge_count, threads, join_span,
                   &(struct joining){joint, parts, count, true});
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
        if (!dag->edges[edge].delay)
            scenario->lag[edge] = min_i64(scenario->lag[edge], 0);
}

static void change_host_time(struct scenario *scenario, row_id thread, int64_t from, int64_t to,
                             double share, bool may_grow) {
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
        int64_t most = may_grow ? INT64_MAX : max_i64(scenario->lag[edge], dag->recorded.lag[edge]);
        if (inside > 0)
            scenario->lag[edge] =
                min_i64(to_duration((double)scenario->lag[edge] - (double)inside * share), most);
    }
}

void cut_host_time(struct scenario *scenario, row_id thread, int64_t from, int64_t to,
                   double share) {
    change_host_time(scenario, thread, from, to, share, true);
}

void keep_host_time(struct scenario *scenario, row_id thread, int64_t from, int64_t to) {
    change_host_time(scenario, thread, from, to, -1, false);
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

// Work may overlap what it follows, but never starts before it. A wait may seem to, on two clocks.
static inline int64_t edge_time(const struct edge *edges, const struct scenario *scenario,
                                const int64_t *starts, edge_id edge) {
    node_id from = edges[edge].from;
    if (scenario->lag[edge] == DROPPED)
        return INT64_MIN;
    int64_t least = edges[edge].kind == EDGE_SYNC ? -WAIT_SLACK : 0;
    return starts[from] + max_i64(scenario->duration[from] + scenario->lag[edge], least);
}

edge_id binding_edge(const struct simulation *simulation, node_id node) {
    const struct dag *dag = simulation->scenario->dag;
    FOR_EACH_EDGE(edge, dag, node)
        if (edge_time(dag->edges, simulation->scenario, simulation->start, edge) >=
            simulation->start[node])
            return edge;
    return NO_EDGE;
}

static inline void extend(struct extent *extent, struct extent more) {
    if (more.last == NO_NODE)
        return;
    extent->start = extent->last == NO_NODE ? more.start : min_i64(extent->start, more.start);
    if (extent->last == NO_NODE || more.end >= extent->end) {
        extent->end = more.end;
        extent->last = more.last;
        extent->final = more.final;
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

// A step that follows no other begins with its range, or once the GPU is done with earlier work.
static int64_t own_beginning(const struct simulation *simulation, row_id step) {
    const struct step_nodes *nodes = &simulation->scenario->dag->step_nodes[step];
    const int64_t *start = simulation->start;
    int64_t begin = nodes->start == NO_NODE ? simulation->steps[step].start : start[nodes->start];
    if (nodes->leftover != NO_NODE)
        return max_i64(begin,
                       start[nodes->leftover] + simulation->scenario->duration[nodes->leftover]);
    return nodes->first_work == NO_NODE ? begin : max_i64(begin, start[nodes->first_work]);
}

// Turns the extents of the steps' work into their periods.
static void simulate_periods(struct simulation *simulation) {
    const struct dag *dag = simulation->scenario->dag;
    const struct steps *steps = &dag->profile->steps;
    struct extent before = {0};
    for (row_id step = 0; step < steps->count; step++) {
        struct extent *period = &simulation->steps[step];
        if (step == 0 || steps->process[step] != steps->process[step - 1] ||
            before.final == NO_NODE)
            before = (struct extent){0, own_beginning(simulation, step), NO_NODE, NO_NODE};
        else if (!follows_a_step(dag->profile, step))
            before.end = max_i64(before.end, own_beginning(simulation, step));
        node_id end = dag->step_nodes[step].end;
        if (end != NO_NODE && (period->last == NO_NODE || simulation->start[end] > period->end))
            *period = (struct extent){0, simulation->start[end], period->last, end};
        if (period->final == NO_NODE || period->end < before.end)
            *period = (struct extent){0, before.end, period->last, before.final};
        period->start = before.end;
        const struct unrecorded_gap *gap =
            unrecorded_gap_in(simulation, period->last, period->start, period->end);
        if (gap && !gap->is_lost && gap->start <= period->start)
            period->start = min_i64(gap->end, period->end);
        leave_out_unrecorded(simulation, period);
        before = *period;
    }
}

static void add_up_steps(struct simulation *simulation) {
    const struct dag *dag = simulation->scenario->dag;
    const struct steps *steps = &dag->profile->steps;
    struct extent run = {.last = NO_NODE};
    int64_t time = 0, longest = 0;
    for (row_id step = 0; step < steps->count; step++) {
        if (step > 0 && steps->process[step] != steps->process[step - 1]) {
            run.last = NO_NODE;
            time = 0;
        }
        if (!dag->counts_step[step] || simulation->steps[step].final == NO_NODE)
            continue;
        extend(&run, simulation->steps[step]);
        add_to(&time, extent_length(&simulation->steps[step]));
        if (time >= longest) {
            simulation->time = longest = time;
            simulation->run = run;
        }
    }
    leave_out_unrecorded(simulation, &simulation->run);
}

static void forget_extents(struct extent *extents, size_t count) {
    for (size_t i = 0; i < count; i++)
        extents[i] = (struct extent){.last = NO_NODE, .final = NO_NODE};
}

int64_t simulate(struct simulation *simulation, const struct scenario *scenario) {
    const struct dag *dag = scenario->dag;
    const struct profile *profile = dag->profile;
    if (!simulation->start) {
        simulation->start = allocate(dag->node_count, sizeof *simulation->start);
        simulation->devices = allocate(profile->devices.count, sizeof *simulation->devices);
        simulation->steps = allocate(profile->steps.count, sizeof *simulation->steps);
    }
    simulation->scenario = scenario;
    forget_extents(simulation->devices, profile->devices.count);
    forget_extents(simulation->steps, profile->steps.count);
    // Copies, which no store can change, so that they stay in registers.
    const struct node *nodes = dag->nodes;
    const struct edge *edges = dag->edges;
    const struct scenario times = *scenario;
    int64_t *starts = simulation->start;
    for (node_id id = 0; id < dag->node_count; id++) {
        const struct node *node = &nodes[id];
        int64_t start = INT64_MIN;
        for (edge_id edge = node[0].first_edge; edge < node[1].first_edge; edge++)
            start = max_i64(start, edge_time(edges, &times, starts, edge));
        // The cap keeps an absurd slowdown from overflowing.
        start = start == INT64_MIN ? node->time : min_i64(start, LATEST_TIME + LATEST_TIME / 4);
        starts[id] = start;
        if (node->kind != NODE_WORK)
            continue;
        struct extent own = {start, start + times.duration[id], id, id};
        if (dag->is_selected[id])
            extend(&simulation->devices[work_device(profile, node->row)], own);
        if (profile->work.step[node->row] != NO_ROW)
            extend(&simulation->steps[profile->work.step[node->row]], own);
    }
    place_unrecorded_gaps(simulation);
    simulation->run = longest_process(dag, simulation->devices);
    leave_out_unrecorded(simulation, &simulation->run);
    for (row_id device = 0; device < profile->devices.count; device++)
        leave_out_unrecorded(simulation, &simulation->devices[device]);
    simulation->time = extent_length(&simulation->run);
    simulate_periods(simulation);
    if (dag->counts_step)
        add_up_steps(simulation);
    return simulation->time;
}

void simulation_free(struct simulation *simulation) {
    free(simulation->start);
    free(simulation->devices);
    free(simulation->steps);
    vec_free(&simulation->gaps);
    *simulation = (struct simulation){0};
}
