// First steps, and first launches of each kernel, that are slower than the later ones.
#include "analysis/advice/rule.h"

enum { SLOW_FIRST_LAUNCH = 300000, USUAL_HOST_TIME = 20000 };

// What stays the same from step to step: a launch, and the one before it.
struct launch_key {
    string_id name, name_before;
    row_id config, is_host;
};

GROUP(steady_time, KEY(struct launch_key, key), KEPT(struct tally, time));

struct survey {
    struct advisor *advisor;
    uint8_t *marks;          // by step
    struct aggregate steady; // host time before each launch, and each duration
    struct lane_progress {
        size_t next; // its first node since its last launch
        string_id name;
    } * lanes;
};

// Learns from steady steps, or else answers for a step of warm-up.
static int64_t usual(struct survey *survey, bool learns, struct launch_key key, int64_t amount,
                     int64_t fallback) {
    struct tally *time = &group_at(&survey->steady, steady_time, key)->time;
    if (learns)
        tally_add(time, amount, 0);
    return learns ? amount : time->count ? rounded_mean(time->total, time->count) : fallback;
}

static void visit_launch(struct survey *survey, node_id node, bool learns, bool counts) {
    const struct dag *dag = survey->advisor->dag;
    const struct profile *profile = dag->profile;
    row_id work = profile->calls.work[dag->nodes[node].row];
    row_id lane = dag->lane_of_thread[node_thread(dag, node)];
    struct lane_progress *progress = &survey->lanes[lane];
    const node_id *nodes = dag->lane_nodes[lane].items;
    struct launch_key key = {profile->work.name[work], progress->name, 0, true};
    size_t first = progress->next;
    int64_t time = 0;
    do {
        edge_id edge = find_edge(dag, nodes[progress->next], EDGE_HOST);
        time += edge == NO_EDGE ? 0 : dag->recorded.lag[edge];
    } while (nodes[progress->next++] != node);
    progress->name = key.name;
    if (!counts || time == 0)
        return;
    double factor =
        (double)usual(survey, learns, key, time, min_i64(time, USUAL_HOST_TIME)) / (double)time;
    for (size_t i = first; !learns && i < progress->next; i++) {
        edge_id edge = find_edge(dag, nodes[i], EDGE_HOST);
        if (edge != NO_EDGE)
            change(survey->advisor)->lag[edge] =
                (int64_t)((double)dag->recorded.lag[edge] * factor);
    }
}

// Kernels that only run during warm-up, such as a tuner's trials, are taken to go away.
static void visit_nodes(struct survey *survey, bool learns) {
    const struct dag *dag = survey->advisor->dag;
    const struct profile *profile = dag->profile;
    memset(survey->lanes, 0, profile->threads.count * sizeof *survey->lanes);
    for (node_id id = 0; id < dag->node_count; id++) {
        const struct node *node = &dag->nodes[id];
        if (node->kind == NODE_STEP)
            continue;
        row_id work = node->kind == NODE_WORK ? node->row : profile->calls.work[node->row];
        if (work == NO_ROW || node->kind == NODE_BLOCK)
            continue;
        row_id step = profile->work.step[work];
        bool counts = step != NO_ROW && survey->marks[step] == (learns ? MARK_NONE : MARK_WARM_UP);
        struct launch_key key = {profile->work.name[work], NO_STRING, profile->work.config[work]};
        if (node->kind != NODE_WORK)
            visit_launch(survey, id, learns, counts);
        else if (counts && learns)
            usual(survey, true, key, dag->recorded.duration[id], 0);
        else if (counts)
            change(survey->advisor)->duration[id] = usual(survey, false, key, 0, 0);
    }
}

static const char *describe_host(struct advisor *advisor, const struct step *step,
                                 struct finding *finding) {
    SCOPED(path_free) struct path path;
    trace_path(advisor->recorded, advisor->recorded->run.final, step->start, step->end, &path);
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(advisor->selection, &path, true, &costs);
    if (costs.list.count == 0)
        return "";
    const struct path_cost *cost = &costs.list.items[0];
    finding->place =
        advisor->profile->steps.range[step->row] == NO_ROW
            ? NULL
            : arena_string(advisor->arena,
                           range_name(advisor->profile, advisor->profile->steps.range[step->row]));
    return say(advisor, " The largest part of it is %s (%s).", cost_name(cost),
               show_duration(cost->total).text);
}

static bool find_slow_steps(struct advisor *advisor, struct finding *finding) {
    const struct step_list *steps = advisor->steps;
    OWNED uint8_t *marks = allocate(advisor->profile->steps.count, 1);
    memset(marks, MARK_PARTIAL, advisor->profile->steps.count);
    const struct step *slowest = NULL;
    int64_t steady = 0, warm = 0;
    VEC_EACH(step, &steps->steps) {
        if (step->work_count == 0)
            continue;
        marks[step->row] = step->mark;
        steady += step->mark == MARK_NONE;
        if (step->mark != MARK_WARM_UP)
            continue;
        warm++;
        vec_push(&advisor->explained, (struct window){step->start, step->end});
        slowest = !slowest || step->period > slowest->period ? step : slowest;
    }
    if (!slowest || steady == 0)
        return false;
    OWNED struct lane_progress *lanes = NEW(struct lane_progress, advisor->profile->threads.count);
    struct survey survey = {advisor, marks, .lanes = lanes};
    visit_nodes(&survey, true);
    visit_nodes(&survey, false);
    aggregate_free(&survey.steady);
    point_at_window(advisor, finding, slowest->work[0],
                    (struct window){slowest->start, slowest->end});
    finding->headline = plural(warm, "the first step is warm-up", "the first steps are warm-up");
    finding->evidence =
        say(advisor, "Step %lld takes %s, and the steady ones %s.%s", (long long)slowest->number,
            show_duration(slowest->period).text, show_duration(steady_durations(steps).median).text,
            describe_host(advisor, slowest, finding));
    finding->verb = "steps";
    return true;
}

// The host's time for each kernel's launches, from the start of the operator or else of the call.
struct launch_costs {
    row_id first_plus_one; // a row of work
    struct window first_window;
    int64_t first, longest_later;
    bool recurs;
};

static struct launch_costs *measure_launches(const struct dag *dag) {
    const struct profile *profile = dag->profile;
    const struct calls *calls = &profile->calls;
    struct launch_costs *by_kernel = NEW(struct launch_costs, profile->kernels.count);
    OWNED struct since_launch {
        int64_t launched, own; /* without waits */
    } *lanes = NEW(struct since_launch, profile->threads.count);
    for (node_id id = 0; id < dag->node_count; id++) {
        const struct node *node = &dag->nodes[id];
        edge_id edge = node->kind == NODE_WORK ? NO_EDGE : find_edge(dag, id, EDGE_HOST);
        if (edge == NO_EDGE)
            continue;
        struct since_launch *lane = &lanes[dag->lane_of_thread[node_thread(dag, id)]];
        if (lane->own == 0)
            lane->launched = dag->nodes[dag->edges[edge].from].time;
        lane->own += dag->recorded.lag[edge];
        if (node->kind != NODE_SUBMIT)
            continue;
        row_id call = node->row, work = calls->work[call], op = calls->op[call];
        int64_t from =
            max_i64(op == NO_ROW ? calls->start[call] : profile->ranges.start[op], lane->launched);
        int64_t time = min_i64(lane->own, node->time - from);
        lane->own = 0;
        if (profile->work.kernel[work] == NO_ROW || calls->kind[call] != CALL_LAUNCH)
            continue;
        struct launch_costs *costs = &by_kernel[profile->work.kernel[work]];
        if (costs->first_plus_one) {
            costs->longest_later = max_i64(costs->longest_later, time);
            costs->recurs = true;
        } else {
            *costs = (struct launch_costs){work + 1, {from, node->time}, time};
        }
    }
    return by_kernel;
}

// Without steps to compare, a slow first launch still shows that a kernel was loaded or tuned.
static bool find_slow_first_launches(struct advisor *advisor, struct finding *finding) {
    enum { TIMES_THE_LATER = 5 };
    const struct dag *dag = advisor->dag;
    const struct profile *profile = advisor->profile;
    OWNED struct launch_costs *by_kernel = measure_launches(dag);
    int64_t count = 0, total = 0, longest = 0;
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++) {
        struct launch_costs costs = by_kernel[kernel];
        if (!costs.first_plus_one)
            continue;
        row_id work = costs.first_plus_one - 1, call = profile->work.call[work];
        struct window window = costs.first_window;
        // With nothing to compare, only the call itself is sure to be no ordinary work.
        window.from = costs.recurs ? window.from : profile->calls.start[call];
        int64_t time = min_i64(costs.first, window.to - window.from);
        if (time < max_i64(SLOW_FIRST_LAUNCH, TIMES_THE_LATER * costs.longest_later) ||
            !dag->is_selected[dag->call_node[call]] || window.to <= advisor->recorded->run.start)
            continue;
        cut_host_time(change(advisor), profile->calls.thread[call], window.from, window.to,
                      1 - (double)costs.longest_later / (double)time);
        time = max_i64(time - explained_time(advisor, window), 0);
        vec_push(&advisor->explained, window);
        count += time > 0;
        add_to(&total, time);
        if (time > longest) {
            longest = time;
            point_at_window(advisor, finding, work, window);
        }
    }
    if (count == 0)
        return false;
    finding->headline = "kernels are loaded or tuned at their first launch";
    finding->evidence =
        say(advisor, "The first launch of %s %s took %s on the host; the slowest, of %s, took %s.",
            show_count(count).text, plural(count, "kernel", "kernels"), show_duration(total).text,
            work_label(profile, finding->work), show_duration(longest).text);
    finding->place = describe_place(advisor, work_place(profile, finding->work));
    finding->verb = "calls";
    return true;
}

bool find_warmup(struct advisor *advisor, struct finding *finding) {
    finding->fix = "Run a few steps before measuring, or pick later ones with --step or --from. "
                   "If start-up itself matters, cache compiled and tuned kernels, and load them "
                   "ahead of time (CUDA_MODULE_LOADING=EAGER).";
    return find_slow_steps(advisor, finding) || find_slow_first_launches(advisor, finding);
}
