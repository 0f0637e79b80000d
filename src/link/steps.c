#include "link/steps.h"

#include "base/map.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "link/link.h"
#include "link/origin.h"
#include "link/unrecorded.h"
#include "model/schema.h"

static int64_t step_number(const char *name) {
    static const char prefix[] = "ProfilerStep#";
    int64_t number;
    bool is_step =
        name && starts_with(name, prefix) && parse_integer(name + strlen(prefix), &number);
    return is_step ? number : UNKNOWN;
}

// `*hint` is where the last search ended.
static row_id step_near(const struct steps *steps, row_id process, int64_t time, size_t *hint) {
    size_t low = *hint = PARTITION_POINT_NEAR(
        i, *hint, steps->count,
        steps->process[i] < process || (steps->process[i] == process && steps->start[i] <= time));
    bool inside = low > 0 && steps->process[low - 1] == process && time < steps->until[low - 1];
    return inside ? (row_id)low - 1 : NO_ROW;
}

row_id step_at(const struct profile *profile, row_id process, int64_t time) {
    return step_near(&profile->steps, process, time, &(size_t){0});
}

bool is_step_range(const struct profile *profile, row_id range) {
    const struct ranges *ranges = &profile->ranges;
    if (ranges->kind[range] != RANGE_REGION)
        return ranges->kind[range] == RANGE_STEP;
    row_id step =
        step_at(profile, profile->threads.process[ranges->thread[range]], ranges->start[range]);
    // One that its step outlasts is only the part that launches.
    return step != NO_ROW && profile->steps.range[step] == range &&
           profile->steps.end[step] == ranges->end[range];
}

const char *step_marker(const struct profile *profile, row_id step) {
    const struct steps *steps = &profile->steps;
    row_id first =
        PARTITION_POINT(i, 0, step, step_source(profile, i) < step_source(profile, step));
    if (steps->basis[first] == STEPS_FROM_KERNELS)
        return work_label(profile, steps->work[first]);
    return steps->basis[first] == STEPS_RECORDED ? NULL : range_name(profile, steps->range[first]);
}

row_id add_step(struct profile *profile, enum step_basis basis, row_id process, int64_t number,
                int64_t start, int64_t end) {
    struct steps *steps = &profile->steps;
    row_id row = add_row(profile, steps);
    steps->basis[row] = basis;
    steps->process[row] = process;
    steps->number[row] = number;
    steps->start[row] = start;
    steps->end[row] = steps->until[row] = end;
    return row;
}

void add_recorded_steps(struct profile *profile) {
    struct ranges *ranges = &profile->ranges;
    OWNED int64_t *numbers = NEW(int64_t, pool_id_limit(&profile->strings));
    bool has_any = false;
    for (string_id id = 0; id < pool_id_limit(&profile->strings); id++)
        has_any |= (numbers[id] = step_number(text_of(profile, id))) != UNKNOWN;
    for (row_id range = 0; has_any && range < ranges->count; range++) {
        if (numbers[ranges->name[range]] == UNKNOWN)
            continue;
        ranges->kind[range] = RANGE_STEP;
        row_id step =
            add_step(profile, STEPS_RECORDED, profile->threads.process[ranges->thread[range]],
                     numbers[ranges->name[range]], ranges->start[range], ranges->end[range]);
        profile->steps.range[step] = range;
    }
}

// Each source is taken alone, as when it is one of a job's files.
static void infer_where_lacking(struct profile *profile,
                                void (*infer)(struct profile *, const bool *)) {
    OWNED bool *has_steps = NEW(bool, profile->sources.count);
    OWNED bool *wanted = NEW(bool, profile->processes.count);
    for (row_id step = 0; step < profile->steps.count; step++)
        has_steps[step_source(profile, step)] = true;
    for (row_id process = 0; process < profile->processes.count; process++) {
        row_id source = profile->processes.source[process];
        wanted[process] = !has_steps[source] && profile->sources.timing[source] == TIMING_TIMELINE;
    }
    if (memchr(wanted, true, profile->processes.count))
        infer(profile, wanted);
}

// On the device's clock. All of a graph's replay goes with its first work.
static row_id step_on_device(const struct profile *profile, row_id process, row_id row,
                             struct map *of_replay) {
    const struct work *work = &profile->work;
    row_id step = step_at(profile, process, work->start[row]);
    if (!is_graph_node(profile, row))
        return step;
    uint32_t *known = map_at(of_replay, launch_key(profile, row));
    *known = *known == MAP_ABSENT ? step + 1 : *known;
    return *known - 1;
}

static void assign_calls(void *context, size_t first, size_t end) {
    struct profile *profile = context;
    struct calls *calls = &profile->calls;
    for (size_t row = first, hint = 0; row < end; row++)
        calls->step[row] = step_near(&profile->steps, profile->threads.process[calls->thread[row]],
                                     calls->start[row], &hint);
}

// Work goes with its launch call; but where steps are on the device's clock, the call follows it.
static void assign_steps(struct profile *profile, unsigned threads) {
    const struct steps *steps = &profile->steps;
    struct calls *calls = &profile->calls;
    struct work *work = &profile->work;
    OWNED bool *is_on_device = NEW(bool, profile->processes.count);
    SCOPED(map_free) struct map of_replay = {0};
    for (row_id step = 0; step < steps->count; step++)
        is_on_device[steps->process[step]] = steps->basis[step] == STEPS_FROM_KERNELS;
    parallel_spans(calls->count, threads, assign_calls, profile);
    for (row_id row = 0; row < work->count; row++) {
        row_id call = work->call[row],
               process = profile->devices.process[work_device(profile, row)];
        work->step[row] = is_on_device[process] ? step_on_device(profile, process, row, &of_replay)
                          : call == NO_ROW      ? NO_ROW
                                                : calls->step[call];
        if (call != NO_ROW && calls->work[call] == row)
            calls->step[call] = work->step[row];
    }
}

void link_steps(struct profile *profile, unsigned threads) {
    struct steps *steps = &profile->steps;
    bool has_profiler_steps = steps->count > 0;
    infer_where_lacking(profile, add_engine_steps);
    infer_where_lacking(profile, infer_steps_from_regions);
    infer_where_lacking(profile, infer_steps_from_kernels);
    OWNED row_id *order = order_by_group(steps->count, steps->process, profile->processes.count,
                                         steps->start, steps->end);
    set_keep(profile, SET_steps, order, steps->count, 1);
    if (steps->count == 0)
        return;
    if (has_profiler_steps)
        describe_profiler_steps(profile);
    assign_steps(profile, threads);
    end_steps_with_windows(profile);
    find_periods(profile);
}
