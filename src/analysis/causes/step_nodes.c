// Where steps lie in the graph, and which of them make up the time.
#include "analysis/causes/builder.h"
#include "base/sort.h"

// Steps that were inferred from kernels last from their first one to the next step's.
static void place_on_device(struct dag *dag, row_id step) {
    const struct steps *steps = &dag->profile->steps;
    dag->step_nodes[step].start = dag->work_node[steps->work[step]];
    if (step > 0 && steps->process[step - 1] == steps->process[step] &&
        steps->end[step - 1] == steps->start[step])
        dag->step_nodes[step - 1].end = dag->step_nodes[step].start;
}

// A step that was cut from a longer trace lacks the work that it queued behind, and then waits
// for no visible reason before it has done anything.
static bool waits_for_cut_work(const struct dag *dag, node_id node, int64_t done) {
    enum { TIMES_AS_LONG = 100, LONG_WAIT = 1000000 };
    edge_id edge = recorded_binding_edge(dag, node);
    return edge != NO_EDGE && dag->edges[edge].delay == DELAY_UNEXPLAINED &&
           dag->recorded.lag[edge] >
               max_i64(LONG_WAIT, TIMES_AS_LONG * min_i64(done, LONGEST_DURATION));
}

static void find_leftover(struct dag *dag, row_id step, struct row_span rows) {
    const struct work *work = &dag->profile->work;
    struct step_nodes *nodes = &dag->step_nodes[step];
    int64_t done = 0;
    for (row_id row = rows.first; row < rows.end && work->step[row] + 1 <= step + 1; row++) {
        node_id node = dag->work_node[row];
        if (node == NO_NODE)
            continue;
        if (work->step[row] != step) {
            if (nodes->first_work == NO_NODE &&
                (nodes->leftover == NO_NODE ||
                 node_end(dag, node) > node_end(dag, nodes->leftover)))
                nodes->leftover = node;
            continue;
        }
        if (waits_for_cut_work(dag, node, done)) {
            nodes->leftover = nodes->first_work = node;
            dag->assumed.cut_waits++;
        }
        nodes->first_work = nodes->first_work == NO_NODE ? node : nodes->first_work;
        add_to(&done, dag->recorded.duration[node]);
    }
}

void place_steps(struct dag *dag) {
    const struct profile *profile = dag->profile;
    const struct steps *steps = &profile->steps;
    for (row_id step = 0; step < steps->count; step++)
        if (steps->work[step] != NO_ROW)
            place_on_device(dag, step);
    for (row_id first = 0, end; first < profile->work.count; first = end) {
        row_id device = work_device(profile, first), process = profile->devices.process[device];
        end = PARTITION_POINT(i, first, profile->work.count, work_device(profile, i) == device);
        row_id step = PARTITION_POINT(i, 0, steps->count, steps->process[i] < process);
        if (step < steps->count && steps->process[step] == process &&
            dag->step_nodes[step].first_work == NO_NODE)
            find_leftover(dag, step, (struct row_span){first, end});
    }
}

// Filters that pick anything but whole steps leave only the span of what they pick.
bool *choose_steps(const struct dag *dag) {
    const struct filter *filter = dag->selection->filter;
    const struct profile *profile = dag->profile;
    if (!dag->is_timeline || filter->kernels.count || filter->regions.count ||
        filter->streams.count || filter->has_from || filter->has_to)
        return NULL;
    bool *counts = NULL;
    FOR_EACH_SELECTED(row, dag->selection) {
        if (profile->work.step[row] == NO_ROW)
            continue;
        counts = counts ?: NEW(bool, profile->steps.count);
        counts[profile->work.step[row]] = true;
    }
    return counts;
}
