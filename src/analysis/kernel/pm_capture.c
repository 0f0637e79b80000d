// GPU metrics that were sampled over a whole capture, as Nsight Systems does.
#include "analysis/kernel/pm_labels.h"
#include "analysis/kernel/pm_tables.h"
#include "base/number.h"
#include "base/sort.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *group_of(const char *name) {
    return holds_any(name, WORDS("PCIe", "NVLink", "C2C", "CTC ")) ? "Interconnect"
           : holds_any(name, WORDS("DRAM", "VRAM"))                ? "DRAM"
           : holds_any(name, WORDS("L2 "))                         ? "L2"
           : holds_any(name, WORDS("L1 "))                         ? "L1"
           : holds_any(name, WORDS("Warps", "Clock", "Flight", "GR Active", "Engine")) ? "Overview"
           : holds_any(name, WORDS("SM ", "SMs ", "Tensor", "Pipe"))                   ? "SM"
                                                                                       : "Other";
}

// Clocks are in Hz whatever their names say, and older names do not say that they are percentages.
static const char *unit_of(const char *name, double peak) {
    if (strstr(name, "Clock"))
        return "hz";
    return strchr(name, '%') || (peak <= 100 && !holds_any(name, WORDS("[", "Request", "Count")))
               ? "%"
               : NULL;
}

// `rows` are in the order of time.
static struct series make_series(const struct profile *profile, const row_id *rows, size_t count,
                                 int64_t origin, double *stored_peak, struct arena *arena) {
    const struct series_samples *samples = &profile->series_samples;
    int64_t *times = arena_allocate(arena, (count + 1) * sizeof *times);
    double *values = arena_allocate(arena, count * sizeof *values);
    struct series series = {.times = times, values, count, NAN};
    for (size_t i = 0; i < count; i++) {
        double value = samples->value[rows[i]];
        times[i] = samples->time[rows[i]] - origin;
        values[i] = value >= 0 ? value : NAN;
        series.peak = fmax(series.peak, values[i]);
        *stored_peak = fmax(*stored_peak, value);
    }
    times[count] = times[count - 1] +
                   max_i64((times[count - 1] - times[0]) / max_i64((int64_t)count - 1, 1), 1);
    return series;
}

static bool has_several_instances(const struct sampled_series *all) {
    for (row_id row = 1; row < all->count; row++)
        if (all->instance[row] != all->instance[0] || all->source[row] != all->source[0])
            return true;
    return false;
}

static const char *label_of(const struct profile *profile, row_id row, bool is_one_of_several,
                            struct arena *arena) {
    const struct sampled_series *all = &profile->sampled_series;
    const char *name = text_of(profile, all->name[row]) ?: "(unnamed)";
    int length =
        (int)(ends_with(name, " [Throughput %]") || strstr(name, "Clock") ? strcspn(name, "[")
                                                                          : strlen(name));
    length -= length > 0 && name[length - 1] == ' ';
    if (!is_one_of_several || all->instance[row] == UNKNOWN)
        return arena_format(arena, "%.*s", length, name);
    // An instance's last byte is the GPU's number on its machine.
    return arena_format(arena, "%.*s, GPU %d", length, name, (int)(all->instance[row] & 0xFF));
}

static int64_t origin_of(const struct profile *profile, row_id series) {
    row_id source = profile->sampled_series.source[series];
    return source == NO_ROW || profile->sources.first_event[source] == UNKNOWN
               ? 0
               : profile->sources.first_event[source];
}

// The selected samples of each series, in the order of time.
static row_list *sort_samples(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    const struct series_samples *samples = &profile->series_samples;
    const struct filter *filter = selection->filter;
    row_list *rows = NEW(row_list, profile->sampled_series.count);
    for (row_id row = 0; row < samples->count; row++) {
        row_id series = samples->series[row];
        if (series == NO_ROW || !is_usable_time(samples->time[row], 0))
            continue;
        int64_t time = samples->time[row] - origin_of(profile, series);
        if ((!filter->has_from || time >= filter->from) && (!filter->has_to || time < filter->to))
            vec_push(&rows[series], row);
    }
    for (row_id series = 0; series < profile->sampled_series.count; series++)
        sort_rows(rows[series].items, rows[series].count, samples->time, NULL);
    return rows;
}

bool analyze_capture_series(const struct selection *selection, const struct pm_query *query,
                            struct series_chart *chart, struct result *result,
                            struct error *error) {
    const struct profile *profile = selection->profile;
    const struct sampled_series *all = &profile->sampled_series;
    OWNED row_list *rows = sort_samples(selection);
    OWNED struct series_facts *facts = NEW(struct series_facts, all->count);
    bool has_several = has_several_instances(all);
    *chart = (struct series_chart){"GPU metrics", .from = INT64_MAX, INT64_MIN, UNKNOWN, UNKNOWN};
    for (int place = 0; place <= pm_category_order("Other"); place++) {
        for (row_id row = 0; row < all->count; row++) {
            const char *name = text_of(profile, all->name[row]) ?: "";
            if (rows[row].count == 0 || pm_category_order(group_of(name)) != place)
                continue;
            struct series_facts *own = &facts[chart->series.count];
            *own = (struct series_facts){name, NAN};
            struct series series =
                make_series(profile, rows[row].items, rows[row].count, origin_of(profile, row),
                            &own->stored_peak, &result->arena);
            series.label = label_of(profile, row, has_several, &result->arena);
            series.group = group_of(name);
            series.unit = unit_of(name, series.peak);
            chart->from = min_i64(chart->from, series.times[0]);
            chart->to = max_i64(chart->to, series.times[series.count]);
            vec_push(&chart->series, series);
        }
    }
    for (row_id row = 0; row < all->count; row++)
        vec_free(&rows[row]);
    if (chart->series.count == 0)
        return error_set(error, "no sample of the GPU's metrics lies between --from and --to");
    SCOPED(text_free) struct text about = {0};
    text_add(&about, "Over the capture");
    describe_intervals(&about, chart);
    chart->subtitle = arena_string(&result->arena, about.bytes);
    chart->origin = "first event";
    result_note(result,
                "The lines run from %s to %s after the first event; --from and --to narrow them. "
                "They are of the whole GPU, with the work of other processes.",
                show_duration(chart->from).text, show_duration(chart->to).text);
    return list_series(chart, facts, UNKNOWN, query, result, error);
}
