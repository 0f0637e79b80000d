// What rules share.
#include "analysis/advice/rule.h"
#include "base/sort.h"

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

static int by_start(const void *a, const void *b) {
    return compare_i64(((const struct window *)a)->from, ((const struct window *)b)->from);
}

void order_windows(window_list *windows) {
    vec_sort(windows, by_start);
    struct window *joined = windows->items;
    size_t count = 0;
    VEC_EACH(window, windows) {
        if (count > 0 && window->from <= joined[count - 1].to)
            joined[count - 1].to = max_i64(joined[count - 1].to, window->to);
        else
            joined[count++] = *window;
    }
    windows->count = count;
}

int64_t explained_time(const struct advisor *advisor, struct window window) {
    const struct window *windows = advisor->explained.items;
    int64_t time = 0;
    for (size_t i = PARTITION_POINT(k, 0, advisor->settled, windows[k].to <= window.from);
         i < advisor->settled && windows[i].from < window.to; i++)
        time += min_i64(window.to, windows[i].to) - max_i64(window.from, windows[i].from);
    return time;
}

bool is_in_time(const struct advisor *advisor, row_id work) {
    row_id step = advisor->profile->work.step[work];
    return !advisor->dag->counts_step || (step != NO_ROW && advisor->dag->counts_step[step]);
}

const struct op_rates *op_rates_of(struct advisor *advisor) {
    if (!advisor->rates.rate_of_call)
        find_op_rates(advisor->selection, (struct stated_peaks){0}, &advisor->rates);
    return &advisor->rates;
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

const char *window_options(struct advisor *advisor, const struct finding *finding) {
    int64_t margin = (finding->to - finding->from) / 10 + 1000;
    return say(advisor, "--from %lldus --to %lldus",
               (long long)max_i64(finding->from - margin, 0) / 1000,
               (long long)(finding->to + margin) / 1000 + 1);
}

void fuse_work(struct scenario *scenario, const row_id *rows, size_t count, int64_t duration) {
    const struct profile *profile = scenario->dag->profile;
    const struct calls *calls = &profile->calls;
    for (size_t i = 1; i < count; i++)
        remove_work(scenario, rows[i]);
    scenario->duration[scenario->dag->work_node[rows[0]]] = duration;
    row_id first = profile->work.call[rows[0]], last = profile->work.call[rows[count - 1]];
    if (first != last && first != NO_ROW && last != NO_ROW)
        cut_host_time(scenario, calls->thread[first], calls->end[first], calls->end[last], 1);
}

struct scenario *bold_change(struct advisor *advisor) {
    if (!advisor->bold.dag)
        advisor->bold = scenario_make(advisor->dag);
    return &advisor->bold;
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
