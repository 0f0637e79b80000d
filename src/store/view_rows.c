#include "store/view_rows.h"

#include "link/counters.h"

// A column's paths, with the address of each step's values.
struct bound_column {
    struct paths paths;
    const void *values[MOST_PATHS][MOST_PATH_STEPS];
    struct enum_names names[MOST_PATHS];
};

static void bind_column(struct bound_column *column, const struct profile *profile,
                        struct paths paths) {
    column->paths = paths;
    for (size_t i = 0; i < paths.count; i++) {
        for (size_t at = 0; at < paths.items[i].length; at++) {
            struct path_step step = paths.items[i].steps[at];
            column->values[i][at] = set_column(profile, step.set, step.column);
            column->names[i] = enum_names_of(step.set, step.column);
        }
    }
}

void view_rows_open(struct view_rows *rows, const struct view *view,
                    const struct selection *selection) {
    const struct profile *profile = selection->profile;
    struct bound_column *columns = NEW(struct bound_column, view->column_count + 2);
    *rows = (struct view_rows){view,
                               selection,
                               columns,
                               columns + view->column_count,
                               columns + view->column_count + 1,
                               .origins.profile = profile};
    for (size_t i = 0; i < view->column_count; i++)
        bind_column(&columns[i], profile, resolve_paths(view->set, view->columns[i].path, NULL));
    if (view->source) {
        bind_column(rows->first_event, profile,
                    resolve_paths(view->set, view->source, "first_event"));
        bind_column(rows->timing, profile, resolve_paths(view->set, view->source, "timing"));
        memset(rows->timing->names, 0, sizeof rows->timing->names); // as a number
    }
}

void view_rows_close(struct view_rows *rows) {
    free(rows->columns);
    free(rows->passes);
    origins_free(&rows->origins);
}

static struct cell int_cell(int64_t value) {
    return (struct cell){value == UNKNOWN ? CELL_NULL : CELL_INT, .integer = value};
}

static struct cell text_cell(const char *text) {
    return (struct cell){text ? CELL_TEXT : CELL_NULL, .text = text};
}

static struct cell follow_path(const struct profile *profile, const struct bound_column *column,
                               size_t choice, row_id row) {
    const struct path *path = &column->paths.items[choice];
    if (path->length == 0)
        return int_cell(path->constant == UNKNOWN ? (int64_t)row : path->constant);
    size_t last = path->length - 1;
    enum value_type type = step_schema(path->steps[last])->type;
    for (size_t at = 0; at < last + (type == VALUE_LINK); at++)
        if (!column->values[choice][at] ||
            (row = ((const row_id *)column->values[choice][at])[row]) == NO_ROW)
            return int_cell(UNKNOWN);
    const void *values = column->values[choice][last];
    if (!values)
        return int_cell(UNKNOWN);
    if (type == VALUE_LINK)
        return int_cell(row);
    if (type == VALUE_INT)
        return int_cell(((const int64_t *)values)[row]);
    if (type == VALUE_TEXT)
        return text_cell(text_of(profile, ((const string_id *)values)[row]));
    if (type == VALUE_REAL) {
        double real = ((const double *)values)[row];
        return (struct cell){isnan(real) ? CELL_NULL : CELL_REAL, .real = real};
    }
    uint8_t value = ((const uint8_t *)values)[row];
    struct enum_names names = column->names[choice];
    return names.names && value < names.count ? text_cell(names.names[value]) : int_cell(value);
}

static struct cell follow(const struct view_rows *rows, const struct bound_column *column,
                          row_id row) {
    struct cell cell = {CELL_NULL};
    for (size_t i = 0; cell.kind == CELL_NULL && i < column->paths.count; i++)
        cell = follow_path(rows->selection->profile, column, i, row);
    return cell;
}

static struct cell since_first_event(const struct view_rows *rows, row_id row, struct cell time) {
    struct cell timing = follow(rows, rows->timing, row);
    if (time.kind == CELL_NULL || timing.kind == CELL_NULL || timing.integer != TIMING_TIMELINE)
        return int_cell(UNKNOWN);
    return int_cell(time.integer - follow(rows, rows->first_event, row).integer);
}

static int64_t duration_of(const struct profile *profile, enum set_id set, row_id row) {
    return set == SET_work     ? work_duration(profile, row)
           : set == SET_calls  ? profile->calls.end[row] - profile->calls.start[row]
           : set == SET_ranges ? profile->ranges.end[row] - profile->ranges.start[row]
                               : profile->steps.end[row] - profile->steps.start[row];
}

static const char *origin_of(struct view_rows *rows, enum view_value value, row_id row) {
    const struct profile *profile = rows->selection->profile;
    struct place place = (rows->view->set == SET_work ? work_place : call_place)(profile, row);
    if (value == VIEW_SOURCE)
        return origin_source(&rows->origins, place);
    return origin_path(&rows->origins, place, value == VIEW_MODULE ? RANGE_MODULE : RANGE_REGION);
}

struct cell view_rows_cell(struct view_rows *rows, row_id row, size_t column, bool *is_fleeting) {
    const struct selection *selection = rows->selection;
    enum view_value value = rows->view->columns[column].value;
    enum set_id set = rows->view->set;
    *is_fleeting = is_origin(value);
    if (value == VIEW_DURATION)
        return int_cell(duration_of(selection->profile, set, row));
    if (value == VIEW_FAMILY)
        return text_cell(
            family_name(set == SET_work ? work_family(selection, row) : selection->families[row]));
    struct cell cell = follow(rows, &rows->columns[column], row);
    if (value == VIEW_TIME)
        return since_first_event(rows, row, cell);
    if (*is_fleeting && cell.kind != CELL_NULL)
        return text_cell(origin_of(rows, value, (row_id)cell.integer));
    return cell;
}

static bool row_passes(const struct selection *selection, enum set_id set, row_id row) {
    switch (set) {
    case SET_kernels:
        return selection->kernel_passes[row];
    case SET_calls:
        return selection_has_call(selection, row);
    case SET_ranges:
        return is_origin_range(selection->profile, row) || selection_has_range(selection, row);

    case SET_allocations:
        return selection_has_allocation(selection, row);
    case SET_devices:
        return selection_has_device(selection, row);
    default:
        return true;
    }
}

static void mark_steps(struct view_rows *rows) {
    free(rows->passes);
    rows->passes = selected_steps(rows->selection);
}

static void mark_work(struct view_rows *rows) {
    unsigned kinds = rows->view->work_kinds;
    FOR_EACH_SELECTED(row, rows->selection)
        rows->passes[row] = !kinds || kinds >> rows->selection->profile->work.kind[row] & 1;
}

// Counters pass with their launch.
static void mark_counters(struct view_rows *rows) {
    const struct profile *profile = rows->selection->profile;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    OWNED bool *chosen = NEW(bool, profile->measured.count);
    struct error impossible;
    select_measured(rows->selection, UNKNOWN, &launches, &impossible);
    VEC_EACH(launch, &launches.rows)
        chosen[*launch] = true;
    enum set_id set = rows->view->set;
    for (row_id row = 0; row < set_rows(profile, set); row++) {
        row_id owner = set == SET_counter_instances ? profile->counter_instances.counter[row] : row;
        rows->passes[row] = chosen[set == SET_measured ? row : profile->counters.measured[owner]];
    }
}

const bool *view_rows_passing(struct view_rows *rows) {
    if (rows->passes)
        return rows->passes;
    enum set_id set = rows->view->set;
    row_id count = set_rows(rows->selection->profile, set);
    rows->passes = NEW(bool, count);
    if (set == SET_work)
        mark_work(rows);
    else if (!filter_is_set(rows->selection->filter))
        memset(rows->passes, true, count);
    else if (set == SET_measured || set == SET_counters || set == SET_counter_instances)
        mark_counters(rows);
    else if (set == SET_steps)
        mark_steps(rows);
    else
        for (row_id row = 0; row < count; row++)
            rows->passes[row] = row_passes(rows->selection, set, row);
    return rows->passes;
}

static const char *path_type(const struct path *path) {
    if (path->length == 0)
        return "INTEGER";
    struct path_step step = path->steps[path->length - 1];
    enum value_type type = step_schema(step)->type;
    if (type == VALUE_TEXT || enum_names_of(step.set, step.column).names)
        return "TEXT";
    return type == VALUE_REAL ? "REAL" : "INTEGER";
}

const char *view_column_type(const struct view *view, size_t column) {
    if (is_origin(view->columns[column].value))
        return "TEXT";
    struct paths paths = resolve_paths(view->set, view->columns[column].path, NULL);
    const char *type = path_type(&paths.items[0]);
    return equals(type, path_type(&paths.items[paths.count - 1])) ? type : "";
}

unsigned view_column_parts(const struct view *view, size_t column) {
    enum view_value value = view->columns[column].value;
    unsigned parts = is_origin(value) ? PARTS_ORIGIN : 0;
    struct paths paths = resolve_paths(view->set, view->columns[column].path, NULL);
    for (size_t i = 0; i < paths.count; i++) {
        for (size_t at = 0; at < paths.items[i].length; at++) {
            const struct column_schema *schema = step_schema(paths.items[i].steps[at]);
            parts |= schema->type == VALUE_LINK ? part_of_set(schema->target) : 0;
        }
    }
    // Times count from the first event of any kind.
    bool needs_origin = value == VIEW_TIME || equals(view->columns[column].path, "first_event");
    return parts | (needs_origin ? PARTS_HOST : 0);
}
