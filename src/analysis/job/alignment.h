// Which of one rank's collectives is which of another's, where either may lack any of them.
#pragma once

#include "analysis/job/collectives.h"

// A collective of a group, as the first rank that has it saw it. Its end is on the first rank's
// clock.
struct turn {
    struct collective seen;
    uint32_t id; // stays when turns are put before it
};

// In the order in which they ran. A zeroed one is empty.
struct turns {
    VEC(struct turn) list;
    size_t first_count;
};

#define NO_TURN UINT32_MAX

// Sets `ids[i]` to the turn of a rank's `list[i]`, or to NO_TURN where that is unsure, and adds the
// turns that only this rank has so far. Give the longest list first. Returns whether it took the
// times to tell, since neither sequence numbers nor order did.
bool align_collectives(struct turns *turns, const struct collective *list, size_t count,
                       uint32_t *ids);
