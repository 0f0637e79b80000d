// The changes that a user asks about, as a scenario to replay.
#pragma once

#include "analysis/causes/scenario.h"
#include "table/result.h"

enum change_kind {
    CHANGE_SPEEDUP,
    CHANGE_REMOVE,
    CHANGE_NO_LAUNCH_OVERHEAD,
    CHANGE_NO_SYNC,
    CHANGE_GRAPHS
};

struct change {
    enum change_kind kind;
    const char *pattern; // for the first two
    double speedup;      // above 0
};

// Adds the table "changes", which says what each applies to, and with CHANGE_GRAPHS, "obstacles".
// Fails if a pattern is invalid, or names nothing.
bool apply_changes(const struct dag *dag, const struct change *changes, size_t count,
                   struct scenario *scenario, struct result *result, struct error *error);
