#include "analysis/causes/causes.h"

#include "base/number.h"
#include "base/parallel.h"

static void list_devices(const struct simulation *before, const struct simulation *after,
                         struct result *result) {
    static const struct column columns[] = {
        {"rank", COLUMN_ID},         {"device", COLUMN_ID},    {"recorded_ns", COLUMN_NS},
        {"predicted_ns", COLUMN_NS}, {"saving_ns", COLUMN_NS},
    };
    const struct profile *profile = before->scenario->dag->profile;
    struct table *table = result_table(result, "devices", NULL, columns);
    for (row_id device = 0; device < profile->devices.count; device++) {
        if (before->devices[device].last == NO_NODE)
            continue;
        int64_t recorded = extent_length(&before->devices[device]);
        int64_t predicted = extent_length(&after->devices[device]);
        table_int(table, profile->devices.rank[device]);
        table_int(table, profile->devices.number[device]);
        table_int(table, recorded);
        table_int(table, predicted);
        table_int(table, recorded - predicted);
    }
    table->layout = table_rows(table) > 1 ? LAYOUT_GRID : LAYOUT_HIDDEN;
}

static void list_parts(const struct path *before, const struct path *after, struct result *result) {
    static const struct column columns[] = {
        {"part", COLUMN_TEXT, DATA_ONLY},
        {"words", COLUMN_TEXT, TEXT_ONLY, "critical path"},
        {"recorded_ns", COLUMN_NS},
        {"predicted_ns", COLUMN_NS},
    };
    struct table *table = result_table(result, "parts", NULL, columns);
    for (enum path_part part = 0; part < PATH_PARTS; part++) {
        if (before->totals[part] == 0 && after->totals[part] == 0)
            continue;
        table_text(table, path_part_name(part));
        table_text(table, path_part_words(part));
        table_int(table, before->totals[part]);
        table_int(table, after->totals[part]);
    }
}

static void predict(struct table *table, const struct selection *selection, int64_t recorded,
                    int64_t predicted, const struct path *after) {
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(selection, after, false, &costs);
    SCOPED(text_free) struct text limit = {0};
    describe_limit(&limit, after, &costs);
    table_int(table, recorded);
    table_int(table, predicted);
    table_int(table, recorded - predicted);
    table_real(table, percent_of(recorded - predicted, recorded));
    table_real(table, predicted > 0 ? (double)recorded / (double)predicted : NAN);
    table_text(table, predicted > 0 ? path_part_name(largest_part(after)) : NULL);
    table_text(table, predicted > 0 ? limit.bytes : NULL);
}

// Says why cutting GPU time gained little, since that is the answer that surprises.
static void note_small_gain(const struct dag *dag, const struct scenario *scenario, int64_t saving,
                            const struct path *after, struct result *result) {
    int64_t cut = 0;
    for (node_id node = 0; node < dag->node_count; node++)
        if (dag->is_selected[node])
            cut = add_capped(cut,
                             max_i64(dag->recorded.duration[node] - scenario->duration[node], 0));
    if (cut > 0 && saving < cut / 2)
        result_note(result, "This cuts %s of GPU work but saves %s, because %s.",
                    show_duration(cut).text, saving > 0 ? show_duration(saving).text : "nothing",
                    largest_part(after) == PATH_HOST
                        ? "the GPU then only waits longer for the host"
                        : "most of that work is not on the critical path");
}

struct outcome {
    const struct scenario *scenario;
    struct simulation simulation;
    struct path path;
};

static void find_outcome(void *outcomes, size_t index) {
    struct outcome *outcome = ((struct outcome **)outcomes)[index];
    simulate(&outcome->simulation, outcome->scenario);
    trace_run(&outcome->simulation, &outcome->path);
}

static void outcome_free(struct outcome *outcome) {
    simulation_free(&outcome->simulation);
    path_free(&outcome->path);
}

bool analyze_whatif(const struct selection *selection, const struct change *changes, size_t count,
                    struct result *result, struct error *error) {
    static const struct column prediction_columns[] = {
        {"recorded_ns", COLUMN_NS},
        {"predicted_ns", COLUMN_NS},
        {"saving_ns", COLUMN_NS},
        {"saving_pct", COLUMN_PERCENT, 0, "share saved"},
        {"speedup", COLUMN_REAL},
        {"limit", COLUMN_TEXT, DATA_ONLY},
        {"limit_detail", COLUMN_TEXT, WRAPS, "then limited by"},
    };
    struct table *prediction = result_table(result, "prediction", NULL, prediction_columns);
    prediction->layout = LAYOUT_RECORD;
    SCOPED(dag_free) struct dag dag;
    dag_build(&dag, selection, false);
    struct scenario scenario = scenario_make(&dag);
    bool has_work = selection->work.count > 0;
    bool made = apply_changes(&dag, changes, has_work ? count : 0, &scenario, result, error);
    SCOPED(outcome_free) struct outcome before = {&dag.recorded}, after = {&scenario};
    parallel_for(2, threads_for(dag.node_count, selection->threads), find_outcome,
                 (struct outcome *[]){&before, &after});
    int64_t recorded = before.simulation.time, predicted = after.simulation.time;
    if (has_work)
        predict(prediction, selection, recorded, predicted, &after.path);
    else if (!filter_is_set(selection->filter))
        result_note(result, "This capture holds no GPU work to simulate. Record some with "
                            "`gpuscope record -- COMMAND`.");
    list_parts(&before.path, &after.path, result);
    list_devices(&before.simulation, &after.simulation, result);
    if (has_work)
        result_note(result, "This is the time %s.",
                    describe_time(&before.simulation, &result->arena));
    if (has_work && count == 0)
        result_note(result, "Nothing was changed. Try --speedup PATTERN=FACTOR, --remove PATTERN, "
                            "--no-launch-overhead or --no-sync.");
    note_small_gain(&dag, &scenario, recorded - predicted, &after.path, result);
    note_stack_overhead(result, selection->profile, &after.path);
    note_assumptions(result, &before.simulation);
    scenario_free(&scenario);
    return made;
}
