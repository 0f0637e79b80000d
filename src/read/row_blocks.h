// Reads a table's pages ahead of their use, a block of rows on each thread.
#pragma once

#include <sqlite3.h>

#include "base/common.h"

struct row_blocks;

// The columns are numbers, but for `text_column` if that is not -1. NULL for what only SQLite
// itself reads rightly: a view, a file with a log, another encoding, default or generated values.
struct row_blocks *row_blocks_open(sqlite3 *database, const char *table, const char *const *columns,
                                   size_t column_count, int text_column, unsigned threads);
// The next row, with UNKNOWN for what is no number. NULL at the end, and at damage.
const int64_t *row_blocks_next(struct row_blocks *blocks, bool *is_damaged);
// A guess; 0 for NULL.
size_t row_blocks_likely_rows(const struct row_blocks *blocks);
// The text for what the current row has in its text column.
const char *row_blocks_text(const struct row_blocks *blocks, int64_t place);
void row_blocks_close(struct row_blocks *blocks);
