#include "analysis/kernel/pm.h"

#include "analysis/kernel/pm_clock.h"
#include "analysis/kernel/pm_labels.h"
#include "analysis/kernel/pm_tables.h"
#include "base/number.h"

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

static void note_left_out(const struct series_facts *facts, const struct series_chart *chart,
                          struct result *result) {
    size_t failed = 0, missed = 0, higher = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        double own = chart->series.items[i].peak, stored = facts[i].stored_peak;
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
                    "with no series.%s",
                    table_rows(missing), listed, table_rows(missing) - empty, empty,
                    missing->layout == LAYOUT_HIDDEN ? " --table missing lists them." : "");
}

bool analyze_pm(const struct profile *profile, row_id launch, const struct pm_query *query,
                struct series_chart *chart, struct result *result, struct error *error) {
    static const struct column missing_columns[] = {{"category", COLUMN_TEXT, 0, "group"},
                                                    {"label", COLUMN_TEXT, 0, "series"},
                                                    {"reason", COLUMN_TEXT},
                                                    {"metric", COLUMN_TEXT, OPTIONAL}};
    struct readings readings = readings_of(profile, launch);
    sampled_list list = {0};
    struct table *missing = result_table(result, "missing", "Not drawn", missing_columns);
    missing->text_limit = 0;
    missing->layout = query->is_brief || query->patterns.count ? LAYOUT_HIDDEN : LAYOUT_GRID;
    find_sampled(&readings, &list, &result->arena);
    apply_labels(profile, &list, missing);
    order_drawable(&list, &result->arena);
    OWNED row_id *counters = allocate(list.count, sizeof *counters);
    OWNED struct series_facts *facts = allocate(list.count, sizeof *facts);
    VEC_EACH(sampled, &list) {
        counters[chart->series.count] = sampled->counter;
        facts[chart->series.count] = (struct series_facts){counter_name(profile, sampled->counter),
                                                           stored_peak(profile, sampled->counter)};
        vec_push(&chart->series,
                 (struct series){sampled->label, sampled->category,
                                 text_of(profile, profile->counters.unit[sampled->counter])});
    }
    vec_free(&list);
    place_series(&readings, counters, chart, &result->arena);
    name_chart(&readings, chart, &result->arena);
    note_axis(chart, result);
    if (!list_series(chart, facts, launch, query, result, error))
        return false;
    note_left_out(facts, chart, result);
    note_missing(missing, result);
    return true;
}
