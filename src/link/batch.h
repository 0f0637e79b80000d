// What an inference engine says of a step's batch, in the name of the range around it.
#pragma once

#include "model/profile.h"

// Sums over the requests of one phase, where a request has q new tokens and k in all.
struct batch_sums {
    int64_t requests, q, k, qq, qk;
};

// Whatever the engine does not tell is UNKNOWN.
struct step_batch {
    enum phase phase; // unknown for a poll that found nothing to do
    int64_t number;   // the engine's own count of its steps
    int64_t requests, tokens;
    struct batch_sums prefill, decode;
    bool assumes_decode; // running requests count as decoding, though some may be in prefill
};

// False unless `name` is an annotation of vLLM, SGLang or TensorRT-LLM.
bool parse_batch(const char *name, struct step_batch *batch);
// The tokens that a graph was captured for, from a name such as "capture_32_FULL"; or UNKNOWN.
int64_t captured_size(const char *name);
// False if the step, which may be NO_ROW, has none.
bool batch_of_step(const struct profile *profile, row_id step, struct step_batch *batch);
