#include "analysis/flops/roofline.h"

#include "analysis/aggregate/cells.h"
#include "analysis/flops/flops.h"

// Those that a measured roofline has too mean the same there.
static const struct column columns[] = {
    {"name", COLUMN_TEXT, DATA_ONLY},
    {"short_name", COLUMN_TEXT, DATA_ONLY},
    {"op", COLUMN_TEXT, DATA_ONLY},
    {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN, "op"},
    {"inputs", COLUMN_TEXT, SPARSE},
    {"calls", COLUMN_COUNT, DATA_ONLY},
    {"total_ns", COLUMN_NS, 0, "time"},
    {"bound", COLUMN_TEXT, NEVER_CUT},
    {"compute_pct", COLUMN_PERCENT},
    {"memory_pct", COLUMN_PERCENT},
    {"flops_per_byte", COLUMN_REAL, OPTIONAL | SPARSE, "FLOP/B"},
    {"duration_ns", COLUMN_NS, DATA_ONLY},
    {"pipe", COLUMN_TEXT, DATA_ONLY},
    {"flops_per_s", COLUMN_REAL, DATA_ONLY},
    {"peak_flops_per_s", COLUMN_REAL, DATA_ONLY},
    {"dram_bytes_per_s", COLUMN_REAL, DATA_ONLY},
    {"peak_dram_bytes_per_s", COLUMN_REAL, DATA_ONLY},
    {"derived", COLUMN_BOOL, DATA_ONLY},
    {"above_peak", COLUMN_BOOL, DATA_ONLY},
    {"mark", COLUMN_TEXT, TEXT_ONLY | SPARSE, ""},
};

static void table_rate(struct table *table, const struct profile *profile,
                       const struct op_rate *rate) {
    table_kernel_name(table, profile, profile->work.kernel[rate->main_work]);
    table_text(table, range_name(profile, rate->range));
    table_text(table, op_rate_label(profile, rate));
    table_inputs(table, profile, rate->range);
    table_int(table, rate->calls);
    table_int(table, rate->kernel_time);
    table_text(table, op_rate_bound(rate));
    table_real(table, 100 * rate->flop_rate / rate->peak_flops);
    table_real(table, 100 * rate->bandwidth / rate->peak_bandwidth);
    table_real(table, rate->bytes > 0 ? rate->flops / rate->bytes : NAN);
    table_int(table, rate->kernel_time / rate->calls);
    table_text(table, precision_name(rate->precision));
    table_real(table, rate->flop_rate);
    table_real(table, rate->peak_flops);
    table_real(table, rate->bandwidth);
    table_real(table, rate->peak_bandwidth);
    table_bool(table, true);
    table_bool(table, rate->is_above_peak);
    table_text(table, op_rate_mark(rate));
}

static struct roofline_point point_of(const struct profile *profile, const struct op_rate *rate,
                                      struct arena *arena) {
    SCOPED(text_free) struct text name = {0};
    text_format(&name, "%s ", op_rate_label(profile, rate));
    if (!add_inputs(&name, profile, rate->range))
        text_truncate(&name, name.length - 1);
    const char *pipe = precision_name(rate->precision);
    return (struct roofline_point){.name = arena_string(arena, text_string(&name)),
                                   .pipe = pipe ? pipe : "stated",
                                   .flops = rate->flop_rate,
                                   .bandwidth = rate->bandwidth,
                                   .peak_flops = rate->peak_flops,
                                   .peak_bandwidth = rate->peak_bandwidth,
                                   .is_derived = true};
}

bool derive_roofline(const struct selection *selection, struct stated_peaks stated,
                     struct roofline_chart *chart, struct result *result) {
    const struct profile *profile = selection->profile;
    SCOPED(op_rates_free) struct op_rates rates = {0};
    find_op_rates(selection, stated, &rates);
    if (rates.list.count == 0)
        return false;
    struct table *table =
        result_table(result, "kernels", "Derived from operators' shapes, not measured", columns);
    VEC_EACH(rate, &rates.list) {
        table_rate(table, profile, rate);
        roofline_chart_add(chart, point_of(profile, rate, &result->arena));
    }
    const char *device = text_of(
        profile, profile->devices.name[work_device(profile, rates.list.items[0].main_work)]);
    chart->title = "Roofline, derived from operators' shapes";
    chart->subtitle =
        device ? arena_format(&result->arena, "%s, at its dense peaks", device) : NULL;
    note_op_rates(selection, &rates, result);
    result_note(result, "Percentages are of the device's dense peaks. For measured ones, record "
                        "counters with `ncu --set full` and name the report beside this trace.");
    return true;
}
