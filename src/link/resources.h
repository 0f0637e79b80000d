// How compiled kernels' resources relate to the rest of a profile.
#pragma once

#include "model/profile.h"

// Sets `resources.kernel` to the kernel of that name, or to NO_ROW where none ran, where the row
// repeats an earlier one, or where it is for another architecture than the capture's devices.
// index_kernels calls this; where nothing ran at all, it then makes kernels of the resources.
void join_resources(struct profile *profile);
// By row of `resources`: whether an earlier row says the same. The caller frees it.
bool *find_repeated_resources(const struct profile *profile);

static inline bool resource_spills(const struct profile *profile, row_id row) {
    return profile->resources.vgpr_spill_count[row] > 0 ||
           profile->resources.sgpr_spill_count[row] > 0 ||
           profile->resources.spill_instructions[row] > 0;
}

// In any vendor's terms: a thread's (vector) registers and local memory, a block's static shared.
struct footprint {
    int64_t registers, shared_bytes, local_bytes;
};
struct footprint resource_footprint(const struct profile *profile, row_id row);

// Whether it is described in AMD's terms: waves, and two kinds of register.
static inline bool resource_has_waves(const struct profile *profile, row_id row) {
    return profile->resources.shared_bytes[row] == UNKNOWN;
}
