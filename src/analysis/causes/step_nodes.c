// Where steps lie in the graph, and which of them make up the time.
#include "analysis/causes/builder.h"
#include "base/map.h"
#include "link/steps.h"

// Steps that were inferred from kernels last from their first one to the next step's.
static void place_on_device(struct dag *dag, row_id step) {
    const struct steps *steps = &dag->profile->steps;
    dag->step_nodes[step].start = dag->work_node[steps->work[step]];
    if (step > 0 && steps->process[step - 1] == steps->process[step] &&
        steps->end[step - 1] == steps->start[step])
        dag->step_nodes[step - 1].end = dag->step_nodes[step].start;
}

// Linking has found when each period begins. This finds the work that decided it.
static void anchor_periods(struct dag *dag, const struct map *step_beginning_at) {
    const struct profile *profile = dag->profile;
    const struct work *work = &profile->work;
    for (row_id row = 0; row < work->count; row++) {
        row_id before = map_get(step_beginning_at, (uint64_t)work->end[row]);
        row_id own = map_get(step_beginning_at, (uint64_t)work->start[row]);
        row_id process = profile->devices.process[work_device(profile, row)];
        node_id node = dag->work_node[row];
        if (before != NO_ROW && profile->steps.process[before] == process)
            dag->step_nodes[before].leftover = node;
        if (own == NO_ROW || own != work->step[row] || node == NO_NODE)
            continue;
        dag->step_nodes[own].first_work = node;
        edge_id edge = recorded_binding_edge(dag, node);
        dag->assumed.cut_waits +=
            edge != NO_EDGE && (dag->edges[edge].delay || dag->edges[edge].kind == EDGE_LAUNCH);
    }
}

void place_steps(struct dag *dag) {
    const struct profile *profile = dag->profile;
    const struct steps *steps = &profile->steps;
    SCOPED(map_free) struct map step_beginning_at = {0};
    for (row_id step = 0; step < steps->count; step++) {
        if (steps->work[step] != NO_ROW)
            place_on_device(dag, step);
        else if (!follows_a_step(profile, step) && period_start(profile, step) > steps->start[step])
            *map_at(&step_beginning_at, (uint64_t)period_start(profile, step)) = step;
    }
    if (step_beginning_at.count > 0)
        anchor_periods(dag, &step_beginning_at);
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
