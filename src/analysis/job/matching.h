// Matches collectives across ranks, and splits each into waiting and moving data.
//
// A collective ends on all its ranks together, so the rank on which it is shortest came last and
// waited for nobody. That duration is the transfer, and the rest on each other rank is waiting.
// The ranks need no common clock.
#pragma once

#include "analysis/job/collectives.h"
#include "base/map.h"

enum {
    MEMBER_SPAN,
    MEMBER_COMPUTE,
    MEMBER_EXPOSED_COMM,
    MEMBER_EXPOSED_TRANSFER,
    MEMBER_IDLE,
    MEMBER_PARTS
};

struct member_step {
    int64_t number, wait, late;
};

struct peer {
    const struct member *member;
    int64_t collectives; // of the group, in its capture
};

// One GPU of one rank.
struct member {
    int64_t rank, device;
    int64_t split[MEMBER_PARTS];
    int64_t matched, came_last; // collectives
    int64_t wait, transfer;     // in the matched ones
    int64_t unmatched, unmatched_time;
    int64_t late;                    // how much less time it spent in them than the typical rank
    int64_t late_at_first;           // the part of that in its first collective of each group
    int64_t latest_in_a_group;       // the most of it in any one group
    const struct peer *peers, *self; // the members of that group, itself included
    size_t peer_count;
    VEC(struct member_step) steps; // in no order
};

// Collectives that are alike. The times are one rank's mean.
GROUP(collective_kind, NUMBERS(operation), TEXTS(group), NUMBERS(group_size, bytes, ranks_seen),
      SUMS(count, time, transfer, wait, hidden));

struct matching {
    VEC(struct member) members; // by rank, then device
    struct aggregate kinds;
    bool assumes_groups, lacks_members, was_realigned, has_gaps;
    bool shares_a_group; // several ranks have collectives of one, other than sends and receives
    struct map step_places;
    struct arena arena;
};

void match_collectives(struct aggregate *aggregate, struct matching *matching);
void matching_free(struct matching *matching);
