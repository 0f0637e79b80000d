// Reading SQLite files whose tables and columns vary between versions.
#pragma once

#include <sqlite3.h>

#include "base/error.h"

#define DATABASE_IS_DAMAGED "the file is damaged or cut off, so copy or export it again"

// Makes SQLite end the process when memory runs out, as our own allocator does: many of its calls
// would otherwise pass for a NULL value or a missing table. SQLITE_NOMEM then only means that
// SQLite refused a size. Call it before any other use of SQLite.
void database_check_allocations(void);

// Read-only, with its write-ahead log, and leaves nothing beside the file. Its queries may do only
// as much work as its size explains. Close it with sqlite3_close.
sqlite3 *database_open(const char *given, struct error *error);
// A view counts as a table.
bool database_has_table(sqlite3 *database, const char *table);

// A pass over one table. A missing table has no rows, and a missing column is NULL throughout.
//
//     struct scan scan = scan_table(database, "T", columns, COUNT_OF(columns));
//     while (scan_next(&scan)) use(scan_int(&scan, 0));
//     return scan_finish(&scan, error);
struct scan {
    sqlite3 *database;
    sqlite3_stmt *statement;
    const char *table;
    int status;
    struct row_blocks *blocks; // instead of the statement
    const int64_t *numbers;    // their current row
};

struct scan scan_table(sqlite3 *database, const char *table, const char *const *columns,
                       size_t column_count);
// The same, and faster, where only scan_int is used.
struct scan scan_numbers(sqlite3 *database, const char *table, const char *const *columns,
                         size_t column_count, unsigned threads);
// As fast, where scan_text is used for one column and scan_int for the others.
struct scan scan_with_text(sqlite3 *database, const char *table, const char *const *columns,
                           size_t column_count, int text_column, unsigned threads);
bool scan_next(struct scan *scan);

// UNKNOWN unless the value is a number.
static inline int64_t value_number(sqlite3_value *value) {
    int type = sqlite3_value_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_int64(value) : UNKNOWN;
}

static inline int64_t scan_int(const struct scan *scan, int column) {
    return scan->numbers ? scan->numbers[column]
                         : value_number(sqlite3_column_value(scan->statement, column));
}

// NULL for NULL. Valid until the next row.
const char *scan_text(const struct scan *scan, int column);
// Ends the pass, and fails if the table could not be read to its end.
bool scan_finish(struct scan *scan, struct error *error);
