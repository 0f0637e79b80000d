#include "analysis/kernel/stalls.h"

#include "base/text.h"

static const struct {
    const char *name, *cause, *meaning;
    const char *asynchronous_meaning; // where that differs
} reasons[STALL_REASONS] = {
    [STALL_LONG_SCOREBOARD] =
        {"long_scoreboard", "memory latency", "for data from global or local memory",
         "for a stage of the pipeline to fill or empty (mbarrier), or for memory"},
    [STALL_SHORT_SCOREBOARD] = {"short_scoreboard", "shared-memory latency",
                                "for shared memory or a special function"},
    [STALL_BARRIER] = {"barrier", "barriers", "for the rest of their block at a barrier",
                       "for asynchronous matrix products to finish, or at a barrier"},
    [STALL_MEMBAR] = {"membar", "memory fences", "at a memory fence"},
    [STALL_WAIT] = {"wait", "dependent instructions", "for the result of an earlier instruction"},
    [STALL_MATH_PIPE] = {"math_pipe_throttle", "a busy math pipe", "for a math pipe to come free"},
    [STALL_MIO_QUEUE] = {"mio_throttle", "a full shared-memory queue",
                         "for room in the shared-memory queue"},
    [STALL_LG_QUEUE] = {"lg_throttle", "a full load/store queue",
                        "for room in the queue of global accesses"},
    [STALL_TEX_QUEUE] = {"tex_throttle", "a full texture queue",
                         "for room in the queue of texture and FP64 work"},
    [STALL_NOT_SELECTED] = {"not_selected", "instruction issue", "for their turn, though ready"},
    [STALL_NO_INSTRUCTION] = {"no_instruction", "instruction fetch",
                              "for their next instruction to be fetched"},
    [STALL_IMC_MISS] = {"imc_miss", "constant-cache misses",
                        "for a constant that missed its cache"},
    [STALL_BRANCH] = {"branch_resolving", "branches", "for a branch's target"},
    [STALL_DISPATCH] = {"dispatch_stall", "dispatch conflicts", "for the dispatcher"},
    [STALL_DRAIN] = {"drain", "draining stores", "for their stores to finish before they exit"},
    [STALL_SLEEPING] = {"sleeping", "sleeping warps", "in nanosleep, or after yielding",
                        "asleep, as idle producer and consumer warps do"},
    [STALL_GMMA] = {"gmma", "tensor-core latency", "for their warp group to start a matrix product",
                    "for their warp group to start an asynchronous matrix product"},
    [STALL_MISC] = {"misc", "stalls", "for another reason"},
    [STALL_SELECTED] = {"selected"},
};

enum stall_reason find_stall_reason(const char *word) {
    for (enum stall_reason reason = 0; reason < STALL_REASONS; reason++)
        if (starts_with(word, reasons[reason].name))
            return reason;
    return starts_with(word, "warpgroup") ? STALL_GMMA : STALL_MISC; // the sampler's word for it
}

const char *stall_reason_name(enum stall_reason reason) {
    return reasons[reason].name;
}

static bool measure_named_so(const struct readings *readings, const char *prefix,
                             const char *suffix, double *percent) {
    double total = 0;
    memset(percent, 0, STALL_REASONS * sizeof *percent);
    for (row_id row = readings->rows.first; row < readings->rows.end; row++) {
        const char *name = counter_name(readings->profile, row);
        double value = counter_number(readings->profile, row);
        if (value > 0 && value < 0x1p62 && starts_with(name, prefix) && ends_with(name, suffix) &&
            !ends_with(name, "_not_issued")) {
            percent[find_stall_reason(name + strlen(prefix))] += value;
            total += value;
        }
    }
    for (enum stall_reason reason = 0; total > 0 && reason < STALL_REASONS; reason++)
        percent[reason] *= 100 / total;
    return total > 0;
}

// The warps' states are counted, else sampled.
bool measure_stalls(const struct readings *readings, double percent[STALL_REASONS]) {
    return measure_named_so(readings, "smsp__average_warps_issue_stalled_",
                            "_per_issue_active.ratio", percent) ||
           measure_named_so(readings, SAMPLED_STALL_PREFIX, "", percent);
}

size_t top_stalls(const struct readings *readings, struct stall *stalls, size_t most) {
    double percent[STALL_REASONS];
    bool has_pipeline = is_asynchronous(readings);
    measure_stalls(readings, percent);
    for (size_t count = 0;; count++) {
        enum stall_reason top = 0;
        for (enum stall_reason reason = 0; reason < STALL_SELECTED; reason++)
            top = percent[reason] > percent[top] ? reason : top;
        if (count == most || percent[top] == 0)
            return count;
        const char *by_design = has_pipeline ? reasons[top].asynchronous_meaning : NULL;
        stalls[count] =
            (struct stall){top, by_design ? "its asynchronous pipeline" : reasons[top].cause,
                           by_design ?: reasons[top].meaning, percent[top], by_design != NULL};
        percent[top] = 0;
    }
}

bool is_asynchronous(const struct readings *readings) {
    static const char *const signs[] = {"gmma", "stalled_warpgroup", "utcmma", "op_tma_ld",
                                        "pipe_tc_cycles"};
    for (row_id row = readings->rows.first; row < readings->rows.end; row++) {
        const char *name = counter_name(readings->profile, row);
        if (!starts_with(name, "sm") || !(counter_number(readings->profile, row) > 0) ||
            strstr(name, ".peak_sustained"))
            continue;
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (strstr(name, signs[i]))
                return true;
    }
    return false;
}
