// Where in the program something happened: the ranges that were open on its thread.
#pragma once

#include "model/profile.h"

// A moment on a thread. `range` is the innermost one open then, or NO_ROW.
struct place {
    row_id range, thread;
    int64_t time;
    row_id replay_plus_one; // at a graph node's origin: the call that replayed it, else 0
};

#define NOWHERE ((struct place){NO_ROW, NO_ROW})

// Nowhere for NO_ROW.
static inline struct place call_place(const struct profile *profile, row_id call) {
    const struct calls *calls = &profile->calls;
    return call == NO_ROW
               ? NOWHERE
               : (struct place){calls->range[call], calls->thread[call], calls->start[call]};
}

static inline struct place allocation_place(const struct profile *profile, row_id row) {
    const struct allocations *events = &profile->allocations;
    return (struct place){events->range[row], events->thread[row], events->time[row]};
}

// Whether it is known to be a part of a graph's replay.
static inline bool is_graph_node(const struct profile *profile, row_id row) {
    const struct work *work = &profile->work;
    row_id call = work->call[row];
    return work->correlation[row] > 0 &&
           (rare_at(work->graph, row) > 0 ||
            (call != NO_ROW && profile->calls.kind[call] == CALL_GRAPH_LAUNCH));
}

// The same for all that one call launched on a device, even where the capture lacks the call.
static inline uint64_t launch_key(const struct profile *profile, row_id work) {
    return (uint64_t)profile->work.correlation[work] + ((uint64_t)work_device(profile, work) << 44);
}

// `range` if it is still open at `time`, else the innermost one around it that is.
static inline row_id open_range_from(const struct profile *profile, row_id range, int64_t time) {
    while (range != NO_ROW && profile->ranges.end[range] <= time)
        range = profile->ranges.parent[range];
    return range;
}

// The start of a range, inside it unless it has no length. Nowhere for NO_ROW.
static inline struct place range_place(const struct profile *profile, row_id range) {
    if (range == NO_ROW)
        return NOWHERE;
    int64_t start = profile->ranges.start[range];
    return (struct place){open_range_from(profile, range, start), profile->ranges.thread[range],
                          start};
}

// For a graph's node that has an origin, that. Its regions are still those of the replay.
static inline struct place work_place(const struct profile *profile, row_id work) {
    if (rare_at(profile->work.origin, work) == NO_ROW)
        return call_place(profile, profile->work.call[work]);
    struct place place = range_place(profile, rare_at(profile->work.origin, work));
    place.replay_plus_one = profile->work.call[work] + 1;
    return place;
}

// The same for all work of one call of an operator, and different for other calls. Every replay of
// a graph is a call of the operators that it was captured in.
static inline uint64_t op_call_key(const struct profile *profile, row_id op, row_id work) {
    bool is_replayed = rare_at(profile->work.origin, work) != NO_ROW;
    uint32_t device = work_device(profile, work);
    return (uint64_t)op << 32 |
           (is_replayed ? (uint32_t)profile->work.correlation[work] + (device << 26) : 0);
}

// Visits every range that is open at a place, innermost first, even where they only overlap.
// Of a crowded stack it leaves out the middle; link/inside.h sees all.
#define FOR_EACH_OPEN_RANGE(row, profile, place)                                                   \
    for (row_id row = (place).range; row != NO_ROW;                                                \
         row = open_range_from(profile, (profile)->ranges.below[row], (place).time))

// A search, which is quick near the last one that was made with `hint`. That starts at 0.
struct place place_at(const struct profile *profile, row_id thread, int64_t time, row_id *hint);

// The same moment on the thread whose regions hold for this one too; else nowhere.
struct place outer_place(const struct profile *profile, struct place place);
// Here and below, regions include those of outer threads.
row_id innermost_of_kind(const struct profile *profile, struct place place, enum range_kind kind);

// Where the forward operator ran, if `place` is inside a backward one; else nowhere.
struct place forward_place(const struct profile *profile, struct place place);

// Finds source lines, and remembers which frames are the framework's.
// Start one as `SCOPED(origins_free) struct origins origins = {.profile = profile};`.
struct origins {
    const struct profile *profile;
    const char **user_frames; // by string id
    struct arena arena;
    struct text scratch;
};

// The innermost frame outside the framework, such as "model.py(41): forward", or NULL.
// Lives as long as `origins`.
const char *origin_source(struct origins *origins, struct place place);
// The same of a stack, which may be NO_STRING.
const char *stack_source(struct origins *origins, string_id stack);
// The open ranges of one kind, outermost first and joined by '/', or NULL.
// Valid until the next call.
const char *origin_path(struct origins *origins, struct place place, enum range_kind kind);
void origins_free(struct origins *origins);
