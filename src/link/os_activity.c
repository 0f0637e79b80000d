#include "link/os_activity.h"

#include "link/seek.h"

// Boyer and Moore's vote, with weights: if any name has over half, it is the one left standing.
struct vote {
    string_id name;
    int64_t lead;
};

static void cast(struct vote *vote, string_id name, int64_t weight) {
    if (name == vote->name)
        add_to(&vote->lead, weight);
    else if (weight > vote->lead)
        *vote = (struct vote){name, weight - vote->lead};
    else
        vote->lead -= weight;
}

static int64_t time_inside(const struct os_calls *calls, row_id row, int64_t from, int64_t to) {
    int64_t start = max_i64(calls->start[row], from), end = min_i64(calls->end[row], to);
    return end > start ? end - start : 0;
}

string_id os_call_filling(const struct profile *profile, row_id thread, int64_t from, int64_t to) {
    const struct os_calls *calls = &profile->os_calls;
    row_id first = rows_before(calls, 0, thread, from), end = rows_before(calls, first, thread, to);
    first -= first > 0 && calls->thread[first - 1] == thread;
    struct vote vote = {0};
    for (row_id row = first; row < end; row++)
        cast(&vote, calls->name[row], time_inside(calls, row, from, to));
    int64_t filled = 0;
    for (row_id row = first; row < end; row++)
        add_to(&filled, calls->name[row] == vote.name ? time_inside(calls, row, from, to) : 0);
    return filled > (to - from) / 2 ? vote.name : NO_STRING;
}

static row_id samples_before(const struct stack_samples *samples, row_id thread, int64_t time) {
    return PARTITION_POINT(i, 0, samples->count,
                           samples->thread[i] < thread ||
                               (samples->thread[i] == thread && samples->time[i] < time));
}

// A thread is sampled only while it runs, so a sample stands for no more than the sampler's period:
// taken to be the lower quartile of the distances between these samples.
static int64_t period_of(const struct stack_samples *samples, row_id first, row_id end) {
    size_t count = end - first - 1;
    OWNED int64_t *distances = NEW(int64_t, count);
    for (size_t i = 0; i < count; i++)
        if (__builtin_sub_overflow(samples->time[first + i + 1], samples->time[first + i],
                                   &distances[i]))
            return 0;
    sort_integers(distances, count);
    return distances[count / 4];
}

string_id function_filling(const struct profile *profile, row_id thread, int64_t from, int64_t to) {
    enum { FEWEST_SAMPLES = 3 };
    const struct stack_samples *samples = &profile->stack_samples;
    row_id first = samples_before(samples, thread, from), end = samples_before(samples, thread, to);
    struct vote vote = {0};
    for (row_id row = first; row < end; row++)
        cast(&vote, samples->function[row], 1);
    int64_t hits = 0;
    for (row_id row = first; row < end; row++)
        hits += samples->function[row] == vote.name;
    bool fills = hits >= FEWEST_SAMPLES && hits * 2 > end - first &&
                 period_of(samples, first, end) > (to - from) / 2 / hits;
    return fills ? vote.name : NO_STRING;
}
