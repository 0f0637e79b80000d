// One profile, reduced to what a comparison needs. sections.h describes the result.
#include "analysis/aggregate/cells.h"
#include "analysis/causes/path_costs.h"
#include "analysis/diff/code.h"
#include "analysis/diff/diff.h"
#include "analysis/diff/sections.h"
#include "analysis/flops/op_calls.h"
#include "analysis/timeline/steps.h"
#include "base/map.h"
#include "base/sort.h"
#include "link/counters.h"

// Where one thing's launches go, and its time in each step.
struct target {
    struct durations *launches;
    struct step_item *steps, *coarser_steps;
};

struct reducer {
    const struct profile *profile;
    struct aggregate *aggregate;
    struct map work_targets, op_targets;
    VEC(struct target) targets;
    row_id *op_of_work; // by row of work: a range, or NO_ROW
    struct text scratch;
};

static void reducer_free(struct reducer *reducer) {
    map_free(&reducer->work_targets);
    map_free(&reducer->op_targets);
    vec_free(&reducer->targets);
    free(reducer->op_of_work);
    text_free(&reducer->scratch);
}

static const struct target *work_target(struct reducer *reducer, row_id work) {
    const struct profile *profile = reducer->profile;
    row_id kernel = profile->work.kernel[work], config = profile->work.config[work];
    uint32_t *index = map_at(&reducer->work_targets, pair_key(profile->work.name[work], config));
    if (*index == MAP_ABSENT) {
        bool is_kernel = kernel != NO_ROW;
        const char *name = is_kernel ? text_of(profile, profile->kernels.name[kernel])
                           : profile->work.kind[work] == WORK_GRAPH
                               ? "graph"
                               : transfer_kind_name(profile, work);
        struct config shape = config_at(profile, config);
        const int64_t sizes[] = {shape.grid_x,  shape.grid_y,  shape.grid_z,
                                 shape.block_x, shape.block_y, shape.block_z};
        text_truncate(&reducer->scratch, 0);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            text_format(&reducer->scratch, "%lld ", (long long)sizes[i]);
        enum item_kind kind = is_kernel ? ITEM_KERNEL : ITEM_OTHER_WORK;
        struct target target = {
            &group_at(reducer->aggregate, item_samples, kind, name, text_string(&reducer->scratch))
                 ->durations,
            group_at(reducer->aggregate, step_item, kind, false, name)};
        *index = (uint32_t)reducer->targets.count;
        vec_push(&reducer->targets, target);
    }
    return &reducer->targets.items[*index];
}

static const struct target *op_target(struct reducer *reducer, row_id op) {
    const struct profile *profile = reducer->profile;
    uint32_t *index = map_at(&reducer->op_targets, pair_key(profile->ranges.name[op],
                                                            rare_at(profile->ranges.inputs, op)));
    if (*index == MAP_ABSENT) {
        const char *name = range_name(profile, op);
        text_truncate(&reducer->scratch, 0);
        const char *inputs =
            add_inputs(&reducer->scratch, profile, op) ? text_string(&reducer->scratch) : NULL;
        group_at(reducer->aggregate, facts)->has_shapes |= inputs != NULL;
        struct target target = {
            &group_at(reducer->aggregate, item_samples, ITEM_OP, name, inputs)->durations,
            group_at(reducer->aggregate, step_item, ITEM_OP, true, name, inputs),
            group_at(reducer->aggregate, step_item, ITEM_OP, false, name)};
        *index = (uint32_t)reducer->targets.count;
        vec_push(&reducer->targets, target);
    }
    return &reducer->targets.items[*index];
}

// A product stands for the backend's operators inside it, which differ between vendors.
static void find_ops(struct reducer *reducer) {
    const struct profile *profile = reducer->profile;
    SCOPED(op_calls_free) struct op_calls calls = {0};
    find_op_calls(profile, &calls);
    reducer->op_of_work = NEW(row_id, profile->work.count);
    for (row_id work = 0; work < profile->work.count; work++) {
        row_id index = calls.call_of_work[work];
        reducer->op_of_work[work] = profile->work.kind[work] != WORK_KERNEL ? NO_ROW
                                    : index != NO_ROW && is_product(calls.list.items[index].kind)
                                        ? calls.list.items[index].range
                                        : work_op(profile, work);
    }
}

static void add_launches(struct durations *durations, int64_t repeats, int64_t time) {
    if (repeats == 1)
        durations_add(durations, time);
    else
        durations_add_total(durations, repeats, time);
}

// `ops` is by index into the selection. A call's sample is the time of all its kernels.
static void add_op_calls(struct reducer *reducer, const struct selection *selection, row_id *ops) {
    const struct profile *profile = reducer->profile;
    size_t count = selection->work.count;
    OWNED row_id *order = order_by_group(count, ops, profile->ranges.count, NULL, NULL);
    for (size_t at = 0; at < count && ops[order[at]] != NO_ROW;) {
        row_id op = ops[order[at]];
        int64_t time = 0, repeats = work_repeats(profile, selection->work.items[order[at]]);
        for (; at < count && ops[order[at]] == op; at++)
            add_to(&time, work_duration(profile, selection->work.items[order[at]]));
        add_launches(op_target(reducer, op)->launches, repeats, time);
    }
}

static void add_work(struct reducer *reducer, const struct selection *selection) {
    const struct profile *profile = reducer->profile;
    OWNED row_id *ops = NEW(row_id, selection->work.count);
    FOR_EACH_SELECTED(work, selection) {
        add_launches(work_target(reducer, work)->launches, work_repeats(profile, work),
                     work_duration(profile, work));
        ops[work_index] = reducer->op_of_work[work];
    }
    add_op_calls(reducer, selection, ops);
}

typedef VEC(struct step_item *) touched_items;

static void add_to_step(touched_items *touched, struct step_item *item, int64_t time,
                        int64_t launches) {
    if (!item->is_listed)
        vec_push(touched, item);
    item->is_listed = true;
    add_to(&item->time, time);
    item->launches += launches;
}

// Decode batches recur exactly. Prompts do not, so their tokens keep only four leading bits.
static int64_t batch_size(const struct step *step) {
    if (step->tokens == UNKNOWN || step->phase == PHASE_DECODE)
        return step->tokens == UNKNOWN ? step->requests : step->tokens;
    int dropped = 0;
    while (step->tokens >> dropped >= 16)
        dropped++;
    return step->tokens >> dropped << dropped;
}

static void reduce_step(struct reducer *reducer, const struct step *step, bool *op_is_counted) {
    touched_items touched = {0};
    int64_t work_time = 0, devices = max_i64(step->devices, 1);
    for (const row_id *work = step->work; work < step->work + step->work_count; work++) {
        int64_t time = work_duration(reducer->profile, *work);
        row_id op = reducer->op_of_work[*work];
        add_to(&work_time, time);
        add_to_step(&touched, work_target(reducer, *work)->steps, time, 1);
        if (op == NO_ROW)
            continue;
        const struct target *target = op_target(reducer, op);
        add_to_step(&touched, target->steps, time, !op_is_counted[op]);
        add_to_step(&touched, target->coarser_steps, time, !op_is_counted[op]);
        op_is_counted[op] = true;
    }
    struct aggregate *aggregate = reducer->aggregate;
    struct like_steps *like = group_at(aggregate, like_steps, step->phase, batch_size(step));
    like->steps++;
    add_to(&like->tokens, max_i64(step->tokens, 0));
    VEC_EACH(listed, &touched) {
        struct step_item *item = *listed;
        struct item_steps *steps = group_at(aggregate, item_steps, item->kind, item->by_shape,
                                            like->phase, like->size, item->name, item->shape);
        durations_add(&steps->durations, item->time);
        steps->launches += item->launches;
        item->time = item->launches = item->is_listed = 0;
    }
    vec_free(&touched);
    const struct time_split *split = &step->split;
    const int64_t parts[TIME_PARTS] = {step->period,
                                       split->compute / devices,
                                       split->exposed_comm / devices,
                                       split->exposed_transfer / devices,
                                       max_i64(step->period - split->busy / devices, 0),
                                       work_time};
    for (size_t part = 0; part < TIME_PARTS; part++)
        durations_add(&group_at(aggregate, step_part, part, like->phase, like->size)->durations,
                      parts[part]);
}

// A recording ends anywhere in a cycle of kernels, so even a slightly short last one is partial.
static bool is_steady(const struct step_list *list, const struct step *step) {
    const struct step *first = list->steps.items, *last = &vec_last(&list->steps);
    bool is_cut_short = step->basis == STEPS_FROM_KERNELS && step > first &&
                        step[-1].process == step->process &&
                        (step == last || step[1].process != step->process) &&
                        step->work_count < step[-1].work_count;
    return !is_cut_short && (step->mark == MARK_NONE || step->mark == MARK_OUTLIER);
}

static void add_steps(struct reducer *reducer, const struct selection *selection,
                      struct facts *facts) {
    SCOPED(step_list_free) struct step_list list = {0};
    OWNED bool *op_is_counted = NEW(bool, reducer->profile->ranges.count);
    measure_steps(selection, &list);
    bool any_is_steady = false;
    VEC_EACH(step, &list.steps)
        any_is_steady |= is_steady(&list, step);
    const struct step *previous = NULL;
    VEC_EACH(step, &list.steps) {
        if (any_is_steady && !is_steady(&list, step)) {
            facts->steps_skipped++;
            continue;
        }
        facts->steps++;
        facts->processes += !previous || previous->process != step->process;
        previous = step;
        reduce_step(reducer, step, op_is_counted);
        group_at(reducer->aggregate, step_origin, step->basis,
                 step_marker(reducer->profile, step->row));
    }
}

static void add_runtime(const struct selection *selection, struct aggregate *aggregate) {
    static const struct {
        const char *prefix, *gpu;
    } runtimes[] = {{"cu", "a GPU under CUDA"},
                    {"hip", "a GPU under HIP"},
                    {"ur", "a GPU under oneAPI"},
                    {"ze", "a GPU under oneAPI"}};
    const struct profile *profile = selection->profile;
    const char *name = NULL;
    for (size_t i = 0; !name && i < selection->work.count; i++) {
        row_id call = profile->work.call[selection->work.items[i]];
        name = call == NO_ROW ? NULL : text_of(profile, profile->calls.name[call]);
    }
    for (size_t i = 0; name && i < COUNT_OF(runtimes); i++)
        if (starts_with(name, runtimes[i].prefix))
            group_at(aggregate, gpu_model, true, runtimes[i].gpu);
}

static void add_devices(const struct selection *selection, struct aggregate *aggregate,
                        struct facts *facts) {
    reduce_devices(selection, aggregate);
    FOR_EACH_GROUP(device, groups_as_added(aggregate, device_time)) {
        facts->devices += device->split.span != UNKNOWN;
        if (device->name)
            group_at(aggregate, gpu_model, false, device->name);
    }
}

static void add_metrics(const struct selection *selection, struct aggregate *aggregate,
                        struct facts *facts) {
    const struct profile *profile = selection->profile;
    SCOPED(measured_list_free) struct measured_list list = {0};
    struct error never;
    select_measured(selection, UNKNOWN, &list, &never);
    VEC_EACH(launch, &list.rows) {
        const char *kernel =
            text_of(profile, profile->kernels.name[profile->measured.kernel[*launch]]);
        const char *file =
            text_of(profile, profile->sources.path[profile->measured.source[*launch]]);
        struct row_span rows = readings_of(profile, *launch).rows;
        facts->is_under_counters |= profile->measured.work[*launch] != NO_ROW;
        for (row_id row = rows.first; row < rows.end; row++) {
            double value = counter_number(profile, row);
            if (!isfinite(value) || profile->counters.is_series[row])
                continue;
            struct metric_samples *samples =
                group_at(aggregate, metric_samples, kernel, counter_name(profile, row),
                         text_of(profile, profile->counters.unit[row]), file);
            vec_push(&samples->values, value);
        }
    }
}

static void add_stages(const struct profile *profile, struct aggregate *aggregate,
                       struct facts *facts) {
    const struct stage_samples *samples = &profile->stage_samples;
    for (row_id row = 0; row < samples->count; row++)
        durations_add(
            &group_at(aggregate, item_samples, ITEM_STAGE, text_of(profile, samples->name[row]))
                 ->durations,
            samples->duration[row]);
    for (row_id row = 0; row < profile->launch_setups.count; row++)
        facts->is_unserialized |= profile->launch_setups.serializing[row] == SERIALIZING_NO;
}

void reduce_for_diff(const struct selection *selection, struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    SCOPED(reducer_free) struct reducer reducer = {profile, aggregate};
    struct facts *facts = group_at(aggregate, facts);
    find_ops(&reducer);
    add_work(&reducer, selection);
    if (profile_timing(profile) == TIMING_TIMELINE)
        add_steps(&reducer, selection, facts);
    add_devices(selection, aggregate, facts);
    add_runtime(selection, aggregate);
    add_metrics(selection, aggregate, facts);
    reduce_code(selection, aggregate);
    add_stages(profile, aggregate, facts);
    facts->has_stacks = has_python_stacks(profile);
}
