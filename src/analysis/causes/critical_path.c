#include "analysis/causes/causes.h"

#include "analysis/timeline/steps.h"
#include "base/number.h"
#include "table/drawing.h"

enum { BAR_WIDTH = 20, COSTS_SHOWN = 12, STEPS_SHOWN = 8 };

static row_id node_process(const struct dag *dag, node_id work) {
    return dag->profile->devices.process[work_device(dag->profile, dag->nodes[work].row)];
}

struct step_window {
    int64_t number, start, end;
};

typedef VEC(struct step_window) window_list;

// The steps of a process that pass --step, on the host's clock.
static window_list choose_steps(const struct selection *selection, row_id process,
                                struct result *result) {
    const struct profile *profile = selection->profile;
    const struct steps *steps = &profile->steps;
    window_list chosen = {0};
    for (row_id step = 0; step < steps->count; step++) {
        if (steps->process[step] != process || !selection_admits_step(selection, step))
            continue;
        int64_t offset = steps->work[step] == NO_ROW
                             ? 0
                             : clock_offset(profile, work_device(profile, steps->work[step]));
        if (chosen.count == 0)
            note_inferred_steps(result, profile, step);
        vec_push(&chosen, (struct step_window){steps->number[step], steps->start[step] + offset,
                                               steps->end[step] + offset});
    }
    return chosen;
}

// The work that a process ends with, selected or not.
static node_id last_work(const struct dag *dag, node_id selected) {
    node_id last = selected;
    row_id process = node_process(dag, selected);
    for (node_id node = 0; node < dag->node_count; node++)
        if (dag->nodes[node].kind == NODE_WORK && node_end(dag, node) > node_end(dag, last) &&
            node_process(dag, node) == process)
            last = node;
    return last;
}

// From the start of the first chosen step to the end of the last. Empty if there is none.
static struct extent step_extent(const struct simulation *simulation, const window_list *steps) {
    struct extent extent = {INT64_MAX, INT64_MIN, NO_NODE};
    VEC_EACH(step, steps) {
        extent.start = min_i64(extent.start, step->start);
        extent.end = max_i64(extent.end, step->end);
    }
    if (extent.start < extent.end)
        extent.last = last_work(simulation->scenario->dag, simulation->run.last);
    return extent;
}

static void list_parts(const struct path *path, struct result *result) {
    static const struct column columns[] = {
        {"part", COLUMN_TEXT, DATA_ONLY},
        {"words", COLUMN_TEXT, TEXT_ONLY, "part"},
        {"time_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT},
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
    };
    int64_t length = path->end - path->start;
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

static void list_costs(const struct profile *profile, const struct path *path,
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
    find_path_costs(profile, path, true, &costs);
    VEC_EACH(cost, &costs.list) {
        table_text(table, cost->name);
        table_text(table, cost_name(cost));
        table_text(table, path_part_name(cost->part));
        table_int(table, cost->total);
        table_real(table, percent_of(cost->total, path->end - path->start));
        table_text(table, cost->source);
    }
}

// Steps are in start order, so the search for each one's first piece only moves forwards.
static void list_steps(const struct simulation *simulation, const window_list *steps,
                       struct extent extent, struct result *result) {
    static const struct column columns[] = {
        {"step", COLUMN_ID},
        {"duration_ns", COLUMN_NS},
        {"host_ns", COLUMN_NS},
        {"launch_latency_ns", COLUMN_NS, 0, "latency"},
        {"kernels_ns", COLUMN_NS},
        {"copies_ns", COLUMN_NS},
        {"communication_ns", COLUMN_NS, 0, "comm"},
        {"sync_latency_ns", COLUMN_NS, OPTIONAL, "sync"},
        {"unexplained_ns", COLUMN_NS, OPTIONAL},
    };
    struct table *table = result_table(result, "steps", NULL, columns);
    table->text_limit = STEPS_SHOWN;
    if (extent.last == NO_NODE)
        return;
    SCOPED(path_free) struct path path;
    trace_path(simulation, extent.last, extent.start, extent.end, &path);
    const struct path_piece *pieces = path.pieces.items;
    size_t first = 0;
    VEC_EACH(step, steps) {
        int64_t start = step->start, end = step->end, totals[PATH_PARTS] = {0};
        while (first < path.pieces.count && pieces[first].end <= start)
            first++;
        for (size_t i = first; i < path.pieces.count && pieces[i].start < end; i++)
            totals[pieces[i].part] += min_i64(pieces[i].end, end) - max_i64(pieces[i].start, start);
        table_int(table, step->number);
        table_int(table, end - start);
        for (enum path_part part = 0; part < PATH_PARTS; part++)
            table_int(table, totals[part]);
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
    struct extent run = simulation.run, steps = {.last = NO_NODE};
    SCOPED(path_free) struct path path = {0};
    window_list windows = {0};
    int64_t origin = 0;
    if (run.last != NO_NODE) {
        windows = choose_steps(selection, node_process(&dag, run.last), result);
        steps = step_extent(&simulation, &windows);
        bool by_steps = filter_picks_steps(selection->filter) && steps.last != NO_NODE;
        bool runs_late = by_steps && run.start + (run.end - run.start) / 2 > steps.end;
        if (runs_late)
            result_note(result, "The GPU ran most of this work after the step had ended on the "
                                "host, so the path covers the work's own span.");
        else if (!by_steps)
            result_note(result, "The path runs from the first GPU work to the last%s.",
                        steps.last == NO_NODE ? "" : "; --step N gives one step's");
        struct extent shown = by_steps && !runs_late ? steps : run;
        trace_path(&simulation, shown.last, shown.start, shown.end, &path);
        row_id device = work_device(profile, dag.nodes[run.last].row);
        origin = device_origin(profile, device);
        note_scope(&simulation, device, result);
    } else if (!filter_is_set(selection->filter)) {
        result_note(result, "This capture holds no GPU work, so there is no path through it. "
                            "Record some with `gpuscope record -- COMMAND`.");
    }
    list_parts(&path, result);
    list_costs(profile, &path, result);
    list_steps(&simulation, &windows, steps, result);
    vec_free(&windows);
    if (lists_chain)
        list_chain(profile, &path, origin, result);
    note_stack_overhead(result, profile, &path);
    note_assumptions(result, &dag.assumed);
}
