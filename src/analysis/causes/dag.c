// One sweep over the host's calls and the work that they issue.
#include "analysis/causes/builder.h"
#include "base/sort.h"

enum {
    EVENT_CALL = NODE_RESUME + 1, // a moment that gets no node
    LONG_CALL = 100000,           // any call this long may have waited for the GPU
    OWN_COST = 2000,              // what a call that waited would have taken anyway
    LONGEST_LAG = 100000,         // beyond ten times the usual one
};

// The host's moments, before they are put in order.
struct moments {
    int_list times;
    row_list calls;
    VEC(uint8_t) kinds;
};

static void add_moment(struct moments *moments, int64_t time, row_id call, uint8_t kind) {
    vec_push(&moments->times, time);
    vec_push(&moments->calls, call);
    vec_push(&moments->kinds, kind);
}

static bool may_wait(const struct profile *profile, row_id call) {
    const struct calls *calls = &profile->calls;
    if (calls->work[call] != NO_ROW)
        return copy_blocks_host(profile, call);
    switch (calls->kind[call]) {
    case CALL_SYNC_DEVICE:
    case CALL_SYNC_STREAM:
    case CALL_SYNC_EVENT:
        return true;
    case CALL_FREE:
        return !strstr(text_of(profile, calls->name[call]) ?: "", "Async");
    default:
        return calls->end[call] - calls->start[call] >= LONG_CALL;
    }
}

// Threads that launch nothing, such as watchdogs, hold nothing up.
static void list_moments(const struct dag_builder *builder, struct moments *moments) {
    const struct profile *profile = builder->profile;
    const struct calls *calls = &profile->calls;
    OWNED bool *launches = NEW(bool, profile->threads.count);
    for (row_id call = 0; call < calls->count; call++)
        launches[calls->thread[call]] |= builder->submit_time[call] != UNKNOWN;
    for (row_id call = 0; call < calls->count; call++) {
        if (!launches[calls->thread[call]])
            continue;
        if (calls->kind[call] == CALL_EVENT_RECORD || calls->kind[call] == CALL_STREAM_WAIT)
            add_moment(moments, calls->start[call], call, EVENT_CALL);
        if (may_wait(profile, call)) {
            add_moment(moments, calls->start[call], call, NODE_BLOCK);
            add_moment(moments, calls->end[call], call, NODE_RESUME);
        } else if (builder->submit_time[call] != UNKNOWN) {
            add_moment(moments, builder->submit_time[call], call, NODE_SUBMIT);
        }
    }
}

static node_id add_node(struct dag_builder *builder, enum node_kind kind, row_id row,
                        int64_t time) {
    struct dag *dag = builder->dag;
    if (builder->edges.count >= NO_EDGE / 2)
        out_of_memory();
    dag->nodes[dag->node_count] = (struct node){time, row, builder->edges.count, kind};
    return dag->node_count++;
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
    if (dag->nodes[node].kind == NODE_WORK) {
        row_id device = work_device(dag->profile, dag->nodes[node].row);
        edges[binding].is_unexplained =
            dag->nodes[edges[binding].from].kind != NODE_BLOCK &&
            (dag->profile->work.call[dag->nodes[node].row] == NO_ROW
                 ? measured > LONGEST_LAG / 10
                 : (measured - LONGEST_LAG - clock_offset(dag->profile, device)) / 10 >
                       max_i64(lags[binding], 0));
    }
    lags[binding] = measured;
}

static void add_work_node(struct dag_builder *builder, row_id row) {
    struct dag *dag = builder->dag;
    node_id node = add_node(builder, NODE_WORK, row, start_on_host(dag->profile, row));
    dag->recorded.duration[node] = work_duration(dag->profile, row);
    add_work_edges(builder, node);
    settle_lags(builder, node);
    dag->work_node[row] = node;
}

// `process_last` is the newest host node of the call's process, plus one.
static void add_host_node(struct dag_builder *builder, enum node_kind kind, row_id call,
                          int64_t time, node_id *process_last) {
    struct dag *dag = builder->dag;
    struct lane_state *lane = call_lane(builder, call);
    node_id node = add_node(builder, kind, call, time), own = lane->last;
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
    dag->call_node[call] = lane->last = node;
    *process_last = node + 1;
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
    dag->recorded.duration = NEW(int64_t, count);
}

static void sweep(struct dag_builder *builder) {
    const struct profile *profile = builder->profile;
    struct moments moments = {0};
    list_moments(builder, &moments);
    size_t count = moments.times.count, issued = 0;
    OWNED uint32_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    sort_rows(order, count, moments.times.items, NULL);
    allocate_nodes(builder->dag, count + builder->by_issue.count);
    OWNED node_id *process_last = NEW(node_id, profile->processes.count);
    const row_list *work = &builder->by_issue;
    for (size_t i = 0; i < count; i++) {
        int64_t time = moments.times.items[order[i]];
        row_id call = moments.calls.items[order[i]];
        while (issued < work->count && is_issued(builder, work->items[issued], time))
            add_work_node(builder, work->items[issued++]);
        if (moments.kinds.items[order[i]] == EVENT_CALL)
            note_event_call(builder, call);
        else
            add_host_node(builder, moments.kinds.items[order[i]], call, time,
                          &process_last[profile->threads.process[profile->calls.thread[call]]]);
    }
    while (issued < work->count)
        add_work_node(builder, work->items[issued++]);
    vec_free(&moments.times);
    vec_free(&moments.calls);
    vec_free(&moments.kinds);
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
                        .lane_of_thread = NEW(row_id, profile->threads.count),
                        .lane_nodes = NEW(row_list, profile->threads.count)};
    for (row_id thread = 0; thread < profile->threads.count; thread++)
        dag->lane_of_thread[thread] = thread;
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
}

void dag_build(struct dag *dag, const struct selection *selection, bool keeps_ignored) {
    const struct filter *filter = selection->filter;
    if (selection->dag && selection->dag->is_timeline && selection->work.count > 0 &&
        !filter->ranks.count && (keeps_ignored || !filter->ignored.count)) {
        *dag = *selection->dag;
        dag->selection = selection;
        dag->is_borrowed = true;
    } else {
        build(dag, selection, keeps_ignored);
    }
    dag->recorded.dag = dag;
    dag->is_selected = NEW(bool, dag->node_count);
    for (node_id node = 0; node < dag->node_count; node++)
        dag->is_selected[node] = dag->nodes[node].kind != NODE_WORK &&
                                 selection_has_call(selection, dag->nodes[node].row);
    FOR_EACH_SELECTED(row, selection)
        dag->is_selected[dag->work_node[row]] = true;
}

void dag_free(struct dag *dag) {
    free(dag->is_selected);
    if (dag->is_borrowed)
        return;
    for (row_id lane = 0; dag->lane_nodes && lane < dag->profile->threads.count; lane++)
        vec_free(&dag->lane_nodes[lane]);
    free(dag->lane_nodes);
    free(dag->lane_of_thread);
    free(dag->call_node);
    free(dag->work_node);
    free(dag->recorded.lag);
    free(dag->recorded.duration);
    free(dag->edges);
    free(dag->nodes);
    *dag = (struct dag){0};
}
