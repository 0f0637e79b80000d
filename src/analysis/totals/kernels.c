#include "analysis/totals/totals.h"

#include "analysis/aggregate/cells.h"
#include "base/map.h"
#include "base/number.h"
#include "link/counters.h"
#include "table/drawing.h"

// A grouping leaves the keys that it does not use empty.
GROUP(kernel_total, NUMBERS(grouping), TEXTS(name, family, grid, block),
      NUMBERS(registers, shared_bytes), DURATIONS(durations), SUMS(untimed));

static struct kernel_total *total_of(const struct selection *selection, row_id kernel,
                                     row_id shaped, enum kernel_grouping grouping,
                                     struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    const char *name = text_of(profile, profile->kernels.name[kernel]);
    struct config config = config_at(profile, grouping == KERNELS_BY_CONFIG ? shaped : NO_ROW);
    struct shape_text shape;
    describe_shape(&shape, &config);
    return group_at(aggregate, kernel_total, grouping, grouping == KERNELS_BY_FAMILY ? NULL : name,
                    family_name(selection->families[kernel]), shape.grid, shape.block,
                    config.registers, config.shared_bytes);
}

// A counter report may have no durations at all.
static size_t reduce_untimed(const struct selection *selection, enum kernel_grouping grouping,
                             struct aggregate *aggregate) {
    const struct measured *measured = &selection->profile->measured;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    struct error impossible;
    select_measured(selection, UNKNOWN, &launches, &impossible);
    VEC_EACH(launch, &launches.rows)
        total_of(selection, measured->kernel[*launch], measured->config[*launch], grouping,
                 aggregate)
            ->untimed++;
    return launches.rows.count;
}

void reduce_kernels(const struct selection *selection, enum kernel_grouping grouping,
                    struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    const struct work *work = &profile->work;
    SCOPED(map_free) struct map places = {0}; // texts are too slow to look up for each launch
    VEC(struct durations *) known = {0};
    FOR_EACH_SELECTED(row, selection) {
        if (work->kind[row] != WORK_KERNEL)
            continue;
        row_id config = grouping == KERNELS_BY_CONFIG ? work->config[row] : 0;
        uint32_t *place = map_at(&places, pair_key(work->kernel[row], config));
        if (*place >= known.count) {
            *place = (uint32_t)known.count;
            vec_push(
                &known,
                &total_of(selection, work->kernel[row], config, grouping, aggregate)->durations);
        }
        durations_add_work(known.items[*place], profile, row);
    }
    reduce_kernel_names(profile, aggregate);
    if (grouping == KERNELS_BY_CONFIG && profile->configs.count == 0 && known.count > 0)
        group_at(aggregate, note, "kernels", "This capture does not record launch shapes.");
    size_t untimed = work->count == 0 ? reduce_untimed(selection, grouping, aggregate) : 0;
    if (known.count + untimed == 0 && !filter_is_set(selection->filter))
        group_at(aggregate, note, "kernels",
                 profile->resources.count > 0
                     ? "These kernels are only compiled: `resources` lists them."
                     : "This capture holds no kernels. Record them with "
                       "`gpuscope record -- COMMAND`.");
    vec_free(&known);
}

void note_two_speeds(struct result *result, const char *kernel, const struct modes *modes,
                     int64_t mean) {
    if (modes->found)
        result_note(result,
                    "%s has two speeds: %s launches take about %s and %s about %s, so its mean of "
                    "%s describes neither.",
                    kernel, show_count(modes->high_count).text,
                    show_duration(modes->high_median).text, show_count(modes->low_count).text,
                    show_duration(modes->low_median).text, show_duration(mean).text);
}

struct ranking {
    struct aggregate *aggregate;
    kernel_total_list totals; // by falling time
    int64_t launches, total;
};

static struct ranking rank_kernels(struct aggregate *aggregate, enum kernel_grouping grouping) {
    struct ranking ranking = {aggregate, {sorted_groups(aggregate, kernel_total).items}};
    FOR_EACH_GROUP(group, ranking.totals) {
        if (group->grouping != grouping)
            continue;
        ranking.totals.items[ranking.totals.count++] = group;
        add_to(&ranking.launches, group->durations.count);
        add_to(&ranking.total, group->durations.total);
    }
    ranking.totals.items[ranking.totals.count] = NULL;
    rank_groups(ranking.totals, durations.total);
    shorten_kernel_names(aggregate);
    return ranking;
}

// clang-format off
#define STATISTICS_COLUMNS SPREAD_COLUMNS("launches"), {"approximate", COLUMN_BOOL, DATA_ONLY}
// clang-format on

static struct spread add_statistics(struct result *result, struct table *table,
                                    struct kernel_total *group, const struct ranking *ranking) {
    if (group->durations.count == 0) {
        const struct column columns[] = {STATISTICS_COLUMNS};
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            table_int(table, equals(columns[i].name, "launches") ? group->untimed : UNKNOWN);
        return (struct spread){0};
    }
    struct spread spread = table_durations(table, &group->durations, ranking->total);
    table_bool(table, group->durations.is_binned);
    if (group->durations.is_binned)
        result_note(result,
                    "Over several ranks, the median and p95 of more than %s launches are "
                    "approximate, within %.1f%%; all else is exact.",
                    show_count(MOST_EXACT_DURATIONS).text, DURATIONS_ERROR_PERCENT);
    return spread;
}

static struct table *list_by_name(const struct ranking *ranking, size_t most,
                                  struct result *result) {
    enum { ROWS_PER_NOTE = 5, NOTEWORTHY_PERCENT = 5 };
    static const struct column columns[] = {
        KERNEL_NAME_COLUMNS,
        {"family", COLUMN_TEXT, OPTIONAL},
        STATISTICS_COLUMNS,
        {"bimodal", COLUMN_BOOL, DATA_ONLY},
        {"mark", COLUMN_TEXT, TEXT_ONLY | SPARSE, ""},
    };
    struct table *table = result_table(result, "kernels", NULL, columns);
    bool any_bimodal = false;
    size_t explained = 0;
    for (size_t i = 0; i < min_size(most, ranking->totals.count); i++) {
        struct kernel_total *group = ranking->totals.items[i];
        const char *short_name = short_name_of(ranking->aggregate, group->name);
        table_text(table, group->name);
        table_text(table, short_name);
        table_text(table, group->family);
        struct spread spread = add_statistics(result, table, group, ranking);
        struct modes modes = durations_modes(&group->durations);
        table_bool(table, modes.found);
        table_text(table, modes.found ? "*" : NULL);
        any_bimodal |= modes.found;
        if (modes.found && explained < most / ROWS_PER_NOTE &&
            percent_of(spread.total, ranking->total) >= NOTEWORTHY_PERCENT) {
            note_two_speeds(result, short_name, &modes, spread.mean);
            explained++;
        }
    }
    if (any_bimodal)
        result_note(result, "* marks launches that fall into two distinct groups; "
                            "`kernels --by config` or `inspect` tells them apart.");
    return table;
}

static void list_by_family(const struct ranking *ranking, struct result *result) {
    enum { BAR_WIDTH = 16 };
    static const struct column columns[] = {
        {"family", COLUMN_TEXT},
        STATISTICS_COLUMNS,
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
    };
    struct table *table = result_table(result, "families", NULL, columns);
    FOR_EACH_GROUP(group, ranking->totals) {
        table_text(table, group->family);
        struct spread spread = add_statistics(result, table, group, ranking);
        table_bar(table, percent_of(spread.total, ranking->total), BAR_WIDTH);
    }
}

static void list_by_config(const struct ranking *ranking, struct result *result) {
    static const struct column columns[] = {
        KERNEL_NAME_COLUMNS,
        SHAPE_COLUMNS,
        STATISTICS_COLUMNS,
        {"registers", COLUMN_COUNT, OPTIONAL | SPARSE},
        {"shared_bytes", COLUMN_BYTES, OPTIONAL | SPARSE},
    };
    struct table *table = result_table(result, "configs", NULL, columns);
    FOR_EACH_GROUP(group, ranking->totals) {
        table_text(table, group->name);
        table_text(table, short_name_of(ranking->aggregate, group->name));
        table_text(table, group->grid);
        table_text(table, group->block);
        add_statistics(result, table, group, ranking);
        table_int(table, group->registers);
        table_int(table, group->shared_bytes);
    }
}

void conclude_kernels(struct aggregate *aggregate, enum kernel_grouping grouping,
                      struct result *result) {
    struct ranking ranking = rank_kernels(aggregate, grouping);
    if (ranking.launches > 0)
        result_note(result, "%s %s in all, taking %s.", show_count(ranking.launches).text,
                    plural(ranking.launches, "launch", "launches"),
                    show_duration(ranking.total).text);
    if (grouping == KERNELS_BY_NAME)
        list_by_name(&ranking, SIZE_MAX, result);
    else if (grouping == KERNELS_BY_FAMILY)
        list_by_family(&ranking, result);
    else
        list_by_config(&ranking, result);
    conclude_notes(aggregate, "kernels", result);
}

void conclude_top_kernels(struct aggregate *aggregate, size_t most, struct result *result) {
    struct ranking ranking = rank_kernels(aggregate, KERNELS_BY_NAME);
    size_t count = ranking.totals.count;
    list_by_name(&ranking, most, result)->title =
        count <= most ? "Kernels"
                      : arena_format(&result->arena, "Top %zu of %s kernels", most,
                                     show_count((int64_t)count).text);
}
