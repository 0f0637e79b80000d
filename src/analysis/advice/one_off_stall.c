// One gap of over a fifth of the time that does not recur, whatever call it is in.
#include "analysis/advice/rule.h"
#include "link/seek.h"

enum { SHARE_OF_TIME = 5, RECURS_WITHIN = 3 }; // a gap over a third as long is a recurrence

struct stall {
    struct window window;
    row_id after;
    const struct gap *gap;
    int64_t runner_up; // the next longest gap on its device
};

static int64_t length_of(const struct stall *stall) {
    return stall->window.to - stall->window.from;
}

static struct stall longest_gap(const struct advisor *advisor, row_id device) {
    const struct profile *profile = advisor->profile;
    const struct gap *gaps = advisor->gaps->gaps.items;
    size_t count = advisor->gaps->gaps.count;
    int64_t offset = clock_offset(profile, device);
    struct stall stall = {.after = NO_ROW};
    for (size_t i = PARTITION_POINT(k, 0, count, work_device(profile, gaps[k].after) < device);
         i < count && work_device(profile, gaps[i].after) == device; i++) {
        if (gaps[i].end + offset <= advisor->recorded->run.start ||
            gaps[i].start + offset >= advisor->recorded->run.end)
            continue;
        if (gaps[i].end - gaps[i].start > length_of(&stall))
            stall = (struct stall){{gaps[i].start + offset, gaps[i].end + offset},
                                   gaps[i].after,
                                   &gaps[i],
                                   length_of(&stall)};
        else
            stall.runner_up = max_i64(stall.runner_up, gaps[i].end - gaps[i].start);
    }
    return stall;
}

// With two steps, a wait at the start of each shows as one gap: the first lies before any work.
static bool opens_every_step(const struct advisor *advisor, const struct stall *stall) {
    const struct profile *profile = advisor->profile;
    row_id step = profile->work.step[stall->after];
    if (step == NO_ROW || step == 0 ||
        profile->steps.process[step - 1] != profile->steps.process[step] ||
        profile->steps.start[step] > stall->window.from + length_of(stall) / 2)
        return false;
    int64_t began = advisor->recorded->devices[work_device(profile, stall->after)].start;
    return began < profile->steps.end[step - 1] &&
           began - profile->steps.start[step - 1] > length_of(stall) / RECURS_WITHIN;
}

// Only the host's stalls can be fixed. With one step, nothing shows that its input is slow just
// once.
static bool is_one_off(const struct advisor *advisor, const struct stall *stall) {
    if (length_of(stall) <= advisor->time / SHARE_OF_TIME ||
        stall->runner_up >= length_of(stall) / RECURS_WITHIN ||
        stall->gap->host + stall->gap->sync < length_of(stall) / 2 ||
        opens_every_step(advisor, stall))
        return false;
    int64_t input = 0;
    VEC_EACH(stretch, &advisor->activities->of[ACTIVITY_INPUT])
        add_to(&input, max_i64(min_i64(stretch->to, stall->window.to) -
                                   max_i64(stretch->from, stall->window.from),
                               0));
    return advisor->steps->steps.count > 1 || input < length_of(stall) / 2;
}

// The window is taken out of whatever in the process was waiting through it.
static void close_gap(struct scenario *scenario, const struct stall *stall) {
    const struct dag *dag = scenario->dag;
    row_id process = node_process(dag, dag->work_node[stall->after]);
    for (node_id node = 0; node < dag->node_count; node++) {
        if (dag->nodes[node].time <= stall->window.from || node_process(dag, node) != process)
            continue;
        FOR_EACH_EDGE(edge, dag, node) {
            int64_t start = node_end(dag, dag->edges[edge].from);
            int64_t inside = min_i64(start + scenario->lag[edge], stall->window.to) -
                             max_i64(start, stall->window.from);
            scenario->lag[edge] -= max_i64(inside, 0);
        }
    }
}

// The API call that covers most of the path's host time, if one covers a third of the stall.
static row_id stalled_call(const struct profile *profile, const struct path *path) {
    const struct calls *calls = &profile->calls;
    row_id found = NO_ROW;
    int64_t longest = path->length / 3;
    VEC_EACH(piece, &path->pieces) {
        if (piece->part != PATH_HOST)
            continue;
        row_id call = rows_before(calls, 0, piece->thread, piece->start);
        call -= call > 0 && calls->thread[call - 1] == piece->thread;
        for (; call < calls->count && calls->thread[call] == piece->thread &&
               calls->start[call] < piece->end;
             call++) {
            int64_t inside =
                min_i64(calls->end[call], piece->end) - max_i64(calls->start[call], piece->start);
            if (inside > longest) {
                longest = inside;
                found = call;
            }
        }
    }
    return found;
}

static const char *describe_cause(struct advisor *advisor, const struct stall *stall,
                                  struct finding *finding) {
    const struct profile *profile = advisor->profile;
    SCOPED(path_free) struct path path;
    trace_path(advisor->recorded, advisor->dag->work_node[stall->after], stall->window.from,
               stall->window.to, &path);
    row_id call = stalled_call(profile, &path);
    if (call != NO_ROW) {
        finding->place = describe_place(advisor, call_place(profile, call));
        return say(advisor, "The host was in %s for %s.",
                   text_of(profile, profile->calls.name[call]),
                   show_duration(profile->calls.end[call] - profile->calls.start[call]).text);
    }
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(advisor->selection, &path, true, &costs);
    finding->place = describe_host_costs(advisor, &costs);
    const struct path_cost *cost = costs.list.items;
    if (costs.list.count == 0 || cost->part == PATH_UNEXPLAINED)
        return "Nothing in the capture says why.";
    return say(advisor, "%s of it went to %s.", show_duration(cost->total).text, cost_name(cost));
}

bool find_one_off_stall(struct advisor *advisor, struct finding *finding) {
    struct stall stall = {.after = NO_ROW};
    for (row_id device = 0; device < advisor->profile->devices.count; device++) {
        struct stall gap = longest_gap(advisor, device);
        if (is_one_off(advisor, &gap)) {
            close_gap(change(advisor), &gap);
            vec_push(&advisor->explained, gap.window);
            stall = length_of(&gap) > length_of(&stall) ? gap : stall;
        }
    }
    if (stall.after == NO_ROW)
        return false;
    point_at_window(advisor, finding, stall.after, stall.window);
    finding->headline =
        say(advisor, "the GPU stood still once, for %s", show_duration(length_of(&stall)).text);
    finding->evidence = say(advisor, "The gap starts at %s, and the next longest is %s. %s",
                            show_duration(finding->from).text, show_duration(stall.runner_up).text,
                            describe_cause(advisor, &stall, finding));
    finding->fix = "If this is start-up (loading, compiling, tuning), leave it out of the "
                   "measurement with warm-up steps or --from. If it comes back in longer runs, as "
                   "checkpoints and garbage collection do, move it off the launching thread.";
    finding->idle = length_of(&stall);
    finding->verb = "gaps";
    return true;
}
