// What lies between two windows, or lacks its GPU records, is no part of the time. It is taken out
// as long as it lasts in each simulation, so that no change can gain anything in it.
#include "analysis/causes/scenario.h"
#include "link/link.h"
#include "link/unrecorded.h"

static int64_t simulated_end(const struct simulation *simulation, node_id node) {
    return simulation->start[node] + simulation->scenario->duration[node];
}

// Between two windows, the steps' own ranges were still recorded.
static void spare_steps(const struct simulation *simulation, row_id before, row_id after,
                        struct unrecorded_gap *gap) {
    const struct dag *dag = simulation->scenario->dag;
    row_id last = dag->profile->work.step[before], next = dag->profile->work.step[after];
    if (!dag->counts_step || last == next)
        return;
    if (next != NO_ROW && dag->step_nodes[next].start != NO_NODE)
        gap->end = min_i64(gap->end, simulation->start[dag->step_nodes[next].start]);
    node_id end = last == NO_ROW ? NO_NODE : dag->step_nodes[last].end;
    if (end != NO_NODE && simulation->start[end] < gap->end &&
        simulation->start[end] > gap->start) {
        gap->start = simulation->start[end];
        gap->before = end;
    }
}

void place_unrecorded_gaps(struct simulation *simulation) {
    const struct dag *dag = simulation->scenario->dag;
    const struct profile *profile = dag->profile;
    const struct unrecorded *set = &profile->unrecorded;
    simulation->gaps.count = 0;
    for (row_id gap = 0, row = 0, before = NO_ROW; dag->is_timeline && gap < set->count; gap++) {
        if (gap == 0 || set->device[gap] != set->device[gap - 1])
            row = work_before_device(profile, set->device[gap]), before = NO_ROW;
        row_id end = work_before_device(profile, set->device[gap] + 1);
        for (; row < end &&
               (profile->work.start[row] < set->end[gap] || dag->work_node[row] == NO_NODE);
             row++)
            if (dag->work_node[row] != NO_NODE &&
                (before == NO_ROW || simulated_end(simulation, dag->work_node[row]) >=
                                         simulated_end(simulation, dag->work_node[before])))
                before = row;
        if (before == NO_ROW)
            continue;
        struct unrecorded_gap found = {
            set->device[gap], set->is_lost[gap], simulated_end(simulation, dag->work_node[before]),
            row < end ? simulation->start[dag->work_node[row]] : INT64_MAX, dag->work_node[before]};
        if (row < end && !found.is_lost)
            spare_steps(simulation, before, row, &found);
        bool is_new = simulation->gaps.count == 0 ||
                      vec_last(&simulation->gaps).device != found.device ||
                      vec_last(&simulation->gaps).end <= found.start;
        if (found.start < found.end && is_new)
            vec_push(&simulation->gaps, found);
    }
}

const struct unrecorded_gap *unrecorded_gap_in(const struct simulation *simulation, node_id work,
                                               int64_t start, int64_t end) {
    const struct dag *dag = simulation->scenario->dag;
    const struct unrecorded_gap *gaps = simulation->gaps.items;
    if (simulation->gaps.count == 0 || work == NO_NODE || start >= end)
        return NULL;
    row_id device = work_device(dag->profile, dag->nodes[work].row);
    size_t count = PARTITION_POINT(i, 0, simulation->gaps.count,
                                   gaps[i].device < device ||
                                       (gaps[i].device == device && gaps[i].start < end));
    return count > 0 && gaps[count - 1].device == device && gaps[count - 1].end > start
               ? &gaps[count - 1]
               : NULL;
}

void leave_out_unrecorded(const struct simulation *simulation, struct extent *extent) {
    extent->unrecorded = 0;
    const struct unrecorded_gap *gap;
    for (int64_t end = extent->end;
         (gap = unrecorded_gap_in(simulation, extent->last, extent->start, end)); end = gap->start)
        extent->unrecorded += min_i64(gap->end, end) - max_i64(gap->start, extent->start);
}
