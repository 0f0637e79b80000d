#include "analysis/kernel/occupancy.h"
#include "analysis/kernel/kernel.h"
#include "engine/verb.h"

static bool has_rows(const struct result *result) {
    VEC_EACH(table, &result->tables)
        if (table_rows(*table) > 0)
            return true;
    return false;
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)request;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    if (!select_measured(selection, UNKNOWN, &launches, error))
        return false;
    analyze_occupancy(selection, &launches.rows, result);
    list_waves(selection, NO_ROW, result);
    if (!has_rows(result) && !profile_runs_waves(selection->profile) &&
        (selection->work.count > 0 || !filter_is_set(selection->filter)))
        result_note(result, "Occupancy needs each launch's block size, registers and shared "
                            "memory, and the GPU's model; this capture lacks one of them. nsys, "
                            "torch.profiler and ncu record them all.");
    return true;
}

const struct verb occupancy_verb = {
    .name = "occupancy",
    .group = GROUP_KERNEL,
    .brief = "how full each kernel keeps the GPU, and what limits that",
    .description = "For each kernel and launch shape: the theoretical occupancy, what limits it, "
                   "the waves of blocks and their tail, and the nearest change that would raise "
                   "it. All of that needs only a timeline.\n"
                   "With an Nsight Compute report, alone or beside the timeline, the achieved "
                   "occupancy stands next to it. For AMD GPUs it gives the waves per SIMD.",
    .examples = "gpuscope occupancy trace.json.gz\n"
                "gpuscope occupancy run.sqlite run.ncu-rep --kernel gemm",
    .flags = VERB_FILTERS,
    .parts = PART_COUNTERS,
    .answer = answer,
};
