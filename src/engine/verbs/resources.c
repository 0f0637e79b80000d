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
    .brief = "registers, spills and shared memory of compiled kernels",
    .description =
        "Lists what each kernel takes, as its compiled code states it: registers, spills, shared "
        "memory (LDS) and local memory (scratch), and on AMD the waves per SIMD that they allow. "
        "Kernels that spill come first.\n"
        "FILE is a CUDA or HIP program, library or object file, a cubin, a fatbin, an AMD code "
        "object, an offload bundle, or the text that `llvm-readobj --notes` prints. Named beside a "
        "capture, the same files add to `inspect`, `occupancy` and `advise`.",
    .examples = "gpuscope resources kernels.hsaco\n"
                "gpuscope resources ./my_program --kernel gemm --sort registers",
    .flags = VERB_FILTERS,
    .answer = answer,
};
