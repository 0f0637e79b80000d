// Which ranges are open when: one sweep per thread.
#include "base/map.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "link/link.h"
#include "link/origin.h"

static void nest_ranges(struct profile *profile) {
    struct ranges *ranges = &profile->ranges;
    for (row_id row = 1; row < ranges->count; row++) {
        if (ranges->thread[row] != ranges->thread[row - 1])
            continue;
        row_id around = ranges->below[row] = open_range_from(profile, row - 1, ranges->start[row]);
        while (around != NO_ROW && ranges->end[around] < ranges->end[row])
            around = ranges->parent[around];
        ranges->parent[row] = around;
    }
}

// Asked with rising times, thread by thread.
struct sweep {
    row_id next;      // the first range that starts after the last time asked
    row_id innermost; // the last answer
};

static row_id innermost_at(const struct profile *profile, struct sweep *sweep, row_id thread,
                           int64_t time) {
    const struct ranges *ranges = &profile->ranges;
    while (sweep->next < ranges->count &&
           (ranges->thread[sweep->next] < thread ||
            (ranges->thread[sweep->next] == thread && ranges->start[sweep->next] <= time)))
        sweep->innermost = sweep->next++;
    if (sweep->innermost != NO_ROW && ranges->thread[sweep->innermost] != thread)
        sweep->innermost = NO_ROW;
    return sweep->innermost = open_range_from(profile, sweep->innermost, time);
}

static void place_calls(struct profile *profile) {
    struct calls *calls = &profile->calls;
    struct sweep sweep = {0, NO_ROW};
    for (row_id row = 0; row < calls->count; row++) {
        int64_t start = calls->start[row];
        row_id range = calls->range[row] = innermost_at(profile, &sweep, calls->thread[row], start);
        row_id op = row > 0 && range == calls->range[row - 1] ? calls->op[row - 1] : NO_ROW;
        bool unchanged = row > 0 && range == calls->range[row - 1] &&
                         (op == NO_ROW || profile->ranges.end[op] > start);
        calls->op[row] =
            unchanged ? op : innermost_of_kind(profile, call_place(profile, row), RANGE_OPERATOR);
    }
}

static void place_allocations(struct profile *profile) {
    struct allocations *events = &profile->allocations;
    OWNED row_id *order =
        order_by_group(events->count, events->thread, profile->threads.count, NULL, NULL);
    struct sweep sweep = {0, NO_ROW};
    for (row_id i = 0; i < events->count && events->thread[order[i]] != NO_ROW; i++) {
        row_id row = order[i];
        events->range[row] = innermost_at(profile, &sweep, events->thread[row], events->time[row]);
    }
}

static bool is_backward_name(const char *name) {
    return name && (starts_with(name, "autograd::engine::evaluate_function") ||
                    (strstr(name, "Backward") && !starts_with(name, "aten::")));
}

// Operators that make no autograd node show the number that the next node will get, so a number
// belongs to the last forward operator that carries it.
static void tie_backward_to_forward(struct profile *profile) {
    struct ranges *ranges = &profile->ranges;
    row_list numbered = {0};
    for (row_id row = 0; row < ranges->count; row++)
        if (ranges->sequence[row] != UNKNOWN)
            vec_push(&numbered, row);
    sort_rows(numbered.items, numbered.count, ranges->start, NULL);
    enum { UNSEEN, FORWARD, BACKWARD };
    OWNED uint8_t *pass = NEW(uint8_t, pool_id_limit(&profile->strings));
    SCOPED(map_free) struct map latest = {0};
    VEC_EACH(row, &numbered) {
        string_id name = ranges->name[*row];
        if (pass[name] == UNSEEN)
            pass[name] = is_backward_name(text_of(profile, name)) ? BACKWARD : FORWARD;
        row_id process = profile->threads.process[ranges->thread[*row]];
        uint64_t key = pair_key(process, (uint32_t)ranges->sequence[*row]);
        if (pass[name] == BACKWARD)
            ranges->forward[*row] = map_get(&latest, key);
        else
            *map_at(&latest, key) = *row;
    }
    vec_free(&numbered);
}

static void run_half(void *profile, size_t half) {
    if (half == 0) {
        nest_ranges(profile);
        place_calls(profile);
        place_allocations(profile);
    } else {
        tie_backward_to_forward(profile);
    }
}

void link_ranges(struct profile *profile, unsigned threads) {
    if (profile->ranges.count > 0)
        parallel_for(2, profile->ranges.count > 50000 ? threads : 1, run_half, profile);
}
