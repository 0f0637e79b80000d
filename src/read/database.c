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
    if (status == SQLITE_INTERRUPT || status == SQLITE_TOOBIG)
        return error_set(error,
                         "cannot read %s: it is a view that makes far more than the file holds, "
                         "which no recorder writes",
                         what);
    if (status == SQLITE_NOMEM)
        return error_set(
            error, "cannot read %s: a record claims to be 2 GB or longer; " DATABASE_IS_DAMAGED,
            what);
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

// No recorder writes a view that recurses, or that makes large values out of nothing.
static int refuse_endless(void *context, int action, const char *first, const char *second,
                          const char *schema, const char *view) {
    static const char *const makers[] = {"zeroblob", "randomblob", "printf", "format"};
    (void)context, (void)first, (void)schema;
    for (size_t i = 0; action == SQLITE_FUNCTION && view && i < COUNT_OF(makers); i++)
        if (sqlite3_stricmp(second, makers[i]) == 0)
            return SQLITE_DENY;
    return action == SQLITE_RECURSIVE ? SQLITE_DENY : SQLITE_OK;
}

enum { STEPS_PER_CHECK = 1000 };

static int spend_steps(void *steps_left) {
    return (*(int64_t *)steps_left -= STEPS_PER_CHECK) < 0;
}

static int compare_none(void *context, int length, const void *text, int other_length,
                        const void *other) {
    (void)context, (void)length, (void)text, (void)other_length, (void)other;
    return 0;
}

// A view can join a few rows into billions. Reading all of a recorder's file takes a few steps of
// SQLite's machine for each byte. The collation is unused: it frees the count with the connection.
static void limit_work(sqlite3 *database, int64_t bytes) {
    enum { STEPS_PER_BYTE = 100, FREE_BYTES = 100000, LONGEST_VALUE = 1 << 30 };
    int64_t *steps_left = NEW(int64_t, 1);
    *steps_left = (bytes + FREE_BYTES) * STEPS_PER_BYTE;
    sqlite3_create_collation_v2(database, "steps_left", SQLITE_UTF8, steps_left, compare_none,
                                free);
    sqlite3_progress_handler(database, STEPS_PER_CHECK, spend_steps, steps_left);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, (int)min_i64(bytes + FREE_BYTES, LONGEST_VALUE));
    sqlite3_set_authorizer(database, refuse_endless, NULL);
}

static int64_t bytes_beside(const char *path, const char *suffix) {
    OWNED char *beside = format_string("%s%s", path, suffix);
    return max_i64(written_bytes(beside), 0);
}

// A journal that is kept for the next transaction starts with zeros.
static bool has_open_journal(const char *path) {
    OWNED char *journal = format_string("%s-journal", path);
    FILE *file = written_bytes(journal) > 0 ? fopen(journal, "re") : NULL;
    bool is_open = file && fgetc(file) > 0;
    if (file)
        fclose(file);
    return is_open;
}

// SQLite looks for a database's log beside the file that a link leads to.
static bool check_side_files(const char *given, const char *path, struct error *error) {
    if (has_open_journal(given) || has_open_journal(path))
        return error_set(error,
                         "cannot read the database: %s-journal shows that its writer was stopped, "
                         "or still runs; `sqlite3 FILE .tables` undoes the unfinished part",
                         path_name(path));
    return bytes_beside(path, "-wal") > 0 || bytes_beside(given, "-wal") == 0 ||
           error_set(error,
                     "cannot read the database: it is a link, and its log %s-wal is not beside the "
                     "file that it leads to; copy both into one folder with `cp -L`",
                     given);
}

sqlite3 *database_open(const char *given, struct error *error) {
    OWNED char *path = path_resolve(given) ?: copy_string(given);
    if (!check_side_files(given, path, error))
        return NULL;
    SCOPED(text_free) struct text uri = {0};
    text_add(&uri, *path == '/' ? "file://" : "file:./");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_format(&uri, isalnum(*at) || *at == '/' ? "%c" : "%%%02X", *at);
    // An immutable file needs no locks or side files; one with a log must be read with its log.
    // Without a writer's index of that, an exclusive reader keeps its own in memory.
    int64_t log_bytes = bytes_beside(path, "-wal");
    bool has_log = log_bytes > 0, has_index = bytes_beside(path, "-shm") > 0;
    text_add(&uri, !has_log    ? "?immutable=1"
                   : has_index ? "?mode=ro&readonly_shm=1"
                               : "?mode=ro&vfs=unix-none");
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(uri.bytes, &database, flags, NULL);
    if (status == SQLITE_OK) {
        sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        limit_work(database, bytes_beside(path, "") + log_bytes);
        if (has_log && !has_index)
            sqlite3_exec(database, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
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
