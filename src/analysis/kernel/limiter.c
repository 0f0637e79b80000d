#include "analysis/kernel/limiter.h"

#include "analysis/kernel/faults.h"
#include "analysis/kernel/stalls.h"
#include "base/number.h"

// NVIDIA's guidance: with every unit below this share of its peak, a kernel is waiting.
enum { BUSY_PERCENT = 60 };
#define MUCH_RELIEF 0.2

static const char bank_conflicts[] = "shared-memory bank conflicts";
static const char too_few_blocks[] = "too few blocks";

static const char *cause_of_waiting(const struct readings *readings) {
    const struct profile *profile = readings->profile;
    row_id device = profile->measured.device[readings->launch];
    struct config config = config_at(profile, profile->measured.config[readings->launch]);
    int64_t blocks = config_blocks(&config);
    double waves = reading(readings, "launch__waves_per_multiprocessor");
    struct stall top;
    if (isnan(waves)
            ? blocks > 0 && device != NO_ROW && blocks < profile->devices.multiprocessors[device]
            : waves < 1)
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
        limiter.unit = loads.names[unit];
        if (unit == UNIT_L1 &&
            diagnose(readings, false).of[FAULT_BANK_CONFLICTS].relief[unit] >= MUCH_RELIEF)
            limiter.unit = bank_conflicts;
    } else if (loads.is_whole) {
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
        text_format(out, " Warps spend %s of their time waiting %s.%s",
                    show_percent(top.percent).text, top.meaning,
                    top.is_by_design ? " Some wait so by design, so this alone shows no fault."
                                     : "");
    else if (find_counter(readings, "derived_valu_busy") != NO_ROW)
        text_add(out, " Give it more work at a time, or keep more loads in flight.");
    else
        text_add(out, " `ncu --section WarpStateStats` tells what its warps wait for.");
}

// The fault that wastes most of a unit's work, if that is much.
static const struct fault *main_waste(const struct diagnosis *diagnosis, enum unit unit) {
    const struct fault *worst = NULL;
    for (const struct fault *fault = diagnosis->of; fault < diagnosis->of + FAULT_KINDS; fault++)
        if (fault->is_present && fault->relief[unit] >= (worst ? worst->relief[unit] : MUCH_RELIEF))
            worst = fault;
    return worst;
}

void explain_limiter(struct text *out, const struct readings *readings,
                     const struct limiter *limiter) {
    if (limiter->bound == BOUND_UNKNOWN)
        return;
    struct loads loads = measure_loads(readings);
    struct diagnosis diagnosis = diagnose(readings, limiter->bound == BOUND_LATENCY);
    const struct fault *waste = NULL;
    if (limiter->bound == BOUND_LATENCY) {
        explain_waiting(out, readings, limiter);
    } else {
        enum unit unit = busiest_unit(&loads, 0, UNIT_COUNT, 0);
        enum unit next = busiest_unit(&loads, 0, UNIT_COUNT, 1U << unit);
        text_format(out, "Busiest: %s, at %s of peak", loads.names[unit],
                    show_percent(loads.of_unit[unit]).text);
        if (next != UNIT_COUNT)
            text_format(out, "; next %s, at %s", loads.names[next],
                        show_percent(loads.of_unit[next]).text);
        if ((waste = main_waste(&diagnosis, unit)))
            text_format(out, ". %s %s", waste->cause, waste->fix);
        else
            text_format(out, ". %s", unit_advice(unit));
    }
    for (const struct fault *fault = diagnosis.of; fault < diagnosis.of + FAULT_KINDS; fault++)
        if (fault->is_present && fault != waste && fault->saving > 0)
            text_format(out, " %s %s", fault->cause,
                        fault->eases_limit ? fault->fix : "That is not the limit here.");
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
    struct fault uncoalesced = diagnose(readings, false).of[FAULT_UNCOALESCED];
    if (relieved >> UNIT_L2 & 1 && uncoalesced.is_present)
        loads.of_unit[UNIT_DRAM] *= 1 - uncoalesced.relief[UNIT_DRAM];
    enum unit unit = busiest_unit(&loads, 0, UNIT_COUNT, relieved);
    if (unit == UNIT_COUNT)
        return (struct gain_cap){NAN};
    return (struct gain_cap){fmax(100 - loads.of_unit[unit], 0), loads.names[unit]};
}
