#include "analysis/kernel/pm.h"

#include "analysis/kernel/pm_clock.h"
#include "analysis/kernel/pm_labels.h"
#include "base/number.h"
#include "base/stats.h"
#include "base/utf8.h"
#include "table/drawing.h"

// A metric that was to be sampled, whether or not any samples came of it.
struct sampled {
    row_id counter;
    const char *plain_name, *label, *category;
    size_t place; // in pm_labels, or after them all
    bool has_samples;
};

typedef VEC(struct sampled) sampled_list;

bool launch_is_sampled(const struct profile *profile, row_id launch) {
    struct row_span rows = readings_of(profile, launch).rows;
    while (rows.first < rows.end && !has_samples(profile, rows.first))
        rows.first++;
    return rows.first < rows.end;
}

static void find_sampled(const struct readings *readings, sampled_list *list, struct arena *arena) {
    const struct profile *profile = readings->profile;
    SCOPED(text_free) struct text name = {0};
    for (row_id row = readings->rows.first; row < readings->rows.end; row++) {
        text_truncate(&name, 0);
        if (add_plain_pm_name(&name, counter_name(profile, row)) ||
            profile->counters.is_series[row])
            vec_push(list, (struct sampled){row, arena_string(arena, text_string(&name)),
                                            .has_samples = has_samples(profile, row)});
    }
}

// The first with one of the label's names that has samples; else the first with one at all.
static struct sampled *find_for_label(const sampled_list *list, const struct pm_label *label) {
    struct sampled *found = NULL;
    for (size_t i = 0; i < COUNT_OF(label->metrics) && label->metrics[i]; i++)
        VEC_EACH(sampled, list)
            if (equals(sampled->plain_name, label->metrics[i]) &&
                (!found || (sampled->has_samples && !found->has_samples)))
                found = sampled;
    return found;
}

static void apply_labels(const struct profile *profile, const sampled_list *list,
                         struct table *missing) {
    for (size_t place = 0; place < pm_label_count; place++) {
        const struct pm_label *label = &pm_labels[place];
        struct sampled *sampled = find_for_label(list, label);
        if (sampled) {
            sampled->label = label->label;
            sampled->category = label->category;
            sampled->place = place;
        }
        if (label->is_extra || (sampled && sampled->has_samples))
            continue;
        table_borrowed_text(missing, label->category);
        table_borrowed_text(missing, label->label);
        table_borrowed_text(missing, sampled ? "no series" : "not in the report");
        table_borrowed_text(missing,
                            sampled ? counter_name(profile, sampled->counter) : label->metrics[0]);
    }
}

static int compare_sampled(const void *left, const void *right) {
    const struct sampled *a = left, *b = right;
    int order = pm_category_order(a->category) - pm_category_order(b->category);
    if (order == 0)
        order = compare_i64((int64_t)a->place, (int64_t)b->place);
    return order ? order : compare_i64(a->counter, b->counter);
}

// Leaves those that can be drawn, each with a label, in the order of drawing.
static void order_drawable(sampled_list *list, struct arena *arena) {
    SCOPED(text_free) struct text label = {0};
    size_t count = 0;
    VEC_EACH(sampled, list) {
        if (!sampled->label) {
            text_truncate(&label, 0);
            add_made_up_label(&label, sampled->plain_name);
            sampled->label = arena_string(arena, text_string(&label));
            sampled->category = pm_category_of(sampled->plain_name);
            sampled->place = pm_label_count;
        }
        if (sampled->has_samples)
            list->items[count++] = *sampled;
    }
    list->count = count;
    vec_sort(list, compare_sampled);
}

// Over the samples that overlap the kernel, weighted by how much they do.
static double mean_during_kernel(const struct series *series, const struct series_chart *chart) {
    double sum = 0, time = 0;
    for (size_t i = 0; chart->start != UNKNOWN && i < series->count; i++) {
        int64_t overlap =
            min_i64(series->times[i + 1], chart->end) - max_i64(series->times[i], chart->start);
        if (overlap > 0 && !isnan(series->values[i])) {
            sum += series->values[i] * (double)overlap;
            time += (double)overlap;
        }
    }
    return time > 0 ? sum / time : NAN;
}

// What the terminal leaves of its width beside the other columns.
static size_t sparkline_width(const struct series_chart *chart, size_t text_width) {
    enum { GAPS = 6, NARROWEST = 12, WIDEST = 96 };
    size_t group = strlen("group"), label = 0, peak = strlen("peak");
    VEC_EACH(series, &chart->series) {
        group = max_size(group, strlen(series->group));
        label = max_size(label, min_size(strlen(series->label), 36));
        peak = max_size(peak, utf8_width(show_amount(series->peak, series->unit).text));
    }
    size_t taken = group + label + peak + GAPS;
    return min_size(max_size(text_width, taken + NARROWEST) - taken, WIDEST);
}

static void list_series(const struct readings *readings, const row_id *counters,
                        const struct series_chart *chart, struct table *table, size_t text_width) {
    size_t width = sparkline_width(chart, text_width);
    OWNED double *cells = allocate(width, sizeof *cells);
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        table_int(table, readings->launch);
        table_borrowed_text(table, counter_name(readings->profile, counters[i]));
        table_borrowed_text(table, series->group);
        table_borrowed_text(table, series->label);
        table_borrowed_text(table, series->unit);
        table_int(table, (int64_t)series->count);
        table_real(table, stored_peak(readings->profile, counters[i]));
        table_real(table, series->peak);
        table_real(table, mean_during_kernel(series, chart));
        series_resample(series, chart->from, chart->to, cells, width);
        table_sparkline(table, cells, width, series_top(series));
        table_text(table, show_amount(series->peak, series->unit).text);
    }
}

static void list_samples(const struct profile *profile, const row_id *counters,
                         const struct series_chart *chart, struct result *result) {
    static const struct column columns[] = {{"metric", COLUMN_TEXT, DATA_ONLY},
                                            {"label", COLUMN_TEXT},
                                            {"time_ns", COLUMN_NS},
                                            {"value", COLUMN_REAL}};
    struct table *table = result_table(result, "samples", "Samples", columns);
    result->main_table = table->name;
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        for (size_t sample = 0; sample < series->count; sample++) {
            table_borrowed_text(table, counter_name(profile, counters[i]));
            table_borrowed_text(table, series->label);
            table_int(table, series->times[sample]);
            table_real(table, series->values[sample]);
        }
    }
}

// Each pass has its own interval.
static void describe_intervals(struct text *out, const struct series_chart *chart) {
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

static void name_chart(const struct readings *readings, struct series_chart *chart,
                       struct arena *arena) {
    const struct profile *profile = readings->profile;
    row_id launch = readings->launch, device = profile->measured.device[launch];
    SCOPED(text_free) struct text about = {0};
    text_format(&about, "Launch %u", launch);
    if (device != NO_ROW && profile->devices.name[device])
        text_format(&about, " on %s", text_of(profile, profile->devices.name[device]));
    if (profile->measured.duration[launch] != UNKNOWN)
        text_format(&about, ", %s under ncu",
                    show_duration(profile->measured.duration[launch]).text);
    describe_intervals(&about, chart);
    chart->title = measured_label(profile, launch);
    chart->subtitle = arena_string(arena, about.bytes);
}

static void note_axis(const struct series_chart *chart, struct result *result) {
    struct shown from = show_duration(chart->from), to = show_duration(chart->to);
    if (chart->start == UNKNOWN)
        result_note(result,
                    "The report does not mark the kernel, and no series shows it. The lines run "
                    "from %s to %s after the first sample.",
                    from.text, to.text);
    else
        result_note(result, "The lines run from %s to %s, and the kernel from 0 to %s%s.",
                    from.text, to.text, show_duration(chart->end).text,
                    chart->is_estimated ? ", to within a sample: the report does not mark it, so "
                                          "this is when the multiprocessors were active"
                                        : "");
}

static void note_left_out(const struct profile *profile, const row_id *counters,
                          const struct series_chart *chart, struct result *result) {
    size_t failed = 0, missed = 0, higher = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        double own = chart->series.items[i].peak, stored = stored_peak(profile, counters[i]);
        failed += isnan(stored) != 0;
        missed += isnan(own) && !isnan(stored);
        higher += own < stored;
    }
    if (failed > 0)
        result_note(result, "In %zu series every sample failed.", failed);
    if (missed > 0)
        result_note(result,
                    "In %zu series sampling stopped before the program got the GPU. Record again "
                    "on a GPU that nothing else uses.",
                    missed);
    if (higher > 0)
        result_note(result,
                    "Samples from when the GPU was not running this program are not shown. In %zu "
                    "series they are the highest; `peak` in JSON and CSV includes them.",
                    higher);
}

static void note_missing(const struct table *missing, struct result *result) {
    size_t reason = (size_t)table_find_column(missing, "reason"), empty = 0, listed = 0;
    for (size_t row = 0; row < table_rows(missing); row++)
        empty += equals(table_cell(missing, row, reason)->text, "no series");
    for (size_t place = 0; place < pm_label_count; place++)
        listed += !pm_labels[place].is_extra;
    if (table_rows(missing) > 0)
        result_note(result,
                    "%zu of the %zu listed metrics could not be drawn: %zu not in the report, %zu "
                    "with no series.",
                    table_rows(missing), listed, table_rows(missing) - empty, empty);
}

void analyze_pm(const struct profile *profile, row_id launch, bool wants_samples,
                struct series_chart *chart, struct result *result) {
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
        {"line", COLUMN_TEXT, TEXT_ONLY | NEVER_CUT, ""},
        {"shown_peak", COLUMN_TEXT, TEXT_ONLY | PLAIN | NEVER_CUT, "peak"},
    };
    static const struct column missing_columns[] = {{"category", COLUMN_TEXT, 0, "group"},
                                                    {"label", COLUMN_TEXT, 0, "series"},
                                                    {"reason", COLUMN_TEXT},
                                                    {"metric", COLUMN_TEXT, OPTIONAL}};
    struct readings readings = readings_of(profile, launch);
    struct table *table = result_table(result, "series", NULL, columns);
    struct table *missing = result_table(result, "missing", "Not drawn", missing_columns);
    sampled_list list = {0};
    table->text_limit = missing->text_limit = 0;
    find_sampled(&readings, &list, &result->arena);
    apply_labels(profile, &list, missing);
    order_drawable(&list, &result->arena);
    OWNED row_id *counters = allocate(list.count, sizeof *counters);
    VEC_EACH(sampled, &list) {
        counters[chart->series.count] = sampled->counter;
        vec_push(&chart->series,
                 (struct series){sampled->label, sampled->category,
                                 text_of(profile, profile->counters.unit[sampled->counter])});
    }
    vec_free(&list);
    place_series(&readings, counters, chart, &result->arena);
    name_chart(&readings, chart, &result->arena);
    table->title = arena_format(&result->arena, "%s. %s", chart->title, chart->subtitle);
    list_series(&readings, counters, chart, table, result->text_width);
    if (wants_samples)
        list_samples(profile, counters, chart, result);
    note_axis(chart, result);
    note_left_out(profile, counters, chart, result);
    note_missing(missing, result);
}
