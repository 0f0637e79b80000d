// Which calls launch, wait or order streams, and where steps begin and end.
#include "analysis/causes/builder.h"

#include <string.h>

#include "base/sort.h"

enum {
    LONG_CALL = 100000, // any call this long may have waited for the GPU
    FEWEST_POLLS = 3,
    SHORTEST_POLLING = 50000,
};

static void add_moment(struct moments *moments, int64_t time, row_id row, uint8_t kind) {
    vec_push(&moments->times, time);
    vec_push(&moments->rows, row);
    vec_push(&moments->kinds, kind);
}

static bool may_wait(const struct profile *profile, row_id call) {
    const struct calls *calls = &profile->calls;
    if (calls->work[call] != NO_ROW)
        return copy_blocks_host(profile, call);
    switch (calls->kind[call]) {
    case CALL_SYNC_DEVICE:
    case CALL_SYNC_STREAM:
    case CALL_SYNC_EVENT:
        return true;
    case CALL_POLL:
        return false;
    case CALL_FREE:
        return !strstr(text_of(profile, calls->name[call]) ?: "", "Async");
    default:
        return calls->end[call] - calls->start[call] >= LONG_CALL;
    }
}

// The poll that comes next in a direction, with nothing of note between; else NO_ROW. PyTorch's
// allocator polls too, but from one operator after another.
static row_id adjacent_poll(const struct profile *profile, row_id poll, int direction) {
    const struct calls *calls = &profile->calls;
    for (row_id call = poll + direction; call < calls->count; call += direction) {
        if (calls->thread[call] != calls->thread[poll] || calls->op[call] != calls->op[poll])
            break;
        if (calls->kind[call] == CALL_POLL)
            return call;
        if (calls->kind[call] != CALL_OTHER || calls->work[call] != NO_ROW ||
            may_wait(profile, call))
            break;
    }
    return NO_ROW;
}

static row_id first_poll(const struct profile *profile, row_id poll, int64_t *count) {
    *count = 1;
    for (row_id earlier; (earlier = adjacent_poll(profile, poll, -1)) != NO_ROW; poll = earlier)
        ++*count;
    return poll;
}

int64_t wait_start(const struct profile *profile, row_id call) {
    int64_t count;
    return profile->calls
        .start[profile->calls.kind[call] == CALL_POLL ? first_poll(profile, call, &count) : call];
}

static bool ends_polling(const struct profile *profile, row_id call) {
    const struct calls *calls = &profile->calls;
    int64_t count;
    return calls->kind[call] == CALL_POLL && adjacent_poll(profile, call, 1) == NO_ROW &&
           calls->end[call] - calls->start[first_poll(profile, call, &count)] >= SHORTEST_POLLING &&
           count >= FEWEST_POLLS;
}

// A step goes on the thread of its range, or where that launches nothing, on one that does.
static void list_steps(struct dag *dag, const bool *launches, struct moments *moments) {
    const struct profile *profile = dag->profile;
    const struct steps *steps = &profile->steps;
    OWNED row_id *launcher_plus_one = NEW(row_id, profile->processes.count);
    for (row_id thread = profile->threads.count; thread-- > 0;)
        if (launches[thread])
            launcher_plus_one[profile->threads.process[thread]] = thread + 1;
    for (row_id step = 0; step < steps->count; step++) {
        row_id thread =
            steps->range[step] == NO_ROW ? NO_ROW : profile->ranges.thread[steps->range[step]];
        if (thread == NO_ROW || !launches[thread])
            thread = launcher_plus_one[steps->process[step]] - 1;
        if (thread == NO_ROW || steps->work[step] != NO_ROW)
            continue;
        dag->step_nodes[step].thread = thread;
        add_moment(moments, steps->start[step], step, NODE_STEP);
        add_moment(moments, steps->end[step], step, MOMENT_STEP_END);
    }
}

// Threads that launch nothing, such as watchdogs, hold nothing up.
void list_moments(struct dag_builder *builder) {
    struct moments *moments = &builder->moments;
    const struct profile *profile = builder->profile;
    const struct calls *calls = &profile->calls;
    OWNED bool *launches = NEW(bool, profile->threads.count);
    for (row_id call = 0; call < calls->count; call++)
        if (builder->submit_time[call] != UNKNOWN)
            launches[calls->thread[call]] = true;
    vec_reserve(&moments->times, (size_t)calls->count);
    vec_reserve(&moments->rows, (size_t)calls->count);
    for (row_id call = 0; call < calls->count; call++) {
        if (!launches[calls->thread[call]])
            continue;
        if (calls->kind[call] == CALL_EVENT_RECORD || calls->kind[call] == CALL_STREAM_WAIT)
            add_moment(moments, calls->start[call], call, MOMENT_EVENT_CALL);
        if (may_wait(profile, call) || ends_polling(profile, call)) {
            add_moment(moments, wait_start(profile, call), call, NODE_BLOCK);
            add_moment(moments, calls->end[call], call, NODE_RESUME);
        } else if (builder->submit_time[call] != UNKNOWN) {
            add_moment(moments, builder->submit_time[call], call, NODE_SUBMIT);
        }
    }
    list_steps(builder->dag, launches, moments);
    moments->order = allocate(moments->times.count, sizeof *moments->order);
    for (size_t i = 0; i < moments->times.count; i++)
        moments->order[i] = i;
    sort_rows(moments->order, moments->times.count, moments->times.items, NULL);
}
