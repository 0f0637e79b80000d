// One sweep over the host's calls and the work that they issue.
#include "analysis/causes/builder.h"
#include "base/parallel.h"

enum {
    OWN_COST = 2000,      // what a call that waited would have taken anyway
    LONGEST_LAG = 100000, // beyond ten times the usual one
};

static node_id add_node(struct dag_builder *builder, enum node_kind kind, row_id row,
                        int64_t time) {
    struct dag *dag = builder->dag;
    if (builder->edges.count >= MOST_EDGES)
        out_of_memory();
    dag->nodes[dag->node_count] = (struct node){time, row, builder->edges.count, kind};
    dag->recorded.duration[dag->node_count] = 0;
    return dag->node_count++;
}

static enum delay judge_delay(const struct dag *dag, node_id node, node_id from, int64_t measured,
                              int64_t usual) {
    const struct work *work = &dag->profile->work;
    row_id row = dag->nodes[node].row, device = work_device(dag->profile, row);
    if (dag->nodes[from].kind == NODE_BLOCK || measured <= LONGEST_LAG / 10 ||
        work->host_memory[row] == HOST_MEMORY_FAULTED)
        return DELAY_NONE;
    if (is_used_by_others(dag, device, work->start[row] - measured, work->start[row]))
        return DELAY_OTHER_PROCESS;
    return work->call[row] == NO_ROW ||
                   (measured - LONGEST_LAG - clock_offset(dag->profile, device)) / 10 >
                       max_i64(usual, 0)
               ? DELAY_UNEXPLAINED
               : DELAY_NONE;
}

// The edge that would have let the node start last is the one that held it back, and takes the
// measured lag. No other may claim more than was measured.
static void settle_lags(struct dag_builder *builder, node_id node) {
    const struct dag *dag = builder->dag;
    struct edge *edges = builder->edges.items;
    int64_t *lags = builder->lags.items, time = dag->nodes[node].time, latest = INT64_MIN;
    size_t binding = SIZE_MAX;
    for (size_t edge = dag->nodes[node].first_edge; edge < builder->edges.count; edge++) {
        int64_t end = node_end(dag, edges[edge].from);
        if (end + lags[edge] > latest) {
            latest = end + lags[edge];
            binding = edge;
        }
        lags[edge] = min_i64(lags[edge], time - end);
    }
    if (binding == SIZE_MAX)
        return;
    int64_t measured = time - node_end(dag, edges[binding].from);
    if (dag->nodes[node].kind == NODE_WORK)
        edges[binding].delay = judge_delay(dag, node, edges[binding].from, measured, lags[binding]);
    lags[binding] = measured;
}

// A kernel that starts before the one before it on its stream has ended was launched to overlap
// it (programmatic dependent launch). It spends that first part waiting, so its node starts after.
static int64_t start_of_own_work(const struct dag_builder *builder, row_id row) {
    const struct dag *dag = builder->dag;
    const struct work *work = &dag->profile->work;
    node_id before = builder->streams[work->stream[row]].tail;
    int64_t start = start_on_host(dag->profile, row);
    bool waits = before != NO_NODE && work->kind[row] == WORK_KERNEL &&
                 node_end(dag, before) <= end_on_host(dag->profile, row);
    return waits ? max_i64(start, node_end(dag, before)) : start;
}

static void add_work_node(struct dag_builder *builder, row_id row) {
    struct dag *dag = builder->dag;
    node_id node = add_node(builder, NODE_WORK, row, start_of_own_work(builder, row));
    dag->recorded.duration[node] = end_on_host(dag->profile, row) - dag->nodes[node].time;
    add_work_edges(builder, node);
    settle_lags(builder, node);
    dag->work_node[row] = node;
}

static node_id add_host_node(struct dag_builder *builder, enum node_kind kind, row_id row,
                             int64_t time) {
    struct dag *dag = builder->dag;
    node_id node = add_node(builder, kind, row, time);
    struct lane_state *lane = &builder->lanes[dag->lane_of_thread[node_thread(dag, node)]];
    node_id own = lane->last, *process_last = &builder->process_last[node_process(dag, node)];
    node_id before = own == NO_NODE ? *process_last - 1 : own;
    node_id led = lane->leader == NO_ROW ? NO_NODE : builder->lanes[lane->leader].last;
    if (kind != NODE_RESUME && led != NO_NODE && led > before)
        before = led;
    if (before != NO_NODE) {
        add_edge(builder, before, EDGE_HOST, time - dag->nodes[before].time);
        dag->assumed.handoffs += node_thread(dag, before) != node_thread(dag, node);
    }
    if (own != NO_NODE && own != before)
        add_edge(builder, own, EDGE_HOST, 0);
    size_t first_wait = builder->edges.count;
    if (kind == NODE_SUBMIT)
        add_queue_edge(builder, node);
    if (kind == NODE_RESUME)
        add_sync_edges(builder, node);
    for (size_t edge = first_wait; kind == NODE_RESUME && edge < builder->edges.count; edge++) {
        int64_t *own_cost = &builder->lags.items[dag->nodes[node].first_edge];
        if (node_end(dag, builder->edges.items[edge].from) > dag->nodes[before].time)
            *own_cost = min_i64(*own_cost, OWN_COST);
    }
    settle_lags(builder, node);
    vec_push(&dag->lane_nodes[lane - builder->lanes], node);
    lane->last = node;
    *process_last = node + 1;
    return node;
}

static bool is_issued(const struct dag_builder *builder, row_id work, int64_t time) {
    row_id call = builder->profile->work.call[work];
    return builder->issue_time[work] < time ||
           (builder->issue_time[work] == time &&
            (call == NO_ROW || builder->dag->call_node[call] != NO_NODE));
}

static void allocate_nodes(struct dag *dag, size_t count) {
    if (count >= NO_NODE)
        out_of_memory();
    dag->nodes = allocate(count + 1, sizeof *dag->nodes);
    dag->recorded.duration = allocate(count, sizeof *dag->recorded.duration);
}

static void sweep(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    const struct moments moments = builder->moments;
    const uint32_t *order = moments.order;
    size_t count = moments.times.count, issued = 0;
    allocate_nodes(builder->dag, count + builder->by_issue.count);
    vec_reserve(&builder->edges, count + 5 * builder->by_issue.count / 2); // nearly always enough
    vec_reserve(&builder->lags, builder->edges.capacity);
    OWNED node_id *process_last = NEW(node_id, profile->processes.count);
    builder->process_last = process_last;
    struct dag *dag = builder->dag;
    const row_list *work = &builder->by_issue;
    for (size_t i = 0; i < count; i++) {
        int64_t time = moments.times.items[order[i]];
        row_id row = moments.rows.items[order[i]];
        uint8_t kind = moments.kinds.items[order[i]];
        while (issued < work->count && is_issued(builder, work->items[issued], time))
            add_work_node(builder, work->items[issued++]);
        if (kind == MOMENT_EVENT_CALL)
            note_event_call(builder, row);
        else if (kind == MOMENT_STEP_END)
            dag->step_nodes[row].end = add_host_node(builder, NODE_STEP, row, time);
        else if (kind == NODE_STEP)
            dag->step_nodes[row].start = add_host_node(builder, NODE_STEP, row, time);
        else
            dag->call_node[row] = add_host_node(builder, kind, row, time);
    }
    while (issued < work->count)
        add_work_node(builder, work->items[issued++]);
}

static void chain_end_to_end(struct dag_builder *builder) {
    struct dag *dag = builder->dag;
    allocate_nodes(dag, dag->selection->work.count);
    int64_t time = 0;
    FOR_EACH_SELECTED(row, dag->selection) {
        node_id node = dag->work_node[row] = add_node(builder, NODE_WORK, row, time);
        time += dag->recorded.duration[node] =
            min_i64(work_duration(dag->profile, row), LATEST_TIME - time);
        if (node > 0)
            add_edge(builder, node - 1, EDGE_STREAM, 0);
    }
}

static node_id *no_nodes(size_t count) {
    return memset(allocate(count, sizeof(node_id)), 0xFF, count * sizeof(node_id));
}

static void build(struct dag *dag, const struct selection *selection, bool keeps_ignored) {
    const struct profile *profile = selection->profile;
    *dag = (struct dag){.selection = selection,
                        .profile = profile,
                        .is_timeline = profile_timing(profile) == TIMING_TIMELINE,
                        .keeps_ignored = keeps_ignored,
                        .work_node = no_nodes(profile->work.count),
                        .call_node = no_nodes(profile->calls.count),
                        .step_nodes = (struct step_nodes *)no_nodes(
                            sizeof(struct step_nodes) / sizeof(node_id) * profile->steps.count),
                        .lane_of_thread = NEW(row_id, profile->threads.count),
                        .lane_nodes = NEW(row_list, profile->threads.count)};
    for (row_id thread = 0; thread < profile->threads.count; thread++)
        dag->lane_of_thread[thread] = thread;
    find_interference(dag);
    struct dag_builder builder = {.dag = dag, .profile = profile};
    if (dag->is_timeline && selection->work.count > 0) {
        prepare_builder(&builder);
        sweep(&builder);
        release_builder(&builder);
    } else {
        chain_end_to_end(&builder);
    }
    dag->edge_count = builder.edges.count;
    dag->nodes[dag->node_count] = (struct node){.first_edge = dag->edge_count};
    dag->edges = reallocate(builder.edges.items, dag->edge_count, sizeof *dag->edges);
    dag->recorded.lag = reallocate(builder.lags.items, dag->edge_count, sizeof(int64_t));
    if (dag->is_timeline)
        place_steps(dag);
}

static void select_nodes(void *context, size_t first, size_t end) {
    struct dag *dag = context;
    for (size_t node = first; node < end; node++) {
        row_id row = dag->nodes[node].row;
        dag->is_selected[node] =
            dag->nodes[node].kind == NODE_STEP
                ? dag->counts_step && dag->counts_step[row]
                : dag->nodes[node].kind != NODE_WORK && selection_has_call(dag->selection, row);
    }
}

void dag_build(struct dag *dag, const struct selection *selection, bool keeps_ignored) {
    const struct filter *filter = selection->filter;
    bool is_whole = profile_timing(selection->profile) == TIMING_TIMELINE &&
                    selection->work.count > 0 && !filter->ranks.count &&
                    (keeps_ignored || !filter->ignored.count);
    bool is_cached = is_whole && selection->cache;
    if (is_whole && selection->dag) {
        *dag = *selection->dag;
        dag->selection = selection;
        dag->is_borrowed = true;
        dag->cached = NULL;
    } else if (!is_cached || !fetch_dag(dag, selection)) {
        build(dag, selection, keeps_ignored);
        if (is_cached)
            keep_dag(dag);
    }
    dag->recorded.dag = dag;
    dag->is_selected = NEW(bool, dag->node_count);
    dag->counts_step = choose_steps(dag);
    parallel_spans(dag->node_count, selection->threads, select_nodes, dag);
    FOR_EACH_SELECTED(row, selection)
        dag->is_selected[dag->work_node[row]] = true;
}

void dag_free(struct dag *dag) {
    free(dag->is_selected);
    free(dag->counts_step);
    free(dag->cached);
    if (dag->is_borrowed) {
        *dag = (struct dag){0};
        return;
    }
    for (row_id lane = 0; dag->lane_nodes && lane < dag->profile->threads.count; lane++)
        vec_free(&dag->lane_nodes[lane]);
    free(dag->lane_nodes);
    free(dag->lane_of_thread);
    free(dag->call_node);
    free(dag->step_nodes);
    free(dag->sharer);
    vec_free(&dag->overheads);
    free(dag->work_node);
    free(dag->recorded.lag);
    free(dag->recorded.duration);
    free(dag->edges);
    free(dag->nodes);
    *dag = (struct dag){0};
}
