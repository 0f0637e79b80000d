#include "analysis/timeline/timeline.h"

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/cells.h"
#include "analysis/aggregate/event_cells.h"
#include "analysis/aggregate/marks.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/graph_replays.h"
#include "link/time_split.h"

enum { TEXT_ROWS = 10, SLOW_REPLAY_PERCENT = 10, TRANSFER_FAMILY = FAMILY_COUNT };

struct graph {
    const struct replay *first;
    size_t nodes; // of its largest replay
    int64_t launches, idle, calls, call_time, work_time;
    struct spread spans;
};

// Work goes by its label.
GROUP(node_total, NUMBERS(graph, label), KEPT(struct tally, time));
GROUP(inner_gap, NUMBERS(graph, after, before), KEPT(struct tally, idle));
GROUP(family_total, NUMBERS(graph, family), SUMS(time, count));

struct survey {
    const struct selection *selection;
    struct replay_list list;
    struct graph *graphs;      // by number
    struct time_split *splits; // by replay
    uint8_t *marks;            // by replay
    struct aggregate totals;
};

static int64_t call_time(const struct profile *profile, const struct replay *replay) {
    return replay->call == NO_ROW
               ? UNKNOWN
               : profile->calls.end[replay->call] - profile->calls.start[replay->call];
}

static void tally_replay(struct survey *survey, const struct replay *replay) {
    const struct profile *profile = survey->selection->profile;
    const struct work *work = &profile->work;
    struct graph *graph = &survey->graphs[replay->graph];
    row_id last = replay->work[0];
    for (size_t i = 0; i < replay->work_count; i++) {
        row_id row = replay->work[i];
        string_id label = work_label_id(profile, row);
        tally_add(&group_at(&survey->totals, node_total, replay->graph, label)->time,
                  work_duration(profile, row), row);
        if (work->start[row] > work->end[last])
            tally_add(&group_at(&survey->totals, inner_gap, replay->graph,
                                work_label_id(profile, last), label)
                           ->idle,
                      work->start[row] - work->end[last], row);
        last = work->end[row] >= work->end[last] ? row : last;
        graph->launches += work->kind[row] == WORK_KERNEL;
        add_to(&graph->work_time, work_duration(profile, row));
    }
}

static void measure_replays(struct survey *survey) {
    const struct replay *replays = survey->list.replays.items;
    size_t count = survey->list.replays.count;
    OWNED uint32_t *numbers = allocate(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        const struct replay *replay = &replays[i];
        struct graph *graph = &survey->graphs[numbers[i] = replay->graph];
        survey->splits[i] = split_time(survey->selection, replay->work, replay->work_count);
        graph->first = graph->first ? graph->first : replay;
        graph->nodes = max_size(graph->nodes, replay->nodes);
        add_to(&graph->idle, survey->splits[i].idle);
        if (replay->call != NO_ROW) {
            graph->calls++;
            add_to(&graph->call_time, call_time(survey->selection->profile, replay));
        }
        if (!replay->is_opaque)
            tally_replay(survey, replay);
    }
    OWNED uint32_t *order =
        order_by_group(count, numbers, survey->list.graph_count + 1, NULL, NULL);
    OWNED int64_t *spans = allocate(count, sizeof *spans);
    OWNED uint8_t *marks = allocate(count, sizeof *marks);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && numbers[order[end]] == numbers[order[first]]; end++)
            spans[end] = survey->splits[order[end]].span;
        mark_slow_repeats(spans + first, end - first, SLOW_REPLAY_PERCENT, marks + first);
        survey->graphs[numbers[order[first]]].spans = spread_of(spans + first, end - first);
        for (size_t i = first; i < end; i++)
            survey->marks[order[i]] = marks[i];
    }
}

static void list_graphs(const struct survey *survey, struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"graph", COLUMN_ID},
        {"graph_id", COLUMN_ID, DATA_ONLY},
        {"replays", COLUMN_COUNT},
        {"nodes", COLUMN_COUNT},
        {"launches", COLUMN_COUNT, DATA_ONLY},
        {"total_ns", COLUMN_NS},
        {"median_ns", COLUMN_NS},
        {"idle_ns", COLUMN_NS, DATA_ONLY},
        {"idle_pct", COLUMN_PERCENT, 0, "gaps"},
        {"mean_call_ns", COLUMN_NS, SPARSE, "launch call"},
        {"min_ns", COLUMN_NS, OPTIONAL},
        {"max_ns", COLUMN_NS, OPTIONAL},
        {"opaque", COLUMN_BOOL, OPTIONAL | SPARSE},
    };
    const struct profile *profile = survey->selection->profile;
    size_t count = survey->list.graph_count + 1;
    OWNED int64_t *totals = allocate(count, sizeof *totals);
    for (size_t i = 0; i < count; i++)
        totals[i] = survey->graphs[i].spans.total;
    OWNED uint32_t *order = order_descending(count, totals);
    struct table *table = result_table(result, "graphs", NULL, columns);
    for (size_t i = 0; i < count; i++) {
        const struct graph *graph = &survey->graphs[order[i]];
        if (!graph->first)
            continue;
        bool is_opaque = graph->first->is_opaque;
        int64_t id = rare_at(profile->work.graph, graph->first->work[0]);
        table_gpu(table, profile, graph->first->device);
        table_int(table, order[i]);
        table_int(table, id > 0 ? id : UNKNOWN);
        table_int(table, graph->spans.count);
        table_int(table, is_opaque ? UNKNOWN : (int64_t)graph->nodes);
        table_int(table, is_opaque ? UNKNOWN : graph->launches);
        table_int(table, graph->spans.total);
        table_int(table, graph->spans.median);
        table_int(table, is_opaque ? UNKNOWN : graph->idle);
        table_real(table, percent_of(is_opaque ? UNKNOWN : graph->idle, graph->spans.total));
        table_int(table, rounded_mean(graph->call_time, graph->calls));
        table_int(table, graph->spans.min);
        table_int(table, graph->spans.max);
        table_bool(table, is_opaque);
    }
}

// clang-format off
#define PER_REPLAY_COLUMNS                                                                         \
    {"total_ns", COLUMN_NS}, {"share_pct", COLUMN_PERCENT}, {"count", COLUMN_COUNT},               \
    {"per_replay_ns", COLUMN_NS, OPTIONAL}
// clang-format on

static void table_per_replay(struct table *table, const struct graph *graph, int64_t time,
                             int64_t count, int64_t whole) {
    table_int(table, time);
    table_real(table, percent_of(time, whole));
    table_int(table, count);
    table_int(table, rounded_mean(time, graph->spans.count));
}

static void list_families(struct survey *survey, node_total_list nodes, struct result *result) {
    static const struct column columns[] = {
        {"graph", COLUMN_ID}, {"family", COLUMN_TEXT}, PER_REPLAY_COLUMNS};
    FOR_EACH_GROUP(node, nodes) {
        row_id row = (row_id)node->time.example;
        bool is_kernel = survey->selection->profile->work.kind[row] == WORK_KERNEL;
        struct family_total *family =
            group_at(&survey->totals, family_total, node->graph,
                     is_kernel ? work_family(survey->selection, row) : TRANSFER_FAMILY);
        add_to(&family->time, node->time.total);
        family->count += node->time.count;
    }
    family_total_list families = groups_as_added(&survey->totals, family_total);
    rank_groups(families, time);
    struct table *table = result_table(result, "families", "By family", columns);
    table->text_limit = TEXT_ROWS;
    FOR_EACH_GROUP(total, families) {
        const struct graph *graph = &survey->graphs[total->graph];
        table_int(table, total->graph);
        table_text(table,
                   total->family == TRANSFER_FAMILY ? "transfer" : family_name(total->family));
        table_per_replay(table, graph, total->time, total->count, graph->work_time);
    }
}

static void list_kernels(struct survey *survey, node_total_list nodes, struct result *result) {
    static const struct column columns[] = {
        {"graph", COLUMN_ID}, KERNEL_NAME_COLUMNS, PER_REPLAY_COLUMNS};
    const struct profile *profile = survey->selection->profile;
    struct table *table = result_table(result, "kernels", "By kernel", columns);
    table->text_limit = TEXT_ROWS;
    FOR_EACH_GROUP(node, nodes) {
        const struct graph *graph = &survey->graphs[node->graph];
        table_int(table, node->graph);
        table_work_name(table, profile, (row_id)node->time.example);
        table_per_replay(table, graph, node->time.total, node->time.count, graph->work_time);
    }
}

static void list_gaps(struct survey *survey, struct result *result) {
    enum { GAP_ROWS = 5 };
    static const struct column columns[] = {
        {"graph", COLUMN_ID},   {"after", COLUMN_TEXT}, {"before", COLUMN_TEXT},
        {"idle_ns", COLUMN_NS}, {"gaps", COLUMN_COUNT}, {"max_ns", COLUMN_NS, OPTIONAL},
    };
    const struct profile *profile = survey->selection->profile;
    struct table *table = result_table(result, "gaps", "Gaps inside replays", columns);
    table->text_limit = GAP_ROWS;
    inner_gap_list gaps = groups_as_added(&survey->totals, inner_gap);
    rank_groups(gaps, idle.total);
    FOR_EACH_GROUP(gap, gaps) {
        table_int(table, gap->graph);
        table_text(table, text_of(profile, gap->after));
        table_text(table, text_of(profile, gap->before));
        table_int(table, gap->idle.total);
        table_int(table, gap->idle.count);
        table_int(table, gap->idle.max);
    }
}

static void list_replays(const struct survey *survey, bool is_shown, struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"graph", COLUMN_ID},
        {"start_ns", COLUMN_NS, MOMENT},
        {"duration_ns", COLUMN_NS},
        {"idle_ns", COLUMN_NS, SPARSE, "gaps"},
        {"nodes", COLUMN_COUNT, SPARSE},
        {"call_ns", COLUMN_NS, SPARSE, "launch call"},
        MARK_COLUMNS,
    };
    const struct profile *profile = survey->selection->profile;
    struct table *table = result_table(result, "replays", "Replays", columns);
    table->layout = is_shown ? LAYOUT_GRID : LAYOUT_HIDDEN;
    for (size_t i = 0; i < rows_wanted(result, survey->list.replays.count); i++) {
        const struct replay *replay = &survey->list.replays.items[i];
        table_gpu(table, profile, replay->device);
        table_int(table, replay->graph);
        table_int(table, survey->splits[i].start - device_origin(profile, replay->device));
        table_int(table, survey->splits[i].span);
        table_int(table, replay->is_opaque ? UNKNOWN : survey->splits[i].idle);
        table_int(table, replay->is_opaque ? UNKNOWN : (int64_t)replay->nodes);
        table_int(table, call_time(profile, replay));
        table_mark(table, survey->marks[i]);
    }
    table->omitted_rows = survey->list.replays.count - table_rows(table);
}

static void note_replays(const struct survey *survey, int64_t only_graph, struct result *result) {
    const struct profile *profile = survey->selection->profile;
    int64_t replays = (int64_t)survey->list.replays.count, inside = 0, all = 0, callless = 0;
    VEC_EACH(replay, &survey->list.replays) {
        callless += replay->call == NO_ROW && !replay->is_opaque;
        for (size_t i = 0; i < replay->work_count; i++)
            add_to(&inside, work_duration(profile, replay->work[i]));
    }
    FOR_EACH_SELECTED(row, survey->selection)
        add_to(&all, work_duration(profile, row));
    if (replays > 0)
        result_note(result, "%s %s %s of the time of all GPU work.%s", show_count(replays).text,
                    plural(replays, "replay holds", "replays hold"),
                    show_percent(percent_of(inside, all)).text,
                    only_graph == UNKNOWN ? " --graph N lists one graph's replays." : "");
    else if (survey->list.graph_count > 0)
        result_note(result, "No replay passes the filters. The graphs are numbered 1 to %u.",
                    survey->list.graph_count);
    else
        result_note(result, "This capture holds no graph replays.");
    if (callless > 0 && profile->calls.count > 0)
        result_note(result, "%s %s no launch call in the capture, and may be incomplete.",
                    show_count(callless).text, plural(callless, "replay has", "replays have"));
}

void analyze_graphs(const struct selection *selection, int64_t only_graph, struct result *result) {
    struct survey survey = {selection};
    find_replays(selection, &survey.list);
    size_t kept = 0;
    VEC_EACH(replay, &survey.list.replays)
        if (only_graph == UNKNOWN || only_graph == replay->graph)
            survey.list.replays.items[kept++] = *replay;
    survey.list.replays.count = kept;
    OWNED struct graph *graphs = NEW(struct graph, survey.list.graph_count + 1UL);
    OWNED struct time_split *splits = NEW(struct time_split, kept);
    OWNED uint8_t *marks = NEW(uint8_t, kept);
    survey.graphs = graphs, survey.splits = splits, survey.marks = marks;
    measure_replays(&survey);
    list_graphs(&survey, result);
    node_total_list nodes = groups_as_added(&survey.totals, node_total);
    rank_groups(nodes, time.total);
    list_families(&survey, nodes, result);
    list_kernels(&survey, nodes, result);
    list_gaps(&survey, result);
    list_replays(&survey, only_graph != UNKNOWN, result);
    note_replays(&survey, only_graph, result);
    aggregate_free(&survey.totals);
    replay_list_free(&survey.list);
}
