// Launches whose GPU records were lost. What they left empty is not idle time.
#include "base/number.h"
#include "link/link.h"
#include "link/unrecorded.h"

// Fewer launches in a row may have failed or had an empty grid. A graph counts for several.
enum { SHORTEST_STRETCH = 6, GRAPH_WEIGHT = 3 };

struct search {
    struct profile *profile;
    int_list orphans; // the starts of kernels that have no id, and so may belong to any launch
    int64_t launches, empty, in_stretches, stretches;
};

static bool is_launch(const struct calls *calls, row_id row) {
    return calls->kind[row] == CALL_LAUNCH || calls->kind[row] == CALL_GRAPH_LAUNCH;
}

static int64_t orphans_between(const struct search *search, int64_t from, int64_t to) {
    const int_list *starts = &search->orphans;
    return (int64_t)PARTITION_POINT(i, 0, starts->count, starts->items[i] < to) -
           (int64_t)PARTITION_POINT(i, 0, starts->count, starts->items[i] < from);
}

// `rows` are calls of one thread whose launches all lack work; `before` and `after` are the work of
// the launches around them. Work that was still queued when the recording ended is not lost, and
// the host and the GPU start and stop being recorded at slightly different moments.
static void judge_stretch(struct search *search, struct row_span rows, row_id before,
                          row_id after) {
    struct profile *profile = search->profile;
    const struct calls *calls = &profile->calls;
    const struct work *work = &profile->work;
    if (before == NO_ROW && after == NO_ROW)
        return;
    row_id device = work_device(profile, after == NO_ROW ? before : after);
    int64_t recorded_until = INT64_MIN, count = 0, weight = 0, from = INT64_MAX, to = INT64_MIN;
    if (after == NO_ROW)
        recorded_until = work->end[work_before_device(profile, device + 1) - 1];
    for (row_id row = rows.first; row < rows.end; row++) {
        if (!is_launch(calls, row) || calls->start[row] <= recorded_until)
            continue;
        count++;
        weight += calls->kind[row] == CALL_GRAPH_LAUNCH ? GRAPH_WEIGHT : 1;
        from = min_i64(from, calls->start[row]);
        to = after == NO_ROW ? calls->end[row] : work->start[after];
    }
    int64_t span = work->end[work_before_device(profile, device + 1) - 1] -
                   work->start[work_before_device(profile, device)];
    bool is_at_an_end = before == NO_ROW || after == NO_ROW;
    if (weight < SHORTEST_STRETCH || (is_at_an_end && to - from < span / 50) ||
        orphans_between(search, from, after == NO_ROW ? INT64_MAX : to) > count / 2)
        return;
    search->in_stretches += count;
    search->stretches++;
    add_unrecorded(profile, device, before == NO_ROW ? from : max_i64(from, work->start[before]),
                   to, true);
}

static void search_thread(struct search *search, struct row_span rows) {
    const struct calls *calls = &search->profile->calls;
    row_id before = NO_ROW, first_empty = NO_ROW;
    for (row_id row = rows.first; row < rows.end; row++) {
        if (!is_launch(calls, row))
            continue;
        search->launches++;
        search->empty += calls->work[row] == NO_ROW;
        if (calls->work[row] == NO_ROW) {
            first_empty = first_empty == NO_ROW ? row : first_empty;
            continue;
        }
        if (first_empty != NO_ROW)
            judge_stretch(search, (struct row_span){first_empty, row}, before, calls->work[row]);
        before = calls->work[row];
        first_empty = NO_ROW;
    }
    if (first_empty != NO_ROW)
        judge_stretch(search, (struct row_span){first_empty, rows.end}, before, NO_ROW);
}

static void check_launches(struct profile *profile) {
    const struct calls *calls = &profile->calls;
    const struct work *work = &profile->work;
    struct search search = {profile};
    for (row_id row = 0; row < work->count; row++)
        if (work->kind[row] == WORK_KERNEL && work->correlation[row] == UNKNOWN)
            vec_push(&search.orphans, work->start[row]);
    sort_integers(search.orphans.items, search.orphans.count);
    for (struct row_span rows = {0}; rows.first < calls->count; rows.first = rows.end) {
        rows.end = (row_id)PARTITION_POINT(i, rows.first, calls->count,
                                           calls->thread[i] <= calls->thread[rows.first]);
        search_thread(&search, rows);
    }
    int64_t empty = search.empty - (int64_t)search.orphans.count;
    if (empty * 4 > search.launches && empty > search.in_stretches)
        profile_loss(profile, LOSS_DAMAGE, PART_CALLS, "missing_gpu_work", empty,
                     "%s of %s launch calls have no GPU work: records were lost, so time shown as "
                     "idle may have been busy",
                     show_count(empty).text, show_count(search.launches).text);
    else
        profile_loss(
            profile, LOSS_DAMAGE, PART_CALLS, "missing_gpu_work", search.in_stretches,
            "%s of %s launch calls, in %s %s, have no GPU work: records were lost, so that "
            "time is left out of the span and of idle time",
            show_count(search.in_stretches).text, show_count(search.launches).text,
            show_count(search.stretches).text, plural(search.stretches, "stretch", "stretches"));
    vec_free(&search.orphans);
}

// When CUPTI's buffers are full, calls and work both stop, and PyTorch's operators go on. Only
// those operators count that had launched work each time.
static void check_operators(struct profile *profile) {
    enum { FEWEST_EXAMPLES = 3 };
    const struct calls *calls = &profile->calls;
    const struct ranges *ranges = &profile->ranges;
    int64_t last_call = INT64_MIN, last_operator = INT64_MIN, lost = 0;
    size_t later = 0;
    for (row_id row = 0; row < calls->count; row++)
        last_call = max_i64(last_call, calls->end[row]);
    for (row_id row = 0; row < ranges->count; row++)
        later += ranges->start[row] > last_call;
    if (later < SHORTEST_STRETCH)
        return;
    OWNED bool *launched = NEW(bool, ranges->count);
    OWNED int64_t *examples = NEW(int64_t, pool_id_limit(&profile->strings)); // -1 after a miss
    for (row_id row = 0; row < calls->count; row++)
        if (calls->op[row] != NO_ROW && calls->work[row] != NO_ROW)
            launched[calls->op[row]] = true;
    for (row_id row = 0; row < ranges->count; row++) {
        int64_t *count = &examples[ranges->name[row]];
        if (ranges->end[row] <= last_call && *count >= 0)
            *count = launched[row] ? *count + 1 : -1;
    }
    for (row_id row = 0; row < ranges->count; row++) {
        if (ranges->start[row] > last_call && examples[ranges->name[row]] >= FEWEST_EXAMPLES) {
            last_operator = max_i64(last_operator, ranges->end[row]);
            lost++;
        }
    }
    if (lost < SHORTEST_STRETCH)
        return;
    for (row_id device = 0; device < profile->devices.count; device++) {
        row_id end = work_before_device(profile, device + 1);
        if (end > work_before_device(profile, device))
            add_unrecorded(profile, device, max_i64(last_call, profile->work.end[end - 1]),
                           last_operator, true);
    }
    profile_loss(profile, LOSS_DAMAGE, PARTS_HOST, "missing_gpu_work", lost,
                 "GPU records stop %s before the end, while %s calls of operators that had always "
                 "launched work go on: records were lost, as when the profiler's buffers are full",
                 show_duration(last_operator - last_call).text, show_count(lost).text);
}

void find_lost_work(struct profile *profile) {
    if (profile->calls.count == 0 || profile_has_loss(profile, "ambiguous_launches"))
        return;
    check_launches(profile);
    check_operators(profile);
}
