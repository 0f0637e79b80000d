// Each GPU's communication kernels, by process group and in order, as an aggregate keeps them.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "link/selection.h"

struct operation {
    const char *name;         // as nccl-tests spells it
    const char *spellings[4]; // in lower case, without underscores; ends with NULL
    int bus_laps;             // see bus_factor
    bool is_point_to_point;
    bool has_uneven_sizes; // each rank may record another
};

extern const struct operation operations[];

// What turns algorithm bandwidth into bus bandwidth; NAN if that is unknown.
double bus_factor(const struct operation *operation, int64_t group_size);

// Any but the first three may be UNKNOWN.
struct collective {
    int64_t end, duration, operation, step, bytes, sequence;
    int64_t hidden; // the part of it in which its GPU also computed
};

// One GPU's collectives in one process group. Where the capture names none, the kernel stands in.
GROUP(collective_series, TEXTS(group, group_ranks), NUMBERS(group_size), TEXTS(kernel),
      NUMBERS(rank, device), LIST(struct collective, list));

void reduce_collectives(const struct selection *selection, struct aggregate *aggregate);
