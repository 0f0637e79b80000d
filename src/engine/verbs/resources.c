#include "analysis/kernel/resources.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    (void)request;
    return analyze_resources(selection, result, error);
}

const struct verb resources_verb = {
    .name = "resources",
    .group = GROUP_KERNEL,
    .operands = "FILE...",
    .brief = "registers, spills and LDS of compiled AMD kernels",
    .description = "Lists what each kernel takes, as its code object states it: registers, "
                   "spills, LDS and scratch memory, with the waves per SIMD that they allow. "
                   "Kernels that spill come first.\n"
                   "FILE is an AMD code object, an offload bundle, a HIP program or library, or "
                   "the text that `llvm-readobj --notes` prints. Named beside a capture, the same "
                   "files add to `inspect` and `occupancy`.",
    .examples = "gpuscope resources kernels.hsaco\n"
                "gpuscope resources ./my_hip_program --kernel gemm --sort vgpr_count",
    .flags = VERB_FILTERS,
    .answer = answer,
};
