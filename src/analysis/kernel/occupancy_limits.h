// Theoretical occupancy on NVIDIA GPUs: how many blocks of a launch fit on one multiprocessor.
// It is a prediction from the launch shape, not a counter.
#pragma once

#include "model/profile.h"

enum occupancy_limit {
    LIMIT_WARPS,
    LIMIT_REGISTERS,
    LIMIT_SHARED_MEMORY,
    LIMIT_BLOCKS,
    OCCUPANCY_LIMITS,
};

// What one multiprocessor holds.
struct multiprocessor {
    int64_t count; // on the device; may be UNKNOWN
    int64_t warps, blocks, registers, shared_bytes;
    int64_t shared_step, reserved_shared_bytes; // a block's shared memory: its rounding, its extra
};

struct occupancy {
    int64_t allowed[OCCUPANCY_LIMITS]; // blocks, by each limit alone; INT64_MAX if it sets none
    enum occupancy_limit limit;        // the first of those that allow the fewest
    int64_t blocks, warps;             // per multiprocessor
    double percent;                    // of the warps that it can hold
    double waves;                      // the grid over what the device holds at once; may be NAN
};

// "sm_90" and the like, from 7.0 on. False for any other.
bool multiprocessor_of_architecture(const char *architecture, struct multiprocessor *out);
// The same, with whatever the capture says of the device taking precedence.
bool multiprocessor_of(const struct profile *profile, row_id device, struct multiprocessor *out);

// False unless the block size, the registers and the shared memory are all known.
bool theoretical_occupancy(const struct multiprocessor *multiprocessor, const struct config *config,
                           struct occupancy *out);
// "registers", "shared memory", "warps" or "blocks".
const char *occupancy_limit_name(enum occupancy_limit limit);

// The smallest change to a launch that lets more warps in: less of what limits it, else another
// block size. False if there is none. `after` is `config` with the change made.
bool nearest_better_config(const struct multiprocessor *multiprocessor, const struct config *config,
                           struct config *after);
// Adds the difference in words: "64 registers, not 72".
void describe_config_change(struct text *out, const struct config *before,
                            const struct config *after);
