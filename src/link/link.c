#include "link/link.h"

#include "base/number.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "link/unrecorded.h"
#include "model/schema.h"

static row_id *order_of(const struct profile *profile, enum set_id set, unsigned threads) {
    const struct ranges *ranges = &profile->ranges;
    const struct calls *calls = &profile->calls;
    size_t count = set_rows(profile, set), owners = profile->threads.count;
    if (set == SET_ranges)
        return order_on_threads(count, ranges->thread, owners, ranges->start, ranges->end, threads);
    if (set == SET_calls)
        return order_on_threads(count, calls->thread, owners, calls->start, calls->end, threads);
    OWNED row_id *device = NEW(row_id, count);
    if (set == SET_allocations)
        return order_by_group(count, device, 1, profile->allocations.time, NULL);
    for (row_id row = 0; row < count; row++)
        device[row] = work_device(profile, row);
    return order_on_threads(count, device, profile->devices.count, profile->work.start, NULL,
                            threads);
}

static void sort_events(struct profile *profile, unsigned threads) {
    static const enum set_id sets[] = {SET_ranges, SET_calls, SET_work, SET_allocations};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        OWNED row_id *order = order_of(profile, sets[i], threads);
        set_keep(profile, sets[i], order, set_rows(profile, sets[i]), threads);
    }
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

static bool repeats_earlier_work(const struct work *work, row_id row) {
    enum { LOOK_BACK = 64 }; // keeps the search linear
    for (row_id other = row;
         other-- > 0 && row - other <= LOOK_BACK && work->start[other] == work->start[row];)
        if (work->correlation[other] == work->correlation[row] &&
            work->end[other] == work->end[row] && work->stream[other] == work->stream[row] &&
            work->name[other] == work->name[row])
            return work->correlation[row] != UNKNOWN && work->end[row] > work->start[row];
    return false;
}

// A recorder may flush a buffer twice, and two windows may both have the work at their border.
static void drop_repeated_work(struct profile *profile, unsigned threads) {
    const struct work *work = &profile->work;
    row_id row = 0;
    while (row < work->count && !repeats_earlier_work(work, row))
        row++;
    if (row == work->count || profile->sources.timing[0] != TIMING_TIMELINE)
        return;
    OWNED row_id *kept = allocate(work->count + profile->graph_nodes.count, sizeof *kept);
    size_t count = 0;
    for (row = 0; row < work->count; row++)
        if (!repeats_earlier_work(work, row))
            kept[count++] = row;
    int64_t repeated = (int64_t)(work->count - count);
    profile_loss(profile, LOSS_DAMAGE, 0, "duplicate_records", repeated,
                 "%s GPU %s the id, stream, start and duration of another, and %s once",
                 show_count(repeated).text, plural(repeated, "record has", "records have"),
                 plural(repeated, "counts", "count"));
    set_keep(profile, SET_work, kept, count, threads);
    for (count = row = 0; row < profile->graph_nodes.count; row++)
        if (profile->graph_nodes.work[row] != NO_ROW)
            kept[count++] = row;
    set_keep(profile, SET_graph_nodes, kept, count, threads);
}

// Each thread's and each device's first row is its earliest.
static void find_first_event(struct profile *profile) {
    const struct calls *calls = &profile->calls;
    const struct ranges *ranges = &profile->ranges;
    int64_t *known = &profile->sources.first_event[0];
    int64_t first = *known == UNKNOWN ? INT64_MAX : *known;
    for (row_id row = 0; row < profile->work.count;
         row = work_before_device(profile, work_device(profile, row) + 1))
        first = min_i64(first, profile->work.start[row]);
    for (row_id row = 0; row < calls->count;
         row = PARTITION_POINT(i, row, calls->count, calls->thread[i] == calls->thread[row]))
        first = min_i64(first, calls->start[row]);
    for (row_id row = 0; row < ranges->count;
         row = PARTITION_POINT(i, row, ranges->count, ranges->thread[i] == ranges->thread[row]))
        first = min_i64(first, ranges->start[row]);
    *known = first == INT64_MAX ? 0 : first;
}

void order_events(struct profile *profile, unsigned threads) {
    sort_events(profile, threads);
    drop_repeated_work(profile, threads);
}

struct linking {
    struct profile *profile;
    unsigned parts, threads;
};

// These three write different columns, and none adds a string.
static void run_stage(void *context, size_t stage) {
    const struct linking *linking = context;
    if (stage == 0 && (linking->parts & PARTS_HOST) == PARTS_HOST)
        link_steps(linking->profile, linking->threads);
    else if (stage == 1)
        nest_ranges(linking->profile);
    else if (stage == 2)
        tie_backward_to_forward(linking->profile);
}

static void link_steps_and_ranges(struct profile *profile, unsigned parts, unsigned threads) {
    add_recorded_steps(profile);
    profile_reserve(profile, SET_ranges, profile->ranges.count); // so that no column moves
    parallel_for(3, threads_for(profile->ranges.count, threads), run_stage,
                 &(struct linking){profile, parts, threads});
    if (profile->ranges.count == 0)
        return;
    shorten_crowded_stacks(profile);
    place_in_ranges(profile, threads);
}

void profile_link(struct profile *profile, unsigned parts, unsigned threads) {
    order_events(profile, threads);
    drop_repeated_calls(profile, threads);
    profile_complete(profile, threads);
    find_first_event(profile);
    classify_calls(profile);
    link_correlations(profile, threads);
    adopt_devices(profile);
    settle_unrecorded(profile);
    note_windows(profile);
    link_steps_and_ranges(profile, parts, threads);
    check_health(profile, parts);
    settle_unrecorded(profile);
}

// Only the links from work and syncs to their calls are kept: they need each capture on its own.
void profile_relink(struct profile *profile, unsigned parts, unsigned threads) {
    struct calls *calls = &profile->calls;
    struct ranges *ranges = &profile->ranges;
    set_keep(profile, SET_steps, NULL, 0, 1);
    clear_links(ranges->parent, ranges->count);
    clear_links(ranges->below, ranges->count);
    clear_links(ranges->forward.values, ranges->count);
    clear_links(calls->work, calls->count);
    for (row_id row = profile->work.count; row-- > 0;)
        if (profile->work.call[row] != NO_ROW)
            calls->work[profile->work.call[row]] = row;
    clear_links(profile->threads.outer, profile->threads.count);
    classify_calls(profile);
    adopt_devices(profile);
    link_steps_and_ranges(profile, parts, threads);
}

void profile_index(struct profile *profile) {
    assign_ranks(profile, 0);
    index_kernels(profile);
}
