// How much of what a caching allocator has reserved can it not hand out, or give back?
#pragma once

#include "analysis/timeline/memory_ledger.h"
#include "table/result.h"

// UNKNOWN unless the capture has the segments of that device, which may be NO_ROW.
int64_t most_reserved(const struct profile *profile, row_id device);

// Adds a pool's rows to the table `fragmentation`: at `peak_time`, when it last ran out of memory,
// and at the end. Does nothing without its segments.
void list_fragmentation(const struct profile *profile, const struct memory_ledger *ledger,
                        const struct memory_pool *pool, int64_t peak_time, struct result *result);
