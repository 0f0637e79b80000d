// Occupancy on AMD GPUs: how many waves of a kernel fit on one SIMD, by the compiler's own rules.
// It is a prediction from the kernel's resources, not a counter.
#pragma once

#include "model/profile.h"

// What a kernel asks for. The vector registers, the LDS and the workgroup must be known.
struct wave_demand {
    const char *architecture; // gfx942
    int64_t wavefront_size;   // UNKNOWN for the architecture's default
    int64_t vector_registers; // with the accumulation registers
    int64_t scalar_registers;
    int64_t lds_bytes, workgroup_size;
    bool keeps_to_one_cu; // RDNA: a workgroup may not spread over a pair of compute units
};

enum wave_limit { WAVES_BY_SLOTS, WAVES_BY_VGPRS, WAVES_BY_SGPRS, WAVES_BY_LDS, WAVE_LIMITS };

struct waves {
    int64_t per_simd, most; // `most` is what the SIMD holds of a kernel that needs nothing
    enum wave_limit limit;  // the first of those that allow the fewest
};

// False if the architecture is not one that we know, or the demand is incomplete.
bool predict_waves(const struct wave_demand *demand, struct waves *out);
// The most that the limiting resource may take for more waves to fit, or UNKNOWN.
int64_t next_wave_budget(const struct wave_demand *demand, struct waves *then);
// "wave slots", "VGPRs", "SGPRs" or "LDS".
const char *wave_limit_name(enum wave_limit limit);

// Of a row of `resources`, a launch on a device, or both; any may be NO_ROW. The code object's
// registers are exact, so they come first; the launch knows its own workgroup and LDS.
struct wave_demand wave_demand_of(const struct profile *profile, row_id resource, row_id config,
                                  row_id device);
