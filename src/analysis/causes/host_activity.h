// Stretches in which a launching thread prepares input or compiles, as its ranges' names tell.
#pragma once

#include "analysis/causes/scenario.h"

enum activity { ACTIVITY_INPUT, ACTIVITY_COMPILING, ACTIVITIES };

struct stretch {
    int64_t from, to;
    row_id thread;
    row_id range, call; // one of them, which names it
};

// By thread, then start. No two of one thread overlap.
typedef VEC(struct stretch) stretch_list;

// Start one as `SCOPED(activities_free) struct activities activities;`.
struct activities {
    stretch_list of[ACTIVITIES];
};

void find_activities(const struct dag *dag, struct activities *activities);
void activities_free(struct activities *activities);
// As cut_host_time, for each of them.
void cut_stretches(struct scenario *scenario, const stretch_list *stretches, double share);
