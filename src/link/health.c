// Signs that a timeline, though well formed, cannot be taken at face value.
#include "base/number.h"
#include "base/sort.h"
#include "link/link.h"

enum { SWALLOWED_KERNELS = 10 };

static void check_activity(struct profile *profile) {
    int64_t graphs = 0;
    for (row_id row = 0; row < profile->work.count; row++)
        graphs += profile->work.kind[row] == WORK_GRAPH;
    profile_loss(profile, LOSS_WARNING, 0, "no_gpu_activity",
                 profile->work.count == 0 && !profile_has_loss(profile, "unread_gpu_work"),
                 "the capture holds no GPU work; record it with ProfilerActivity.CUDA, "
                 "`nsys profile -t cuda` or `rocprofv3 --kernel-trace`");
    profile_loss(profile, LOSS_WARNING, 0, "opaque_graphs", graphs,
                 "%s graph %s recorded as single blocks, without their kernels; record with "
                 "`nsys profile --cuda-graph-trace=node` to see inside",
                 show_count(graphs).text, plural(graphs, "replay was", "replays were"));
}

// `rows` are one stream's kernels in start order.
static bool swallows_successors(const struct work *work, const row_id *rows, size_t count) {
    enum { LOOK_AHEAD = 4 * SWALLOWED_KERNELS }; // keeps the check linear
    int64_t end = work->end[rows[0]];
    size_t inside = 0;
    for (size_t i = 1; i < count && i <= LOOK_AHEAD && work->start[rows[i]] < end; i++)
        inside += work->end[rows[i]] <= end;
    return inside >= SWALLOWED_KERNELS;
}

// Kernels that end no later than an earlier one on their stream.
static size_t count_overtakers(const struct profile *profile) {
    const struct work *work = &profile->work;
    OWNED int64_t *reach = allocate(profile->streams.count, sizeof *reach);
    for (row_id stream = 0; stream < profile->streams.count; stream++)
        reach[stream] = INT64_MIN;
    size_t count = 0;
    for (row_id row = 0; row < work->count; row++) {
        if (work->kind[row] != WORK_KERNEL)
            continue;
        count += work->end[row] <= reach[work->stream[row]];
        reach[work->stream[row]] = max_i64(reach[work->stream[row]], work->end[row]);
    }
    return count;
}

static void check_durations(struct profile *profile) {
    const struct work *work = &profile->work;
    if (count_overtakers(profile) < SWALLOWED_KERNELS)
        return;
    OWNED row_id *stream = NEW(row_id, work->count);
    for (row_id row = 0; row < work->count; row++)
        stream[row] = work->kind[row] == WORK_KERNEL ? work->stream[row] : NO_ROW;
    OWNED row_id *rows = order_by_group(work->count, stream, profile->streams.count, NULL, NULL);
    int64_t suspects = 0;
    for (size_t i = 0, end = 0; i < work->count && stream[rows[i]] != NO_ROW; i++) {
        while (end < work->count && stream[rows[end]] == stream[rows[i]])
            end++;
        suspects += swallows_successors(work, rows + i, end - i);
    }
    profile_loss(profile, LOSS_WARNING, 0, "suspect_durations", suspects,
                 "%s %s over ten or more later ones on the same stream: the recorded duration is "
                 "probably corrupt (--ignore leaves a kernel out)",
                 show_count(suspects).text, plural(suspects, "kernel lasts", "kernels last"));
}

static void check_clocks(struct profile *profile) {
    int64_t early = 0, worst = 0;
    for (row_id row = 0; row < profile->work.count; row++) {
        row_id call = profile->work.call[row];
        int64_t lead = call == NO_ROW ? 0 : profile->calls.start[call] - profile->work.start[row];
        int64_t *offset = &profile->devices.clock_offset[work_device(profile, row)];
        *offset = max_i64(*offset, lead);
        worst = max_i64(worst, lead);
        early += lead > 0;
    }
    profile_loss(profile, LOSS_WARNING, PART_CALLS, "clock_skew", early,
                 "%s GPU %s up to %s before being launched: the clocks disagree, so delays and "
                 "causes use one offset per device",
                 show_count(early).text, plural(early, "event starts", "events start"),
                 show_duration(worst).text);
}

void check_health(struct profile *profile, unsigned parts) {
    for (row_id device = 0; device < profile->devices.count; device++)
        profile->devices.clock_offset[device] = 0;
    if (profile->sources.timing[0] != TIMING_TIMELINE)
        return;
    check_activity(profile);
    check_durations(profile);
    if (parts & PART_CALLS) {
        find_lost_work(profile);
        check_clocks(profile);
    }
}
