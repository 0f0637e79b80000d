#include "analysis/kernel/stalls.h"

#include <stdio.h>

static const struct {
    const char *reason, *cause, *meaning;
} reasons[] = {
    {"long_scoreboard", "memory latency", "for data from global or local memory"},
    {"short_scoreboard", "shared-memory latency", "for shared memory or a special function"},
    {"barrier", "barriers", "for the rest of their block at a barrier"},
    {"membar", "memory fences", "at a memory fence"},
    {"wait", "dependent instructions", "for the result of an earlier instruction"},
    {"math_pipe_throttle", "a busy math pipe", "for a math pipe to come free"},
    {"mio_throttle", "a full shared-memory queue", "for room in the shared-memory queue"},
    {"lg_throttle", "a full load/store queue", "for room in the queue of global accesses"},
    {"tex_throttle", "a full texture queue", "for room in the queue of texture and FP64 work"},
    {"not_selected", "instruction issue", "for their turn, though ready"},
    {"no_instruction", "instruction fetch", "for their next instruction to be fetched"},
    {"imc_miss", "constant-cache misses", "for a constant that missed its cache"},
    {"branch_resolving", "branches", "for a branch's target"},
    {"dispatch_stall", "dispatch conflicts", "for the dispatcher"},
    {"drain", "draining stores", "for their stores to finish before they exit"},
    {"sleeping", "sleeping warps", "in nanosleep, or after yielding"},
    {"gmma", "tensor-core latency", "for a warp group's matrix product"},
    {"", "stalls", "for another reason"},
};

// Ways in which the warps' states are recorded: counted, else sampled.
static const struct naming {
    const char *prefix, *suffix;
} namings[] = {
    {"smsp__average_warps_issue_stalled_", "_per_issue_active.ratio"},
    {"smsp__pcsamp_warps_issue_stalled_", ""},
};

static void describe(struct stall *stall) {
    size_t i = 0;
    while (!starts_with(stall->reason, reasons[i].reason))
        i++;
    stall->cause = reasons[i].cause;
    stall->meaning = reasons[i].meaning;
}

static size_t insert_by_size(struct stall *stalls, size_t count, size_t most,
                             const struct stall *stall) {
    size_t place = count;
    for (; place > 0 && stalls[place - 1].percent < stall->percent; place--)
        if (place < most)
            stalls[place] = stalls[place - 1];
    if (place < most)
        stalls[place] = *stall;
    return min_size(count + 1, most);
}

static size_t top_named_so(const struct readings *readings, const struct naming *naming,
                           struct stall *stalls, size_t most) {
    size_t count = 0;
    double total = 0;
    for (row_id row = readings->rows.first; row < readings->rows.end; row++) {
        const char *name = counter_name(readings->profile, row);
        struct stall stall = {.percent = counter_number(readings->profile, row)};
        if (!(stall.percent > 0) || !starts_with(name, naming->prefix))
            continue;
        name += strlen(naming->prefix);
        if (!ends_with(name, naming->suffix) || ends_with(name, "_not_issued"))
            continue;
        snprintf(stall.reason, sizeof stall.reason, "%.*s",
                 (int)(strlen(name) - strlen(naming->suffix)), name);
        total += stall.percent;
        if (!equals(stall.reason, "selected")) // those are issuing
            count = insert_by_size(stalls, count, most, &stall);
    }
    for (size_t i = 0; i < count; i++) {
        stalls[i].percent *= 100 / total;
        describe(&stalls[i]);
    }
    return count;
}

size_t top_stalls(const struct readings *readings, struct stall *stalls, size_t most) {
    size_t count = 0;
    for (size_t i = 0; count == 0 && i < COUNT_OF(namings); i++)
        count = top_named_so(readings, &namings[i], stalls, most);
    return count;
}
