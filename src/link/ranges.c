// Which ranges are open when: one sweep per thread.
#include "base/map.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "link/link.h"
#include "link/origin.h"
#include "link/seek.h"

void nest_ranges(struct profile *profile) {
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

static void place_calls(void *context, size_t first, size_t end) {
    struct profile *profile = context;
    struct calls *calls = &profile->calls;
    row_id next = rows_before(&profile->ranges, 0, calls->thread[first], calls->start[first] + 1);
    struct sweep sweep = {next, next - 1};
    for (row_id row = first; row < end; row++) {
        int64_t start = calls->start[row];
        row_id range = calls->range[row] = innermost_at(profile, &sweep, calls->thread[row], start);
        bool is_same = row > first && range == calls->range[row - 1];
        row_id op = is_same ? calls->op[row - 1] : NO_ROW;
        calls->op[row] = is_same && (op == NO_ROW || profile->ranges.end[op] > start)
                             ? op
                             : innermost_of_kind(profile, call_place(profile, row), RANGE_OPERATOR);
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
void tie_backward_to_forward(struct profile *profile) {
    struct ranges *ranges = &profile->ranges;
    row_list numbered = {0};
    for (row_id row = 0; ranges->sequence.values && row < ranges->count; row++)
        if (rare_at(ranges->sequence, row) != UNKNOWN)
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
        uint64_t key = pair_key(process, (uint32_t)rare_at(ranges->sequence, *row));
        if (pass[name] == BACKWARD)
            set_rare(profile, ranges, forward, *row, map_get(&latest, key));
        else
            *map_at(&latest, key) = *row;
    }
    vec_free(&numbered);
}

// A thread of autograd's starts with backward operators, and has no forward ones for them.
static bool runs_backward(const struct profile *profile, row_id thread) {
    enum { LOOK_AHEAD = 256 };
    const struct ranges *ranges = &profile->ranges;
    row_id first = rows_before(ranges, 0, thread, INT64_MIN);
    for (row_id row = first; row < ranges->count && row - first < LOOK_AHEAD &&
                             ranges->thread[row] == thread && ranges->kind[row] != RANGE_STEP;
         row++)
        if (ranges->kind[row] == RANGE_OPERATOR && is_backward_name(range_name(profile, row)))
            return rare_at(ranges->forward, row) == NO_ROW ||
                   ranges->thread[rare_at(ranges->forward, row)] != thread;
    return starts_with(text_of(profile, profile->threads.name[thread]) ?: "", "pt_autograd");
}

// The thread that waits in backward() is taken to be the one of the process with the most ranges.
static void find_outer_threads(struct profile *profile) {
    const struct ranges *ranges = &profile->ranges;
    struct threads *threads = &profile->threads;
    struct owner {
        row_id busiest, its_ranges, process_wide_plus_one;
    };
    OWNED struct owner *owners = NEW(struct owner, profile->processes.count);
    OWNED bool *is_autograd = NEW(bool, threads->count);
    for (row_id thread = 0, end = 0; thread < threads->count; thread++) {
        struct owner *owner = &owners[threads->process[thread]];
        row_id first = end;
        end = rows_before(ranges, first, thread, INT64_MAX);
        if (threads->is_process_wide[thread]) {
            owner->process_wide_plus_one = thread + 1;
        } else if (!threads->is_origin[thread] &&
                   !(is_autograd[thread] = runs_backward(profile, thread)) &&
                   end - first > owner->its_ranges) {
            owner->busiest = thread;
            owner->its_ranges = end - first;
        }
    }
    for (row_id thread = 0; thread < threads->count; thread++) {
        const struct owner *owner = &owners[threads->process[thread]];
        if (!threads->is_process_wide[thread])
            threads->outer[thread] = is_autograd[thread] && owner->its_ranges
                                         ? owner->busiest
                                         : owner->process_wide_plus_one - 1;
    }
}

void place_in_ranges(struct profile *profile, unsigned threads) {
    parallel_spans(profile->calls.count, threads, place_calls, profile);
    place_allocations(profile);
    find_outer_threads(profile);
}
