// What rules share.
#include "analysis/advice/rule.h"

enum { LARGE_COPY_BYTES = 64 * 1024 };

struct scenario *change(struct advisor *advisor) {
    if (!advisor->change.dag)
        advisor->change = scenario_make(advisor->dag);
    return &advisor->change;
}

static const char *join_place(struct advisor *advisor, const char *what, const char *source) {
    if (what && source && !equals(what, source))
        return say(advisor, "%s, in %s", source, what);
    return arena_string(advisor->arena, what ?: source);
}

// PyTorch wraps every collective in an operator of one name, which says nothing.
static row_id telling_operator(const struct profile *profile, struct place place) {
    FOR_EACH_OPEN_RANGE(range, profile, place)
        if (profile->ranges.kind[range] == RANGE_OPERATOR &&
            !equals(range_name(profile, range) ?: "", "record_param_comms"))
            return range;
    return NO_ROW;
}

const char *describe_place(struct advisor *advisor, struct place place) {
    const struct profile *profile = advisor->profile;
    const char *source = origin_source(&advisor->origins, place)
                             ?: origin_source(&advisor->origins, forward_place(profile, place));
    row_id op = telling_operator(profile, place);
    row_id region = innermost_of_kind(profile, place, RANGE_REGION);
    if (op == NO_ROW)
        return join_place(advisor, range_name(profile, region), source);
    return join_place(advisor, range_name(profile, op), source ?: range_name(profile, region));
}

const char *describe_host_costs(struct advisor *advisor, const struct path_costs *costs) {
    enum { STANDS_OUT_PERCENT = 25 };
    int64_t total = 0;
    VEC_EACH(cost, &costs->list)
        total += cost->part == PATH_HOST ? cost->total : 0;
    if (costs->sources.count) {
        const struct source_cost *top = &costs->sources.items[0];
        return percent_of(top->total, total) >= STANDS_OUT_PERCENT
                   ? arena_string(advisor->arena, top->source)
                   : say(advisor, MANY_PLACES ", led by %s", top->source);
    }
    const struct path_cost *cost = largest_cost(costs, PATH_HOST);
    if (!cost)
        return NULL;
    if (cost->name && percent_of(cost->total, total) >= STANDS_OUT_PERCENT)
        return arena_string(advisor->arena, cost->name);
    return percent_of(cost->total, total) >= STANDS_OUT_PERCENT
               ? "untraced code; with_stack=True, or NVTX or ROCTx ranges, would name it"
               : MANY_PLACES "; with_stack=True, or NVTX or ROCTx ranges, would name them";
}

int64_t one_off_time(const struct advisor *advisor, struct window window) {
    int64_t time = 0;
    VEC_EACH(one_off, &advisor->one_offs)
        time = max_i64(time, min_i64(window.to, one_off->to) - max_i64(window.from, one_off->from));
    return time;
}

void point_at_window(const struct advisor *advisor, struct finding *finding, row_id work,
                     struct window window) {
    row_id device = work_device(advisor->profile, work);
    int64_t origin = device_origin(advisor->profile, device);
    finding->work = work;
    finding->rank = advisor->profile->devices.rank[device];
    if (advisor->dag->is_timeline) {
        finding->from = window.from - origin;
        finding->to = window.to - origin;
    }
}

void point_at_work(const struct advisor *advisor, struct finding *finding, row_id work) {
    const struct work *all = &advisor->profile->work;
    point_at_window(advisor, finding, work, (struct window){all->start[work], all->end[work]});
}

void drop_waits_from(struct scenario *scenario, row_id call) {
    const struct calls *calls = &scenario->dag->profile->calls;
    drop_wait(scenario, call);
    for (row_id next = call + 1; next < calls->count && calls->work[next] == NO_ROW &&
                                 calls->thread[next] == calls->thread[call];
         next++)
        if (calls->kind[next] != CALL_FREE)
            drop_wait(scenario, next);
}

bool is_large_pageable_copy(const struct profile *profile, row_id work) {
    return work != NO_ROW && profile->work.host_memory[work] == HOST_MEMORY_PAGEABLE &&
           profile->work.kind[work] == WORK_COPY && profile->work.bytes[work] > LARGE_COPY_BYTES;
}

void gain_on_launch(struct advisor *advisor, struct gains *gains, row_id work, double factor) {
    const struct profile *profile = advisor->profile;
    if (!gains->by_kernel)
        gains->by_kernel = NEW(struct kernel_gain, profile->kernels.count);
    struct kernel_gain *gain = &gains->by_kernel[profile->work.kernel[work]];
    int64_t duration = work_duration(profile, work);
    scale_work(change(advisor), work, factor);
    gains->kernels += gain->launches == 0;
    if (gain->launches == 0 || duration > work_duration(profile, gain->example))
        gain->example = work;
    add_to(&gain->launches, max_i64(work_repeats(profile, work), 1));
    add_to(&gain->time, duration);
    add_to(&gain->gain, (int64_t)((double)duration * (1 - factor)));
    if (!gains->largest || gain->gain > gains->largest->gain)
        gains->largest = gain;
}

void blame_largest_gain(struct advisor *advisor, const struct gains *gains, const char *verb,
                        struct finding *finding) {
    row_id work = gains->largest->example;
    point_at_work(advisor, finding, work);
    finding->place = describe_place(advisor, work_place(advisor->profile, work));
    finding->verb = verb;
    finding->argument = arena_string(advisor->arena, work_label(advisor->profile, work));
}

const char *largest_gain_time(struct advisor *advisor, const struct gains *gains) {
    const struct kernel_gain *gain = gains->largest;
    return say(advisor, "%s takes %s in %s %s", work_label(advisor->profile, gain->example),
               show_duration(gain->time).text, show_count(gain->launches).text,
               plural(gain->launches, "launch", "launches"));
}

const char *other_gains(struct advisor *advisor, const struct gains *gains) {
    int64_t others = gains->kernels - 1;
    return others == 0 ? ""
                       : say(advisor, " %s more %s like it.", show_count(others).text,
                             plural(others, "kernel is", "kernels are"));
}

void gains_free(struct gains *gains) {
    free(gains->by_kernel);
}
