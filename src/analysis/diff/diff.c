#include <stdio.h>

#include "analysis/aggregate/cells.h"
#include "analysis/diff/comparison.h"
#include "link/kernel_name.h"

static void comparison_free(struct comparison *comparison) {
    items_free(&comparison->kernels);
    items_free(&comparison->others);
    items_free(&comparison->ops);
    items_free(&comparison->stages);
    vec_free(&comparison->batches);
}

static bool has_intervals(const item_list *items) {
    VEC_EACH(item, items)
        if (!isnan(item->change.low_pct))
            return true;
    return false;
}

static void note_method(const struct comparison *comparison) {
    const struct facts *before = &comparison->facts[BEFORE], *after = &comparison->facts[AFTER];
    int64_t skipped = before->steps_skipped + after->steps_skipped;
    struct result *result = comparison->result;
    if (!comparison->by_step) {
        if (before->devices + after->devices > 0)
            result_note(result,
                        "The runs have no steps in common, so they are compared launch by launch.");
    } else {
        bool has_ranks = before->processes > 1 || after->processes > 1;
        result_note(result, "Means are over %s %s before and %s after%s.",
                    show_count(before->steps).text, plural(before->steps, "step", "steps"),
                    show_count(after->steps).text,
                    has_ranks ? ", counting those of every rank" : "");
        if (skipped > 0)
            result_note(result, "%s warm-up or partial %s left out.", show_count(skipped).text,
                        plural(skipped, "step is", "steps are"));
        if (fmin(independent_steps(comparison, BEFORE, before->steps),
                 independent_steps(comparison, AFTER, after->steps)) < 2)
            result_note(result, "One step cannot show how much steps vary, so intervals come from "
                                "repeated launches. Record more steps to test the step's time.");
    }
    if (comparison->by_step || has_intervals(&comparison->kernels) ||
        has_intervals(&comparison->others) || has_intervals(&comparison->stages))
        result_note(result,
                    "± is a %d%% confidence interval, in percentage points. It covers the noise "
                    "within each run, not that between runs.",
                    CONFIDENCE_PERCENT);
}

// Each side's own short names would not be distinct among the kernels of both.
static void shorten_names(item_list *kernels, struct arena *arena) {
    SCOPED(aggregate_free) struct aggregate names = {0};
    VEC_EACH(item, kernels)
        for (enum side side = BEFORE; side < SIDES; side++)
            group_at(&names, kernel_name, name_on(item, side));
    shorten_kernel_names(&names);
    VEC_EACH(item, kernels)
        item->short_name = arena_format(
            arena, "%s%s%s", short_name_of(&names, item->name), item->after_name ? " → " : "",
            item->after_name ? short_name_of(&names, item->after_name) : "");
}

static void note_renamed(const struct comparison *comparison) {
    VEC_EACH(item, &comparison->kernels)
        if (item->after_name)
            result_note(
                comparison->result,
                "A → B is a kernel that is gone, compared with the new one that seems to take its "
                "place. To pair two others, keep only those: --kernel ONE --kernel OTHER.");
}

// clang-format off
#define ITEM_COLUMNS(launch, launches)                                                             \
    {"before_" launches, COLUMN_COUNT, DATA_ONLY}, {"after_" launches, COLUMN_COUNT, DATA_ONLY},   \
    {"before_ns", COLUMN_NS, DATA_ONLY}, {"after_ns", COLUMN_NS, DATA_ONLY},                       \
    {"before_per_" launch "_ns", COLUMN_NS, DATA_ONLY}, {"after_per_" launch "_ns", COLUMN_NS, DATA_ONLY}, \
    {"before_per_step_ns", COLUMN_NS, DATA_ONLY}, {"after_per_step_ns", COLUMN_NS, DATA_ONLY},     \
    {"shown_count", COLUMN_TEXT, TEXT_ONLY | PLAIN | OPTIONAL | NEVER_CUT, launches},              \
    {"shown_before", COLUMN_NS, TEXT_ONLY | PLAIN, "before"},                                      \
    {"shown_after", COLUMN_NS, TEXT_ONLY | PLAIN, "after"},                                        \
    {"effect_ns", COLUMN_NS, OPTIONAL},                                                            \
    CHANGE_COLUMNS
// clang-format on

// A mean count of launches has a decimal where it needs one.
static struct shown show_launches(const struct item_side *on, bool by_step) {
    int64_t tenths = whole(on->launches_per_step * 10);
    if (!by_step || tenths % 10 == 0)
        return show_count(by_step ? tenths / 10 : on->launches);
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, "%.1f", on->launches_per_step);
    return shown;
}

static void table_counts(struct table *table, const struct item *item, bool by_step) {
    struct shown before = show_launches(&item->on[BEFORE], by_step);
    struct shown after = show_launches(&item->on[AFTER], by_step);
    if (equals(before.text, after.text))
        table_text(table, before.text);
    else
        table_format(table, "%s → %s", before.text, after.text);
}

static void table_item(struct table *table, const struct item *item, bool by_step) {
    const struct item_side *on = item->on;
    for (enum side side = BEFORE; side < SIDES; side++)
        table_int(table, on[side].launches);
    for (enum side side = BEFORE; side < SIDES; side++)
        table_int(table, on[side].total);
    for (enum side side = BEFORE; side < SIDES; side++)
        table_int(table, on[side].launches ? whole(on[side].per_launch.value) : UNKNOWN);
    for (enum side side = BEFORE; side < SIDES; side++)
        table_int(table, by_step ? whole(on[side].per_step.value) : UNKNOWN);
    table_counts(table, item, by_step);
    table_int(table, on[BEFORE].launches ? whole(item->change.before) : UNKNOWN);
    table_int(table, on[AFTER].launches ? whole(item->change.after) : UNKNOWN);
    table_int(table, whole(item->effect));
    table_change(table, &item->change, true);
}

enum { ROWS_SHOWN = 10 };

static void list_kernels(const struct comparison *comparison) {
    static const struct column columns[] = {KERNEL_NAME_COLUMNS,
                                            {"after_name", COLUMN_TEXT, DATA_ONLY},
                                            ITEM_COLUMNS("launch", "launches")};
    struct table *table =
        result_table(comparison->result, "kernels",
                     comparison->by_step ? "Kernels, per step" : "Kernels, per launch", columns);
    table->text_limit = ROWS_SHOWN;
    table->folds = true;
    VEC_EACH(item, &comparison->kernels) {
        table_text(table, item->name);
        table_text(table, item->short_name);
        table_text(table, item->on[AFTER].launches ? name_on(item, AFTER) : NULL);
        table_item(table, item, comparison->by_step);
    }
}

static void list_ops(const struct comparison *comparison) {
    static const struct column columns[] = {
        {"op", COLUMN_TEXT}, {"inputs", COLUMN_TEXT, SPARSE}, ITEM_COLUMNS("call", "calls")};
    struct table *table = result_table(comparison->result, "ops",
                                       comparison->by_step ? "Operators' kernel time, per step"
                                                           : "Operators' kernel time, per call",
                                       columns);
    table->text_limit = ROWS_SHOWN;
    table->folds = true;
    VEC_EACH(item, &comparison->ops) {
        table_text(table, item->name);
        table_text(table, item->inputs);
        table_item(table, item, comparison->by_step);
    }
}

static void list_others(const struct comparison *comparison) {
    static const struct column columns[] = {{"kind", COLUMN_TEXT},
                                            ITEM_COLUMNS("launch", "launches")};
    struct table *table = result_table(
        comparison->result, "other_work",
        comparison->by_step ? "Other GPU work, per step" : "Other GPU work, per launch", columns);
    VEC_EACH(item, &comparison->others) {
        table_text(table, item->name);
        table_item(table, item, comparison->by_step);
    }
}

static void list_stages(const struct comparison *comparison) {
    static const struct column columns[] = {{"name", COLUMN_TEXT, 0, "stage"},
                                            ITEM_COLUMNS("sample", "samples")};
    struct table *table =
        result_table(comparison->result, "stages", "CPU stages, per sample", columns);
    VEC_EACH(item, &comparison->stages) {
        table_text(table, item->name);
        table_item(table, item, false);
    }
}

static bool has_items(struct aggregate *aggregate, enum item_kind kind) {
    FOR_EACH_GROUP(samples, groups_as_added(aggregate, item_samples))
        if (samples->kind == kind)
            return true;
    return false;
}

static bool has_times(struct aggregate *aggregate) {
    return groups_as_added(aggregate, item_samples).count > 0;
}

static void match_sides(struct comparison *comparison, bool picks_kernels) {
    for (enum side side = BEFORE; side < SIDES; side++)
        comparison->facts[side] = *group_at(comparison->aggregates[side], facts);
    comparison->is_of_chosen_kernels =
        picks_kernels ||
        (comparison->facts[BEFORE].is_under_counters && comparison->facts[AFTER].is_under_counters);
    choose_basis(comparison);
    bool by_step = comparison->by_step;
    bool by_inputs = comparison->facts[BEFORE].has_shapes && comparison->facts[AFTER].has_shapes;
    comparison->kernels = match_items(comparison, ITEM_KERNEL, by_step, false);
    comparison->others = match_items(comparison, ITEM_OTHER_WORK, by_step, false);
    comparison->stages = match_items(comparison, ITEM_STAGE, false, false);
    if (has_items(comparison->aggregates[BEFORE], ITEM_OP) &&
        has_items(comparison->aggregates[AFTER], ITEM_OP))
        comparison->ops = match_items(comparison, ITEM_OP, by_step, by_inputs);
    comparison->ops_say_more =
        shared_share(&comparison->kernels) < 0.5 && shared_share(&comparison->ops) >= 0.5;
    shorten_names(&comparison->kernels, &comparison->result->arena);
}

bool compare_sides(struct aggregate *before, struct aggregate *after,
                   const struct diff_options *options, struct result *result, bool *fails_gate,
                   struct error *error) {
    SCOPED(comparison_free) struct comparison comparison = {{before, after}, .result = result};
    const char *empty = !has_times(before) ? "before" : !has_times(after) ? "after" : NULL;
    if (empty && !isnan(options->fail_above_pct))
        return error_set(error,
                         "the run %s has no GPU work or stages to compare, so the gate cannot "
                         "judge; check the capture and the filters",
                         empty);
    if (empty)
        result_note(result,
                    "The run %s has no GPU work or stages to compare. Check the filters, or "
                    "record some with `gpuscope record -- COMMAND`.",
                    empty);
    match_sides(&comparison, options->picks_kernels);
    warn_of_differences(&comparison);
    *fails_gate = compare_totals(&comparison, options, empty != NULL);
    if (!options->picks_work)
        list_batches(&comparison);
    if (comparison.ops_say_more)
        list_ops(&comparison);
    list_kernels(&comparison);
    if (!comparison.ops_say_more)
        list_ops(&comparison);
    list_others(&comparison);
    list_stages(&comparison);
    result->main_table = "kernels";
    if (!empty)
        note_method(&comparison);
    note_renamed(&comparison);
    return compare_metrics(&comparison, &options->metrics, error);
}
