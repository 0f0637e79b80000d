// Large products that run far below what the device's peaks allow for their shapes, and long
// kernels whose counters show every unit mostly idle.
#include "analysis/advice/counter_faults.h"
#include "analysis/advice/rule.h"
#include "analysis/aggregate/cells.h"
#include "analysis/flops/rates.h"

enum {
    LOW_PERCENT = 25,
    USUAL_PERCENT = 60,  // assumed reachable, where the capture shows nothing better
    LONG_CALL = 50000,   // shorter ones are bound by latency
    LONG_AT_PEAK = 5000, // as are those with less work than this
};

static bool is_judged(const struct op_rate *rate) {
    double mean = (double)rate->kernel_time / (double)rate->calls;
    return is_product(rate->kind) && mean >= LONG_CALL &&
           mean * rate->efficiency_pct / 100 >= LONG_AT_PEAK;
}

// What the capture's healthy products of the same kind reach, on average over their time. Without
// any, a usual figure, though no more than its best product: some GPUs never get near their peak.
static double reachable_percent(const struct op_rates *rates, enum op_kind kind) {
    double weighted = 0, time = 0, best = NAN;
    VEC_EACH(rate, &rates->list) {
        if (!is_judged(rate) || rate->efficiency_pct < LOW_PERCENT)
            continue;
        best = fmax(best, rate->efficiency_pct);
        if (rate->kind == kind && rate->efficiency_pct >= 2 * LOW_PERCENT) {
            weighted += rate->efficiency_pct * (double)rate->kernel_time;
            time += (double)rate->kernel_time;
        }
    }
    return time > 0 ? weighted / time
                    : fmin(best, kind == OP_MATMUL ? USUAL_PERCENT : 2 * LOW_PERCENT);
}

static const char *suggest_fix(const struct op_rate *rate) {
    if (rate->kind == OP_ATTENTION)
        return "Try another attention backend (cuDNN, or FlashAttention's newest), and avoid "
               "explicit masks and odd head sizes. Short sequences stay well below the peak.";
    if (rate->kind != OP_MATMUL)
        return "Use channels_last, channel counts that are multiples of 8, and "
               "torch.backends.cudnn.benchmark = True.";
    return "Pad sizes to multiples of 8 (64 is better), keep operands contiguous, batch thin "
           "products into one, or let the library tune (max-autotune, TunableOp).";
}

static void describe(struct advisor *advisor, const struct op_rate *rate, double reachable,
                     int64_t others, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    SCOPED(text_free) struct text inputs = {0};
    add_inputs(&inputs, profile, rate->range);
    point_at_work(advisor, finding, rate->main_work);
    finding->headline = "large operators run far below the GPU's peak";
    finding->evidence = say(
        advisor,
        "%s %s takes %s in %s %s of %s. Its shapes give %s, which is %s of the peak; the saving "
        "assumes %s.%s",
        range_name(profile, rate->range), text_string(&inputs),
        show_duration(rate->kernel_time).text, show_count(rate->calls).text,
        plural(rate->calls, "call", "calls"), work_label(profile, rate->main_work),
        rate->is_memory_bound ? show_rate(rate->bandwidth, "B/s").text
                              : show_rate(rate->flop_rate, "FLOP/s").text,
        show_percent(rate->efficiency_pct).text, show_percent(reachable).text,
        others ? say(advisor, " %s more %s like it.", show_count(others).text,
                     plural(others, "shape is", "shapes are"))
               : "");
    finding->place = describe_place(advisor, work_place(profile, rate->main_work));
    finding->fix = suggest_fix(rate);
    finding->verb = "flops";
}

static bool find_slow_products(struct advisor *advisor, struct finding *finding) {
    if (advisor->profile->inputs.count == 0)
        return false;
    const struct op_rates rates = *op_rates_of(advisor);
    advisor->sureness = 0.4;
    double reachable[OP_CONVOLUTION + 1];
    for (enum op_kind kind = 0; kind <= OP_CONVOLUTION; kind++)
        reachable[kind] = reachable_percent(&rates, kind);
    OWNED double *factors = NEW(double, rates.list.count);
    const struct op_rate *worst = NULL;
    int64_t count = 0;
    for (size_t i = rates.list.count; i-- > 0;) {
        const struct op_rate *rate = &rates.list.items[i];
        if (!is_judged(rate) || rate->efficiency_pct >= LOW_PERCENT)
            continue;
        factors[i] = rate->efficiency_pct / reachable[rate->kind];
        worst = rate;
        count++;
    }
    if (!worst)
        return false;
    FOR_EACH_SELECTED(row, advisor->selection) {
        row_id rate = rate_of_work(&rates, row);
        if (rate != NO_ROW && factors[rate] > 0)
            scale_work(change(advisor), row, factors[rate]);
    }
    describe(advisor, worst, reachable[worst->kind], count - 1, finding);
    return true;
}

// Those that other rules can explain are left to them.
static bool find_stalled_kernels(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    SCOPED(gains_free) struct gains gains = {0};
    FOR_EACH_SELECTED(row, advisor->selection) {
        row_id kernel = profile->work.kernel[row];
        if (kernel != NO_ROW && advisor->busiest_pct[kernel] < LOW_PERCENT &&
            work_duration(profile, row) / max_i64(work_repeats(profile, row), 1) >= LONG_CALL &&
            work_family(advisor->selection, row) != FAMILY_COMMUNICATION &&
            !has_too_few_blocks(profile, row) && !launch_spills(advisor, row) &&
            !has_counter_fault(advisor, row))
            gain_on_launch(advisor, &gains, row, 0.5);
    }
    if (!gains.largest)
        return false;
    blame_largest_gain(advisor, &gains, "inspect", finding);
    finding->headline = "long kernels keep no unit of the GPU busy";
    finding->evidence =
        say(advisor, "%s, and its counters put its busiest unit at %s of the peak.%s",
            largest_gain_time(advisor, &gains),
            show_percent(advisor->busiest_pct[profile->work.kernel[finding->work]]).text,
            other_gains(advisor, &gains));
    finding->fix =
        "It waits on latency: see its stall reasons, and keep more loads in flight or "
        "synchronize less. The saving assumes half of the kernel's time, and is a rough guide.";
    return true;
}

bool find_low_efficiency(struct advisor *advisor, struct finding *finding) {
    return find_slow_products(advisor, finding) || find_stalled_kernels(advisor, finding);
}
