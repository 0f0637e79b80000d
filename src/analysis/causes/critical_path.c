#include "analysis/causes/causes.h"

#include "analysis/timeline/steps.h"
#include "base/number.h"
#include "table/drawing.h"

enum { BAR_WIDTH = 20, COSTS_SHOWN = 12, STEPS_SHOWN = 8 };

static void list_parts(const struct path *path, struct result *result) {
    static const struct column columns[] = {
        {"part", COLUMN_TEXT, DATA_ONLY},
        {"words", COLUMN_TEXT, TEXT_ONLY, "part"},
        {"time_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT},
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
    };
    int64_t length = path->length;
    const char *title =
        arena_format(&result->arena, "The critical path takes %s", show_duration(length).text);
    struct table *table = result_table(result, "parts", title, columns);
    for (enum path_part part = 0; part < PATH_PARTS; part++) {
        if (path->totals[part] == 0)
            continue;
        table_text(table, path_part_name(part));
        table_text(table, path_part_words(part));
        table_int(table, path->totals[part]);
        table_real(table, percent_of(path->totals[part], length));
        table_bar(table, percent_of(path->totals[part], length), BAR_WIDTH);
    }
}

static void list_costs(const struct selection *selection, const struct path *path,
                       struct result *result) {
    static const struct column columns[] = {
        {"name", COLUMN_TEXT, DATA_ONLY},
        {"words", COLUMN_TEXT, TEXT_ONLY, "on the path"},
        {"part", COLUMN_TEXT},
        {"time_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT},
        {"source", COLUMN_TEXT, OPTIONAL | SPARSE | KEEPS_END},
    };
    struct table *table = result_table(result, "contributors", NULL, columns);
    table->text_limit = COSTS_SHOWN;
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(selection, path, true, &costs);
    VEC_EACH(cost, &costs.list) {
        table_text(table, cost->name);
        table_text(table, cost_name(cost));
        table_text(table, path_part_name(cost->part));
        table_int(table, cost->total);
        table_real(table, percent_of(cost->total, path->length));
        table_text(table, cost->source);
    }
}

// Steps are in start order, so the search for each one's first piece only moves forwards.
static void list_steps(const struct simulation *simulation, const struct path *path,
                       struct result *result) {
    static const struct column columns[] = {
        {"step", COLUMN_ID},
        {"period_ns", COLUMN_NS},
        {"duration_ns", COLUMN_NS, DATA_ONLY},
        {"host_ns", COLUMN_NS},
        {"launch_latency_ns", COLUMN_NS, 0, "latency"},
        {"kernels_ns", COLUMN_NS},
        {"copies_ns", COLUMN_NS},
        {"communication_ns", COLUMN_NS, 0, "comm"},
        {"sync_latency_ns", COLUMN_NS, OPTIONAL, "sync"},
        {"unexplained_ns", COLUMN_NS, OPTIONAL},
        {"other_process_ns", COLUMN_NS, OPTIONAL},
        {"unrecorded_ns", COLUMN_NS, OPTIONAL},
    };
    const struct dag *dag = simulation->scenario->dag;
    const struct steps *steps = &dag->profile->steps;
    struct table *table = result_table(result, "steps", NULL, columns);
    table->text_limit = STEPS_SHOWN;
    const struct path_piece *pieces = path->pieces.items;
    size_t first = 0;
    for (row_id step = 0; simulation->run.last != NO_NODE && step < steps->count; step++) {
        int64_t start = simulation->steps[step].start, end = simulation->steps[step].end,
                totals[PATH_PARTS] = {0};
        if (steps->process[step] != node_process(dag, simulation->run.last) ||
            start < path->start || end > path->end || (dag->counts_step && !dag->counts_step[step]))
            continue;
        if (table_rows(table) == 0)
            note_inferred_steps(result, dag->profile, step);
        while (first < path->pieces.count && pieces[first].end <= start)
            first++;
        for (size_t i = first; i < path->pieces.count && pieces[i].start < end; i++)
            totals[pieces[i].part] += min_i64(pieces[i].end, end) - max_i64(pieces[i].start, start);
        table_int(table, steps->number[step]);
        table_int(table, end - start);
        table_int(table, steps->end[step] - steps->start[step]);
        for (enum path_part part = 0; part < PATH_PARTS; part++)
            table_int(table, totals[part]);
        table_int(table, simulation->steps[step].unrecorded);
    }
    if (table_rows(table) == 1)
        table->layout = LAYOUT_HIDDEN;
}

static void list_chain(const struct profile *profile, const struct path *path, int64_t origin,
                       struct result *result) {
    static const struct column columns[] = {
        {"start_ns", COLUMN_NS},         {"time_ns", COLUMN_NS},
        {"part", COLUMN_TEXT},           {"name", COLUMN_TEXT},
        {"stream", COLUMN_ID, OPTIONAL}, {"thread", COLUMN_ID, OPTIONAL | SPARSE},
    };
    struct table *table = result_table(result, "chain", NULL, columns);
    result->main_table = "chain";
    row_id hint = 0;
    VEC_EACH(piece, &path->pieces) {
        if (result->row_budget && table_rows(table) >= result->row_budget) {
            table->omitted_rows++;
            continue;
        }
        const char *name = piece->work == NO_ROW ? NULL : work_label(profile, piece->work);
        if (piece->thread != NO_ROW) {
            int64_t middle = piece->start + (piece->end - piece->start) / 2;
            name = range_name(profile, place_at(profile, piece->thread, middle, &hint).range);
        }
        table_int(table, piece->start - origin);
        table_int(table, piece->end - piece->start);
        table_text(table, path_part_name(piece->part));
        table_text(table, name);
        table_int(table, piece->work == NO_ROW
                             ? UNKNOWN
                             : profile->streams.number[profile->work.stream[piece->work]]);
        table_int(table, piece->thread == NO_ROW ? UNKNOWN : profile->threads.tid[piece->thread]);
    }
}

static void note_scope(const struct simulation *simulation, row_id device, struct result *result) {
    const struct profile *profile = simulation->scenario->dag->profile;
    for (row_id other = 0; other < profile->devices.count; other++)
        if (simulation->devices[other].last != NO_NODE &&
            profile->devices.rank[other] != profile->devices.rank[device])
            result_note(result,
                        "This is the path of rank %s, which took longest; --rank picks another.",
                        show_count(profile->devices.rank[device]).text);
}

void analyze_critical_path(const struct selection *selection, bool lists_chain,
                           struct result *result) {
    const struct profile *profile = selection->profile;
    SCOPED(dag_free) struct dag dag;
    dag_build(&dag, selection, false);
    SCOPED(simulation_free) struct simulation simulation = {0};
    simulate(&simulation, &dag.recorded);
    struct extent run = simulation.run;
    SCOPED(path_free) struct path path;
    trace_run(&simulation, &path);
    int64_t origin = 0;
    if (run.last != NO_NODE) {
        result_note(result, "The path runs from %s.",
                    dag.counts_step ? "the start of the first step to the end of the last"
                                    : "the first GPU work to the last");
        row_id device = work_device(profile, dag.nodes[run.last].row);
        origin = device_origin(profile, device);
        note_scope(&simulation, device, result);
    } else if (!filter_is_set(selection->filter)) {
        result_note(result, "This capture holds no GPU work, so there is no path through it. "
                            "Record some with `gpuscope record -- COMMAND`.");
    }
    list_parts(&path, result);
    list_costs(selection, &path, result);
    list_steps(&simulation, &path, result);
    if (lists_chain)
        list_chain(profile, &path, origin, result);
    note_stack_overhead(result, profile, &path);
    note_assumptions(result, &simulation);
}
