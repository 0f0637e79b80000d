// SQLite builds no index of its own on a virtual table, so joins would be quadratic. Instead a
// column that is searched for a value more than once gets a hash index here, and a table that is
// searched by time more than once gets a time index.
#include "store/virtual_tables.h"

#include "base/hash.h"
#include "base/map.h"
#include "store/time_index.h"

struct column_index {
    unsigned searches;
    struct map first; // by the hash of a value; SQLite itself compares the values again
    row_id *next;     // by row; NULL until the index is built
};

struct virtual_table {
    sqlite3_vtab base;
    struct view_rows rows;
    struct column_index *indexes;
    struct time_index *time_indexes; // by the column that they are grouped by; the last by none
};

struct cursor {
    sqlite3_vtab_cursor base;
    const bool *passes;
    const row_id *next;         // an index's chain, or NULL to step through the rows
    struct time_search by_time; // instead of either, if it has an index
    row_id row, end;
};

static struct virtual_table *table_of(sqlite3_vtab *base) {
    return (struct virtual_table *)base;
}

static row_id row_count(const struct virtual_table *table) {
    return set_rows(table->rows.selection->profile, table->rows.view->set);
}

static int connect_table(sqlite3 *database, void *selection, int count,
                         const char *const *arguments, sqlite3_vtab **base, char **message) {
    (void)count, (void)message;
    const struct view *view = views;
    while (view->name && !equals(view->name, arguments[2]))
        view++;
    if (!view->name)
        return SQLITE_ERROR;
    SCOPED(text_free) struct text declaration = {0};
    for (size_t i = 0; i < view->column_count; i++)
        text_format(&declaration, "%s\"%s\" %s", i ? ", " : "CREATE TABLE x(",
                    view->columns[i].name, view_column_type(view, i));
    text_add(&declaration, ")");
    int status = sqlite3_declare_vtab(database, declaration.bytes);
    if (status != SQLITE_OK)
        return status;
    struct virtual_table *table = NEW(struct virtual_table, 1);
    view_rows_open(&table->rows, view, selection);
    table->indexes = NEW(struct column_index, view->column_count);
    table->time_indexes = NEW(struct time_index, view->column_count + 1);
    *base = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base) {
    struct virtual_table *table = table_of(base);
    for (size_t i = 0; i < table->rows.view->column_count; i++) {
        map_free(&table->indexes[i].first);
        free(table->indexes[i].next);
    }
    for (size_t i = 0; i <= table->rows.view->column_count; i++)
        time_index_free(&table->time_indexes[i]);
    free(table->time_indexes);
    free(table->indexes);
    view_rows_close(&table->rows);
    free(table);
    return SQLITE_OK;
}

// A guess, for the planner, at the rows that share one value of a column.
static double rows_per_value(const struct virtual_table *table, size_t column) {
    const char *name = table->rows.view->columns[column].name;
    double rows = row_count(table);
    if (equals(name, "id"))
        return 1;
    if (ends_with(name, "_id") || ends_with(name, "_ns") || equals(name, "correlation"))
        return fmin(rows, 3);
    return rows / (ends_with(name, "name") || equals(name, "metric") ? 50 : 4) + 3;
}

enum { BOUND_COUNT = 4, BY_TIME = 1 << 16 };
// The letters of a plan's text, one for each value: the group's, then the bounds.
static const char bound_letters[] = "gsSeE";

// Which of bound_letters a constraint is, or -1.
static int bound_of(const struct view *view, const struct sqlite3_index_constraint *constraint) {
    const char *name = constraint->iColumn < 0 ? "" : view->columns[constraint->iColumn].name;
    int op = constraint->op, first = equals(name, "start_ns") ? 1 : equals(name, "end_ns") ? 3 : -1;
    if (op == SQLITE_INDEX_CONSTRAINT_EQ)
        return equals(name, "rank") || equals(name, "pid") || equals(name, "tid") ? 0 : -1;
    if (op == SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_GT)
        return first;
    return first > 0 && (op == SQLITE_INDEX_CONSTRAINT_LE || op == SQLITE_INDEX_CONSTRAINT_LT)
               ? first + 1
               : -1;
}

// It takes a bound on each side to leave few rows.
static bool plan_by_time(const struct virtual_table *table, sqlite3_index_info *info, double best) {
    enum { LIKELY_ROWS = 8 };
    int found[BOUND_COUNT + 1] = {-1, -1, -1, -1, -1};
    for (int i = 0; i < info->nConstraint; i++) {
        int bound = bound_of(table->rows.view, &info->aConstraint[i]);
        if (info->aConstraint[i].usable && bound >= 0 &&
            (found[bound] < 0 ||
             info->aConstraint[i].iColumn < info->aConstraint[found[bound]].iColumn))
            found[bound] = i;
    }
    if (best <= LIKELY_ROWS || (found[1] < 0 && found[3] < 0) || (found[2] < 0 && found[4] < 0))
        return false;
    char letters[sizeof bound_letters] = {0};
    for (int bound = 0, count = 0; bound <= BOUND_COUNT; bound++) {
        if (found[bound] >= 0) {
            letters[count++] = bound_letters[bound];
            info->aConstraintUsage[found[bound]].argvIndex = count;
        }
    }
    info->idxNum = BY_TIME + (found[0] < 0 ? (int)table->rows.view->column_count
                                           : info->aConstraint[found[0]].iColumn);
    info->idxStr = sqlite3_mprintf("%s", letters);
    info->needToFreeIdxStr = true;
    info->estimatedCost = LIKELY_ROWS;
    info->estimatedRows = LIKELY_ROWS;
    return true;
}

// The plan's number is 0 for a scan, BY_TIME + the column that groups the rows, or else 1 + the
// column that is searched.
static int plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct virtual_table *table = table_of(base);
    double best_rows = row_count(table) + 10.0;
    int best = -1;
    for (int i = 0; i < info->nConstraint; i++) {
        int column = info->aConstraint[i].iColumn;
        if (!info->aConstraint[i].usable || info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ ||
            column < 0 || sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
            continue;
        const char *type = view_column_type(table->rows.view, (size_t)column);
        double rows = rows_per_value(table, (size_t)column);
        if (rows < best_rows && (equals(type, "INTEGER") || equals(type, "TEXT"))) {
            best_rows = rows;
            best = i;
        }
    }
    if (plan_by_time(table, info, best_rows))
        return SQLITE_OK;
    if (best >= 0) {
        info->aConstraintUsage[best].argvIndex = 1;
        info->idxNum = info->aConstraint[best].iColumn + 1;
        info->idxStr = (char *)view_column_type(table->rows.view, (size_t)info->idxNum - 1);
    }
    info->estimatedCost = best_rows;
    info->estimatedRows = (sqlite3_int64)best_rows;
    return SQLITE_OK;
}

static uint64_t text_key(const char *text) {
    return hash_bytes(text, strlen(text));
}

static void build_index(struct virtual_table *table, size_t column, const bool *passes) {
    struct column_index *index = &table->indexes[column];
    index->next = allocate(row_count(table), sizeof *index->next);
    for (row_id row = row_count(table); row-- > 0;) {
        bool is_fleeting;
        struct cell cell = {CELL_NULL};
        if (passes[row])
            cell = view_rows_cell(&table->rows, row, column, &is_fleeting);
        if (cell.kind == CELL_NULL)
            continue;
        uint64_t key = cell.kind == CELL_TEXT ? text_key(cell.text) : (uint64_t)cell.integer;
        row_id *first = map_at(&index->first, key);
        index->next[row] = *first;
        *first = row;
    }
}

// Narrows the cursor where it can. A value of another type may still compare equal, so it scans.
static void search(struct cursor *cursor, size_t column, bool is_text, sqlite3_value *value) {
    struct virtual_table *table = table_of(cursor->base.pVtab);
    struct column_index *index = &table->indexes[column];
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        cursor->end = 0;
    if (type != (is_text ? SQLITE_TEXT : SQLITE_INTEGER))
        return;
    uint64_t key = is_text ? text_key((const char *)sqlite3_value_text(value))
                           : (uint64_t)sqlite3_value_int64(value);
    if (equals(table->rows.view->columns[column].name, "id")) {
        cursor->row = key < cursor->end ? (row_id)key : 0;
        cursor->end = key < cursor->end ? (row_id)key + 1 : 0;
    } else if (index->next || index->searches++ > 0) {
        if (!index->next)
            build_index(table, column, cursor->passes);
        cursor->next = index->next;
        cursor->row = map_get(&index->first, key);
    }
}

// Bounds are taken loosely, since SQLite itself compares the values again.
static void search_by_time(struct cursor *cursor, size_t column, const char *letters,
                           sqlite3_value **values) {
    struct virtual_table *table = table_of(cursor->base.pVtab);
    struct time_index *index = &table->time_indexes[column];
    int64_t bounds[BOUND_COUNT + 1] = {0, INT64_MIN, INT64_MAX, INT64_MIN, INT64_MAX};
    for (size_t i = 0; letters[i]; i++) {
        int type = sqlite3_value_type(values[i]);
        size_t bound = (size_t)(strchr(bound_letters, letters[i]) - bound_letters);
        if (type == SQLITE_NULL)
            cursor->end = 0;
        if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
            return;
        bounds[bound] = sqlite3_value_int64(values[i]);
    }
    if (index->searches++ == 0)
        return;
    cursor->by_time =
        time_index_search(index, &table->rows, column, bounds[0],
                          (struct time_bounds){bounds[1], bounds[2], bounds[3], bounds[4]});
    cursor->row = time_search_next(&cursor->by_time);
}

static void skip_hidden_rows(struct cursor *cursor) {
    while (cursor->row < cursor->end && !cursor->passes[cursor->row])
        cursor->row++;
}

static int start(sqlite3_vtab_cursor *base, int plan_number, const char *type, int count,
                 sqlite3_value **values) {
    struct cursor *cursor = (struct cursor *)base;
    struct virtual_table *table = table_of(base->pVtab);
    *cursor = (struct cursor){*base, view_rows_passing(&table->rows), .end = row_count(table)};
    if (plan_number >= BY_TIME)
        search_by_time(cursor, (size_t)(plan_number - BY_TIME), type, values);
    else if (count > 0)
        search(cursor, (size_t)plan_number - 1, equals(type, "TEXT"), values[0]);
    skip_hidden_rows(cursor);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base) {
    struct cursor *cursor = (struct cursor *)base;
    cursor->row = cursor->by_time.index ? time_search_next(&cursor->by_time)
                  : cursor->next        ? cursor->next[cursor->row]
                                        : cursor->row + 1;
    skip_hidden_rows(cursor);
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    return ((struct cursor *)base)->row >= ((struct cursor *)base)->end;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    bool is_fleeting;
    struct cell cell = view_rows_cell(&table_of(base->pVtab)->rows, ((struct cursor *)base)->row,
                                      (size_t)column, &is_fleeting);
    if (cell.kind == CELL_INT)
        sqlite3_result_int64(context, cell.integer);
    else if (cell.kind == CELL_REAL)
        sqlite3_result_double(context, cell.real);
    else if (cell.kind == CELL_TEXT) // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's macro
        sqlite3_result_text(context, cell.text, -1, is_fleeting ? SQLITE_TRANSIENT : SQLITE_STATIC);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = ((struct cursor *)base)->row;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **base) {
    (void)table;
    *base = &NEW(struct cursor, 1)->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    free(base);
    return SQLITE_OK;
}

int add_virtual_tables(sqlite3 *database, const struct selection *selection) {
    static const sqlite3_module module = {.xCreate = connect_table,
                                          .xConnect = connect_table,
                                          .xBestIndex = plan,
                                          .xDisconnect = disconnect_table,
                                          .xDestroy = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = start,
                                          .xNext = advance,
                                          .xEof = is_at_end,
                                          .xColumn = give_column,
                                          .xRowid = give_rowid};
    int status = sqlite3_create_module(database, "profile", &module, (void *)selection);
    for (const struct view *view = views; status == SQLITE_OK && view->name; view++) {
        OWNED char *create = format_string("CREATE VIRTUAL TABLE %s USING profile", view->name);
        status = sqlite3_exec(database, create, NULL, NULL, NULL);
    }
    return status;
}
