#include "analysis/kernel/loads.h"

#include "analysis/kernel/rates.h"
#include "base/text.h"

// A unit is as busy as the busiest of its counters. These are the parts of ncu's two throughputs.
static const struct {
    const char *name, *advice;
    const char *counters[10];
} units[UNIT_COUNT] = {
    [UNIT_DRAM] = {"DRAM",
                   "Move fewer bytes: fuse kernels, or use smaller types.",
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
                  "Do less arithmetic, or move it to half precision or to matrix instructions.",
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

const char *unit_advice(enum unit unit) {
    return units[unit].advice;
}

enum unit busiest_unit(const struct loads *loads, int first, int end, unsigned skipped) {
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

// ROCm's tools count events, from which the reader has derived the shares.
static void take_derived_loads(const struct readings *readings, struct loads *loads) {
    static const struct {
        enum unit unit;
        const char *metric, *name;
    } derived[] = {{UNIT_L2, "derived_l2_busy", "L2 cache"},
                   {UNIT_L1, "derived_lds_busy", "LDS"},
                   {UNIT_TENSOR, "derived_mfma_busy", "matrix cores"},
                   {UNIT_FMA, "derived_valu_busy", "vector ALU"}};
    for (size_t i = 0; i < COUNT_OF(derived); i++) {
        double percent = reading(readings, derived[i].metric);
        if (isnan(percent))
            continue;
        loads->of_unit[derived[i].unit] = fmin(percent, 100);
        loads->names[derived[i].unit] = derived[i].name;
    }
    // Reads and writes are often counted in separate runs. One of them is a lower bound.
    double read = reading(readings, "derived_read_bandwidth"),
           written = reading(readings, "derived_write_bandwidth");
    if (isnan(read) && isnan(written))
        return;
    double percent = 100 * either(read + written, fmax(read, written)) / peak_bandwidth(readings);
    loads->of_unit[UNIT_DRAM] = percent > 100 ? 100 : percent;
    loads->is_whole =
        !isnan(read + written + percent + loads->of_unit[UNIT_FMA] + loads->of_unit[UNIT_TENSOR]);
}

struct loads measure_loads(const struct readings *readings) {
    struct loads loads = {.compute = reading(readings, "sm__throughput" OF_PEAK),
                          .memory = reading(readings, "gpu__compute_memory_throughput" OF_PEAK)};
    for (int unit = 0; unit < UNIT_COUNT; unit++) {
        loads.of_unit[unit] = NAN;
        loads.names[unit] = units[unit].name;
        for (const char *const *counter = units[unit].counters; *counter; counter++) {
            OWNED char *metric = format_string("%s" OF_PEAK, *counter);
            loads.of_unit[unit] = fmax(loads.of_unit[unit], reading(readings, metric));
        }
    }
    loads.is_whole = find_counter(readings, "derived_valu_busy") == NO_ROW;
    take_derived_loads(readings, &loads);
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
    loads.is_whole &= !isnan(loads.compute + loads.memory);
    return loads;
}
