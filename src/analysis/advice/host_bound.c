// The GPU waits for launches: there are many tiny kernels, or the host code between them is slow.
#include "analysis/advice/rule.h"

enum { LONG_STRETCH = 500000, COSTS_NAMED = 3, GAP_IN_A_GRAPH = 2000 };

// Keeps the host's pieces that no one-off cost explains, and returns their total.
static int64_t keep_steady_host(const struct advisor *advisor, struct path *path) {
    struct path steady = {0};
    int64_t total = 0;
    VEC_EACH(piece, &path->pieces)
        if (piece->part == PATH_HOST)
            vec_push(&steady.pieces, *piece);
    VEC_EACH(window, &advisor->one_offs) {
        for (size_t i = 0, count = steady.pieces.count; i < count; i++) {
            struct path_piece piece = steady.pieces.items[i];
            if (piece.end <= window->from || piece.start >= window->to)
                continue;
            steady.pieces.items[i].end = max_i64(piece.start, window->from);
            piece.start = window->to;
            if (piece.start < piece.end)
                vec_push(&steady.pieces, piece);
        }
    }
    VEC_EACH(piece, &steady.pieces)
        total += piece->end - piece->start;
    path_free(path);
    path->pieces = steady.pieces;
    return total;
}

struct pace {
    int64_t launches, gpu_time, host_time;
    int64_t in_long_stretches; // of the host's time
    struct window longest;
    row_id after_longest;
};

// Makes the host infinitely fast. It still waits for the GPU where it did.
static struct pace speed_up_host(struct advisor *advisor) {
    const struct dag *dag = advisor->dag;
    struct scenario *scenario = change(advisor);
    struct pace pace = {.after_longest = dag->nodes[advisor->recorded->run.last].row};
    for (node_id id = 0; id < dag->node_count; id++) {
        const struct node *node = &dag->nodes[id];
        row_id call = node->kind == NODE_WORK ? dag->profile->work.call[node->row] : NO_ROW;
        if (call != NO_ROW && dag->is_selected[dag->call_node[call]])
            add_to(&pace.gpu_time, dag->recorded.duration[id]);
        edge_id edge = node->kind == NODE_WORK ? NO_EDGE : find_edge(dag, id, EDGE_HOST);
        if (edge == NO_EDGE || !dag->is_selected[id])
            continue;
        struct window stretch = {node->time - scenario->lag[edge], node->time};
        int64_t length = scenario->lag[edge];
        scenario->lag[edge] = 0;
        pace.launches += node->kind == NODE_SUBMIT;
        if (stretch.to <= advisor->recorded->run.start ||
            stretch.from >= advisor->recorded->run.end ||
            (length >= LONG_STRETCH && one_off_time(advisor, stretch) > 0))
            continue;
        add_to(&pace.host_time, length);
        add_to(&pace.in_long_stretches, length >= LONG_STRETCH ? length : 0);
        if (length > pace.longest.to - pace.longest.from) {
            pace.longest = stretch;
            if (dag->profile->calls.work[node->row] != NO_ROW)
                pace.after_longest = dag->profile->calls.work[node->row];
        }
    }
    return pace;
}

// Kernels that are launched one by one start further apart than those of a graph, even when they
// are queued. Returns how much of the path that costs.
static int64_t close_gaps(struct advisor *advisor, const struct path *path) {
    const struct dag *dag = advisor->dag;
    const struct profile *profile = advisor->profile;
    int64_t excess = 0;
    VEC_EACH(piece, &path->pieces) {
        if (piece->part != PATH_LAUNCH || piece->end - piece->start <= GAP_IN_A_GRAPH)
            continue;
        row_id call = profile->work.call[piece->work];
        node_id node = dag->work_node[piece->work];
        edge_id edge = binding_edge(advisor->recorded, node);
        if (call == NO_ROW || profile->calls.kind[call] != CALL_LAUNCH || !dag->is_selected[node] ||
            dag->edges[edge].kind == EDGE_LAUNCH)
            continue;
        excess += piece->end - piece->start - GAP_IN_A_GRAPH;
        FOR_EACH_EDGE(other, dag, node)
            change(advisor)->lag[other] = min_i64(dag->recorded.lag[other], GAP_IN_A_GRAPH);
    }
    return excess;
}

static void name_costs(struct text *out, const struct path_costs *costs, int64_t total) {
    for (size_t i = 0; i < costs->list.count && i < COSTS_NAMED; i++) {
        const struct path_cost *cost = &costs->list.items[i];
        if (i > 0 && cost->total < total / 50)
            break;
        text_format(out, "%s%s (%s)", i ? ", " : " Its largest parts: ", cost_name(cost),
                    show_duration(cost->total).text);
    }
    text_add(out, costs->list.count ? "." : "");
}

bool find_host_bound(struct advisor *advisor, struct finding *finding) {
    SCOPED(path_free) struct path path;
    trace_run(advisor->recorded, &path);
    int64_t in_gaps = close_gaps(advisor, &path), waited = keep_steady_host(advisor, &path);
    if (waited + in_gaps < advisor->least_saving)
        return false;
    struct pace pace = speed_up_host(advisor);
    bool is_slow_code =
        (pace.in_long_stretches > pace.host_time / 2 && waited > in_gaps) || pace.launches == 0;
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(advisor->profile, &path, true, &costs);
    SCOPED(text_free) struct text evidence = {0};
    text_format(&evidence, "Host code sets the pace for %s, which is %s of the span.",
                show_duration(waited).text, show_percent(percent_of(waited, advisor->span)).text);
    name_costs(&evidence, &costs, waited);
    if (is_slow_code)
        text_format(&evidence, " The host launches nothing for up to %s at a time.",
                    show_duration(pace.longest.to - pace.longest.from).text);
    else
        text_format(
            &evidence,
            " On average, each of %s launches takes %s of host time and gives the GPU %s of work.",
            show_count(pace.launches).text,
            show_duration(rounded_mean(pace.host_time, pace.launches)).text,
            show_duration(rounded_mean(pace.gpu_time, pace.launches)).text);

    if (in_gaps >= advisor->least_saving)
        text_format(&evidence, " Wide gaps between queued kernels add %s.",
                    show_duration(in_gaps).text);
    if (pace.longest.to > pace.longest.from)
        point_at_window(advisor, finding, pace.after_longest, pace.longest);
    finding->headline =
        is_slow_code ? "the GPU waits for slow host code" : "the GPU waits for many small launches";
    finding->evidence = arena_string(advisor->arena, evidence.bytes);
    finding->place = waited > in_gaps ? describe_host_costs(advisor, &costs) : NULL;
    finding->fix =
        is_slow_code
            ? "Speed that code up, or run it beside the GPU: prepare data in workers and "
              "ahead of time, and do not wait for the GPU just before it."
            : "Launch less often: replay the step as a CUDA or HIP graph "
              "(torch.compile(mode=\"reduce-overhead\")), fuse kernels, or use a larger batch.";
    finding->idle = advisor->gaps->by_cause[GAP_HOST];
    finding->verb = "critical-path";
    return true;
}
