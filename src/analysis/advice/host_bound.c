// The GPU waits for launches: the host code between them is slow, or there are many tiny kernels.
#include "analysis/advice/host_time.h"
#include "analysis/causes/as_graphs.h"

enum { MINOR_PART = 4 }; // under a quarter of the host's time is no cause

static const struct window all_time = {INT64_MIN, INT64_MAX};

// Host time from one launch or wait to the next, where the wait itself comes last.
static struct window host_stretch(const struct dag *dag, node_id node, edge_id *edge) {
    *edge = dag->nodes[node].kind == NODE_WORK || !dag->is_selected[node]
                ? NO_EDGE
                : find_edge(dag, node, EDGE_HOST);
    int64_t from = *edge == NO_EDGE ? 0 : dag->nodes[dag->edges[*edge].from].time;
    return (struct window){from, from + (*edge == NO_EDGE ? 0 : dag->recorded.lag[*edge])};
}

// Cuts them out of a scenario, if one is given, as far as no other finding explains them.
static window_list long_stretches(const struct advisor *advisor, struct scenario *scenario,
                                  struct window *longest) {
    struct extent run = advisor->recorded->run;
    window_list windows = {0};
    int64_t most = 0;
    for (node_id node = 0; node < advisor->dag->node_count; node++) {
        edge_id edge;
        struct window stretch = host_stretch(advisor->dag, node, &edge);
        if (stretch.to - stretch.from < LONG_STRETCH || stretch.to <= run.start ||
            stretch.from >= run.end)
            continue;
        int64_t own = stretch.to - stretch.from - explained_time(advisor, stretch);
        if (own < LONG_STRETCH)
            continue;
        vec_push(&windows, stretch);
        if (scenario)
            scenario->lag[edge] -= own;
        if (own > most && longest)
            *longest = stretch;
        most = max_i64(most, own);
    }
    order_windows(&windows);
    return windows;
}

// The path's host time that no other finding explains: in long stretches, and in all.
static int64_t measure_host(const struct advisor *advisor, struct path *slow, int64_t *total) {
    SCOPED(path_free) struct path all;
    *total = host_time_inside(advisor, &all_time, 1, &all);
    window_list windows =
        *total < advisor->least_saving ? (window_list){0} : long_stretches(advisor, NULL, NULL);
    int64_t time = host_time_inside(advisor, windows.items, windows.count, slow);
    vec_free(&windows);
    return time;
}

static bool is_mostly_blocked(const struct profile *profile, const struct path_costs *costs,
                              int64_t time) {
    const struct path_cost *cost = largest_cost(costs, PATH_HOST);
    if (!cost || !cost->name || cost->total <= time / 2)
        return false;
    string_id name = pool_find(&profile->strings, cost->name, strlen(cost->name));
    for (row_id row = 0; name && row < profile->os_calls.count; row++)
        if (profile->os_calls.name[row] == name)
            return true;
    return false;
}

bool find_slow_host_code(struct advisor *advisor, struct finding *finding) {
    SCOPED(path_free) struct path path;
    int64_t total, waited = measure_host(advisor, &path, &total);
    if (waited < max_i64(advisor->least_saving, total / MINOR_PART))
        return false;
    struct window longest = {0};
    window_list windows = long_stretches(advisor, change(advisor), &longest);
    VEC_EACH(window, &windows)
        vec_push(&advisor->explained, *window);
    vec_free(&windows);
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(advisor->selection, &path, true, &costs);
    point_at_host(advisor, finding, longest);
    advisor->sureness = 0.5;
    finding->headline = "the GPU waits for slow host code";
    finding->evidence =
        say(advisor,
            "The host launches nothing for up to %s at a time, and such stretches set the pace for "
            "%s.%s",
            show_duration(longest.to - longest.from).text, show_duration(waited).text,
            name_largest_parts(advisor, &costs, waited));
    finding->place = describe_host_costs(advisor, &costs);
    finding->fix =
        is_mostly_blocked(advisor->profile, &costs, waited)
            ? "The launching thread is blocked in the OS, on another thread, a lock, a file or a "
              "timer. Unless it is "
              "meant to wait for requests, prepare that ahead of time. Graphs would not help."
            : "Speed that code up, or run it beside the GPU: in another thread or process, or "
              "after the next work is queued. Graphs would not help.";
    finding->idle = advisor->gaps->by_cause[GAP_HOST];
    finding->verb = "critical-path";
    return true;
}

static const char *describe_obstacles(struct advisor *advisor,
                                      const struct conversion *conversion) {
    SCOPED(text_free) struct text list = {0};
    for (enum obstacle_kind kind = 0; kind < OBSTACLE_KINDS; kind++)
        if (conversion->obstacles[kind].count)
            text_format(&list, "%s%s (%s)", list.length ? ", " : "", obstacle_name(kind),
                        show_count(conversion->obstacles[kind].count).text);
    if (advisor->profile->steps.count == 0)
        return " No step was found, and a graph only gains where its launches repeat.";
    return list.length ? say(advisor, " In the way of a capture: %s.", list.bytes) : "";
}

// The host is infinitely fast, but for what other findings explain. It still waits where it did.
static void make_host_instant(struct advisor *advisor) {
    advisor->bold = scenario_copy(change(advisor));
    for (node_id node = 0; node < advisor->dag->node_count; node++) {
        edge_id edge;
        struct window stretch = host_stretch(advisor->dag, node, &edge);
        if (edge != NO_EDGE)
            advisor->bold.lag[edge] =
                min_i64(advisor->bold.lag[edge], explained_time(advisor, stretch));
    }
}

static int64_t mean_gpu_time(const struct advisor *advisor) {
    int64_t time = 0, count = 0;
    FOR_EACH_SELECTED(row, advisor->selection) {
        row_id call = advisor->profile->work.call[row];
        if (call != NO_ROW && advisor->profile->calls.kind[call] != CALL_GRAPH_LAUNCH &&
            is_in_time(advisor, row)) {
            add_to(&time, work_duration(advisor->profile, row));
            count++;
        }
    }
    return rounded_mean(time, count);
}

bool find_small_launches(struct advisor *advisor, struct finding *finding) {
    SCOPED(path_free) struct path path;
    int64_t waited = host_time_inside(advisor, &all_time, 1, &path),
            in_gaps = advisor->path->totals[PATH_LAUNCH];
    if (waited + in_gaps < advisor->least_saving)
        return false;
    struct conversion conversion = replay_as_graphs(change(advisor), advisor->activities);
    if (conversion.launches <= 2 * conversion.replays)
        return false;
    make_host_instant(advisor);
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(advisor->selection, &path, true, &costs);
    const char *obstacles = describe_obstacles(advisor, &conversion);
    advisor->sureness = *obstacles ? 0.5 : 0.8;
    finding->headline = "the GPU waits for many small launches";
    finding->evidence = say(
        advisor,
        "On average, each of %s launches takes %s of host time and gives the GPU %s of work.%s%s",
        show_count(conversion.launches).text,
        show_duration(rounded_mean(conversion.host_time, conversion.launches - conversion.replays))
            .text,
        show_duration(mean_gpu_time(advisor)).text,
        waited < advisor->least_saving
            ? ""
            : say(advisor, " Host code sets the pace for %s.%s", show_duration(waited).text,
                  name_largest_parts(advisor, &costs, waited)),
        in_gaps < advisor->least_saving
            ? ""
            : say(advisor, " Gaps between queued kernels take %s.", show_duration(in_gaps).text));
    point_at_host(advisor, finding,
                  (struct window){advisor->recorded->run.start, advisor->recorded->run.start});
    finding->from = finding->to = UNKNOWN;
    finding->place = waited > in_gaps ? describe_host_costs(advisor, &costs) : NULL;
    finding->fix =
        say(advisor,
            "Replay each step as a CUDA or HIP graph (in PyTorch, "
            "torch.compile(mode=\"reduce-overhead\") or "
            "torch.cuda.graph), or launch less often: fuse kernels, or use a larger batch.%s",
            obstacles);
    finding->idle = advisor->gaps->by_cause[GAP_HOST];
    finding->verb = "whatif";
    finding->options = "--graphs";
    return true;
}
