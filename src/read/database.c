#include "read/database.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "read/row_blocks.h"

static sqlite3_mem_methods own_allocator;

static void *allocate_or_exit(int bytes) {
    void *block = own_allocator.xMalloc(bytes);
    if (!block)
        out_of_memory();
    return block;
}

static void *reallocate_or_exit(void *block, int bytes) {
    if (!(block = own_allocator.xRealloc(block, bytes)))
        out_of_memory();
    return block;
}

void database_check_allocations(void) {
    if (own_allocator.xMalloc ||
        sqlite3_config(SQLITE_CONFIG_GETMALLOC, &own_allocator) != SQLITE_OK)
        return;
    sqlite3_mem_methods checked = own_allocator;
    checked.xMalloc = allocate_or_exit;
    checked.xRealloc = reallocate_or_exit;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &checked);
}

static bool explain(sqlite3 *database, int status, const char *what, struct error *error) {
    if (status == SQLITE_NOMEM)
        out_of_memory();
    bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    return error_set(error, "cannot read %s: %s%s", what,
                     damaged ? sqlite3_errstr(status) : sqlite3_errmsg(database),
                     damaged ? "; " DATABASE_IS_DAMAGED : "");
}

static int64_t pragma_number(sqlite3 *database, const char *pragma) {
    sqlite3_stmt *statement = NULL;
    bool found = sqlite3_prepare_v2(database, pragma, -1, &statement, NULL) == SQLITE_OK &&
                 sqlite3_step(statement) == SQLITE_ROW;
    int64_t number = found ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return number;
}

// SQLite notices missing pages, but reads the missing end of the last one as zeros.
static bool lacks_its_end(sqlite3 *database, const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && file.st_size < pragma_number(database, "PRAGMA page_count") *
                                                        pragma_number(database, "PRAGMA page_size");
}

// A view that recurses may never end, and no recorder writes one.
static int refuse_recursion(void *context, int action, const char *first, const char *second,
                            const char *schema, const char *view) {
    (void)context, (void)first, (void)second, (void)schema, (void)view;
    return action == SQLITE_RECURSIVE ? SQLITE_DENY : SQLITE_OK;
}

sqlite3 *database_open(const char *path, struct error *error) {
    SCOPED(text_free) struct text uri = {0};
    text_add(&uri, *path == '/' ? "file://" : "file:./");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_format(&uri, isalnum(*at) || *at == '/' ? "%c" : "%%%02X", *at);
    // An immutable file needs no locks or side files; one with a log must be read with its log.
    OWNED char *log = format_string("%s-wal", path);
    bool has_log = path_exists(log);
    text_add(&uri, has_log ? "?mode=ro" : "?immutable=1");
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(uri.bytes, &database, flags, NULL);
    if (status == SQLITE_OK) {
        sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_set_authorizer(database, refuse_recursion, NULL);
        status = sqlite3_exec(database, "SELECT 1 FROM sqlite_master LIMIT 1", NULL, NULL, NULL);
    }
    if (status != SQLITE_OK)
        explain(database, status, "the database", error);
    else if (!has_log && lacks_its_end(database, path))
        error_set(error,
                  "cannot read the database: its last page is incomplete; " DATABASE_IS_DAMAGED);
    else
        return database;
    sqlite3_close(database);
    return NULL;
}

static bool query_has_row(sqlite3 *database, const char *query, const char *first,
                          const char *second) {
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(database, query, -1, &statement, NULL);
    if (status == SQLITE_OK) {
        sqlite3_bind_text(statement, 1, first, -1, SQLITE_STATIC);
        if (second)
            sqlite3_bind_text(statement, 2, second, -1, SQLITE_STATIC);
        status = sqlite3_step(statement);
    }
    if (status == SQLITE_NOMEM)
        out_of_memory();
    sqlite3_finalize(statement);
    return status == SQLITE_ROW;
}

bool database_has_table(sqlite3 *database, const char *table) {
    return query_has_row(database, "SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE",
                         table, NULL);
}

static bool has_column(sqlite3 *database, const char *table, const char *column) {
    return query_has_row(database,
                         "SELECT 1 FROM pragma_table_info(?) WHERE name = ? COLLATE NOCASE", table,
                         column);
}

// With no `threads`, the rows are never read ahead.
struct scan scan_with_text(sqlite3 *database, const char *table, const char *const *columns,
                           size_t column_count, int text_column, unsigned threads) {
    struct scan scan = {database, NULL, table, SQLITE_DONE};
    if (!database_has_table(database, table))
        return scan;
    if (threads && (scan.blocks = row_blocks_open(database, table, columns, column_count,
                                                  text_column, threads)))
        return scan;
    SCOPED(text_free) struct text list = {0};
    for (size_t i = 0; i < column_count; i++) {
        text_add(&list, i ? ", " : "");
        text_format(&list, has_column(database, table, columns[i]) ? "\"%s\"" : "NULL /* %s */",
                    columns[i]);
    }
    OWNED char *query = format_string("SELECT %s FROM \"%s\"", list.bytes, table);
    scan.status = sqlite3_prepare_v2(database, query, -1, &scan.statement, NULL);
    return scan;
}

struct scan scan_table(sqlite3 *database, const char *table, const char *const *columns,
                       size_t column_count) {
    return scan_with_text(database, table, columns, column_count, -1, 0);
}

struct scan scan_numbers(sqlite3 *database, const char *table, const char *const *columns,
                         size_t column_count, unsigned threads) {
    return scan_with_text(database, table, columns, column_count, -1, threads);
}

bool scan_next(struct scan *scan) {
    if (scan->blocks) {
        bool is_damaged = false;
        scan->numbers = row_blocks_next(scan->blocks, &is_damaged);
        scan->status = is_damaged ? SQLITE_CORRUPT : SQLITE_DONE;
        return scan->numbers != NULL;
    }
    if (scan->status == SQLITE_OK || scan->status == SQLITE_ROW)
        scan->status = sqlite3_step(scan->statement);
    return scan->status == SQLITE_ROW;
}

const char *scan_text(const struct scan *scan, int column) {
    if (scan->blocks)
        return row_blocks_text(scan->blocks, scan->numbers[column]);
    return (const char *)sqlite3_column_text(scan->statement, column);
}

bool scan_finish(struct scan *scan, struct error *error) {
    bool done = scan->status == SQLITE_DONE || scan->status == SQLITE_ROW ||
                explain(scan->database, scan->status, scan->table, error);
    sqlite3_finalize(scan->statement);
    row_blocks_close(scan->blocks);
    *scan = (struct scan){.status = SQLITE_DONE};
    return done;
}
