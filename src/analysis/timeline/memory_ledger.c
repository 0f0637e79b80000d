#include "analysis/timeline/memory_ledger.h"

#include "base/map.h"

static void fill_pools(struct memory_ledger *ledger, const struct profile *profile) {
    const struct allocations *events = &profile->allocations;
    size_t devices = profile->devices.count, count = devices + profile->processes.count + 1;
    OWNED row_list *lists = NEW(row_list, count);
    for (row_id row = 0; row < events->count; row++) {
        row_id thread = events->thread[row];
        size_t host = thread == NO_ROW ? count - 1 : devices + profile->threads.process[thread];
        if (events->bytes[row] != UNKNOWN && events->bytes[row] != 0)
            vec_push(&lists[events->device[row] == NO_ROW ? host : events->device[row]], row);
    }
    for (size_t i = 0; i < count; i++) {
        if (lists[i].count == 0)
            continue;
        struct memory_pool pool = {NO_ROW, NO_ROW, profile->sources.first_event[0], lists[i]};
        if (i < devices) {
            pool.device = (row_id)i;
            pool.origin = device_origin(profile, pool.device);
        } else if (i + 1 < count) {
            pool.process = (row_id)(i - devices);
            pool.origin = thread_origin(profile, events->thread[lists[i].items[0]]);
        }
        vec_push(&ledger->pools, pool);
    }
}

// Where the allocator gives no totals, what was held at first is at least what is freed without
// having been allocated.
static void pair_events(struct memory_ledger *ledger, const struct allocations *events,
                        struct memory_pool *pool) {
    SCOPED(map_free) struct map live = {0};
    VEC_EACH(row, &pool->events) {
        int64_t bytes = events->bytes[*row], address = events->address[*row];
        row_id none = NO_ROW, *held = address == UNKNOWN ? &none : map_at(&live, (uint64_t)address);
        if (*held != NO_ROW && ledger->freed[*held] == NO_ROW) {
            // An address that is handed out again was freed, though the capture missed it.
            ledger->freed[*held] = *row;
            ledger->lost_frees += bytes > 0;
        } else if (bytes < 0) {
            ledger->unmatched_frees++;
            add_to(&pool->initial, address == UNKNOWN ? 0 : -bytes);
        }
        *held = *row;
        ledger->freed[*row] = bytes > 0 ? NO_ROW : *row;
    }
}

static void follow_level(struct memory_ledger *ledger, const struct allocations *events,
                         struct memory_pool *pool) {
    row_id first = pool->events.items[0];
    pool->initial_is_known = events->total_allocated[first] >= 0;
    if (pool->initial_is_known)
        pool->initial = level_after(events->total_allocated[first], -events->bytes[first]);
    int64_t level = pool->initial;
    VEC_EACH(row, &pool->events) {
        int64_t stated = events->total_allocated[*row];
        level = ledger->level[*row] =
            stated >= 0 ? stated : level_after(level, events->bytes[*row]);
    }
}

void ledger_make(struct memory_ledger *ledger, const struct profile *profile) {
    const struct allocations *events = &profile->allocations;
    *ledger = (struct memory_ledger){.level = NEW(int64_t, events->count),
                                     .freed = NEW(row_id, events->count)};
    fill_pools(ledger, profile);
    VEC_EACH(pool, &ledger->pools) {
        pair_events(ledger, events, pool);
        follow_level(ledger, events, pool);
    }
}

void ledger_free(struct memory_ledger *ledger) {
    VEC_EACH(pool, &ledger->pools)
        vec_free(&pool->events);
    vec_free(&ledger->pools);
    free(ledger->level);
    free(ledger->freed);
    *ledger = (struct memory_ledger){0};
}
