// Pairs allocations with their frees, and follows how much each device holds.
#pragma once

#include "link/selection.h"

// The memory of one device, or of the host as one process uses it.
struct memory_pool {
    row_id device, process; // the device is NO_ROW for the host's memory
    int64_t origin;
    row_list events; // all of its rows of allocations, in time order
    int64_t initial; // held before its first event
    bool initial_is_known;
};

struct memory_ledger {
    VEC(struct memory_pool) pools; // devices first
    // By row of allocations:
    int64_t *level; // what its pool holds afterwards
    row_id *freed;  // for an allocation, the event that frees it, or NO_ROW
    int64_t unmatched_frees, lost_frees;
};

// Needs PART_MEMORY. Start one as `SCOPED(ledger_free) struct memory_ledger ledger = {0};`.
void ledger_make(struct memory_ledger *ledger, const struct profile *profile);
void ledger_free(struct memory_ledger *ledger);

// Never below zero, whatever a file claims.
static inline int64_t level_after(int64_t level, int64_t bytes) {
    return bytes > 0 ? add_capped(level, bytes) : max_i64(level + bytes, 0);
}
