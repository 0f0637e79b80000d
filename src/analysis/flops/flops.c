#include "analysis/flops/flops.h"

#include "analysis/aggregate/cells.h"
#include "analysis/timeline/steps.h"
#include "base/number.h"
#include "link/graph_origins.h"

static void list_ops(const struct profile *profile, const struct op_rates *rates,
                     struct result *result) {
    static const struct column columns[] = {
        {"op", COLUMN_TEXT, DATA_ONLY},
        {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN, "op"},
        {"inputs", COLUMN_TEXT, SPARSE},
        {"kind", COLUMN_TEXT, DATA_ONLY},
        {"precision", COLUMN_TEXT, DATA_ONLY},
        {"device", COLUMN_TEXT, DATA_ONLY},
        {"kernel_ns", COLUMN_NS, 0, "time"},
        {"share_pct", COLUMN_PERCENT, DATA_ONLY},
        {"calls", COLUMN_COUNT},
        {"flops_per_call", COLUMN_REAL, DATA_ONLY},
        {"bytes_per_call", COLUMN_REAL, DATA_ONLY},
        {"flops_per_s", COLUMN_REAL, SPARSE, "compute", "FLOP/s"},
        {"bytes_per_s", COLUMN_REAL, SPARSE, "traffic", "B/s"},
        {"peak_flops_pct", COLUMN_PERCENT, DATA_ONLY},
        {"peak_bandwidth_pct", COLUMN_PERCENT, DATA_ONLY},
        {"efficiency_pct", COLUMN_PERCENT, SPARSE, "of peak"},
        {"bound", COLUMN_TEXT, SPARSE | OPTIONAL},
        {"above_peak", COLUMN_BOOL, DATA_ONLY},
        {"flops_upper_bound", COLUMN_BOOL, DATA_ONLY},
        {"bytes_upper_bound", COLUMN_BOOL, DATA_ONLY},
        {"mark", COLUMN_TEXT, TEXT_ONLY | SPARSE, ""},
    };
    struct table *table = result_table(result, "ops", NULL, columns);
    VEC_EACH(rate, &rates->list) {
        table_text(table, range_name(profile, rate->range));
        table_text(table, op_rate_label(profile, rate));
        table_inputs(table, profile, rate->range);
        table_text(table, op_kind_name(rate->kind));
        table_text(table, precision_name(rate->precision));
        table_text(table,
                   text_of(profile, profile->devices.name[work_device(profile, rate->main_work)]));
        table_int(table, rate->kernel_time);
        table_real(table, percent_of(rate->kernel_time, rates->kernel_time));
        table_int(table, rate->calls);
        table_real(table, rate->flops);
        table_real(table, rate->bytes);
        table_real(table, rate->flop_rate);
        table_real(table, rate->bandwidth);
        table_real(table, 100 * rate->flop_rate / rate->peak_flops);
        table_real(table, 100 * rate->bandwidth / rate->peak_bandwidth);
        table_real(table, rate->efficiency_pct);
        table_text(table, op_rate_bound(rate));
        table_bool(table, rate->is_above_peak);
        table_bool(table, rate->flops_at_most);
        table_bool(table, rate->bytes_at_most);
        table_text(table, op_rate_mark(rate));
    }
}

// The arithmetic and traffic of some kernels, and how long each would take at its peak.
struct arithmetic {
    double flops, ns_at_peak, bytes, ns_at_peak_bandwidth;
    bool is_at_most;
    int64_t kernel_time, covered_time;
};

static struct arithmetic add_up(const struct profile *profile, const struct op_rates *rates,
                                const row_id *rows, size_t count) {
    struct arithmetic sum = {0};
    for (const row_id *work = rows; work < rows + count; work++) {
        if (profile->work.kind[*work] != WORK_KERNEL)
            continue;
        int64_t duration = work_duration(profile, *work);
        row_id index = rate_of_work(rates, *work);
        add_to(&sum.kernel_time, duration);
        if (index == NO_ROW)
            continue;
        add_to(&sum.covered_time, duration);
        const struct op_rate *rate = &rates->list.items[index];
        const struct op_call *call = &rates->calls.list.items[rates->calls.call_of_work[*work]];
        if (call->main_work != *work)
            continue;
        if (!isnan(rate->flop_rate)) {
            sum.flops += call->cost.flops;
            sum.ns_at_peak += call->cost.flops / rate->peak_flops * 1e9;
        }
        if (!isnan(rate->bandwidth)) {
            sum.bytes += call->cost.bytes;
            sum.ns_at_peak_bandwidth += call->cost.bytes / rate->peak_bandwidth * 1e9;
        }
        sum.is_at_most |= call->cost.flops_at_most || call->cost.bytes_at_most;
    }
    return sum;
}

// clang-format off
#define UTILIZATION_COLUMNS                                                                        \
    {"duration_ns", COLUMN_NS}, {"flops", COLUMN_REAL, 0, "arithmetic", "FLOP"},                   \
    {"flops_per_s", COLUMN_REAL, 0, "per GPU", "FLOP/s"}, {"mfu_pct", COLUMN_PERCENT, 0, "MFU"},   \
    {"peak_bandwidth_pct", COLUMN_PERCENT, SPARSE, "of bandwidth"},                                \
    {"kernel_ns", COLUMN_NS, OPTIONAL, "kernel time"},                                             \
    {"covered_pct", COLUMN_PERCENT, 0, "with a formula"}, {"upper_bound", COLUMN_BOOL, DATA_ONLY}, \
    {"mark", COLUMN_TEXT, TEXT_ONLY | SPARSE, ""}
// clang-format on

static void table_utilization(struct table *table, struct arithmetic sum, int64_t duration,
                              int64_t devices) {
    double device_time = duration > 0 ? (double)duration * (double)devices : NAN;
    double flops = sum.flops > 0 ? sum.flops : NAN;
    table_int(table, duration);
    table_real(table, flops);
    table_real(table, flops * 1e9 / device_time);
    table_real(table, sum.flops > 0 ? 100 * sum.ns_at_peak / device_time : NAN);
    table_real(table, sum.bytes > 0 ? 100 * sum.ns_at_peak_bandwidth / device_time : NAN);
    table_int(table, sum.kernel_time);
    table_real(table, percent_of(sum.covered_time, sum.kernel_time));
    table_bool(table, sum.is_at_most);
    table_text(table, sum.is_at_most ? "≤" : NULL);
}

static void list_steps(const struct selection *selection, const struct op_rates *rates,
                       struct result *result) {
    enum { STEPS_SHOWN = 8 };
    static const struct column columns[] = {{"rank", COLUMN_ID, DATA_ONLY},
                                            {"step", COLUMN_ID},
                                            {"phase", COLUMN_TEXT, SPARSE},
                                            {"tokens", COLUMN_COUNT, SPARSE},
                                            UTILIZATION_COLUMNS};
    struct table *table = result_table(result, "steps", "Steps", columns);
    table->text_limit = STEPS_SHOWN;
    SCOPED(step_list_free) struct step_list list = {0};
    if (rates->list.count > 0 && profile_timing(selection->profile) == TIMING_TIMELINE)
        measure_steps(selection, &list);
    VEC_EACH(step, &list.steps) {
        struct arithmetic sum = add_up(selection->profile, rates, step->work, step->work_count);
        if (sum.covered_time == 0)
            continue;
        table_int(table, step->rank);
        table_int(table, step->number);
        table_text(table, phase_name(step->phase));
        table_int(table, step->tokens);
        table_utilization(table, sum, step->period, step->devices);
    }
    if (list.steps.count > 0 && table_rows(table) > 0)
        note_inferred_steps(result, selection->profile, list.steps.items[0].row);
}

static void list_devices(const struct selection *selection, const struct op_rates *rates,
                         struct stated_peaks stated, struct result *result) {
    static const struct column columns[] = {
        {"rank", COLUMN_ID, DATA_ONLY},     {"device", COLUMN_ID},
        {"name", COLUMN_TEXT, DATA_ONLY},   {"model", COLUMN_TEXT, SPARSE, "peaks of"},
        {"source", COLUMN_TEXT, DATA_ONLY}, UTILIZATION_COLUMNS,
    };
    const struct profile *profile = selection->profile;
    struct table *table = result_table(result, "devices", "Whole capture", columns);
    bool has_timeline = profile_timing(profile) == TIMING_TIMELINE;
    for (row_id device = 0; device < profile->devices.count && rates->list.count > 0; device++) {
        size_t first = selection->device_start[device];
        size_t count = selection->device_start[device + 1] - first;
        if (count == 0)
            continue;
        struct peaks peaks = device_peaks(profile, device, stated);
        const char *name = text_of(profile, profile->devices.name[device]);
        table_int(table, profile->devices.rank[device]);
        table_int(table, profile->devices.number[device]);
        table_text(table, name);
        table_text(table, stated.flops > 0 ? "--peak-flops" : peaks.model);
        table_text(table, stated.flops > 0 ? NULL : peaks.source);
        table_utilization(table, add_up(profile, rates, selection->work.items + first, count),
                          has_timeline ? split_device(selection, device).span : UNKNOWN, 1);
    }
}

// The operator with the most kernel time that no formula covers.
static void note_uncovered(const struct selection *selection, const struct op_rates *rates,
                           struct result *result) {
    const struct profile *profile = selection->profile;
    OWNED int64_t *times = NEW(int64_t, pool_id_limit(&profile->strings));
    string_id worst = NO_STRING;
    int64_t in_products = 0;
    FOR_EACH_SELECTED(work, selection) {
        if (profile->work.kind[work] != WORK_KERNEL || rate_of_work(rates, work) != NO_ROW)
            continue;
        row_id op = work_op(profile, work);
        string_id name = op == NO_ROW ? NO_STRING : profile->ranges.name[op];
        add_to(&times[name], work_duration(profile, work));
        enum family family = work_family(selection, work);
        if (family == FAMILY_GEMM || family == FAMILY_ATTENTION || family == FAMILY_CONVOLUTION)
            add_to(&in_products, work_duration(profile, work));
        worst = times[name] > times[worst] ? name : worst;
    }
    result_note(result,
                "Formulas cover %s of the kernel time. The largest part left out is %s (%s).",
                show_percent(percent_of(rates->covered_time, rates->kernel_time)).text,
                worst ? text_of(profile, worst) : "kernels with no operator",
                show_percent(percent_of(times[worst], rates->kernel_time)).text);
    if (percent_of(in_products, rates->kernel_time) >= 1)
        result_note(
            result,
            "Matrix, attention and convolution kernels with no formula take %s of the kernel "
            "time, so FLOP totals and MFU that should include them are too low.",
            show_percent(percent_of(in_products, rates->kernel_time)).text);
}

static bool has_shapes(const struct profile *profile) {
    for (row_id row = 0; row < profile->inputs.count; row++)
        if (profile->inputs.shapes[row] != NO_STRING)
            return true;
    return false;
}

void note_op_rate_mark(const struct op_rate *rate, struct result *result) {
    if (rate->is_above_peak)
        result_note(result, "! marks a rate that would exceed the peak, and is withheld. The model "
                            "is wrong there: a cache served the data, the kernel does less work "
                            "than the formula, or the peak is too low.");
    else if (rate->flops_at_most || rate->bytes_at_most)
        result_note(result, "≤ marks upper bounds. A trace does not tell each sequence's length, a "
                            "window that an engine keeps to itself, or which experts were chosen.");
}

void note_op_rates(const struct selection *selection, const struct op_rates *rates,
                   struct result *result) {
    if (selection_lacks_origins(selection))
        result_note(result, MISSING_ORIGINS);
    if (rates->list.count == 0 && !has_shapes(selection->profile)) {
        result_note(result, "This capture has no operator shapes. Record them with "
                            "torch.profiler.profile(record_shapes=True).");
        return;
    }
    if (rates->covered_time < rates->kernel_time)
        note_uncovered(selection, rates, result);
    VEC_EACH(rate, &rates->list) {
        if (rate->kind == OP_DECLARED)
            result_note(result, "Where the program declared FLOPs or bytes for a range, they are "
                                "taken as declared, and the range counts as one call.");
        else
            result_note(result, "Rates are derived from shapes, not measured. Traffic is the least "
                                "possible: each input read once, and the output written once.");
        note_op_rate_mark(rate, result);
        if (rate->is_inferred)
            result_note(result, "This trace lacks the strides of convolutions, so the shapes that "
                                "they need are taken from neighbouring operators.");
        if (!isnan(rate->flops) && isnan(rate->peak_flops))
            result_note(result, "No peak is known for some arithmetic, as its device or its data "
                                "type is unknown: give one with --peak-flops.");
        if (isnan(rate->peak_bandwidth))
            result_note(result, "The device's memory bandwidth is unknown: give it with "
                                "--peak-bandwidth.");
    }
}

void analyze_flops(const struct selection *selection, struct stated_peaks stated,
                   struct result *result) {
    SCOPED(op_rates_free) struct op_rates rates = {0};
    find_op_rates(selection, stated, &rates);
    list_ops(selection->profile, &rates, result);
    note_op_rates(selection, &rates, result);
    list_steps(selection, &rates, result);
    list_devices(selection, &rates, stated, result);
}
