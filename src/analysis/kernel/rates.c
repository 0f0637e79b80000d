#include "analysis/kernel/rates.h"

#include "base/number.h"
#include "catalog/data_types.h"

static double reading_of(const struct readings *readings, const char *counter, const char *suffix) {
    OWNED char *metric = format_string("%s%s", counter, suffix);
    return reading(readings, metric);
}

static double either(double value, double otherwise) {
    return isnan(value) ? otherwise : value;
}

static double clock_rate(const struct readings *readings) {
    return either(reading(readings, "sm__cycles_elapsed.avg.per_second"),
                  either(reading(readings, "smsp__cycles_elapsed.avg.per_second"),
                         reading(readings, "gpc__cycles_elapsed.avg.per_second")));
}

// From whichever form of the counter was recorded.
static double rate_of(const struct readings *readings, const char *counter) {
    int64_t duration = readings->profile->measured.duration[readings->launch];
    double rate = reading_of(readings, counter, ".sum.per_second");
    if (isnan(rate))
        rate = reading_of(readings, counter, ".sum.per_cycle_elapsed") * clock_rate(readings);
    if (isnan(rate) && duration > 0)
        rate = reading_of(readings, counter, ".sum") * 1e9 / (double)duration;
    return rate;
}

static void measure_bandwidth(const struct readings *readings, struct rates *rates) {
    const struct profile *profile = readings->profile;
    row_id device = profile->measured.device[readings->launch];
    double rate = rate_of(readings, "dram__bytes");
    if (isnan(rate))
        rate = rate_of(readings, "dram__bytes_read") + rate_of(readings, "dram__bytes_write");
    if (isnan(rate))
        rate = rate_of(readings, "dram__bytes_op_read") + rate_of(readings, "dram__bytes_op_write");
    rates->bandwidth = either(rate, reading(readings, "derived_bandwidth"));
    double percent = reading(readings, "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed");
    double peak = reading(readings, "dram__bytes.sum.peak_sustained") *
                  reading(readings, "dram__cycles_elapsed.avg.per_second");
    if (isnan(peak) && percent >= 1) // below that, a percentage that was printed is too coarse
        peak = 100 * rate / percent;
    if (isnan(peak) && device != NO_ROW)
        peak = number_of(profile->devices.memory_bandwidth[device], NAN);
    rates->peak_bandwidth = peak;
}

// Keeps the pipe that is nearest its peak, or where peaks are unknown the one that did most.
static void consider_pipe(struct rates *rates, const char *pipe, double flops, double peak) {
    double share = flops / peak, best = rates->flops / rates->peak_flops;
    if (isnan(flops) ||
        (rates->pipe && (isnan(share + best) ? flops <= rates->flops : share <= best)))
        return;
    rates->pipe = flops > 0 ? pipe : NULL;
    rates->flops = flops;
    rates->peak_flops = flops > 0 ? peak : NAN;
}

static double instruction_rate(const struct readings *readings, char type, const char *operation) {
    OWNED char *by_part =
        format_string("smsp__sass_thread_inst_executed_op_%c%s_pred_on", type, operation);
    OWNED char *by_whole = format_string("sm%s", by_part + strlen("smsp"));
    return either(rate_of(readings, by_part), rate_of(readings, by_whole));
}

static void measure_scalar_pipes(const struct readings *readings, struct rates *rates) {
    static const struct {
        const char *name;
        char type;
        int lanes; // values in one instruction
    } pipes[] = {{"FP32", 'f', 1}, {"FP64", 'd', 1}, {"FP16", 'h', 2}};
    for (size_t i = 0; i < COUNT_OF(pipes); i++) {
        char type = pipes[i].type;
        OWNED char *peak = format_string(
            "sm__sass_thread_inst_executed_op_%cfma_pred_on.sum.peak_sustained", type);
        double operations = 2 * instruction_rate(readings, type, "fma") +
                            instruction_rate(readings, type, "add") +
                            instruction_rate(readings, type, "mul");
        consider_pipe(rates, pipes[i].name, pipes[i].lanes * operations,
                      pipes[i].lanes * 2 * reading(readings, peak) * clock_rate(readings));
    }
}

// Tensor counters overlap: by type, by instruction and by sparsity. The one that is nearest its
// peak is the most specific, and so has the roof that applies.
static bool measure_tensor_pipes(const struct readings *readings, struct rates *rates) {
    static const char suffix[] = ".sum.peak_sustained";
    bool is_counted = false;
    for (row_id row = readings->rows.first; row < readings->rows.end; row++) {
        const char *name = counter_name(readings->profile, row);
        if (!starts_with(name, "sm__ops_path_tensor") || !ends_with(name, suffix))
            continue;
        OWNED char *counter = format_string("%.*s", (int)(strlen(name) - strlen(suffix)), name);
        double flops = rate_of(readings, counter);
        is_counted |= flops > 0;
        consider_pipe(rates, tensor_pipe_name(counter), flops,
                      counter_number(readings->profile, row) * clock_rate(readings));
    }
    return is_counted;
}

struct rates measure_rates(const struct readings *readings) {
    struct rates rates = {NULL, NAN, NAN};
    measure_bandwidth(readings, &rates);
    measure_scalar_pipes(readings, &rates);
    double tensor_percent =
        reading(readings, "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed");
    // Scalar work beside busy tensor cores is not what the kernel is about.
    if (!measure_tensor_pipes(readings, &rates) && tensor_percent > 0 &&
        !(100 * rates.flops / rates.peak_flops > tensor_percent))
        rates = (struct rates){NULL, NAN, NAN, rates.bandwidth, rates.peak_bandwidth, true};
    return rates;
}
