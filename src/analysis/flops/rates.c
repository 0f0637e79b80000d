#include "analysis/flops/rates.h"

#include "base/sort.h"

// Only a kernel's name tells whether float operands were rounded to TF32 for the matrix units.
static enum precision precision_used(const struct profile *profile, const struct op_call *call) {
    static const char *const marks[] = {"tf32", "xf32", "tensorop", "s1688", "_S_MX_", NULL};
    const char *kernel = text_of(profile, profile->work.name[call->main_work]);
    return call->cost.precision == PRECISION_FP32 && kernel && holds_any(kernel, marks)
               ? PRECISION_TF32
               : call->cost.precision;
}

// An index into the list, which grows if the call is the first of its group.
static row_id group_of(const struct profile *profile, const struct op_call *call,
                       struct string_pool *keys, struct op_rates *rates) {
    row_id inputs = rare_at(profile->ranges.inputs, call->range);
    row_id device = work_device(profile, call->main_work);
    enum precision precision = precision_used(profile, call);
    struct {
        double flops, bytes;
        int64_t multiprocessors;
        string_id op, shapes, types, device;
        uint64_t precision;
    } key = {call->cost.is_from_batch ? 0 : call->cost.flops,
             call->cost.is_from_batch ? 0 : call->cost.bytes,
             profile->devices.multiprocessors[device],
             profile->ranges.name[call->range],
             profile->inputs.shapes[inputs],
             profile->inputs.types[inputs],
             profile->devices.name[device],
             precision};
    row_id index = pool_intern(keys, &key, sizeof key) - 1;
    if (index == rates->list.count)
        vec_push(&rates->list, (struct op_rate){.range = call->range,
                                                .main_work = call->main_work,
                                                .kind = call->kind,
                                                .precision = precision,
                                                .is_inferred = call->is_inferred});
    return index;
}

// A running mean, which stays exact where all calls are alike.
static void add_call(struct op_rate *rate, const struct op_call *call) {
    rate->calls++;
    add_to(&rate->kernel_time, call->kernel_time);
    rate->flops += (call->cost.flops - rate->flops) / (double)rate->calls;
    rate->bytes += (call->cost.bytes - rate->bytes) / (double)rate->calls;
    rate->flops_at_most |= call->cost.flops_at_most;
    rate->bytes_at_most |= call->cost.bytes_at_most;
}

static void hold_against_peaks(struct op_rate *rate, double peak_flops, double peak_bandwidth) {
    double calls_a_second =
        rate->kernel_time > 0 ? (double)rate->calls * 1e9 / (double)rate->kernel_time : NAN;
    rate->flop_rate = rate->flops * calls_a_second;
    rate->bandwidth = rate->bytes * calls_a_second;
    rate->peak_flops = peak_flops;
    rate->peak_bandwidth = peak_bandwidth;
    double compute = rate->flop_rate / rate->peak_flops;
    double memory = rate->bandwidth / rate->peak_bandwidth;
    rate->is_memory_bound = isnan(rate->flops) || memory > compute;
    rate->is_above_peak = compute > 1 || memory > 1;
    rate->flop_rate = compute > 1 ? NAN : rate->flop_rate;
    rate->bandwidth = rate->is_above_peak ? NAN : rate->bandwidth;
    bool lacks_its_roof = rate->kind == OP_ATTENTION && isnan(rate->bytes);
    rate->efficiency_pct = rate->is_above_peak || lacks_its_roof
                               ? NAN
                               : 100 * (rate->is_memory_bound ? memory : compute);
}

struct op_rate rate_of_calls(const struct op_rates *rates, const row_id *calls, size_t count) {
    const struct op_rate *first = &rates->list.items[rates->rate_of_call[calls[0]]];
    struct op_rate rate = {first->range, first->main_work, first->kind, first->precision};
    for (size_t i = 0; i < count; i++)
        add_call(&rate, &rates->calls.list.items[calls[i]]);
    hold_against_peaks(&rate, first->peak_flops, first->peak_bandwidth);
    return rate;
}

static void rank_by_time(struct op_rates *rates) {
    size_t count = rates->list.count;
    OWNED int64_t *times = NEW(int64_t, count);
    OWNED row_id *position = NEW(row_id, count);
    struct op_rate *ranked = NEW(struct op_rate, count);
    for (size_t i = 0; i < count; i++)
        times[i] = rates->list.items[i].kernel_time;
    OWNED row_id *order = order_descending(count, times);
    for (row_id i = 0; i < count; i++) {
        ranked[i] = rates->list.items[order[i]];
        position[order[i]] = i;
    }
    for (size_t call = 0; call < rates->calls.list.count; call++)
        if (rates->rate_of_call[call] != NO_ROW)
            rates->rate_of_call[call] = position[rates->rate_of_call[call]];
    free(rates->list.items);
    rates->list.items = ranked;
    rates->list.capacity = count;
}

void find_op_rates(const struct selection *selection, struct stated_peaks stated,
                   struct op_rates *rates) {
    const struct profile *profile = selection->profile;
    SCOPED(pool_free) struct string_pool keys = {0};
    find_op_calls(profile, &rates->calls);
    rates->rate_of_call = NEW(row_id, rates->calls.list.count);
    memset(rates->rate_of_call, 0xFF, rates->calls.list.count * sizeof(row_id));
    FOR_EACH_SELECTED(work, selection) {
        if (profile->work.kind[work] != WORK_KERNEL)
            continue;
        row_id index = rates->calls.call_of_work[work];
        add_to(&rates->kernel_time, work_duration(profile, work));
        if (index == NO_ROW)
            continue;
        add_to(&rates->covered_time, work_duration(profile, work));
        if (rates->rate_of_call[index] != NO_ROW)
            continue;
        const struct op_call *call = &rates->calls.list.items[index];
        rates->rate_of_call[index] = group_of(profile, call, &keys, rates);
        add_call(&rates->list.items[rates->rate_of_call[index]], call);
    }
    OWNED struct peaks *peaks = NEW(struct peaks, profile->devices.count);
    for (row_id device = 0; device < profile->devices.count; device++)
        peaks[device] = device_peaks(profile, device, stated);
    VEC_EACH(rate, &rates->list) {
        const struct peaks *own = &peaks[work_device(profile, rate->main_work)];
        hold_against_peaks(rate, own->flops[rate->precision], own->bandwidth);
    }
    rank_by_time(rates);
}

void op_rates_free(struct op_rates *rates) {
    vec_free(&rates->list);
    free(rates->rate_of_call);
    op_calls_free(&rates->calls);
}

const char *op_rate_bound(const struct op_rate *rate) {
    enum { RAMP_UP_NS = 2000, FAR_BELOW_PCT = 30 };
    if (isnan(rate->efficiency_pct))
        return NULL;
    double least_ns = (double)rate->kernel_time / (double)rate->calls * rate->efficiency_pct / 100;
    if (rate->efficiency_pct < FAR_BELOW_PCT && least_ns < RAMP_UP_NS)
        return "latency";
    return rate->is_memory_bound ? "memory" : "compute";
}

const char *op_rate_label(const struct profile *profile, const struct op_rate *rate) {
    const char *op = range_name(profile, rate->range);
    return !op ? "" : starts_with(op, "aten::") ? op + strlen("aten::") : op;
}
