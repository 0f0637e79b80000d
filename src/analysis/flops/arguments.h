// An operator's recorded arguments, parsed. Sizes are doubles, so no product of them overflows.
#pragma once

#include "catalog/data_types.h"
#include "link/batch.h"

enum { MOST_AXES = 12, MOST_ARGUMENTS = 32 };

struct argument {
    int rank; // 0 also for anything that is no tensor
    double size[MOST_AXES];
    double elements;              // 0 for anything that is no tensor
    double stored;                // the same, less the axes along which it is only expanded
    const struct data_type *type; // NULL if it is no tensor, or that was not recorded
    const char *value;            // of a scalar or a list, as Python prints it; NULL if unknown
};

// Items past the recorded ones are zeroed, so a formula may look at any.
struct arguments {
    struct argument at[MOST_ARGUMENTS];
    // The call's circumstances, for what its arguments do not tell.
    const struct profile *profile;
    row_id range;
    const struct step_batch *batch; // of the step that ran it; may be NULL
    bool is_replayed;               // so its scalars are those of the graph's capture
};

static inline enum precision precision_of(const struct argument *argument) {
    return argument->type ? argument->type->precision : PRECISION_UNKNOWN;
}

// From a row of `inputs`, without circumstances. False if it has no shapes. The values live in
// `arena`.
bool parse_arguments(struct arguments *arguments, const struct profile *profile, row_id inputs,
                     struct arena *arena);
// What reading it once moves. NAN for a tensor of unknown type.
double stored_bytes(const struct argument *argument);
// NAN if the type is unknown.
double bytes_like(const struct argument *argument, double elements);
// The integers and booleans of "[1, 1]", "-1" or "True". Returns how many; 0 if not recorded.
int argument_integers(const struct argument *argument, int64_t values[MOST_AXES]);
// The first of them, or UNKNOWN.
int64_t argument_integer(const struct argument *argument);
