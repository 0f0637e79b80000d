#include "analysis/kernel/faults.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/kernel/rates.h"
#include "base/number.h"
#include "catalog/family.h"

#define NOTEWORTHY_WASTE 0.25
#define LEAST_SAVING 0.05
enum { START_UP_NS = 2000 }; // of every launch, whatever its code does

struct subject {
    const struct readings *readings;
    const struct profile *profile;
    struct config config;
    struct loads loads;
    double stalls[STALL_REASONS], duration;
    bool is_latency_bound;
};

static PRINTF_LIKE(2) void state_cause(struct fault *fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->cause, sizeof fault->cause, format, arguments);
    va_end(arguments);
}

static double clamp_share(double share) {
    return fmin(fmax(share, 0), 1);
}

// Reports from 2020 have the second name.
static double either_reading(const struct subject *subject, const char *name, const char *older) {
    return either(reading(subject->readings, name), reading(subject->readings, older));
}

// No unit can pass its peak, so the busiest after the fix sets the shortest time.
static void cap_by_next_limit(const struct subject *subject, struct fault *fault, double saving) {
    struct loads after = subject->loads;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        after.of_unit[unit] *= 1 - fault->relief[unit];
    enum unit next = busiest_unit(&after, 0, UNIT_COUNT, 0);
    if (next != UNIT_COUNT && saving > 1 - after.of_unit[next] / 100) {
        saving = 1 - after.of_unit[next] / 100;
        fault->next_limit = after.names[next];
        fault->next_limit_pct = subject->loads.of_unit[next];
    }
    saving = fmin(saving, 1 - START_UP_NS / subject->duration);
    fault->is_present = true;
    fault->saving = saving >= LEAST_SAVING ? fmin(saving, 1) : 0;
}

// A launch that a unit limits shrinks with that unit's work. One that waits loses the wasted part
// of the `waits` that the fault lengthens.
static void estimate(const struct subject *subject, struct fault *fault, double waste,
                     cost_set waits) {
    const struct loads *loads = &subject->loads;
    enum unit busiest = busiest_unit(loads, 0, UNIT_COUNT, 0);
    double freed = 0, waiting = 0;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        freed = fmax(freed, loads->of_unit[unit] * fault->relief[unit]);
    for (enum stall_reason reason = 0; reason < STALL_REASONS; reason++)
        waiting += waits & COST_BIT(reason) ? subject->stalls[reason] : 0;
    bool goes_by_unit = !subject->is_latency_bound && busiest != UNIT_COUNT && loads->is_whole;
    fault->eases_limit = !goes_by_unit || fault->relief[busiest] >= 0.1;
    cap_by_next_limit(subject, fault,
                      goes_by_unit ? freed / loads->of_unit[busiest]
                                   : fmax(freed, waste * waiting) / 100);
}

#define MEMORY_WAITS (COST_BIT(STALL_LONG_SCOREBOARD) | COST_BIT(STALL_LG_QUEUE))

// The share of L1's passes that serve shared memory, or NAN.
static double shared_part_of_l1(const struct subject *subject) {
    return reading(subject->readings, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
                                      ".pct_of_peak_sustained_elapsed") /
           reading(subject->readings, "l1tex__data_pipe_lsu_wavefronts" OF_PEAK);
}

// A cache may absorb the waste. Below it, only the traffic beyond the `needed` sectors can go.
static void relieve_memory(const struct subject *subject, struct fault *fault, double waste,
                           double needed) {
    struct level levels[LEVEL_COUNT];
    measure_levels(subject->readings, levels);
    fault->relief[UNIT_L1] = waste * clamp_share(1 - either(shared_part_of_l1(subject), 0));
    fault->relief[UNIT_OTHER_MEMORY] = waste;
    fault->relief[UNIT_L2] =
        fmax(fmin(waste, 1 - needed * SECTOR_BYTES / levels[LEVEL_L2].bytes), 0);
    fault->relief[UNIT_DRAM] =
        fmin(waste, clamp_share(1 - needed * SECTOR_BYTES / levels[LEVEL_DRAM].bytes));
}

// From 0 to 1, or NAN. `global` gets the other sectors.
static double local_share(const struct subject *subject, double *global) {
    *global = l1_sectors(subject->readings, "global");
    double local = l1_sectors(subject->readings, "local");
    if (isnan(local + *global)) {
        *global = either_reading(subject, "memory_l2_theoretical_sectors_global",
                                 "memory_l2_sectors_global");
        local = either_reading(subject, "memory_l2_theoretical_sectors_local",
                               "memory_l2_sectors_local");
    }
    return local == 0 ? 0 : local / (local + *global);
}

static void find_uncoalesced(const struct subject *subject, struct fault *fault) {
    double sectors =
        either_reading(subject, "memory_l2_theoretical_sectors_global", "memory_l2_sectors_global");
    double ideal = either_reading(subject, "memory_l2_theoretical_sectors_global_ideal",
                                  "memory_l2_sectors_global_ideal");
    double waste = 1 - ideal / sectors, global;
    if (!(waste >= NOTEWORTHY_WASTE && waste <= 1))
        return;
    double of_all = waste * (1 - either(local_share(subject, &global), 0));
    state_cause(fault, "Global accesses are uncoalesced: %s of their sectors are excess.",
                show_percent(100 * waste).text);
    fault->fix = "Have neighbouring threads touch neighbouring addresses: index by threadIdx.x "
                 "last, split structures into arrays, or go through shared memory.";
    fault->costs = COST_BIT(COST_WASTED_SECTORS);
    relieve_memory(subject, fault, of_all, ideal);
    estimate(subject, fault, of_all, MEMORY_WAITS);
}

// L1's own count of conflicts takes in other causes, so that of the instructions is preferred.
static void find_bank_conflicts(const struct subject *subject, struct fault *fault) {
    const struct readings *readings = subject->readings;
    double passes = reading(readings, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"),
           conflicts = reading(readings, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum");
    double by_instruction =
        1 - either_reading(subject, "memory_l1_wavefronts_shared_ideal",
                           "memory_l1_sectors_shared_ideal") /
                either_reading(subject, "memory_l1_wavefronts_shared", "memory_l1_sectors_shared");
    double waste = either(by_instruction, either(passes > 0 ? conflicts / passes : NAN,
                                                 reading(readings, "derived_lds_conflicts") / 100));
    if (!(waste >= NOTEWORTHY_WASTE))
        return;
    waste = fmin(waste, 1);
    state_cause(fault, "Bank conflicts cause %s of the passes through shared memory.",
                show_percent(100 * waste).text);
    fault->fix = "Pad or swizzle the array, so that a warp's threads use different banks.";
    fault->costs = COST_BIT(COST_BANK_CONFLICTS);
    fault->relief[UNIT_L1] = fault->relief[UNIT_OTHER_MEMORY] =
        waste * clamp_share(either(shared_part_of_l1(subject), 1));
    estimate(subject, fault, waste, COST_BIT(STALL_SHORT_SCOREBOARD) | COST_BIT(STALL_MIO_QUEUE));
}

// 0 where they are a small part of the local accesses, and NAN where the report does not tell.
static double count_spills(const struct subject *subject) {
    const struct readings *readings = subject->readings;
    row_id function = subject->profile->measured.function[readings->launch];
    double executed = reading(readings, "sass__inst_executed_register_spilling");
    double accesses = reading(readings, "sass__inst_executed_local_loads") +
                      reading(readings, "sass__inst_executed_local_stores");
    if (!isnan(executed))
        return executed < accesses / 10 ? 0 : executed;
    return function == NO_ROW
               ? NAN
               : number_of(subject->profile->functions.spill_instructions[function], NAN);
}

static void find_local_memory(const struct subject *subject, struct diagnosis *diagnosis) {
    double global, share = local_share(subject, &global), spills = count_spills(subject);
    diagnosis->knows_local_traffic = !isnan(share);
    if (!(share >= 0.1 && share <= 1))
        return;
    struct fault *fault = &diagnosis->of[spills == 0 ? FAULT_LOCAL_ARRAY : FAULT_SPILLS];
    state_cause(fault, "Local memory is %s of the sectors that it loads and stores. %s",
                show_percent(100 * share).text,
                spills == 0  ? "Spills do not explain that, so it is an array or a stack."
                : spills > 0 ? "The compiler marked spills."
                             : "That is spills, or an array with a variable index: this report "
                               "does not tell which, and `nvcc -Xptxas -v` does.");
    fault->fix = spills == 0 ? "Index the array with constants, by unrolling the loops over it, or "
                               "move it to shared memory."
                             : "Keep fewer values live (smaller tiles, less unrolling), or allow "
                               "more registers with smaller blocks or looser launch bounds.";
    fault->costs = COST_BIT(COST_LOCAL_SECTORS);
    relieve_memory(subject, fault, share, global);
    estimate(subject, fault, share, MEMORY_WAITS);
}

// A thin last wave may still touch every multiprocessor. It then costs time only in a kernel that
// waits, where a block is no faster for being alone.
static void find_tail(const struct subject *subject, struct fault *fault) {
    const struct readings *readings = subject->readings;
    row_id device = subject->profile->measured.device[readings->launch];
    int64_t room = device == NO_ROW ? UNKNOWN : subject->profile->devices.multiprocessors[device],
            blocks = config_blocks(&subject->config);
    double waves = reading(readings, "launch__waves_per_multiprocessor");
    double idle =
        1 - reading(readings, "sm__cycles_active.avg") /
                either_reading(subject, "sm__cycles_elapsed.max", "gpc__cycles_elapsed.max");
    double measured = idle - 2 * START_UP_NS / subject->duration;
    double empty =
        waves > 1 && (subject->is_latency_bound || isnan(idle)) ? 1 - waves / ceil(waves) : 0;
    // A grid for half of the GPU or less has no tail to speak of: it is too small.
    if (room <= 0 || blocks <= room / 2 || !(measured >= 0.15 || empty >= 0.2) || idle >= 1)
        return;
    if (empty >= 0.2 && !(measured > empty))
        state_cause(fault, "Its grid is %.2f waves, so the last is only %s full.", waves,
                    show_percent(100 * (waves - floor(waves))).text);
    else
        state_cause(fault, "Its %s blocks leave the %s multiprocessors idle for %s of the time.",
                    show_count(blocks).text, show_count(room).text, show_percent(100 * idle).text);
    fault->fix = "Size the grid to whole waves, even out the blocks' work, or split it into more "
                 "and smaller blocks.";
    fault->eases_limit = true;
    cap_by_next_limit(subject, fault, fmax(measured, empty));
}

static void relieve_arithmetic(struct fault *fault, double share) {
    for (enum unit unit = UNIT_FP64; unit < UNIT_COUNT; unit++)
        fault->relief[unit] = share;
}

// One thread drives the copies and products of an asynchronous pipeline, by design.
static void find_divergence(const struct subject *subject, struct fault *fault) {
    const struct readings *readings = subject->readings;
    row_id device = subject->profile->measured.device[readings->launch];
    double active =
        either(reading(readings, "smsp__thread_inst_executed_per_inst_executed.ratio") / 32,
               reading(readings, "derived_active_threads") / 100);
    if (!(active > 0 && 1 - active >= NOTEWORTHY_WASTE) || is_asynchronous(readings))
        return;
    double width = fmax(
        device == NO_ROW ? NAN : number_of(subject->profile->devices.warp_size[device], NAN), 32);
    double threads = number_of(config_threads_per_block(&subject->config), NAN);
    bool is_by_shape = active > 0.9 * threads / (width * ceil(threads / width));
    state_cause(fault, "On average only %.1f of a warp's %.0f threads are active%s.",
                active * width, width,
                is_by_shape ? ", as its blocks do not fill their warps" : "");
    fault->fix = is_by_shape ? "Make the block size a multiple of the warp's."
                             : "Have the threads of a warp take the same branches and loop as "
                               "often: sort or compact the work, or branch by warp.";
    fault->costs = is_by_shape ? 0 : COST_BIT(COST_IDLE_THREADS);
    relieve_arithmetic(fault, 1 - active);
    estimate(subject, fault, 1 - active,
             COST_BIT(STALL_WAIT) | COST_BIT(STALL_BRANCH) | COST_BIT(STALL_SELECTED) |
                 COST_BIT(STALL_NOT_SELECTED) | COST_BIT(STALL_MATH_PIPE));
}

// On a GPU that is made for FP64, it is taken to be meant.
static void find_fp64(const struct subject *subject, struct fault *fault) {
    double load = subject->loads.of_unit[UNIT_FP64];
    double ratio =
        reading(subject->readings, "device__attribute_single_to_double_precision_perf_ratio");
    if (!(load >= 20 && ratio > 4 && ratio < 1000) ||
        busiest_unit(&subject->loads, FIRST_COMPUTE_UNIT, UNIT_COUNT, 0) != UNIT_FP64)
        return;
    state_cause(fault,
                "It keeps the FP64 pipe %s busy, and this GPU has %.0f times the rate in FP32.",
                show_percent(load).text, ratio);
    fault->fix = unit_advice(UNIT_FP64);
    // Such GPUs queue FP64 work with that of textures.
    fault->costs = COST_BIT(STALL_TEX_QUEUE) | COST_BIT(STALL_MATH_PIPE);
    fault->relief[UNIT_FP64] = 1 - 1 / ratio;
    estimate(subject, fault, 1 - 1 / ratio, fault->costs | COST_BIT(STALL_SHORT_SCOREBOARD));
}

static bool has_tensor_cores(const struct profile *profile, row_id device) {
    static const char *const without[] = {"GTX",  " MX",   "T400",  "T500",  "T550",
                                          "T600", "T1000", "T1200", "T2000", NULL};
    return device != NO_ROW &&
           !holds_any(text_of(profile, profile->devices.name[device]) ?: "", without);
}

// Only its name tells that a kernel is a matrix product.
static void find_no_tensor_cores(const struct subject *subject, struct fault *fault) {
    const struct profile *profile = subject->profile;
    const struct loads *loads = &subject->loads;
    row_id launch = subject->readings->launch, kernel = profile->measured.kernel[launch];
    if (loads->of_unit[UNIT_TENSOR] != 0 || !(loads->of_unit[UNIT_FMA] >= 25) || kernel == NO_ROW ||
        !has_tensor_cores(profile, profile->measured.device[launch]))
        return;
    const char *name = text_of(profile, profile->kernels.name[kernel]);
    enum family family = profile->kernels.family[kernel];
    if ((family != FAMILY_GEMM && family != FAMILY_CONVOLUTION && family != FAMILY_ATTENTION) ||
        holds_any(name,
                  (const char *const[]){"gemv", "vec", "depthwise", "im2col", "col2im", NULL}))
        return;
    state_cause(fault,
                "By its name it is a matrix product, yet the %s are idle and the %s is %s busy.",
                loads->names[UNIT_TENSOR], loads->names[UNIT_FMA],
                show_percent(loads->of_unit[UNIT_FMA]).text);
    fault->fix = "Use matrix instructions, through a library or through WMMA, with TF32 or a "
                 "16-bit type if the precision allows.";
    fault->costs = COST_BIT(COST_EXECUTED);
    relieve_arithmetic(fault, 0.75);
    fault->relief[UNIT_L1] = 0.5;
    estimate(subject, fault, 0, 0);
}

static struct subject examine(const struct readings *readings, bool is_latency_bound) {
    const struct profile *profile = readings->profile;
    struct subject subject = {readings, profile,
                              config_at(profile, profile->measured.config[readings->launch]),
                              measure_loads(readings), .is_latency_bound = is_latency_bound};
    subject.duration = number_of(profile->measured.duration[readings->launch], NAN);
    measure_stalls(readings, subject.stalls);
    // Waits for a pipeline's stages look like those for memory.
    if (is_asynchronous(readings))
        subject.stalls[STALL_LONG_SCOREBOARD] = 0;
    return subject;
}

struct diagnosis diagnose(const struct readings *readings, bool is_latency_bound) {
    struct subject subject = examine(readings, is_latency_bound);
    struct diagnosis diagnosis = {0};
    find_uncoalesced(&subject, &diagnosis.of[FAULT_UNCOALESCED]);
    find_bank_conflicts(&subject, &diagnosis.of[FAULT_BANK_CONFLICTS]);
    find_local_memory(&subject, &diagnosis);
    find_tail(&subject, &diagnosis.of[FAULT_TAIL]);
    find_divergence(&subject, &diagnosis.of[FAULT_DIVERGENCE]);
    find_fp64(&subject, &diagnosis.of[FAULT_FP64]);
    find_no_tensor_cores(&subject, &diagnosis.of[FAULT_NO_TENSOR_CORES]);
    // Arithmetic that hides behind another limit is free.
    for (enum fault_kind kind = FAULT_DIVERGENCE; kind < FAULT_KINDS; kind++)
        if (!diagnosis.of[kind].eases_limit)
            diagnosis.of[kind] = (struct fault){0};
    return diagnosis;
}
