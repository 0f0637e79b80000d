// Finds the rows of a view by their start and end: those inside a range, or open at a moment.
#pragma once

#include "store/view_rows.h"

// A zeroed one is built at its first search.
struct time_index {
    unsigned searches;
    VEC(struct timed_row) rows; // by group, then start
    bool is_built;
};

// Each includes its limit.
struct time_bounds {
    int64_t least_start, most_start, least_end, most_end;
};

struct time_search {
    const struct time_index *index;
    size_t first, end; // the rows that are left
    int64_t least_end;
};

// Among the passing rows that have `group` in an integer column; past the view's last column, all
// rows have 0. It may find some that end after `most_end`.
struct time_search time_index_search(struct time_index *index, struct view_rows *rows,
                                     size_t column, int64_t group, struct time_bounds bounds);
// The latest start first, and then NO_ROW.
row_id time_search_next(struct time_search *search);
void time_index_free(struct time_index *index);
