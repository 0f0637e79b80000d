// The tables that users query, described once. `sql` serves them from memory, and a saved profile
// holds them as views, so that one query works in both.
#pragma once

#include "link/selection.h"
#include "store/columns.h"
#include "table/table.h"

enum view_value {
    VIEW_PLAIN,
    VIEW_TIME,     // since the first event of the row's source; null unless that is a timeline
    VIEW_DURATION, // end - start of the row itself
    // Worked out by the program, so a saved profile's views lack them. The row is a call or work.
    VIEW_MODULE,
    VIEW_REGIONS,
    VIEW_SOURCE,
    VIEW_FAMILY, // the path's value, but where the program answers, it heeds --comm
};

static inline bool is_origin(enum view_value value) {
    return value == VIEW_MODULE || value == VIEW_REGIONS || value == VIEW_SOURCE;
}

// A path follows links by column name: "call.op.name". The empty path is the row's own number.
// Of several, separated by '|', the first that leads to a value counts; a number stands for itself.
struct view_column {
    const char *name, *path;
    enum view_value value;
};

struct view {
    const char *name;
    enum set_id set;
    const struct view_column *columns;
    size_t column_count;
    const char *source;  // the path to the row's source, for times
    unsigned work_kinds; // for views of work: a bit per kind, or 0 for all
};

// Ends with a zeroed one.
extern const struct view views[];

enum { MOST_PATH_STEPS = 6, MOST_PATHS = 3 };

struct path_step {
    enum set_id set;
    size_t column;
};

struct path {
    struct path_step steps[MOST_PATH_STEPS];
    size_t length;
    int64_t constant; // or UNKNOWN
};

struct paths {
    struct path items[MOST_PATHS];
    size_t count;
};

// `suffix` continues each of the paths, and may be NULL. Aborts on a name that the model lacks.
struct paths resolve_paths(enum set_id set, const char *text, const char *suffix);

static inline const struct column_schema *step_schema(struct path_step step) {
    return &profile_schema[step.set].columns[step.column];
}

// Adds the statement that creates the view over a saved profile's tables.
void add_view_statement(struct text *out, const struct view *view);
