// Managed memory that migrates page by page, while the kernel that touched it stands still.
#include "analysis/advice/rule.h"

// The kernel that a migration holds up, or NO_NODE.
static node_id stalled_kernel(const struct dag *dag, row_id work) {
    edge_id edge = dag->profile->work.host_memory[work] == HOST_MEMORY_FAULTED
                       ? find_edge(dag, dag->work_node[work], EDGE_EVENT)
                       : NO_EDGE;
    return edge == NO_EDGE ? NO_NODE : dag->edges[edge].from;
}

// A kernel surely loses the migrations' own time, and at most all from the first to the last.
bool find_page_faults(struct advisor *advisor, struct finding *finding) {
    const struct dag *dag = advisor->dag;
    const struct work *work = &advisor->profile->work;
    int64_t count = 0, bytes = 0, time = 0, reach = 0;
    node_id first = NO_NODE, last = NO_NODE;
    double rate = NAN;
    bool is_measured;
    FOR_EACH_SELECTED(row, advisor->selection) {
        node_id kernel = stalled_kernel(dag, row);
        if (kernel == NO_NODE)
            continue;
        if (first == NO_NODE) {
            first = kernel;
            rate = pinned_rate(advisor->profile, work_device(advisor->profile, row), &is_measured);
        }
        int64_t own = work_duration(advisor->profile, row), size = max_i64(work->bytes[row], 0);
        int64_t prefetch = (int64_t)fmin((double)size / rate, (double)own);
        int64_t since = kernel == last ? max_i64(work->end[row] - reach, own) : own;
        struct scenario *scenarios[] = {change(advisor), bold_change(advisor)};
        for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
            int64_t *duration = &scenarios[i]->duration[kernel];
            *duration = max_i64(*duration - (i ? since : own) + prefetch, 0);
            remove_work(scenarios[i], row);
        }
        last = kernel;
        reach = work->end[row];
        count++;
        add_to(&bytes, size);
        add_to(&time, own);
    }
    if (count == 0)
        return false;
    point_at_work(advisor, finding, dag->nodes[first].row);
    finding->headline = "kernels stand still while managed memory migrates";
    finding->evidence =
        say(advisor, "After page faults, %s %s %s in %s. The first kernel to wait is %s.",
            show_count(count).text, plural(count, "migration moves", "migrations move"),
            show_bytes(bytes).text, show_duration(time).text,
            work_label(advisor->profile, finding->work));
    finding->place = describe_place(advisor, work_place(advisor->profile, finding->work));
    finding->fix =
        "Move the data before the launch with cudaMemPrefetchAsync, or fill it on the GPU.";
    finding->verb = "transfers";
    return true;
}
