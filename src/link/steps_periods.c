// The pace that the user sees: from the end of one step to the end of the next, on host and GPU.
#include "base/sort.h"
#include "link/steps.h"
#include "link/unrecorded.h"

// No launch takes this long to reach an idle GPU.
enum { LONGEST_LAUNCH_DELAY = 1000 * 1000 };
// No scheduler takes this long between two batches while it has requests.
enum { LONGEST_SCHEDULING = 20 * 1000 * 1000 };

// Whether the step before it is unrecorded, or ended long before there was anything to do.
static bool begins_a_run(const struct profile *profile, row_id step) {
    const struct steps *steps = &profile->steps;
    if (step == 0 || steps->process[step - 1] != steps->process[step] ||
        pauses_between(profile, steps->process[step], steps->period_end[step - 1] - 1,
                       steps->start[step]))
        return true;
    if (!is_engine_step(profile, step))
        return steps->number[step - 1] != steps->number[step] - 1;
    return steps->until[step - 1] != steps->start[step] ||
           (steps->phase[step] == PHASE_PREFILL &&
            steps->start[step] - steps->period_end[step - 1] > LONGEST_SCHEDULING);
}

// When the work that was ahead of `first` in its queue ended. If `first` then still waited on an
// idle GPU, it was behind work that the capture lacks. Only rows from `from` on are looked at.
static int64_t end_of_leftovers(const struct profile *profile, row_id from, row_id first) {
    const struct work *work = &profile->work;
    int64_t on_stream = INT64_MIN, on_device = INT64_MIN;
    for (row_id row = from; row < first; row++) {
        on_device = max_i64(on_device, work->end[row]);
        if (work->stream[row] == work->stream[first])
            on_stream = max_i64(on_stream, min_i64(work->end[row], work->start[first]));
    }
    row_id call = work->call[first];
    bool was_queued = call != NO_ROW && work->start[first] - LONGEST_LAUNCH_DELAY >
                                            max_i64(profile->calls.end[call], on_device);
    return was_queued ? work->start[first] : on_stream;
}

// A step's first work on the stream that has most of it. Another stream may start at once.
static row_id first_on_main_stream(const struct profile *profile, row_id step, struct row_span rows,
                                   int64_t *time_of_stream) {
    const struct work *work = &profile->work;
    row_id busiest = work->stream[rows.first], first = NO_ROW;
    for (row_id row = rows.first; row < rows.end; row++) {
        if (work->step[row] != step)
            continue;
        add_to(&time_of_stream[work->stream[row]], work_duration(profile, row));
        if (time_of_stream[work->stream[row]] > time_of_stream[busiest])
            busiest = work->stream[row];
    }
    for (row_id row = rows.end; row-- > rows.first;) {
        time_of_stream[work->stream[row]] = 0;
        first = work->step[row] == step && work->stream[row] == busiest ? row : first;
    }
    return first;
}

// By step: the rows from its first work to its last, on the first device that it uses.
static struct row_span *find_period_ends(struct profile *profile) {
    struct steps *steps = &profile->steps;
    const struct work *work = &profile->work;
    struct row_span *spans = NEW(struct row_span, steps->count);
    memcpy(steps->period_end, steps->end, steps->count * sizeof *steps->end);
    for (row_id row = 0; row < work->count; row++) {
        row_id step = work->step[row];
        if (step == NO_ROW)
            continue;
        steps->period_end[step] = max_i64(steps->period_end[step], work->end[row]);
        spans[step].first = spans[step].end ? spans[step].first : row;
        if (work_device(profile, row) == work_device(profile, spans[step].first))
            spans[step].end = row + 1;
    }
    return spans;
}

// Where the step before is not there to end, the work left over from it tells when it did.
static int64_t start_of_run(const struct profile *profile, row_id step,
                            const struct row_span *spans, int64_t *time_of_stream) {
    const struct steps *steps = &profile->steps;
    if (spans[step].end == 0 || steps->basis[step] == STEPS_FROM_KERNELS)
        return steps->start[step];
    row_id first = first_on_main_stream(profile, step, spans[step], time_of_stream);
    row_id device = work_device(profile, first);
    row_id from = PARTITION_POINT(i, 0, first, work_device(profile, i) < device);
    if (step > 0 && spans[step - 1].end > from && spans[step - 1].first < first)
        from = (row_id)max_size(from, spans[step - 1].first);
    return max_i64(steps->start[step], end_of_leftovers(profile, from, first));
}

void find_periods(struct profile *profile) {
    struct steps *steps = &profile->steps;
    OWNED struct row_span *spans = find_period_ends(profile);
    OWNED int64_t *time_of_stream = NEW(int64_t, profile->streams.count);
    for (row_id step = 0; step < steps->count; step++) {
        bool follows = step > 0 && steps->process[step - 1] == steps->process[step];
        int64_t from = follows ? steps->period_end[step - 1] : INT64_MIN;
        if (begins_a_run(profile, step))
            from = max_i64(from, start_of_run(profile, step, spans, time_of_stream));
        steps->period_end[step] = max_i64(steps->period_end[step], from);
        steps->period[step] = steps->period_end[step] - from;
    }
}
