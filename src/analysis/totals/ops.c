#include "analysis/totals/totals.h"

#include "analysis/aggregate/cells.h"
#include "base/map.h"
#include "base/number.h"
#include "base/parallel.h"
#include "link/graph_origins.h"
#include "link/seek.h"

struct launched {
    int64_t count, time;
};

// An operator that calls itself counts once, so each group knows how far it is covered.
GROUP(op_total, TEXTS(name, inputs), SUMS(calls, cpu, self_cpu),
      SUMS_OF(struct launched, own, inclusive), KEPT(int64_t, reach, thread, last_replayed));

struct open_op {
    int64_t end;
    int64_t *self_cpu; // NULL if the filters leave it out
};

struct op_sweep {
    const struct selection *selection;
    struct aggregate *aggregate;
    bool by_shape;
    struct map by_key, replayed_calls;
    VEC(struct op_total *) groups;
    struct op_total **by_name; // without shapes, a quicker way to the same
    struct launched *before;   // by call: what all earlier calls launched
    VEC(struct open_op) open;
};

static struct op_total *find_op_group(struct op_sweep *sweep, row_id op) {
    const struct profile *profile = sweep->selection->profile;
    string_id name = op == NO_ROW ? NO_STRING : profile->ranges.name[op];
    row_id inputs = op != NO_ROW && sweep->by_shape ? rare_at(profile->ranges.inputs, op) : NO_ROW;
    uint32_t *index = map_at(&sweep->by_key, pair_key(name, inputs));
    if (UNLIKELY(*index >= sweep->groups.count)) {
        SCOPED(text_free) struct text shapes = {0};
        bool has_shapes = sweep->by_shape && add_inputs(&shapes, profile, op);
        *index = (uint32_t)sweep->groups.count;
        // Inputs that differ only in strides or values are one shape.
        vec_push(&sweep->groups, group_at(sweep->aggregate, op_total, text_of(profile, name),
                                          has_shapes ? shapes.bytes : NULL, .thread = NO_ROW));
    }
    return sweep->groups.items[*index];
}

static inline struct op_total *group_of(struct op_sweep *sweep, row_id op) {
    if (sweep->by_shape || op == NO_ROW)
        return find_op_group(sweep, op);
    struct op_total **known = &sweep->by_name[sweep->selection->profile->ranges.name[op]];
    return *known ?: (*known = find_op_group(sweep, op));
}

static void add_launched(struct launched *sum, int64_t count, int64_t time) {
    add_to(&sum->count, count);
    add_to(&sum->time, time);
}

// A graph's kernel has no call of its own inside its operators, and takes no time on the host.
static void count_replayed(struct op_sweep *sweep, row_id row) {
    const struct profile *profile = sweep->selection->profile;
    struct place place = work_place(profile, row);
    FOR_EACH_OPEN_RANGE(op, profile, place) {
        if (profile->ranges.kind[op] != RANGE_OPERATOR)
            continue;
        struct op_total *group = group_of(sweep, op);
        uint32_t *is_counted = map_at(&sweep->replayed_calls, op);
        uint32_t replay = (uint32_t)op_call_key(profile, op, row) % MAP_ABSENT;
        group->calls += *is_counted != replay;
        *is_counted = replay;
        if (group->last_replayed != row + 1)
            add_launched(&group->inclusive, 1, work_duration(profile, row));
        group->last_replayed = row + 1;
    }
}

static void count_launches(struct op_sweep *sweep) {
    const struct profile *profile = sweep->selection->profile;
    sweep->before = NEW(struct launched, (size_t)profile->calls.count + 1);
    FOR_EACH_SELECTED(row, sweep->selection) {
        if (profile->work.kind[row] != WORK_KERNEL)
            continue;
        row_id call = profile->work.call[row], op = work_op(profile, row);
        int64_t count = work_repeats(profile, row), time = work_duration(profile, row);
        add_launched(&group_of(sweep, op)->own, count, time);
        if (rare_at(profile->work.origin, row) != NO_ROW)
            count_replayed(sweep, row);
        if (call != NO_ROW && profile->calls.op[call] != NO_ROW)
            add_launched(&sweep->before[call + 1], count, time);
    }
    for (row_id call = 0; call < profile->calls.count; call++)
        add_launched(&sweep->before[call + 1], sweep->before[call].count, sweep->before[call].time);
}

static void add_self_time(struct op_sweep *sweep, int64_t start, int64_t end, int64_t *self_cpu) {
    while (sweep->open.count > 0 && vec_last(&sweep->open).end <= start)
        sweep->open.count--;
    const struct open_op *outer = sweep->open.count ? &vec_last(&sweep->open) : NULL;
    if (outer && outer->self_cpu)
        *outer->self_cpu -= min_i64(end, outer->end) - start;
    if (self_cpu)
        add_to(self_cpu, end - start);
    vec_push(&sweep->open, (struct open_op){end, self_cpu});
}

// The first operator from `row` on that starts inside no other, so that a sweep can begin there.
static row_id next_outermost(const struct profile *profile, row_id row) {
    const struct ranges *ranges = &profile->ranges;
    for (; row > 0 && row < ranges->count; row++) {
        struct place around = {ranges->below[row], ranges->thread[row], ranges->start[row]};
        if (ranges->kind[row] == RANGE_OPERATOR &&
            innermost_of_kind(profile, around, RANGE_OPERATOR) == NO_ROW)
            break;
    }
    return row;
}

static void sweep_operators(struct op_sweep *sweep, row_id first_row, row_id end_row) {
    const struct profile *profile = sweep->selection->profile;
    const struct ranges *ranges = &profile->ranges;
    row_id call = 0, thread = NO_ROW;
    for (row_id op = first_row; op < end_row; op++) {
        if (ranges->kind[op] != RANGE_OPERATOR || is_origin_range(profile, op))
            continue;
        if (ranges->thread[op] != thread)
            sweep->open.count = 0;
        thread = ranges->thread[op];
        int64_t start = ranges->start[op], end = ranges->end[op];
        struct op_total *group = group_of(sweep, op);

        bool is_selected = selection_has_range(sweep->selection, op);
        group->calls += is_selected;
        add_self_time(sweep, start, end, is_selected ? &group->self_cpu : NULL);
        int64_t from = group->thread == thread ? max_i64(start, group->reach) : start;
        if (from >= end)
            continue;
        group->thread = thread;
        group->reach = end;
        add_to(&group->cpu, is_selected ? end - from : 0);
        call = rows_before(&profile->calls, call, thread, start);
        row_id first = rows_before(&profile->calls, call, thread, from);
        struct launched low = sweep->before[first];
        struct launched high = sweep->before[rows_before(&profile->calls, first, thread, end)];
        add_launched(&group->inclusive, high.count - low.count, high.time - low.time);
    }
}

static struct op_sweep start_sweep(const struct selection *selection, struct aggregate *aggregate,
                                   bool by_shape) {
    return (struct op_sweep){
        selection, aggregate, by_shape,
        .by_name = NEW(struct op_total *, pool_id_limit(&selection->profile->strings))};
}

static void sweep_free(struct op_sweep *sweep) {
    map_free(&sweep->by_key);
    map_free(&sweep->replayed_calls);
    vec_free(&sweep->groups);
    vec_free(&sweep->open);
    free(sweep->by_name);
}

struct sweeping {
    const struct op_sweep *whole;
    row_id *starts;           // by part, and one more
    struct aggregate *totals; // by part
};

static void sweep_part(void *context, size_t part) {
    const struct sweeping *job = context;
    SCOPED(sweep_free)
    struct op_sweep sweep =
        start_sweep(job->whole->selection, &job->totals[part], job->whole->by_shape);
    sweep.before = job->whole->before;
    sweep_operators(&sweep, job->starts[part], job->starts[part + 1]);
}

// A crowded stack does not show every operator that is open.
static void sweep_in_parts(const struct op_sweep *whole) {
    const struct profile *profile = whole->selection->profile;
    size_t count = profile->ranges.count;
    size_t parts = profile_has_loss(profile, "crowded_ranges")
                       ? 1
                       : max_size(min_size(whole->selection->threads, count / SPAN_ITEMS), 1);
    OWNED row_id *starts = NEW(row_id, parts + 1);
    OWNED struct aggregate *totals = NEW(struct aggregate, parts);
    for (size_t part = 1; part <= parts; part++)
        starts[part] = next_outermost(profile, max_size(count * part / parts, starts[part - 1]));
    parallel_for(parts, parts, sweep_part, &(struct sweeping){whole, starts, totals});
    for (size_t part = 0; part < parts; part++)
        aggregate_merge(whole->aggregate, &totals[part]);
}

static void settle_groups(struct op_sweep *sweep) {
    const struct selection *selection = sweep->selection;
    bool has_operators = false, has_shapes = false;
    FOR_EACH_GROUP(group, groups_as_added(sweep->aggregate, op_total)) {
        has_operators |= group->name != NULL;
        has_shapes |= group->inputs != NULL;
        if (filter_picks_work(selection->filter) && group->inclusive.count == 0)
            group->calls = 0;
        if (!group->name || profile_timing(selection->profile) != TIMING_TIMELINE)
            group->cpu = group->self_cpu = UNKNOWN;
    }
    if (selection_lacks_origins(selection))
        group_at(sweep->aggregate, note, "ops", MISSING_ORIGINS);
    else if (!has_operators)
        group_at(sweep->aggregate, note, "ops",
                 "This capture names no operators. Record them with "
                 "torch.profiler, or with emit_nvtx() under nsys.");
    else if (sweep->by_shape && !has_shapes)
        group_at(sweep->aggregate, note, "ops",
                 "This capture has no shapes. Record them with record_shapes=True.");
}

void reduce_ops(const struct selection *selection, bool by_shape, struct aggregate *aggregate) {
    SCOPED(sweep_free) struct op_sweep sweep = start_sweep(selection, aggregate, by_shape);
    count_launches(&sweep);
    sweep_in_parts(&sweep);
    settle_groups(&sweep);
    free(sweep.before);
}

static void add_op_row(struct table *table, const struct op_total *group, int64_t total) {
    const char *name = group->name;
    table_text(table, name);
    table_text(table, name ? name : "(no operator)");
    table_text(table, group->inputs);
    table_int(table, group->own.time);
    table_real(table, percent_of(group->own.time, total));
    table_int(table, group->own.count);
    table_int(table, name ? group->inclusive.time : group->own.time);
    table_int(table, name ? group->inclusive.count : group->own.count);
    table_int(table, name && group->cpu != UNKNOWN ? group->calls : UNKNOWN);
    table_int(table, group->cpu);
    table_int(table, group->self_cpu == UNKNOWN ? UNKNOWN : max_i64(group->self_cpu, 0));
}

void conclude_ops(struct aggregate *aggregate, size_t most, struct result *result) {
    static const struct column columns[] = {
        {"name", COLUMN_TEXT, DATA_ONLY},
        {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN, "operator"},
        {"inputs", COLUMN_TEXT, SPARSE | WRAPS | FEW_LINES},
        {"self_kernel_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT},
        {"launches", COLUMN_COUNT},
        {"inclusive_kernel_ns", COLUMN_NS, OPTIONAL, "inclusive"},
        {"inclusive_launches", COLUMN_COUNT, DATA_ONLY},
        {"calls", COLUMN_COUNT, OPTIONAL | SPARSE},
        {"cpu_ns", COLUMN_NS, OPTIONAL | SPARSE, "CPU"},
        {"self_cpu_ns", COLUMN_NS, OPTIONAL | SPARSE, "self CPU"},
    };
    op_total_list groups = sorted_groups(aggregate, op_total);
    rank_groups(groups, cpu);
    rank_groups(groups, inclusive.time);
    rank_groups(groups, own.time);
    int64_t total = 0, launching = 0;
    FOR_EACH_GROUP(group, groups) {
        add_to(&total, group->own.time);
        launching += group->name && group->own.count > 0;
    }
    struct table *table = result_table(result, "ops", NULL, columns);
    FOR_EACH_GROUP(group, groups) {
        bool is_top = launching > 0 && group->own.count > 0 && table_rows(table) < most;
        bool is_cpu_top = total == 0 && group->calls > 0 && table_rows(table) < most;
        if (most ? is_top || is_cpu_top
                 : group->calls || group->own.count || group->inclusive.count)
            add_op_row(table, group, total);
    }
    if (most)
        table->title = launching > (int64_t)most
                           ? arena_format(&result->arena, "Top %zu of %s operators with kernels",
                                          most, show_count(launching).text)
                           : "Operators";
    else if (launching > 0)
        result_note(result, "Self kernel time is what an operator launched itself; inclusive adds "
                            "the operators inside it.");
}
