// What CUDA or HIP graphs would change, and what stands in the way of capturing them.
#pragma once

#include "analysis/causes/host_activity.h"

// So much host time between two launches is no overhead of theirs, but code that does something.
enum { LONG_STRETCH = 1000000 };

enum obstacle_kind {
    OBSTACLE_SYNC,
    OBSTACLE_PAGEABLE_COPY,
    OBSTACLE_ALLOCATION,
    OBSTACLE_SHAPES,
    OBSTACLE_KINDS
};

struct obstacle {
    int64_t count; // of calls, or of steps that are unlike the one before
    row_id call;   // the first
};

struct conversion {
    int64_t launches, replays, host_time; // which those launches no longer take
    struct obstacle obstacles[OBSTACLE_KINDS];
};

// The launches of each step become one replay, or where the host waits between them, several.
// Preparing input, compiling and any long stretch of host code stay as they are.
struct conversion replay_as_graphs(struct scenario *scenario, const struct activities *activities);
// "synchronization" and so on. They are public.
const char *obstacle_name(enum obstacle_kind kind);
const char *obstacle_remedy(enum obstacle_kind kind);
