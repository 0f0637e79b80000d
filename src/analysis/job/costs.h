// What does one rank spend longer on than its peers?
#pragma once

#include "analysis/aggregate/shared.h"
#include "link/selection.h"

// Keeps each name's total over all ranks, but only each rank's few largest.
void reduce_costs(const struct selection *selection, struct aggregate *aggregate);

struct excess {
    const char
        *name;    // a kernel's whole name, or a host range's or call's; it lives in the aggregate
    bool is_host; // then it is self time, on a thread that launches GPU work
    int64_t own, peers; // `peers` is the other ranks' mean
};

enum { MOST_EXCESSES = 5 };

// Those that exceed the peers' by `least` or more, largest first. Returns how many there are.
size_t find_excesses(struct aggregate *aggregate, int64_t rank, int64_t least,
                     struct excess excesses[MOST_EXCESSES]);
