#include "store/chrome_plan.h"

static void keep_call(struct chrome_plan *plan, const struct profile *profile, row_id call) {
    if (call == NO_ROW || plan->has_call[call])
        return;
    plan->has_call[call] = true;
    FOR_EACH_OPEN_RANGE(range, profile, call_place(profile, call))
        plan->has_range[range] = true;
    for (struct place at = call_place(profile, call);
         (at = outer_place(profile, at)).thread != NO_ROW;)
        FOR_EACH_OPEN_RANGE(range, profile, at)
            plan->has_range[range] |= profile->ranges.kind[range] == RANGE_REGION;
    row_id step = profile->calls.step[call];
    if (step != NO_ROW && profile->steps.range[step] != NO_ROW)
        plan->has_range[profile->steps.range[step]] = true;
}

// Work always keeps its origin, even where that began before the part that was asked for.
static void choose_host_events(struct chrome_plan *plan, const struct selection *selection) {
    const struct profile *profile = selection->profile;
    bool takes_others = !filter_picks_work(selection->filter);
    if (filter_is_set(selection->filter))
        FOR_EACH_SELECTED(row, selection)
            keep_call(plan, profile, profile->work.call[row]);
    for (row_id row = 0; row < profile->calls.count; row++) {
        plan->has_call[row] |= takes_others && selection_has_call(selection, row);
        plan->has_thread[profile->calls.thread[row]] |= plan->has_call[row];
    }
    for (row_id row = 0; row < profile->ranges.count; row++) {
        plan->has_range[row] |= takes_others && selection_has_range(selection, row);
        plan->has_thread[profile->ranges.thread[row]] |= plan->has_range[row];
    }
    for (row_id row = 0; takes_others && row < profile->allocations.count; row++) {
        row_id thread = profile->allocations.thread[row];
        plan->has_allocation[row] = thread != NO_ROW && selection_has_allocation(selection, row);
        if (plan->has_allocation[row])
            plan->has_thread[thread] = true;
    }
}

static int compare_cuts(const void *left, const void *right) {
    const struct frame_cut *a = left, *b = right;
    return compare_i64(a->frame, b->frame) ?: compare_i64(a->time, b->time);
}

static bool is_frame(const struct ranges *ranges, row_id row) {
    return ranges->kind[row] == RANGE_FRAME || ranges->kind[row] == RANGE_MODULE;
}

// Only the ranges that cross an end of this one are visited.
static void cut_frames_at(struct chrome_plan *plan, const struct profile *profile, row_id range,
                          row_id *hint) {
    const struct ranges *ranges = &profile->ranges;
    int64_t start = ranges->start[range], end = ranges->end[range];
    struct place before = {open_range_from(profile, ranges->below[range], start), .time = start};
    FOR_EACH_OPEN_RANGE(row, profile, before) {
        if (ranges->end[row] >= end)
            break;
        if (is_frame(ranges, row))
            vec_push(&plan->cuts, (struct frame_cut){row, start});
    }
    struct place after = place_at(profile, ranges->thread[range], end, hint);
    FOR_EACH_OPEN_RANGE(row, profile, after) {
        if (ranges->start[row] <= start)
            break;
        if (is_frame(ranges, row) && ranges->start[row] < end)
            vec_push(&plan->cuts, (struct frame_cut){row, end});
    }
}

static void cut_frames(struct chrome_plan *plan, const struct profile *profile) {
    row_id hint = 0;
    for (row_id row = 0; row < profile->ranges.count; row++)
        if (plan->has_range[row] && !is_frame(&profile->ranges, row))
            cut_frames_at(plan, profile, row, &hint);
    vec_sort(&plan->cuts, compare_cuts);
}

static int64_t start_date(const struct sources *sources, row_id source) {
    int64_t base = sources->base_time[source];
    return base >= 0 && base < LATEST_TIME ? base + sources->first_event[source] : UNKNOWN;
}

// Timelines that know their date, and were recorded on one day, share a clock. Otherwise each
// source starts at 0.
static void choose_clock(struct chrome_plan *plan, const struct sources *sources) {
    const int64_t day = INT64_C(86400) * 1000000000;
    int64_t earliest = INT64_MAX, latest = 0;
    for (row_id source = 0; source < sources->count; source++) {
        if (sources->timing[source] == TIMING_TIMELINE) {
            earliest = min_i64(earliest, start_date(sources, source));
            latest = max_i64(latest, start_date(sources, source));
        }
    }
    bool is_shared = earliest >= 0 && earliest <= latest && latest - earliest < day;
    plan->base_time = is_shared ? earliest : UNKNOWN;
    for (row_id source = 0; source < sources->count; source++) {
        enum timing timing = sources->timing[source];
        if (is_shared && start_date(sources, source) != UNKNOWN &&
            (timing == TIMING_TIMELINE || timing == TIMING_NONE))
            plan->shift[source] = sources->base_time[source] - earliest;
        else
            plan->shift[source] = timing == TIMING_NONE ? UNKNOWN : -sources->first_event[source];
    }
}

// Hands out distinct ids within each scope.
struct id_space {
    struct map taken;
    int64_t lowest, highest, spare;
};

// `wanted` if that is usable and free.
static int64_t claim(struct id_space *space, row_id scope, int64_t wanted) {
    if (wanted < space->lowest || wanted > space->highest)
        wanted = space->spare++;
    while (map_get(&space->taken, pair_key(scope, (uint32_t)wanted)) != MAP_ABSENT)
        wanted = space->spare++;
    *map_at(&space->taken, pair_key(scope, (uint32_t)wanted)) = 0;
    return wanted;
}

static void number_threads(struct chrome_plan *plan, const struct profile *profile) {
    struct id_space pids = {.lowest = 1, .highest = device_pid(0) - 1, .spare = 5000000};
    struct id_space tids = {.lowest = 1, .highest = INT32_MAX, .spare = 1};
    for (row_id process = 0; process < profile->processes.count; process++)
        plan->pid[process] = UNKNOWN;
    for (row_id thread = 0; thread < profile->threads.count; thread++) {
        row_id process = profile->threads.process[thread];
        if (!plan->has_thread[thread])
            continue;
        if (plan->pid[process] == UNKNOWN)
            plan->pid[process] = claim(&pids, 0, profile->processes.pid[process]);
        plan->tid[thread] = claim(&tids, process, profile->threads.tid[thread]);
    }
    map_free(&pids.taken);
    map_free(&tids.taken);
}

// One file has one set of device numbers, and each rank of a job may call its GPU 0.
static void number_devices(struct chrome_plan *plan, const struct selection *selection) {
    const struct devices *devices = &selection->profile->devices;
    const struct allocations *events = &selection->profile->allocations;
    struct id_space numbers = {.highest = INT32_MAX};
    OWNED bool *has_memory = NEW(bool, devices->count);
    for (row_id row = 0; row < events->count; row++)
        if (plan->has_allocation[row] && events->device[row] != NO_ROW)
            has_memory[events->device[row]] = true;
    for (row_id device = 0; device < devices->count; device++) {
        int64_t own = devices->number[device];
        bool is_used = has_memory[device] ||
                       selection->device_start[device + 1] > selection->device_start[device];
        plan->number[device] = is_used ? claim(&numbers, 0, own) : UNKNOWN;
        plan->renumbers_devices |= is_used && own != UNKNOWN && plan->number[device] != own;
    }
    map_free(&numbers.taken);
}

struct stream_lanes {
    row_list lanes;
    size_t turn;
};

// The first free lane. Past the first few, only one is tried, so that the cost stays linear.
static uint32_t free_lane(const struct chrome_plan *plan, struct stream_lanes *own, int64_t start) {
    enum { SEARCHED = 64 };
    for (size_t i = 0; i < own->lanes.count && i <= SEARCHED; i++) {
        size_t at = i < SEARCHED ? i : SEARCHED + own->turn++ % (own->lanes.count - SEARCHED);
        if (plan->lanes.items[own->lanes.items[at]].busy_until <= start)
            return own->lanes.items[at];
    }
    return NO_ROW;
}

static void assign_lanes(struct chrome_plan *plan, const struct selection *selection) {
    const struct profile *profile = selection->profile;
    OWNED struct stream_lanes *streams = NEW(struct stream_lanes, profile->streams.count);
    struct id_space tids = {.lowest = 1, .highest = INT32_MAX, .spare = 1000000};
    FOR_EACH_SELECTED(row, selection) {
        row_id stream = profile->work.stream[row];
        struct stream_lanes *own = &streams[stream];
        uint32_t lane = free_lane(plan, own, profile->work.start[row]);
        if (lane == NO_ROW) {
            lane = (uint32_t)plan->lanes.count;
            int64_t tid = claim(&tids, work_device(profile, row), profile->streams.number[stream]);
            vec_push(&plan->lanes, (struct lane){stream, own->lanes.count, tid});
            vec_push(&own->lanes, lane);
        }
        plan->lanes.items[lane].busy_until = profile->work.end[row];
        plan->lane_of[row_index] = lane;
    }
    for (row_id stream = 0; stream < profile->streams.count; stream++)
        vec_free(&streams[stream].lanes);
    map_free(&tids.taken);
}

void chrome_plan_make(struct chrome_plan *plan, const struct selection *selection) {
    const struct profile *profile = selection->profile;
    *plan = (struct chrome_plan){.has_call = NEW(bool, profile->calls.count),
                                 .has_range = NEW(bool, profile->ranges.count),
                                 .has_allocation = NEW(bool, profile->allocations.count),
                                 .has_thread = NEW(bool, profile->threads.count),
                                 .shift = NEW(int64_t, profile->sources.count),
                                 .pid = NEW(int64_t, profile->processes.count),
                                 .tid = NEW(int64_t, profile->threads.count),
                                 .number = NEW(int64_t, profile->devices.count),
                                 .lane_of = NEW(uint32_t, selection->work.count)};
    choose_host_events(plan, selection);
    cut_frames(plan, profile);
    choose_clock(plan, &profile->sources);
    number_threads(plan, profile);
    number_devices(plan, selection);
    assign_lanes(plan, selection);
}

void chrome_plan_free(struct chrome_plan *plan) {
    free(plan->has_call);
    free(plan->has_range);
    free(plan->has_allocation);
    free(plan->has_thread);
    free(plan->shift);
    free(plan->pid);
    free(plan->tid);
    free(plan->number);
    free(plan->lane_of);
    vec_free(&plan->cuts);
    vec_free(&plan->lanes);
}
