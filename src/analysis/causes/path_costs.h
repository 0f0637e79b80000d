// What a path's time is spent on, by name.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "analysis/causes/path.h"

struct path_cost {
    enum path_part part;
    // An operator, frame, region or API call; or a kernel's short name. NULL for host code that
    // the capture does not trace, and for parts that have no names.
    const char *name;
    const char *source; // the line of the user's code with most of this time, or NULL
    row_id work;        // one of its launches, or NO_ROW
    int64_t total;
};

struct source_cost {
    const char *source;
    int64_t total;
};

// Both lists are ordered by falling total. Strings live as long as this and the profile.
struct path_costs {
    VEC(struct path_cost) list;      // adds up to the path's length
    VEC(struct source_cost) sources; // host time alone, where the capture has stacks
    struct aggregate totals;
};

// Host code is only named with `names_host`, which suits paths at their recorded times.
void find_path_costs(const struct selection *selection, const struct path *path, bool names_host,
                     struct path_costs *costs);
void path_costs_free(struct path_costs *costs);
// The largest of one part, or NULL.
const struct path_cost *largest_cost(const struct path_costs *costs, enum path_part part);

bool has_python_stacks(const struct profile *profile);
