#include "analysis/totals/totals.h"

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/cells.h"
#include "base/map.h"
#include "base/number.h"
#include "link/seek.h"

GROUP(call_site, TEXTS(op, inputs, module, source), NUMBERS(is_forward),
      SUMS(calls, cpu, launches, kernel));
GROUP(op_kernel, NUMBERS(kernel, op), DURATIONS(durations));

// Returns, by call, the site of the outermost wanted operator that was open. The caller frees it.
// `of_origin` gets the sites of the operators that graphs were captured in, by range.
static struct call_site **collect_calls(const struct selection *selection, const bool *wanted,
                                        struct aggregate *aggregate, struct call_site **of_origin) {
    const struct profile *profile = selection->profile;
    const struct ranges *ranges = &profile->ranges;
    struct call_site **of_call = NEW(struct call_site *, profile->calls.count);
    SCOPED(origins_free) struct origins origins = {.profile = profile};
    SCOPED(text_free) struct text inputs = {0};
    row_id call = 0;
    for (row_id op = 0; op < ranges->count; op++) {
        if (ranges->kind[op] != RANGE_OPERATOR || !wanted[ranges->name[op]])
            continue;
        struct place place = range_place(profile, op), forward = forward_place(profile, place);
        const char *source = origin_source(&origins, forward);
        const char *module = origin_path(&origins, forward, RANGE_MODULE);
        text_truncate(&inputs, 0);
        struct call_site *site =
            group_at(aggregate, call_site, range_name(profile, op),
                     add_inputs(&inputs, profile, op) ? inputs.bytes : NULL,
                     module ? module : origin_path(&origins, place, RANGE_MODULE),
                     source ? source : origin_source(&origins, place), forward.range == NO_ROW);
        if (is_origin_range(profile, op))
            of_origin[op] = site;
        if (selection_has_range(selection, op)) {
            site->calls++;
            add_to(&site->cpu, ranges->end[op] - ranges->start[op]);
        }
        call = rows_before(&profile->calls, call, ranges->thread[op], ranges->start[op]);
        for (row_id end = rows_before(&profile->calls, call, ranges->thread[op], ranges->end[op]);
             call < end; call++)
            of_call[call] = site;
    }
    return of_call;
}

// Each replay counts as a call.
static struct call_site *replayed_site(const struct profile *profile, row_id row,
                                       struct call_site **of_origin, struct map *calls) {
    row_id outermost = NO_ROW;
    struct place place = work_place(profile, row);
    FOR_EACH_OPEN_RANGE(op, profile, place)
        outermost = of_origin[op] ? op : outermost;
    if (outermost == NO_ROW)
        return NULL;
    uint32_t *seen = map_at(calls, op_call_key(profile, outermost, row));
    of_origin[outermost]->calls += *seen == MAP_ABSENT;
    *seen = 0;
    return of_origin[outermost];
}

static void list_calls(const struct selection *selection, struct aggregate *aggregate,
                       struct result *result) {
    static const struct column columns[] = {
        {"op", COLUMN_TEXT, 0, "operator"},
        {"inputs", COLUMN_TEXT, SPARSE | WRAPS | FEW_LINES},
        {"module", COLUMN_TEXT, SPARSE | KEEPS_END},
        {"source", COLUMN_TEXT, SPARSE | KEEPS_END | OPTIONAL},
        {"backward", COLUMN_BOOL, SPARSE | OPTIONAL},
        {"calls", COLUMN_COUNT, SPARSE},
        {"cpu_ns", COLUMN_NS, SPARSE, "CPU"},
        {"launches", COLUMN_COUNT, OPTIONAL},
        {"kernel_ns", COLUMN_NS, 0, "kernel time"},
    };
    bool is_timed = profile_timing(selection->profile) == TIMING_TIMELINE;
    call_site_list sites = sorted_groups(aggregate, call_site);
    rank_groups(sites, cpu);
    rank_groups(sites, kernel);
    struct table *table = result_table(result, "calls", "Where it is called", columns);
    table->text_limit = 12;
    FOR_EACH_GROUP(site, sites) {
        if (!site->launches && (!site->calls || filter_picks_work(selection->filter)))
            continue;
        table_text(table, site->op);
        table_text(table, site->inputs);
        table_text(table, site->module);
        table_text(table, site->source);
        table_bool(table, !site->is_forward);
        table_int(table, is_timed ? site->calls : UNKNOWN);
        table_int(table, is_timed ? site->cpu : UNKNOWN);
        table_int(table, site->launches);
        table_int(table, site->kernel);
    }
}

static void list_kernels(const struct profile *profile, op_kernel_list kernels, int64_t total,
                         struct result *result) {
    static const struct column columns[] = {
        KERNEL_NAME_COLUMNS,
        {"op", COLUMN_TEXT, OPTIONAL, "launched by"},
        SPREAD_COLUMNS("launches"),
    };
    struct table *table = result_table(result, "kernels", "Its kernels", columns);
    table->text_limit = 12;
    rank_groups(kernels, durations.total);
    FOR_EACH_GROUP(group, kernels) {
        table_kernel_name(table, profile, group->kernel);
        table_text(table, text_of(profile, group->op));
        table_durations(table, &group->durations, total);
    }
}

void analyze_op_trace(const struct selection *selection, const bool *wanted,
                      struct result *result) {
    const struct profile *profile = selection->profile;
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    int64_t launches = 0, total = 0;
    SCOPED(map_free) struct map replayed_calls = {0};
    OWNED struct call_site **of_origin = NEW(struct call_site *, profile->ranges.count);
    OWNED struct call_site **of_call = collect_calls(selection, wanted, &aggregate, of_origin);
    FOR_EACH_SELECTED(row, selection) {
        row_id call = profile->work.call[row];
        if (profile->work.kind[row] != WORK_KERNEL)
            continue;
        struct call_site *site = call == NO_ROW ? NULL : of_call[call];
        if (!site && rare_at(profile->work.origin, row) != NO_ROW)
            site = replayed_site(profile, row, of_origin, &replayed_calls);
        if (!site)
            continue;
        add_to(&site->launches, work_repeats(profile, row));
        add_to(&site->kernel, work_duration(profile, row));
        row_id op = work_op(profile, row);
        string_id name = op == NO_ROW ? NO_STRING : profile->ranges.name[op];
        durations_add_work(
            &group_at(&aggregate, op_kernel, profile->work.kernel[row], name)->durations, profile,
            row);
        add_to(&launches, work_repeats(profile, row));
        add_to(&total, work_duration(profile, row));
    }
    list_calls(selection, &aggregate, result);
    list_kernels(profile, groups_as_added(&aggregate, op_kernel), total, result);
    if (launches > 0)
        result_note(result, "%s %s in all, taking %s; those of the operators inside it count too.",
                    show_count(launches).text, plural(launches, "launch", "launches"),
                    show_duration(total).text);
    else if (groups_as_added(&aggregate, call_site).count > 0)
        result_note(result, "It launches no kernels.");
}
