#include "analysis/kernel/kernel.h"

#include "analysis/aggregate/cells.h"
#include "analysis/kernel/limiter.h"
#include "analysis/kernel/metrics.h"
#include "analysis/kernel/occupancy.h"
#include "analysis/kernel/rates.h"
#include "analysis/kernel/stalls.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/measured.h"
#include "table/drawing.h"

static void table_against_peak(struct table *table, double rate, double peak, const char *unit,
                               const char *pipe) {
    SCOPED(text_free) struct text shown = {0};
    if (!isnan(rate))
        text_add(&shown, show_rate(rate, unit).text);
    if (!isnan(rate) && peak > 0)
        text_format(&shown, " of %s (%s)", show_rate(peak, unit).text,
                    show_percent(100 * rate / peak).text);
    if (pipe)
        text_format(&shown, ", %s", pipe);
    table_real(table, rate);
    table_real(table, peak);
    table_text(table, shown.bytes);
}

static void add_figures(const struct readings *readings, const struct limiter *limiter,
                        struct result *result) {
    static const struct column columns[] = {
        {"launch", COLUMN_ID, 0, "measured launch"},
        {"join", COLUMN_TEXT, SPARSE},
        SHAPE_COLUMNS,
        {"duration_ns", COLUMN_NS, 0, "duration, as measured"},
        {"bound", COLUMN_TEXT, SPARSE},
        {"limiter", COLUMN_TEXT, SPARSE, "limited by"},
        {"why", COLUMN_TEXT, SPARSE},
        {"compute_pct", COLUMN_PERCENT, SPARSE, "compute throughput"},
        {"memory_pct", COLUMN_PERCENT, SPARSE, "memory throughput"},
        {"dram_bytes_per_s", COLUMN_REAL, DATA_ONLY},
        {"peak_dram_bytes_per_s", COLUMN_REAL, DATA_ONLY},
        {"bandwidth", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE, "DRAM bandwidth"},
        {"flops_per_s", COLUMN_REAL, DATA_ONLY},
        {"peak_flops_per_s", COLUMN_REAL, DATA_ONLY},
        {"arithmetic", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE},
        {"l1_hit_pct", COLUMN_PERCENT, SPARSE, "L1 hit rate"},
        {"l2_hit_pct", COLUMN_PERCENT, SPARSE, "L2 hit rate"},
        {"achieved_occupancy_pct", COLUMN_PERCENT, SPARSE},
        {"theoretical_occupancy_pct", COLUMN_PERCENT, SPARSE},
        {"occupancy_limit", COLUMN_TEXT, SPARSE},
        {"waves", COLUMN_REAL, SPARSE},
        {"registers", COLUMN_COUNT, SPARSE, "registers per thread"},
        {"static_shared_bytes", COLUMN_BYTES, SPARSE, "static shared memory"},
        {"dynamic_shared_bytes", COLUMN_BYTES, SPARSE, "dynamic shared memory"},
    };
    const struct profile *profile = readings->profile;
    const struct measured *measured = &profile->measured;
    row_id launch = readings->launch, config = measured->config[launch];
    struct occupancy_view occupancy =
        view_occupancy(profile, measured->device[launch], config, launch);
    struct rates rates = measure_rates(readings);
    struct table *table = result_table(result, "counters", "Counters", columns);
    SCOPED(text_free) struct text why = {0};
    explain_limiter(&why, readings, limiter);
    table->layout = LAYOUT_RECORD;
    table_int(table, launch);
    table_borrowed_text(table, join_name(measured->join[launch]));
    table_shape(table, profile, config);
    table_int(table, measured->duration[launch]);
    table_borrowed_text(table, bound_name(limiter->bound));
    table_borrowed_text(table, limiter->unit);
    table_text(table, why.bytes);
    table_real(table, limiter->compute_pct);
    table_real(table, limiter->memory_pct);
    table_against_peak(table, rates.bandwidth, rates.peak_bandwidth, "B/s", NULL);
    table_against_peak(table, rates.flops, rates.peak_flops, "FLOP/s", rates.pipe);
    struct level levels[LEVEL_COUNT];
    measure_levels(readings, levels);
    table_real(table, levels[LEVEL_L1].hit_pct);
    table_real(table, levels[LEVEL_L2].hit_pct);
    table_real(table, occupancy.achieved_pct);
    table_real(table, occupancy.theoretical_pct);
    table_borrowed_text(table, occupancy.limit);
    table_real(table, occupancy.waves);
    table_int(table, config_at(profile, config).registers);
    table_int(table, whole_reading(readings, "launch__shared_mem_per_block_static"));
    table_int(table, whole_reading(readings, "launch__shared_mem_per_block_dynamic"));
}

static void add_stalls(const struct readings *readings, struct result *result) {
    enum { MOST_STALLS = 5, BAR_WIDTH = 12 };
    static const struct column columns[] = {
        {"reason", COLUMN_TEXT, NEVER_CUT},
        {"share_pct", COLUMN_PERCENT},
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
        {"meaning", COLUMN_TEXT, WRAPS, "warps wait"},
    };
    struct stall stalls[MOST_STALLS];
    struct table *table =
        result_table(result, "stalls", "Stalls, as a share of warp time", columns);
    for (size_t i = 0, count = top_stalls(readings, stalls, MOST_STALLS); i < count; i++) {
        table_borrowed_text(table, stall_reason_name(stalls[i].reason));
        table_real(table, stalls[i].percent);
        table_bar(table, stalls[i].percent, BAR_WIDTH);
        table_borrowed_text(table, stalls[i].meaning);
    }
}

static double capped_gain(double promised, struct gain_cap cap) {
    return cap.percent < promised ? cap.percent : promised;
}

static void add_finding(struct table *table, const struct profile *profile, row_id row,
                        struct gain_cap cap) {
    const struct rule_results *results = &profile->rule_results;
    double promised = results->gain[row], gain = capped_gain(promised, cap);
    bool is_local = results->scope[row] == GAIN_OF_UNIT;
    table_borrowed_text(table, text_of(profile, results->title[row]));
    table_borrowed_text(table, text_of(profile, results->rule[row]));
    table_real(table, gain);
    table_real(table, promised);
    table_borrowed_text(table, isnan(promised) ? NULL : is_local ? "unit" : "kernel");
    table_borrowed_text(table, gain < promised ? cap.unit : NULL);
    if (promised - gain >= 0.1)
        table_format(table, "at most %s, not the %s promised: then %s would be at its peak",
                     show_percent(gain).text, show_percent(promised).text, cap.unit);
    else if (!isnan(gain))
        table_format(table, "about %s%s, by ncu's estimate", show_percent(gain).text,
                     is_local ? " of one unit's time" : "");
    else
        table_null(table);
    table_borrowed_text(table, text_of(profile, results->message[row]));
}

// Those that promise a gain or warn of something, the largest real gain first.
static void add_findings(const struct readings *readings, struct result *result) {
    static const struct column columns[] = {
        {"title", COLUMN_TEXT},
        {"rule", COLUMN_TEXT, DATA_ONLY},
        {"gain_pct", COLUMN_PERCENT, DATA_ONLY},
        {"promised_pct", COLUMN_PERCENT, DATA_ONLY},
        {"scope", COLUMN_TEXT, DATA_ONLY},
        {"capped_by", COLUMN_TEXT, DATA_ONLY},
        {"gain", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE},
        {"message", COLUMN_TEXT, 0, "says"},
    };
    const struct profile *profile = readings->profile;
    const struct rule_results *results = &profile->rule_results;
    struct row_span span = rows_linking_to(results->measured, results->count, readings->launch);
    struct table *table =
        result_table(result, "counter_findings", "What ncu's rules found", columns);
    table->layout = LAYOUT_PROSE;
    table->text_limit = 4;
    for (row_id row = span.first; row < span.end; row++)
        if (results->level[row] == RULE_ADVICE || results->level[row] == RULE_WARNING ||
            !isnan(results->gain[row]))
            add_finding(table, profile, row, cap_on_gain(readings, row));
    table_sort(table, (size_t)table_find_column(table, "promised_pct"), true);
    table_sort(table, (size_t)table_find_column(table, "gain_pct"), true);
}

// Where the counters give no verdict, they at least speak for themselves.
static void add_values(const struct readings *readings, struct result *result) {
    static const struct column columns[] = {
        {"metric", COLUMN_TEXT}, COUNTER_VALUE_COLUMNS, {"label", COLUMN_TEXT, OPTIONAL | SPARSE}};
    const struct profile *profile = readings->profile;
    struct table *table = result_table(result, "counter_values", "What was counted", columns);
    for (row_id row = readings->rows.first; row < readings->rows.end; row++) {
        if (isnan(counter_number(profile, row)) ||
            starts_with(counter_name(profile, row), "device__"))
            continue;
        table_borrowed_text(table, counter_name(profile, row));
        table_counter_value(table, profile, row);
        table_borrowed_text(table, text_of(profile, profile->counters.label[row]));
    }
}

// The shape that ran on the timeline is preferred, then that which took the most time.
static const struct measured_group *best_group(const struct profile *profile,
                                               const struct measured_group *groups, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (profile->measured.join[groups[i].typical] == JOIN_EXACT)
            return &groups[i];
    return groups;
}

static void note_absence(const struct profile *profile, row_id kernel, struct result *result) {
    const struct measured *measured = &profile->measured;
    SCOPED(text_free) struct text function = {0};
    SCOPED(text_free) struct text other = {0};
    kernel_function_name(&function, text_of(profile, profile->kernels.name[kernel]));
    for (row_id launch = 0; launch < measured->count; launch++) {
        if (measured->join[launch] != JOIN_AMBIGUOUS)
            continue;
        text_truncate(&other, 0);
        kernel_function_name(&other,
                             text_of(profile, profile->kernels.name[measured->kernel[launch]]));
        if (!equals(text_string(&function), text_string(&other)))
            continue;
        result_note(result,
                    "Measured launch %u has this function's name, but fits several kernels of the "
                    "timeline, so its counters join none. `%s` shows them.",
                    launch, result_command(result, "roofline", NULL, NULL));
        return;
    }
    text_truncate(&other, 0);
    text_add_shell_word(&other, text_string(&function));
    OWNED char *command =
        profile_runs_waves(profile)
            ? format_string("rocprofv3 --pmc COUNTER... -- COMMAND")
            : format_string("ncu --set full -k %s -c 3 -o NAME COMMAND", text_string(&other));
    result_note(result, "%s Record %s with `%s`, and name the result beside this capture.",
                measured->count ? "None of the counters here are of this kernel."
                                : "Hardware counters would say why it takes this long.",
                measured->count ? "some" : "them", command);
}

void inspect_counters(const struct selection *selection, row_id kernel, struct result *result) {
    const struct profile *profile = selection->profile;
    SCOPED(measured_list_free) struct measured_list all = {0};
    SCOPED(measured_list_free) struct measured_list own = {0};
    struct error unused; // only asking for one launch can fail
    select_measured(selection, UNKNOWN, &all, &unused);
    VEC_EACH(launch, &all.rows)
        if (profile->measured.kernel[*launch] == kernel)
            vec_push(&own.rows, *launch);
    if (own.rows.count == 0) {
        note_absence(profile, kernel, result);
        return;
    }
    size_t count;
    OWNED struct measured_group *groups = group_measured(profile, &own.rows, &count);
    const struct measured_group *group = best_group(profile, groups, count);
    struct readings readings = readings_of(profile, group->typical);
    struct limiter limiter = find_limiter(&readings);
    add_figures(&readings, &limiter, result);
    add_stalls(&readings, result);
    add_findings(&readings, result);
    if (limiter.bound == BOUND_UNKNOWN)
        add_values(&readings, result);
    if (own.rows.count > 1)
        result_note(result, "Counters are of launch %u, the median of %s with its shape%s.",
                    group->typical, show_count(group->launches).text,
                    count > 1 ? "; `roofline` shows the other shapes" : "");
    if (profile->measured.join[group->typical] == JOIN_BY_NAME)
        result_note(result, "The counters join this kernel by name alone: the timeline has no "
                            "launch with their shape, so they may be of other work.");
    if (profile->measured.join[group->typical] != JOIN_ALONE)
        result_note(result, "The counters' duration is from a run under the collector, and is not "
                            "the timeline's.");
}
