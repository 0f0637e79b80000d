#include "analysis/causes/changes.h"

#include "analysis/aggregate/event_cells.h"
#include "analysis/causes/as_graphs.h"
#include "base/number.h"
#include "base/pattern.h"
#include "link/inside.h"

struct experiment {
    const struct dag *dag;
    struct scenario *scenario;
    // What patterns leave of each duration: 1 as recorded, 0 if removed.
    double *work_factor;  // by row of work
    double *range_factor; // by string id
    bool changes_ranges;
    struct table *table;
    struct result *result;
};

static void add_change(struct experiment *experiment, const char *change, const char *target,
                       int64_t count, int64_t gpu_time, int64_t host_time) {
    table_text(experiment->table, change);
    table_text(experiment->table, target);
    table_int(experiment->table, count);
    table_int(experiment->table, gpu_time);
    table_int(experiment->table, host_time);
}

// What a pattern names: kernels and other work, or else ranges on the host.
struct matches {
    bool *kernels;    // by kernel row
    bool *work_names; // by string id
    bool *ranges;     // by string id
    bool names_ranges;
};

static void matches_free(struct matches *matches) {
    free(matches->kernels);
    free(matches->work_names);
    free(matches->ranges);
}

static bool matches_work(const struct profile *profile, const struct matches *matches, row_id row) {
    row_id kernel = profile->work.kernel[row];
    return kernel == NO_ROW ? matches->work_names[profile->work.name[row]]
                            : matches->kernels[kernel];
}

// A range's full name beats part of a kernel's; otherwise GPU work comes first.
static bool find_matches(const struct profile *profile, const char *pattern,
                         struct matches *matches, struct error *error) {
    size_t strings = pool_id_limit(&profile->strings);
    *matches =
        (struct matches){NEW(bool, profile->kernels.count), NEW(bool, strings), NEW(bool, strings)};
    OWNED struct candidate *names = NEW(struct candidate, strings);
    for (row_id row = 0; row < profile->work.count; row++)
        if (profile->work.kernel[row] == NO_ROW)
            names[profile->work.name[row]].name = text_of(profile, profile->work.name[row]);
    if (!match_kernels(profile, pattern, matches->kernels, error) ||
        !pattern_match(pattern, names, strings, matches->work_names, error) ||
        !match_ranges(profile, ~(1U << RANGE_STEP), pattern, matches->ranges, error))
        return false;
    bool names_kernel = false;
    for (row_id row = 0; row < profile->kernels.count; row++)
        names_kernel |= equals(text_of(profile, profile->kernels.name[row]) ?: "", pattern) ||
                        equals(text_of(profile, profile->kernels.short_name[row]) ?: "", pattern);
    if (names_kernel)
        memset(matches->work_names, 0, strings);
    bool has_work = memchr(matches->kernels, true, profile->kernels.count) ||
                    memchr(matches->work_names, true, strings);
    string_id whole = pool_find(&profile->strings, pattern, strlen(pattern));
    matches->names_ranges = !has_work || (!names_kernel && whole && matches->ranges[whole]);
    if (has_work || memchr(matches->ranges, true, strings))
        return true;
    return error_set(error,
                     "no kernel, copy, operator, module, region or frame matches '%s'; "
                     "`gpuscope kernels` and `gpuscope ops` list names",
                     pattern);
}

static bool mark_pattern(struct experiment *experiment, const struct change *change,
                         struct error *error) {
    const struct selection *selection = experiment->dag->selection;
    const struct profile *profile = selection->profile;
    const struct ranges *ranges = &profile->ranges;
    SCOPED(matches_free) struct matches matches;
    if (!find_matches(profile, change->pattern, &matches, error))
        return false;
    OWNED struct chosen_ranges *chosen = choose_ranges(profile, ~0U, matches.ranges);
    double factor = change->kind == CHANGE_REMOVE ? 0 : 1 / change->speedup;
    int64_t count = 0, gpu_time = 0, host_time = matches.names_ranges ? 0 : UNKNOWN;
    for (row_id row = 0; row < profile->work.count; row++) {
        node_id node = experiment->dag->work_node[row];
        if (node == NO_NODE ||
            !(matches.names_ranges ? is_inside(profile, work_place(profile, row), chosen)
                                   : matches_work(profile, &matches, row)))
            continue;
        experiment->work_factor[row] *= factor;
        if (experiment->dag->is_selected[node]) {
            count += !matches.names_ranges;
            add_to(&gpu_time, work_duration(profile, row));
        }
    }
    for (size_t id = 0; matches.names_ranges && id < pool_id_limit(&profile->strings); id++)
        experiment->range_factor[id] *= matches.ranges[id] ? factor : 1;
    for (row_id row = 0; matches.names_ranges && row < ranges->count; row++) {
        struct place around = {ranges->parent[row], ranges->thread[row], ranges->start[row]};
        if (matches.ranges[ranges->name[row]] && !is_inside(profile, around, chosen) &&
            selection_has_range(selection, row)) {
            count++;
            add_to(&host_time, ranges->end[row] - ranges->start[row]);
        }
    }
    experiment->changes_ranges |= matches.names_ranges;
    OWNED char *words = change->kind == CHANGE_REMOVE
                            ? format_string("remove %s", change->pattern)
                            : format_string("speed up %s by %g", change->pattern, change->speedup);
    add_change(experiment, words, matches.names_ranges ? "host code and its GPU work" : "GPU work",
               count, gpu_time, host_time);
    return true;
}

// A range inside one of the same name, as in recursion, is only changed once; so is an overlap.
static void apply_range_factors(struct experiment *experiment) {
    const struct profile *profile = experiment->dag->profile;
    const struct ranges *ranges = &profile->ranges;
    OWNED float *left = allocate(ranges->count, sizeof *left);
    for (row_id row = 0, last = NO_ROW; row < ranges->count; row++) {
        row_id parent = ranges->parent[row];
        double outer = parent == NO_ROW ? 1 : left[parent];
        double own = experiment->range_factor[ranges->name[row]];
        for (; own != 1 && parent != NO_ROW; parent = ranges->parent[parent])
            own = experiment->range_factor[ranges->name[parent]] == own ? 1 : own;
        left[row] = (float)(outer * own);
        if (own == 1)
            continue;
        bool goes_on = outer == 1 && last != NO_ROW &&
                       ranges->thread[last] == ranges->thread[row] &&
                       experiment->range_factor[ranges->name[last]] == own;
        int64_t from = max_i64(ranges->start[row], goes_on ? ranges->end[last] : INT64_MIN);
        if (from >= ranges->end[row])
            continue;
        cut_host_time(experiment->scenario, ranges->thread[row], from, ranges->end[row],
                      outer - outer * own);
        last = outer == 1 ? row : last;
    }
    for (row_id call = 0; call < profile->calls.count; call++)
        if (profile->calls.range[call] != NO_ROW && left[profile->calls.range[call]] == 0)
            drop_wait(experiment->scenario, call);
}

// A launch goes with its work, unless it has other work to launch or lies in a removed range.
static void apply_work_factors(struct experiment *experiment) {
    const struct profile *profile = experiment->dag->profile;
    OWNED bool *is_needed = NEW(bool, profile->calls.count);
    for (row_id row = 0; row < profile->work.count; row++) {
        double factor = experiment->work_factor[row];
        if (factor == 0)
            remove_work(experiment->scenario, row);
        else if (factor != 1)
            scale_work(experiment->scenario, row, factor);
        if (factor != 0 && profile->work.call[row] != NO_ROW)
            is_needed[profile->work.call[row]] = true;
    }
    for (row_id call = 0; call < profile->calls.count; call++) {
        if (profile->calls.work[call] == NO_ROW || is_needed[call])
            continue;
        bool is_cut = false;
        FOR_EACH_OPEN_RANGE(range, profile, call_place(profile, call))
            is_cut |= experiment->range_factor[profile->ranges.name[range]] == 0;
        if (!is_cut)
            remove_call(experiment->scenario, call);
    }
}

static void remove_launch_overhead(struct experiment *experiment) {
    const struct dag *dag = experiment->dag;
    const struct calls *calls = &dag->profile->calls;
    int64_t count = 0, host_time = 0;
    for (node_id id = 0; id < dag->node_count; id++) {
        const struct node *node = &dag->nodes[id];
        if (node->kind == NODE_SUBMIT) {
            remove_call(experiment->scenario, node->row);
            count += dag->is_selected[id];
            if (dag->is_selected[id])
                add_to(&host_time, calls->end[node->row] - calls->start[node->row]);
        }
        FOR_EACH_EDGE(edge, dag, id)
            if (node->kind == NODE_WORK && !dag->edges[edge].delay)
                experiment->scenario->lag[edge] = min_i64(experiment->scenario->lag[edge], 0);
    }
    add_change(experiment, "no launch overhead", "launch calls and latency", count, UNKNOWN,
               host_time);
}

static void remove_syncs(struct experiment *experiment) {
    const struct dag *dag = experiment->dag;
    const struct calls *calls = &dag->profile->calls;
    int64_t count = 0, host_time = 0;
    for (node_id id = 0; id < dag->node_count; id++) {
        const struct node *node = &dag->nodes[id];
        if (node->kind == NODE_RESUME && drop_wait(experiment->scenario, node->row) &&
            dag->is_selected[id]) {
            count++;
            add_to(&host_time, calls->end[node->row] - calls->start[node->row]);
        }
    }
    add_change(experiment, "no sync", "calls that wait for the GPU", count, UNKNOWN, host_time);
}

static void list_obstacles(const struct profile *profile, const struct conversion *conversion,
                           struct result *result) {
    static const struct column columns[] = {
        {"obstacle", COLUMN_TEXT, NEVER_CUT},   {"count", COLUMN_COUNT},
        {"call", COLUMN_TEXT, SPARSE, "first"}, CALLER_COLUMNS,
        {"remedy", COLUMN_TEXT, WRAPS},
    };
    struct table *table = result_table(result, "obstacles", "In the way of a capture", columns);
    SCOPED(origins_free) struct origins origins = {.profile = profile};
    for (enum obstacle_kind kind = 0; kind < OBSTACLE_KINDS; kind++) {
        row_id call = kind == OBSTACLE_SHAPES ? NO_ROW : conversion->obstacles[kind].call;
        if (conversion->obstacles[kind].count == 0)
            continue;
        table_text(table, obstacle_name(kind));
        table_int(table, conversion->obstacles[kind].count);
        table_text(table, call == NO_ROW ? NULL : text_of(profile, profile->calls.name[call]));
        table_caller(table, profile,
                     caller_at(&origins, call_place(profile, call),
                               call == NO_ROW ? NO_ROW : profile->calls.op[call]));
        table_text(table, obstacle_remedy(kind));
    }
    if (conversion->launches > 0 && profile->steps.count == 0)
        result_note(result, "No step was found, and a graph only gains where its launches repeat.");
    else if (conversion->launches > 0 && table_rows(table) == 0)
        result_note(result,
                    "Nothing in the capture stands in the way of capturing each step as a graph.");
    if (conversion->obstacles[OBSTACLE_SYNC].count)
        result_note(
            result,
            "Waits stay, and split a step into several graphs; add --no-sync to drop them too.");
}

static void use_graphs(struct experiment *experiment) {
    SCOPED(activities_free) struct activities activities;
    find_activities(experiment->dag, &activities);
    struct conversion conversion = replay_as_graphs(experiment->scenario, &activities);
    OWNED char *target =
        format_string("launches, which become %s %s", show_count(conversion.replays).text,
                      plural(conversion.replays, "replay", "replays"));
    add_change(experiment, "graphs", target, conversion.launches, UNKNOWN, conversion.host_time);
    list_obstacles(experiment->dag->profile, &conversion, experiment->result);
}

static bool make_changes(struct experiment *experiment, const struct change *changes, size_t count,
                         struct error *error) {
    const struct profile *profile = experiment->dag->profile;
    size_t strings = pool_id_limit(&profile->strings);
    OWNED double *factors = allocate(profile->work.count + strings, sizeof *factors);
    for (size_t i = 0; i < profile->work.count + strings; i++)
        factors[i] = 1;
    experiment->work_factor = factors;
    experiment->range_factor = factors + profile->work.count;
    unsigned done = 0;
    for (const struct change *change = changes; change < changes + count; change++) {
        if (change->pattern && !mark_pattern(experiment, change, error))
            return false;
        if (change->kind == CHANGE_NO_LAUNCH_OVERHEAD && !(done >> change->kind & 1))
            remove_launch_overhead(experiment);
        if (change->kind == CHANGE_NO_SYNC && !(done >> change->kind & 1))
            remove_syncs(experiment);
        if (change->kind == CHANGE_GRAPHS && !(done >> change->kind & 1))
            use_graphs(experiment);
        done |= 1U << change->kind;
    }
    if (experiment->changes_ranges)
        apply_range_factors(experiment);
    apply_work_factors(experiment);
    return true;
}

bool apply_changes(const struct dag *dag, const struct change *changes, size_t count,
                   struct scenario *scenario, struct result *result, struct error *error) {
    static const struct column columns[] = {
        {"change", COLUMN_TEXT, WRAPS},
        {"target", COLUMN_TEXT, OPTIONAL, "applies to"},
        {"count", COLUMN_COUNT},
        {"gpu_ns", COLUMN_NS, SPARSE, "GPU time"},
        {"host_ns", COLUMN_NS, SPARSE, "host time"},
    };
    struct experiment experiment = {
        dag, scenario, .table = result_table(result, "changes", NULL, columns), .result = result};
    return make_changes(&experiment, changes, count, error);
}
