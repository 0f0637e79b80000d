#include "analysis/kernel/limiter.h"

#include "analysis/kernel/stalls.h"
#include "base/number.h"

// NVIDIA's guidance: with every unit below this share of its peak, a kernel is waiting.
enum { BUSY_PERCENT = 60 };

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

enum unit {
    UNIT_DRAM,
    UNIT_L2,
    UNIT_L1,
    UNIT_OTHER_MEMORY,
    UNIT_TENSOR,
    UNIT_FP64,
    UNIT_FMA,
    UNIT_ALU,
    UNIT_SPECIAL,
    UNIT_ISSUE,
    UNIT_OTHER_COMPUTE,
    UNIT_COUNT,
    FIRST_COMPUTE_UNIT = UNIT_TENSOR,
};

// A unit is as busy as the busiest of its counters. These are the parts of ncu's two throughputs.
static const struct {
    const char *name, *advice;
    const char *counters[10];
} units[UNIT_COUNT] = {
    [UNIT_DRAM] = {"DRAM",
                   "Only moving fewer bytes helps: fuse kernels, or use smaller types.",
                   {"gpu__dram_throughput", "dram__throughput", "dram__cycles_active"}},
    [UNIT_L2] = {"L2 cache",
                 "Reuse more data within a block, in shared memory or registers.",
                 {"lts__throughput", "lts__t_sectors", "lts__d_sectors", "lts__t_tag_requests",
                  "lts__xbar2lts_cycles_active", "lts__lts2xbar_cycles_active",
                  "lts__d_atomic_input_cycles_active"}},
    [UNIT_L1] = {"L1 and shared memory",
                 "Make fewer and wider accesses, or keep more in registers.",
                 {"l1tex__throughput", "l1tex__data_pipe_lsu_wavefronts",
                  "l1tex__data_pipe_tex_wavefronts", "l1tex__lsuin_requests",
                  "l1tex__lsu_writeback_active", "l1tex__m_l1tex2xbar_req_cycles_active",
                  "l1tex__m_xbar2l1tex_read_sectors", "l1tex__f_wavefronts",
                  "sm__inst_executed_pipe_lsu"}},
    [UNIT_OTHER_MEMORY] = {"memory system", "`ncu --set full` tells which part of it."},
    [UNIT_TENSOR] = {"tensor cores",
                     "Only fewer operations, or a narrower type, would help.",
                     {"sm__pipe_tensor_cycles_active", "sm__pipe_tc_cycles_active"}},
    [UNIT_FP64] = {"FP64 pipe",
                   "Use single precision where it suffices, in constants too (0.5f, not 0.5).",
                   {"sm__pipe_fp64_cycles_active", "sm__inst_executed_pipe_fp64"}},
    [UNIT_FMA] = {"FMA pipe",
                  "Do less arithmetic, or move it to half precision or the tensor cores.",
                  {"sm__pipe_fma_cycles_active", "sm__pipe_fmaheavy_cycles_active",
                   "sm__pipe_fp16_cycles_active", "sm__inst_executed_pipe_fp16"}},
    [UNIT_ALU] = {"ALU pipe",
                  "Cut integer, logic and index arithmetic.",
                  {"sm__pipe_alu_cycles_active", "sm__pipe_aluheavy_cycles_active"}},
    [UNIT_SPECIAL] = {"special-function pipe",
                      "Cut exponentials, divisions and conversions between types.",
                      {"sm__inst_executed_pipe_xu"}},
    [UNIT_ISSUE] = {"instruction issue",
                    "No one pipe is the limit, so only fewer instructions would help.",
                    {"sm__issue_active", "sm__inst_executed"}},
    [UNIT_OTHER_COMPUTE] = {"multiprocessors", "`ncu --set full` tells which of their pipes."},
};

struct loads {
    double of_unit[UNIT_COUNT], compute, memory;
};

// The busiest of the units from `first` up to `end`, except those in `skipped`, or UNIT_COUNT.
static enum unit busiest_unit(const struct loads *loads, int first, int end, unsigned skipped) {
    enum unit busiest = UNIT_COUNT;
    for (int unit = first; unit < end; unit++)
        if (!(skipped >> unit & 1) && !isnan(loads->of_unit[unit]) &&
            (busiest == UNIT_COUNT || loads->of_unit[unit] > loads->of_unit[busiest]))
            busiest = unit;
    return busiest;
}

static double load_of(const struct loads *loads, enum unit unit) {
    return unit == UNIT_COUNT ? NAN : loads->of_unit[unit];
}

// What the named units leave unexplained of a throughput goes to the side's last, unnamed one.
static void explain_total(struct loads *loads, double total, double explained, enum unit other) {
    enum { ROUNDING_POINTS = 1 };
    if (!isnan(total) && !(explained >= total - ROUNDING_POINTS))
        loads->of_unit[other] = total;
}

static struct loads measure_loads(const struct readings *readings) {
    struct loads loads = {.compute = reading(readings, "sm__throughput" OF_PEAK),
                          .memory = reading(readings, "gpu__compute_memory_throughput" OF_PEAK)};
    for (int unit = 0; unit < UNIT_COUNT; unit++) {
        loads.of_unit[unit] = NAN;
        for (const char *const *counter = units[unit].counters; *counter; counter++) {
            OWNED char *metric = format_string("%s" OF_PEAK, *counter);
            loads.of_unit[unit] = fmax(loads.of_unit[unit], reading(readings, metric));
        }
    }
    // The details page has L1's load only over its active cycles, which is an upper bound.
    double l1_while_active =
        reading(readings, "l1tex__throughput.avg.pct_of_peak_sustained_active");
    double memory = load_of(&loads, busiest_unit(&loads, 0, FIRST_COMPUTE_UNIT, 0));
    if (isnan(loads.of_unit[UNIT_L1]) && l1_while_active >= loads.memory && memory < loads.memory)
        memory = loads.of_unit[UNIT_L1] = loads.memory;
    double compute = load_of(&loads, busiest_unit(&loads, FIRST_COMPUTE_UNIT, UNIT_COUNT, 0));
    // ncu counts the issue of loads and stores as compute too.
    double loads_and_stores = reading(readings, "sm__inst_executed_pipe_lsu" OF_PEAK);
    explain_total(&loads, loads.memory, memory, UNIT_OTHER_MEMORY);
    explain_total(&loads, loads.compute, fmax(compute, loads_and_stores), UNIT_OTHER_COMPUTE);
    loads.compute = isnan(loads.compute) ? compute : loads.compute;
    loads.memory = isnan(loads.memory) ? memory : loads.memory;
    return loads;
}

static double bank_conflict_percent(const struct readings *readings) {
    double shared = reading(readings, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum");
    double conflicts = reading(readings, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum");
    // They matter only as far as shared memory is what keeps L1 busy.
    double share = reading(readings, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
                                     ".pct_of_peak_sustained_elapsed") /
                   reading(readings, "l1tex__data_pipe_lsu_wavefronts" OF_PEAK);
    return shared > 0 && !(share < 0.5) ? 100 * conflicts / fmax(shared, conflicts) : NAN;
}

static double uncoalesced_percent(const struct readings *readings) {
    double sectors = fmax(reading(readings, "memory_l2_theoretical_sectors_global"),
                          reading(readings, "memory_l2_sectors_global"));
    double ideal = fmax(reading(readings, "memory_l2_theoretical_sectors_global_ideal"),
                        reading(readings, "memory_l2_sectors_global_ideal"));
    return sectors > 0 ? 100 * (1 - ideal / sectors) : NAN;
}

enum { NOTEWORTHY_WASTE_PERCENT = 25 };

static const char bank_conflicts[] = "shared-memory bank conflicts";
static const char too_few_blocks[] = "too few blocks";

static const char *cause_of_waiting(const struct readings *readings) {
    struct stall top;
    if (reading(readings, "launch__waves_per_multiprocessor") < 1)
        return too_few_blocks;
    return top_stalls(readings, &top, 1) ? top.cause : "stalls";
}

struct limiter find_limiter(const struct readings *readings) {
    struct loads loads = measure_loads(readings);
    enum unit unit = busiest_unit(&loads, 0, UNIT_COUNT, 0);
    struct limiter limiter = {BOUND_UNKNOWN, NULL, loads.compute, loads.memory,
                              fmax(loads.compute, loads.memory)};
    if (unit != UNIT_COUNT && limiter.busiest_pct >= BUSY_PERCENT) {
        limiter.bound = unit >= FIRST_COMPUTE_UNIT ? BOUND_COMPUTE : BOUND_MEMORY;
        limiter.unit = units[unit].name;
        if (unit == UNIT_L1 && bank_conflict_percent(readings) >= NOTEWORTHY_WASTE_PERCENT)
            limiter.unit = bank_conflicts;
    } else if (!isnan(loads.compute) && !isnan(loads.memory)) {
        limiter.bound = BOUND_LATENCY;
        limiter.unit = cause_of_waiting(readings);
    }
    return limiter;
}

bool throughputs_failed(const struct readings *readings) {
    row_id compute = find_counter(readings, "sm__throughput" OF_PEAK);
    return compute != NO_ROW && isnan(counter_number(readings->profile, compute));
}

const char *bound_name(enum bound bound) {
    static const char *const names[] = {NULL, "compute", "memory", "latency"};
    return names[bound];
}

static void explain_waiting(struct text *out, const struct readings *readings,
                            const struct limiter *limiter) {
    const struct profile *profile = readings->profile;
    row_id device = profile->measured.device[readings->launch];
    struct config config = config_at(profile, profile->measured.config[readings->launch]);
    int64_t blocks = config_blocks(&config);
    double waves = reading(readings, "launch__waves_per_multiprocessor");
    int64_t room = device == NO_ROW ? UNKNOWN : profile->devices.multiprocessors[device];
    struct stall top;
    text_format(out, "No unit is near its peak (compute %s, memory %s).",
                show_percent(limiter->compute_pct).text, show_percent(limiter->memory_pct).text);
    if (limiter->unit == too_few_blocks && blocks != UNKNOWN && blocks < room)
        text_format(out, " The grid has %s %s for %s multiprocessors.", show_count(blocks).text,
                    plural(blocks, "block", "blocks"), show_count(room).text);
    else if (limiter->unit == too_few_blocks)
        text_format(out, " The grid fills %s of one wave.",
                    waves < 0.01 ? "under 1%" : show_percent(100 * waves).text);
    if (limiter->unit == too_few_blocks)
        text_add(out, " Launch more blocks, or run other work beside it.");
    else if (top_stalls(readings, &top, 1))
        text_format(out, " Warps spend %s of their time waiting %s.",
                    show_percent(top.percent).text, top.meaning);
    else
        text_add(out, " `ncu --section WarpStateStats` tells what its warps wait for.");
}

static void explain_uncoalesced(struct text *out, const struct readings *readings, enum unit unit) {
    double waste = uncoalesced_percent(readings);
    if (waste >= NOTEWORTHY_WASTE_PERCENT)
        text_format(out, " Global accesses are uncoalesced: %s of their sectors are excess%s.",
                    show_percent(waste).text,
                    unit == UNIT_L1 || unit == UNIT_L2 || unit == UNIT_COUNT
                        ? "; have neighbouring threads touch neighbouring addresses"
                        : ", which burdens L1 and L2, and those are not the limit here");
}

void explain_limiter(struct text *out, const struct readings *readings,
                     const struct limiter *limiter) {
    if (limiter->bound == BOUND_UNKNOWN)
        return;
    if (limiter->bound == BOUND_LATENCY) {
        explain_waiting(out, readings, limiter);
        explain_uncoalesced(out, readings, UNIT_COUNT);
        return;
    }
    struct loads loads = measure_loads(readings);
    enum unit unit = busiest_unit(&loads, 0, UNIT_COUNT, 0);
    enum unit next = busiest_unit(&loads, 0, UNIT_COUNT, 1U << unit);
    text_format(out, "Busiest: %s, at %s of peak", units[unit].name,
                show_percent(loads.of_unit[unit]).text);
    if (next != UNIT_COUNT)
        text_format(out, "; next %s, at %s", units[next].name,
                    show_percent(loads.of_unit[next]).text);
    if (limiter->unit == bank_conflicts)
        text_format(out,
                    ". Bank conflicts cause %s of the passes through shared memory: pad or swizzle "
                    "the array, so that a warp's threads use different banks.",
                    show_percent(bank_conflict_percent(readings)).text);
    else
        text_format(out, ". %s", units[unit].advice);
    explain_uncoalesced(out, readings, unit);
}

// The units whose work a rule's advice lessens. Other advice only hides latency.
static unsigned units_relieved(const char *rule) {
    static const struct {
        const char *rule;
        unsigned units;
    } reliefs[] = {
        {"SharedMemoryConflicts", 1U << UNIT_L1},
        {"UncoalescedSharedAccess", 1U << UNIT_L1},
        {"UncoalescedGlobalAccess", 1U << UNIT_L1 | 1U << UNIT_L2},
        {"MemoryCacheAccessPattern", 1U << UNIT_L1 | 1U << UNIT_L2},
        {"SOLFPRoofline", 1U << UNIT_FP64},
        {"FPInstructions", 1U << UNIT_FP64 | 1U << UNIT_FMA},
    };
    for (size_t i = 0; rule && i < COUNT_OF(reliefs); i++)
        if (equals(rule, reliefs[i].rule))
            return reliefs[i].units;
    return 0;
}

struct gain_cap cap_on_gain(const struct readings *readings, row_id rule_result) {
    const struct profile *profile = readings->profile;
    struct loads loads = measure_loads(readings);
    unsigned relieved = units_relieved(text_of(profile, profile->rule_results.rule[rule_result]));
    enum unit unit = busiest_unit(&loads, 0, UNIT_COUNT, relieved);
    if (unit == UNIT_COUNT)
        return (struct gain_cap){NAN};
    return (struct gain_cap){fmax(100 - loads.of_unit[unit], 0), units[unit].name};
}
