#include "analysis/kernel/rates.h"

#include "analysis/flops/rates.h"
#include "analysis/kernel/loads.h"
#include "base/number.h"
#include "catalog/data_types.h"

static double reading_of(const struct readings *readings, const char *counter, const char *suffix) {
    OWNED char *metric = format_string("%s%s", counter, suffix);
    return reading(readings, metric);
}

static struct peaks listed_peaks(const struct readings *readings) {
    row_id device = readings->profile->measured.device[readings->launch];
    return device == NO_ROW ? peaks_of((struct gpu_facts){0}, (struct stated_peaks){0})
                            : device_peaks(readings->profile, device, (struct stated_peaks){0});
}

double peak_bandwidth(const struct readings *readings) {
    const struct profile *profile = readings->profile;
    row_id device = profile->measured.device[readings->launch];
    return device != NO_ROW && profile->devices.memory_bandwidth[device] > 0
               ? (double)profile->devices.memory_bandwidth[device]
               : listed_peaks(readings).bandwidth;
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

static double dram_rate(const struct readings *readings) {
    double rate = rate_of(readings, "dram__bytes");
    if (isnan(rate))
        rate = rate_of(readings, "dram__bytes_read") + rate_of(readings, "dram__bytes_write");
    if (isnan(rate))
        rate = rate_of(readings, "dram__bytes_op_read") + rate_of(readings, "dram__bytes_op_write");
    return either(rate, reading(readings, "derived_read_bandwidth") +
                            reading(readings, "derived_write_bandwidth"));
}

double l1_sectors(const struct readings *readings, const char *space) {
    OWNED char *counter = format_string("l1tex__t_sectors_pipe_lsu_mem_%s_op_", space);
    return reading_of(readings, counter, "ld.sum") + reading_of(readings, counter, "st.sum");
}

static double cache_rate(const struct readings *readings, const char *bytes, const char *sectors,
                         const char *derived) {
    return either(either(rate_of(readings, bytes), SECTOR_BYTES * rate_of(readings, sectors)),
                  reading(readings, derived));
}

void measure_levels(const struct readings *readings, struct level levels[LEVEL_COUNT]) {
    int64_t duration = readings->profile->measured.duration[readings->launch];
    double seconds = duration > 0 ? (double)duration / 1e9 : NAN;
    double loads_and_stores = l1_sectors(readings, "global") + l1_sectors(readings, "local");
    levels[LEVEL_L1] =
        (struct level){"L1",
                       .bandwidth = either(cache_rate(readings, "l1tex__t_bytes",
                                                      "l1tex__t_sectors", "derived_l1_bandwidth"),
                                           SECTOR_BYTES * loads_and_stores / seconds),
                       either(reading(readings, "l1tex__t_sector_hit_rate.pct"),
                              reading(readings, "derived_l1_hit_rate"))};
    levels[LEVEL_L2] = (struct level){
        "L2",
        .bandwidth = cache_rate(readings, "lts__t_bytes", "lts__t_sectors", "derived_l2_bandwidth"),
        either(reading(readings, "lts__t_sector_hit_rate.pct"),
               reading(readings, "derived_l2_hit_rate"))};
    levels[LEVEL_DRAM] = (struct level){"DRAM", .bandwidth = dram_rate(readings), NAN};
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        levels[level].bytes = levels[level].bandwidth * seconds;
}

static void measure_bandwidth(const struct readings *readings, struct rates *rates) {
    double rate = rates->bandwidth = dram_rate(readings);
    double percent = reading(readings, "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed");
    double peak = reading(readings, "dram__bytes.sum.peak_sustained") *
                  reading(readings, "dram__cycles_elapsed.avg.per_second");
    if (isnan(peak) && percent >= 1) // below that, a percentage that was printed is too coarse
        peak = 100 * rate / percent;
    rates->peak_bandwidth = either(peak, peak_bandwidth(readings));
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

// Of one warp's instruction, such as HMMA.16816.F32 or HGMMA.64x256x16.F32; NAN for other forms.
static double operations_of(const char *opcode) {
    const char *shape = opcode + strcspn(opcode, ".");
    shape += starts_with(shape, ".SP.") ? strlen(".SP") : 0;
    double sizes[3] = {starts_with(shape, ".16") ? 16 : 8, 8};
    char *end;
    if (strchr(shape, 'x')) {
        for (size_t i = 0; i < 3 && *shape; i++, shape = end)
            sizes[i] = (double)strtol(shape + 1, &end, 10);
    } else if (starts_with(shape, ".168") || starts_with(shape, ".88")) {
        sizes[2] = (double)strtol(shape + (sizes[0] == 16 ? 4 : 3), &end, 10);
    }
    // Volta takes several steps for one product, and four warps share one of a warp group.
    double operations = 2 * sizes[0] * sizes[1] * sizes[2] / (strstr(opcode, "GMMA") ? 4 : 1);
    return operations > 0 && !strstr(opcode, ".STEP") ? operations : NAN;
}

static const char *pipe_of_opcode(const char *opcode) {
    static const struct {
        const char *sign, *counter;
    } types[] = {{".TF32", "src_tf32"}, {".BF16", "src_bf16"}, {".E4M3", "fp8"},
                 {".E5M2", "fp8"},      {"DMMA", "src_fp64"},  {".S4", "src_int4"},
                 {".U4", "src_int4"},   {".S8", "src_int8"},   {".U8", "src_int8"},
                 {"HMMA", "src_fp16"},  {"HGMMA", "src_fp16"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strstr(opcode, types[i].sign))
            return tensor_pipe_name(types[i].counter);
    return tensor_pipe_name("");
}

// Where tensor operations were not counted, the executed opcodes name their shapes. The roof is
// the rate that the same mix would have with the pipe always busy.
static bool count_tensor_opcodes(const struct readings *readings, double busy_percent,
                                 struct rates *rates) {
    const struct profile *profile = readings->profile;
    const struct counter_instances *opcodes = &profile->counter_instances;
    row_id counter = find_counter(readings, OPCODE_COUNTS);
    struct row_span span =
        counter == NO_ROW ? (struct row_span){0} : counter_instances(profile, counter);
    double all = 0, most = 0;
    const char *pipe = NULL;
    for (row_id row = span.first; row < span.end; row++) {
        const char *opcode = text_of(profile, opcodes->label[row]) ?: "";
        size_t length = strcspn(opcode, ".");
        if (length < strlen("MMA") || !starts_with(opcode + length - strlen("MMA"), "MMA"))
            continue;
        double operations =
            operations_of(opcode) * number_of(opcodes->integer[row], opcodes->real[row]);
        all += operations;
        if (operations > most)
            most = operations, pipe = pipe_of_opcode(opcode);
    }
    double flops = 1e9 * all / number_of(profile->measured.duration[readings->launch], NAN);
    if (!(flops > 0 && isfinite(flops) && busy_percent > 0))
        return false;
    consider_pipe(rates, pipe, flops, 100 * flops / busy_percent);
    return true;
}

static double amd_rate(const struct readings *readings, const char *operation, const char *type) {
    OWNED char *metric = format_string("SQ_INSTS_VALU_%s_%s", operation, type);
    return 1e9 * reading(readings, metric) /
           number_of(readings->profile->measured.duration[readings->launch], NAN);
}

// Vector instructions are of 64 threads, and matrix operations are counted in 512s.
static void measure_amd_pipes(const struct readings *readings, struct rates *rates) {
    static const struct {
        const char *type, *vector, *matrix;
        enum precision precision;
    } pipes[] = {{"F32", "FP32", "FP32 matrix", PRECISION_FP32},
                 {"F64", "FP64", "FP64 matrix", PRECISION_FP64},
                 {"F16", "FP16", "FP16 matrix", PRECISION_FP16},
                 {"BF16", NULL, "BF16 matrix", PRECISION_BF16},
                 {"F8", NULL, "FP8 matrix", PRECISION_FP8},
                 {"I8", NULL, "INT8 matrix", PRECISION_INT8}};
    const struct devices *devices = &readings->profile->devices;
    row_id device = readings->profile->measured.device[readings->launch];
    if (device == NO_ROW)
        return;
    double vector_peak = 2 * 64 * number_of(devices->multiprocessors[device], NAN) *
                         number_of(devices->clock_hz[device], NAN);
    for (size_t i = 0; i < COUNT_OF(pipes); i++) {
        const char *type = pipes[i].type;
        double matrix = 512 * amd_rate(readings, "MFMA_MOPS", type);
        if (pipes[i].vector)
            consider_pipe(rates, pipes[i].vector,
                          64 * (amd_rate(readings, "ADD", type) + amd_rate(readings, "MUL", type) +
                                2 * amd_rate(readings, "FMA", type) +
                                amd_rate(readings, "TRANS", type)),
                          vector_peak);
        if (matrix > 0)
            consider_pipe(rates, pipes[i].matrix, matrix,
                          either(listed_peaks(readings).flops[pipes[i].precision],
                                 100 * matrix / reading(readings, "derived_mfma_busy")));
    }
}

struct rates measure_rates(const struct readings *readings) {
    struct rates rates = {NULL, NAN, NAN};
    measure_bandwidth(readings, &rates);
    measure_scalar_pipes(readings, &rates);
    measure_amd_pipes(readings, &rates);
    double tensor_percent = reading(readings, "sm__pipe_tensor_cycles_active" OF_PEAK);
    // Scalar work beside busy tensor cores is not what the kernel is about.
    if (!measure_tensor_pipes(readings, &rates) &&
        !count_tensor_opcodes(readings, tensor_percent, &rates) && tensor_percent > 0 &&
        !(100 * rates.flops / rates.peak_flops > tensor_percent))
        rates = (struct rates){NULL, NAN, NAN, rates.bandwidth, rates.peak_bandwidth, true};
    return rates;
}
