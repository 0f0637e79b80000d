#include "link/link.h"

#include "base/sort.h"
#include "model/schema.h"

static void order_set(struct profile *profile, enum set_id set, const row_id *group,
                      size_t group_count, const int64_t *start, const int64_t *end,
                      unsigned threads) {
    size_t count = set_rows(profile, set);
    OWNED row_id *order = order_by_group(count, group, group_count, start, end);
    set_keep(profile, set, order, count, threads);
}

static void order_work(struct profile *profile, unsigned threads) {
    OWNED row_id *device = NEW(row_id, profile->work.count);
    for (row_id row = 0; row < profile->work.count; row++)
        device[row] = work_device(profile, row);
    order_set(profile, SET_work, device, profile->devices.count, profile->work.start, NULL,
              threads);
}

static void order_allocations(struct profile *profile, unsigned threads) {
    OWNED row_id *one_group = NEW(row_id, profile->allocations.count);
    order_set(profile, SET_allocations, one_group, 1, profile->allocations.time, NULL, threads);
}

// Some recorders list a call twice: once as the program made it, and once inside that.
static void drop_repeated_calls(struct profile *profile, unsigned threads) {
    const struct calls *calls = &profile->calls;
    OWNED row_id *kept = allocate(calls->count, sizeof *kept);
    size_t count = 0;
    for (row_id row = 0; row < calls->count; row++) {
        row_id outer = count ? kept[count - 1] : NO_ROW;
        bool repeats =
            outer != NO_ROW && calls->correlation[row] == calls->correlation[outer] &&
            calls->correlation[row] != UNKNOWN && calls->name[row] == calls->name[outer] &&
            calls->thread[row] == calls->thread[outer] && calls->end[row] <= calls->end[outer];
        if (!repeats)
            kept[count++] = row;
    }
    int64_t repeated = (int64_t)(calls->count - count);
    profile_loss(profile, LOSS_NOTE, PART_CALLS, "repeated_calls", repeated,
                 "%lld API calls are listed twice in the capture, and count once.",
                 (long long)repeated);
    set_keep(profile, SET_calls, kept, count, threads);
}

static int64_t earliest(int64_t so_far, const int64_t *times, size_t count) {
    for (size_t i = 0; i < count; i++)
        so_far = min_i64(so_far, times[i]);
    return so_far;
}

static void find_first_event(struct profile *profile) {
    int64_t *known = &profile->sources.first_event[0];
    int64_t first = *known == UNKNOWN ? INT64_MAX : *known;
    first = earliest(first, profile->work.start, profile->work.count);
    first = earliest(first, profile->calls.start, profile->calls.count);
    first = earliest(first, profile->ranges.start, profile->ranges.count);
    *known = first == INT64_MAX ? 0 : first;
}

void profile_link(struct profile *profile, unsigned parts, unsigned threads) {
    size_t thread_count = profile->threads.count;
    const struct calls *calls = &profile->calls;
    const struct ranges *ranges = &profile->ranges;
    order_work(profile, threads);
    order_set(profile, SET_calls, calls->thread, thread_count, calls->start, calls->end, threads);
    order_set(profile, SET_ranges, ranges->thread, thread_count, ranges->start, ranges->end,
              threads);
    order_allocations(profile, threads);
    drop_repeated_calls(profile, threads);
    find_first_event(profile);
    classify_calls(profile);
    link_correlations(profile);
    adopt_devices(profile);
    link_steps(profile, parts);
    link_ranges(profile, threads);
    check_health(profile, parts);
}

void profile_index(struct profile *profile) {
    assign_ranks(profile, 0);
    index_kernels(profile);
}
