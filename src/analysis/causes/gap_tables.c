#include "analysis/causes/causes.h"

#include "analysis/aggregate/event_cells.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/stats.h"
#include "link/inside.h"
#include "link/steps.h"
#include "table/drawing.h"

enum { TEXT_ROWS = 10, PAIR_ROWS = 5 };

// By row of work: whether a pattern names it or something that launched it. NULL on failure.
static bool *match_work(const struct profile *profile, const char *pattern, struct error *error) {
    const unsigned kinds = 1U << RANGE_OPERATOR | 1U << RANGE_MODULE | 1U << RANGE_REGION;
    OWNED bool *names = NEW(bool, pool_id_limit(&profile->strings));
    OWNED bool *kernels = NEW(bool, profile->kernels.count);
    if (!match_ranges(profile, kinds, pattern, names, error))
        return NULL;
    // Kernels are often named after operators, so they count only where no range has the name.
    bool names_range = memchr(names, true, pool_id_limit(&profile->strings));
    if (!names_range && !match_kernels(profile, pattern, kernels, error))
        return NULL;
    OWNED struct chosen_ranges *chosen = choose_ranges(profile, kinds, names);
    bool *matched = NEW(bool, profile->work.count);
    for (row_id row = 0; row < profile->work.count; row++) {
        row_id kernel = profile->work.kernel[row];
        matched[row] = names_range ? is_inside(profile, work_place(profile, row), chosen)
                                   : kernel != NO_ROW && kernels[kernel];
    }
    return matched;
}

// Leaves `closes` set for all work from just after one that `opens` to the next that `closes`.
static void fill_stretches(const struct profile *profile, const bool *opens, bool *closes) {
    row_id opened = NO_ROW;
    for (row_id row = 0; row < profile->work.count; row++) {
        bool ends_one = closes[row] && opened != NO_ROW &&
                        work_device(profile, opened) == work_device(profile, row);
        closes[row] = false;
        if (ends_one) {
            memset(closes + opened + 1, true, row - opened);
            opened = NO_ROW;
        }
        opened = opens[row] ? row : opened;
    }
}

static bool keep_bounded(const struct profile *profile, struct gap_bounds bounds,
                         struct gap_list *list, struct error *error) {
    OWNED bool *opens = bounds.after ? match_work(profile, bounds.after, error) : NULL;
    OWNED bool *closes = bounds.before ? match_work(profile, bounds.before, error) : NULL;
    if ((bounds.after && !opens) || (bounds.before && !closes))
        return false;
    if (!opens && !closes)
        return true;
    if (opens && closes)
        fill_stretches(profile, opens, closes);
    size_t kept = 0;
    VEC_EACH(gap, &list->gaps) {
        if (closes ? closes[gap->after] : opens[gap->before]) {
            list->gaps.items[kept++] = *gap;
            continue;
        }
        for (enum gap_cause cause = 0; cause < GAP_FILTERED; cause++)
            list->by_cause[cause] -= gap_part(gap, cause);
        add_to(&list->by_cause[GAP_FILTERED], gap->end - gap->start);
    }
    list->gaps.count = kept;
    return true;
}

static void list_causes(const struct gap_list *list, named_culprit_list culprits,
                        struct result *result) {
    enum { BAR_WIDTH = 10 };
    static const char *const meanings[] = {
        [GAP_HOST] = "the host had not launched yet",
        [GAP_SYNC] = "the host had waited for the GPU",
        [GAP_STREAM_WAIT] = "waiting on another stream",
        [GAP_LATENCY] = "launched, and on its way",
        [GAP_UNKNOWN] = "the capture does not say why",
        [GAP_PROFILER] = "the profiler held the host up",
        [GAP_OTHER_PROCESS] = "another process had the GPU",
        [GAP_FILTERED] = "left out by the filters",
    };
    static const struct column columns[] = {
        {"cause", COLUMN_TEXT, NEVER_CUT},
        {"idle_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT},
        {"gaps", COLUMN_COUNT},
        {"meaning", COLUMN_TEXT, TEXT_ONLY | OPTIONAL, ""},
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
    };
    int64_t counts[GAP_CAUSES] = {[GAP_FILTERED] = UNKNOWN};
    FOR_EACH_GROUP(culprit, culprits)
        counts[culprit->cause] += culprit->idle.count;
    struct table *table = result_table(result, "causes", NULL, columns);
    size_t count;
    OWNED uint32_t *order = largest_values(list->by_cause, GAP_CAUSES, 0, &count);
    for (size_t i = 0; i < count && list->by_cause[order[i]] > 0; i++) {
        double share = percent_of(list->by_cause[order[i]], list->idle);
        table_text(table, gap_cause_name(order[i]));
        table_int(table, list->by_cause[order[i]]);
        table_real(table, share);
        table_int(table, counts[order[i]]);
        table_text(table, meanings[order[i]]);
        table_bar(table, share, BAR_WIDTH);
    }
}

// clang-format off
#define CULPRIT_COLUMNS                                                                            \
    {"cause", COLUMN_TEXT, NEVER_CUT}, {"culprit", COLUMN_TEXT},                                   \
    {"culprit_kind", COLUMN_TEXT, DATA_ONLY}
// clang-format on

static void table_culprit(struct table *table, enum gap_cause cause, const char *name,
                          enum culprit_kind kind) {
    table_borrowed_text(table, gap_cause_name(cause));
    table_text(table, name && *name ? name : NULL);
    table_borrowed_text(table, culprit_kind_name(kind));
}

static void list_culprits(struct blamer *blamer, const struct gap_list *list,
                          named_culprit_list culprits, struct result *result) {
    static const struct column columns[] = {
        CULPRIT_COLUMNS,
        {"idle_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT},
        {"gaps", COLUMN_COUNT},
        {"source", COLUMN_TEXT, OPTIONAL | SPARSE | KEEPS_END},
        {"max_ns", COLUMN_NS, OPTIONAL},
    };
    struct table *table = result_table(result, "culprits", "By culprit", columns);
    table->text_limit = TEXT_ROWS;
    FOR_EACH_GROUP(culprit, culprits) {
        gap_culprit(blamer, &list->gaps.items[culprit->idle.example], culprit->cause);
        table_culprit(table, culprit->cause, culprit->name, culprit->kind);
        table_int(table, culprit->idle.total);
        table_real(table, percent_of(culprit->idle.total, list->idle));
        table_int(table, culprit->idle.count);
        table_text(table, origin_source(&blamer->origins, blamer->place));
        table_int(table, culprit->idle.max);
    }
}

static void list_longest(struct blamer *blamer, const struct gap_list *list,
                         struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"start_ns", COLUMN_NS, MOMENT},
        {"duration_ns", COLUMN_NS},
        CULPRIT_COLUMNS,
        {"next", COLUMN_TEXT, OPTIONAL},
        {"previous", COLUMN_TEXT, OPTIONAL},
        {"host_ns", COLUMN_NS, DATA_ONLY},
        {"sync_ns", COLUMN_NS, DATA_ONLY},
        {"stream_wait_ns", COLUMN_NS, DATA_ONLY},
        {"launch_latency_ns", COLUMN_NS, DATA_ONLY},
        {"unknown_ns", COLUMN_NS, DATA_ONLY},
        {"profiler_ns", COLUMN_NS, DATA_ONLY},
        {"other_process_ns", COLUMN_NS, DATA_ONLY},
    };
    const struct profile *profile = blamer->profile;
    OWNED int64_t *lengths = allocate(list->gaps.count, sizeof *lengths);
    for (size_t i = 0; i < list->gaps.count; i++)
        lengths[i] = list->gaps.items[i].end - list->gaps.items[i].start;
    size_t count;
    OWNED uint32_t *order = largest_values(lengths, list->gaps.count, result->row_budget, &count);
    struct table *table = result_table(result, "gaps", "Longest gaps", columns);
    table->text_limit = TEXT_ROWS;
    table->omitted_rows = list->gaps.count - count;
    for (size_t i = 0; i < count; i++) {
        const struct gap *gap = &list->gaps.items[order[i]];
        row_id device = work_device(profile, gap->after);
        table_gpu(table, profile, device);
        table_int(table, gap->start - device_origin(profile, device));
        table_int(table, gap->end - gap->start);
        struct culprit culprit = gap_culprit(blamer, gap, gap_main_cause(gap));
        SCOPED(text_free) struct text name = {0};
        add_culprit(&name, profile, culprit);
        table_culprit(table, culprit.cause, name.bytes, culprit.kind);
        table_borrowed_text(table, work_label(profile, gap->after));
        table_borrowed_text(table, work_label(profile, gap->before));
        for (enum gap_cause cause = 0; cause < GAP_FILTERED; cause++)
            table_int(table, gap_part(gap, cause));
    }
}

GROUP(gap_between, NUMBERS(after, before), KEPT(struct tally, idle));

static void list_pairs(const struct profile *profile, const struct gap_list *list,
                       struct result *result) {
    static const struct column columns[] = {
        {"after", COLUMN_TEXT},          {"before", COLUMN_TEXT}, {"idle_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT},   {"gaps", COLUMN_COUNT},  {"mean_ns", COLUMN_NS, OPTIONAL},
        {"max_ns", COLUMN_NS, OPTIONAL},
    };
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    VEC_EACH(gap, &list->gaps)
        tally_add(&group_at(&aggregate, gap_between, op_or_label(profile, gap->before),
                            op_or_label(profile, gap->after))
                       ->idle,
                  gap->end - gap->start, 0);
    gap_between_list pairs = groups_as_added(&aggregate, gap_between);
    rank_groups(pairs, idle.total);
    struct table *table = result_table(result, "between", "Between operators", columns);
    table->text_limit = PAIR_ROWS;
    FOR_EACH_GROUP(pair, pairs) {
        table_text(table, text_of(profile, pair->after));
        table_text(table, text_of(profile, pair->before));
        table_int(table, pair->idle.total);
        table_real(table, percent_of(pair->idle.total, list->idle));
        table_int(table, pair->idle.count);
        table_int(table, rounded_mean(pair->idle.total, pair->idle.count));
        table_int(table, pair->idle.max);
    }
}

static void note_totals(const struct selection *selection, const struct gap_list *list,
                        struct result *result) {
    int64_t in_gaps = list->idle - list->by_cause[GAP_FILTERED], count = (int64_t)list->gaps.count;
    if (count > 0)
        result_note(result, "%s %s %s: %s of the GPU span of %s.", show_count(count).text,
                    plural(count, "gap lasts", "gaps add up to"), show_duration(in_gaps).text,
                    show_percent(percent_of(in_gaps, list->span)).text,
                    show_duration(list->span).text);
    else if (selection->work.count > 0)
        result_note(result, "%s",
                    list->idle > 0 ? "No gap passes the filters."
                                   : "The GPU was never idle within its span.");
    if (count > 0 && selection->profile->calls.count == 0)
        result_note(result, "Causes need the host's API calls. Record them with `nsys profile -t "
                            "cuda`, `rocprofv3 --hip-trace` or torch.profiler.");
    else if (list->by_cause[GAP_HOST] > 0 && selection->profile->ranges.count == 0)
        result_note(result, "With operators or NVTX or ROCTx ranges in the capture, the host's "
                            "own code could be named.");
}

// It lies outside the span, and so is no gap, but the user waits for it all the same.
static void note_lead_in(const struct selection *selection, const struct gap_list *list,
                         struct result *result) {
    enum { NOTABLE_PART = 20 };
    const struct profile *profile = selection->profile;
    row_id step = selection->work.count ? profile->work.step[selection->work.items[0]] : NO_ROW;
    if (step == NO_ROW || filter_is_set(selection->filter))
        return;
    int64_t lead = profile->work.start[selection->work.items[0]] - period_start(profile, step);
    if (lead > list->span / NOTABLE_PART)
        result_note(result,
                    "Before that span, the first step spends %s on the host with no GPU work; `%s` "
                    "names the code.",
                    show_duration(lead).text, result_command(result, "critical-path", NULL, NULL));
}

// A narrow terminal has no room for the source column, and this line matters most.
static void note_first_source(struct result *result) {
    const struct table *table = result_find_table(result, "culprits");
    if (table_rows(table) == 0)
        return;
    const struct cell *source = table_cell(table, 0, (size_t)table_find_column(table, "source"));
    if (source->kind == CELL_TEXT)
        result_note(result, "The first culprit's longest gap comes from %s.", source->text);
}

bool analyze_gaps(const struct selection *selection, struct gap_bounds bounds,
                  struct result *result, struct error *error) {
    const struct profile *profile = selection->profile;
    SCOPED(dag_free) struct dag dag;
    dag_build(&dag, selection, true);
    SCOPED(gap_list_free) struct gap_list list;
    find_gaps(&dag, &list);
    if (!keep_bounded(profile, bounds, &list, error))
        return false;
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    SCOPED(blamer_free) struct blamer blamer = {profile, {profile}};
    named_culprit_list culprits = rank_culprits(selection, &list, &aggregate);
    list_causes(&list, culprits, result);
    list_culprits(&blamer, &list, culprits, result);
    list_longest(&blamer, &list, result);
    list_pairs(profile, &list, result);
    result->main_table = "gaps";
    note_totals(selection, &list, result);
    note_lead_in(selection, &list, result);
    note_first_source(result);
    return true;
}
