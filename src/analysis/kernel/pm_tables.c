#include "analysis/kernel/pm_tables.h"

#include "base/number.h"
#include "base/pattern.h"
#include "base/stats.h"
#include "base/utf8.h"
#include "table/drawing.h"

enum kernel_phase { PHASE_RAMP, PHASE_STEADY, PHASE_TAIL, KERNEL_PHASES };

// Phase i runs from bounds[i] to bounds[i + 1]. They are all UNKNOWN if that cannot be told.
struct phases {
    int64_t bounds[KERNEL_PHASES + 1];
    struct series activity; // what tells them apart
};

// Weighted by how much each sample overlaps [from, to).
static double mean_between(const struct series *series, int64_t from, int64_t to) {
    double sum = 0, time = 0;
    for (size_t i = 0; from != UNKNOWN && i < series->count; i++) {
        int64_t overlap = min_i64(series->times[i + 1], to) - max_i64(series->times[i], from);
        if (overlap > 0 && !isnan(series->values[i])) {
            sum += series->values[i] * (double)overlap;
            time += (double)overlap;
        }
    }
    return time > 0 ? sum / time : NAN;
}

// Over the kernel, or else over all that is drawn.
static double overall_mean(const struct series *series, const struct series_chart *chart) {
    return chart->start == UNKNOWN ? mean_between(series, chart->from, chart->to)
                                   : mean_between(series, chart->start, chart->end);
}

// The one that best shows how full the GPU is, or NULL.
static const struct series *find_activity(const struct series_chart *chart) {
    static const char *const labels[] = {"Average Warps Active",  "Total Warps Active",
                                         "Average Blocks Active", "Total Blocks Active",
                                         "SM Active Cycles",      "Compute Warps",
                                         "SM Throughput"};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        VEC_EACH(series, &chart->series)
            if (starts_with(series->label, labels[i]) && series->peak > 0)
                return series;
    return NULL;
}

// The kernel is steady from when its activity first nears its peak until it last does.
static struct phases find_phases(const struct series_chart *chart) {
    enum { FEWEST_SAMPLES = 6 };
    const struct series *series = find_activity(chart);
    struct phases phases = {{UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}};
    if (!series || chart->start == UNKNOWN)
        return phases;
    size_t first = 0, end = series->count;
    while (first < end && series->times[first + 1] <= chart->start)
        first++;
    while (end > first && series->times[end - 1] >= chart->end)
        end--;
    double peak = 0;
    for (size_t i = first; i < end; i++)
        peak = fmax(peak, series->values[i]);
    if (end - first < FEWEST_SAMPLES || peak == 0)
        return phases;
    while (!(series->values[first] >= 0.75 * peak))
        first++;
    while (!(series->values[end - 1] >= 0.75 * peak))
        end--;
    return (struct phases){{chart->start, max_i64(series->times[first], chart->start),
                            min_i64(series->times[end], chart->end), chart->end},
                           *series};
}

static void list_phases(const struct series_chart *chart, const struct phases *phases,
                        struct result *result) {
    static const char *const names[KERNEL_PHASES] = {"ramp", "steady", "tail"};
    static const struct column columns[] = {
        {"phase", COLUMN_TEXT},        {"from_ns", COLUMN_NS},
        {"to_ns", COLUMN_NS},          {"duration_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT}, {"activity_pct", COLUMN_PERCENT}};
    struct table *table = result_table(result, "phases", "Phases", columns);
    const int64_t *bounds = phases->bounds;
    if (bounds[0] == UNKNOWN) {
        if (chart->start != UNKNOWN)
            result_note(result,
                        "Too few samples of the multiprocessors' activity lie within the kernel "
                        "to tell its ramp and its tail.");
        return;
    }
    double steady = mean_between(&phases->activity, bounds[PHASE_STEADY], bounds[PHASE_TAIL]);
    for (enum kernel_phase phase = 0; phase < KERNEL_PHASES; phase++) {
        table_borrowed_text(table, names[phase]);
        table_int(table, bounds[phase]);
        table_int(table, bounds[phase + 1]);
        table_int(table, bounds[phase + 1] - bounds[phase]);
        table_real(table, percent_of(bounds[phase + 1] - bounds[phase],
                                     bounds[KERNEL_PHASES] - bounds[0]));
        table_real(table, 100 * mean_between(&phases->activity, bounds[phase], bounds[phase + 1]) /
                              steady);
    }
    result_note(result,
                "Activity is %s, beside its steady level. The kernel is steady from when that "
                "first reaches three quarters of its peak until it last does.",
                phases->activity.label);
}

static bool is_load(const struct series *series) {
    return series->unit && equals(series->unit, "%") && !strcasestr(series->label, "hit") &&
           !strstr(series->label, "Lookup") && !equals(series->group, "Overview") &&
           !equals(series->group, "Other");
}

// How full the GPU is, and each group's busiest units. Labelled series go before the others.
static void mark_highlights(const struct series_chart *chart, bool *marked) {
    enum { FEW = 8 };
    const struct series *all = chart->series.items, *activity = find_activity(chart);
    OWNED double *means = NEW(double, chart->series.count);
    for (size_t i = 0; i < chart->series.count; i++)
        means[i] = is_load(&all[i])
                       ? overall_mean(&all[i], chart) - (strstr(all[i].label, "__") ? 1000 : 0)
                       : NAN;
    size_t count = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        size_t better = 0, places = equals(all[i].group, "SM") ? 3 : 1;
        for (size_t j = 0; j < chart->series.count && better < places && !isnan(means[i]); j++)
            better += (means[j] > means[i] || (means[j] == means[i] && j < i)) &&
                      equals(all[j].group, all[i].group);
        bool is_minor = (better > 0 || equals(all[i].group, "Interconnect")) && means[i] < 1;
        marked[i] = &all[i] == activity || (!isnan(means[i]) && better < places && !is_minor);
        count += marked[i];
    }
    for (size_t i = 0;
         (count == 0 || chart->series.count <= FEW) && i < min_size(chart->series.count, FEW); i++)
        marked[i] = true;
}

// What the terminal leaves of its width beside the other columns.
static size_t sparkline_width(const struct series_chart *chart, const bool *marked,
                              size_t text_width) {
    enum { GAPS = 8, NARROWEST = 12, WIDEST = 96 };
    size_t group = strlen("group"), label = 0, peak = strlen("peak"), mean = strlen("mean");
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        if (marked && !marked[i])
            continue;
        group = max_size(group, strlen(series->group));
        label = max_size(label, min_size(strlen(series->label), 36));
        peak = max_size(peak, utf8_width(show_amount(series->peak, series->unit).text));
        mean =
            max_size(mean, utf8_width(show_amount(overall_mean(series, chart), series->unit).text));
    }
    size_t taken = group + label + peak + mean + GAPS;
    return min_size(max_size(text_width, taken + NARROWEST) - taken, WIDEST);
}

struct lister {
    const struct series_chart *chart;
    const struct series_facts *facts;
    int64_t launch;
    struct phases phases;
    struct result *result;
};

// With NULL for `marked`, all of them.
static struct table *add_series(const struct lister *lister, const char *name, const bool *marked) {
    static const struct column columns[] = {
        {"launch", COLUMN_ID, DATA_ONLY},
        {"metric", COLUMN_TEXT, DATA_ONLY},
        {"category", COLUMN_TEXT, NEVER_CUT, "group"},
        {"label", COLUMN_TEXT, 0, "series"},
        {"unit", COLUMN_TEXT, DATA_ONLY},
        {"samples", COLUMN_COUNT, DATA_ONLY},
        {"peak", COLUMN_REAL, DATA_ONLY},
        {"own_peak", COLUMN_REAL, DATA_ONLY},
        {"kernel_mean", COLUMN_REAL, DATA_ONLY},
        {"mean", COLUMN_REAL, DATA_ONLY},
        {"ramp_mean", COLUMN_REAL, DATA_ONLY},
        {"steady_mean", COLUMN_REAL, DATA_ONLY},
        {"tail_mean", COLUMN_REAL, DATA_ONLY},
        {"line", COLUMN_TEXT, TEXT_ONLY | NEVER_CUT, ""},
        {"shown_mean", COLUMN_TEXT, TEXT_ONLY | PLAIN | NEVER_CUT | OPTIONAL, "mean"},
        {"shown_peak", COLUMN_TEXT, TEXT_ONLY | PLAIN | NEVER_CUT, "peak"},
    };
    const struct series_chart *chart = lister->chart;
    struct result *result = lister->result;
    struct table *table = result_table(
        result, name, arena_format(&result->arena, "%s. %s", chart->title, chart->subtitle),
        columns);
    size_t width = sparkline_width(chart, marked, result->text_width);
    OWNED double *cells = allocate(width, sizeof *cells);
    table->text_limit = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        if (marked && !marked[i])
            continue;
        double mean = overall_mean(series, chart);
        table_int(table, lister->launch);
        table_borrowed_text(table, lister->facts[i].metric);
        table_borrowed_text(table, series->group);
        table_borrowed_text(table, series->label);
        table_borrowed_text(table, series->unit);
        table_int(table, (int64_t)series->count);
        table_real(table, lister->facts[i].stored_peak);
        table_real(table, series->peak);
        table_real(table, chart->start == UNKNOWN ? NAN : mean);
        table_real(table, mean);
        for (const int64_t *at = lister->phases.bounds; at < lister->phases.bounds + KERNEL_PHASES;
             at++)
            table_real(table, mean_between(series, at[0], at[1]));
        series_resample(series, chart->from, chart->to, cells, width);
        table_sparkline(table, cells, width, series_top(series));
        table_text(table, show_amount(mean, series->unit).text);
        table_text(table, show_amount(series->peak, series->unit).text);
    }
    return table;
}

static void list_samples(const struct lister *lister) {
    static const struct column columns[] = {{"metric", COLUMN_TEXT, DATA_ONLY},
                                            {"label", COLUMN_TEXT},
                                            {"time_ns", COLUMN_NS},
                                            {"value", COLUMN_REAL}};
    struct table *table = result_table(lister->result, "samples", "Samples", columns);
    lister->result->main_table = table->name;
    for (size_t i = 0; i < lister->chart->series.count; i++) {
        const struct series *series = &lister->chart->series.items[i];
        for (size_t sample = 0; sample < series->count; sample++) {
            table_borrowed_text(table, lister->facts[i].metric);
            table_borrowed_text(table, series->label);
            table_int(table, series->times[sample]);
            table_real(table, series->values[sample]);
        }
    }
}

static bool keep_matching(struct series_chart *chart, struct series_facts *facts,
                          const word_list *patterns, struct error *error) {
    size_t count = chart->series.count, kept = 0;
    OWNED struct candidate *names = NEW(struct candidate, count);
    OWNED bool *matched = NEW(bool, count);
    for (size_t i = 0; i < count; i++)
        names[i] = (struct candidate){facts[i].metric, chart->series.items[i].label};
    VEC_EACH(pattern, patterns)
        if (!pattern_match(*pattern, names, count, matched, error))
            return false;
    for (size_t i = 0; i < count; i++) {
        if (!matched[i] && patterns->count > 0)
            continue;
        chart->series.items[kept] = chart->series.items[i];
        facts[kept++] = facts[i];
    }
    chart->series.count = kept;
    return kept > 0 ||
           error_set(error, "--series matches none of the %zu series; --table series lists them",
                     count);
}

bool list_series(struct series_chart *chart, struct series_facts *facts, int64_t launch,
                 const struct pm_query *query, struct result *result, struct error *error) {
    struct lister lister = {chart, facts, launch, find_phases(chart), result};
    if (!keep_matching(chart, facts, &query->patterns, error))
        return false;
    struct table *all = add_series(&lister, "series", NULL);
    result->main_table = all->name;
    if (query->is_brief && query->patterns.count == 0) {
        OWNED bool *marked = NEW(bool, chart->series.count);
        mark_highlights(chart, marked);
        size_t shown = table_rows(add_series(&lister, "highlights", marked));
        all->layout = LAYOUT_HIDDEN;
        if (shown < chart->series.count)
            result_note(result,
                        "These are the %zu of %zu series that tell most: how full the GPU is, and "
                        "its busiest units. --series PATTERN picks others, and --table series "
                        "lists all.",
                        shown, chart->series.count);
    }
    if (launch != UNKNOWN)
        list_phases(chart, &lister.phases, result);
    if (query->wants_samples)
        list_samples(&lister);
    return true;
}

// Each pass has its own interval.
void describe_intervals(struct text *out, const struct series_chart *chart) {
    int64_t shortest = INT64_MAX, longest = 0;
    VEC_EACH(series, &chart->series) {
        if (series->count < 2)
            continue;
        int64_t gaps = (int64_t)series->count - 1;
        int64_t interval = rounded_mean(series->times[gaps] - series->times[0], gaps);
        shortest = min_i64(shortest, interval);
        longest = max_i64(longest, interval);
    }
    if (longest > 0)
        text_format(out, ", sampled every %s", show_duration(shortest).text);
    if (longest > 0 && longest - shortest > shortest / 4)
        text_format(out, " to %s", show_duration(longest).text);
}
