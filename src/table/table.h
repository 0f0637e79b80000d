// A typed table. Cells are added left to right, and a row ends when it is full:
//
//     static const struct column columns[] = {{"name", COLUMN_TEXT}, {"total_ns", COLUMN_NS}};
//     struct table *table = result_table(result, "kernels", "Kernels", columns);
//     table_text(table, name);
//     table_int(table, total);
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

// The type says how people see a value; JSON and CSV carry it as it is.
enum column_type {
    COLUMN_TEXT,
    COLUMN_ID,      // an integer that names something: no thousands separators
    COLUMN_COUNT,   // an integer
    COLUMN_NS,      // an integer, in a column named *_ns
    COLUMN_BYTES,   // an integer, in a column named *_bytes
    COLUMN_PERCENT, // a real from 0 to 100, in a column named *_pct
    COLUMN_REAL,    // a real, shown with the column's `unit` and an SI prefix if it has one
    COLUMN_BOOL,
    COLUMN_LIST, // an array of strings
    COLUMN_ANY,  // each cell has its own type, as in SQL
};

enum column_flags {
    DATA_ONLY = 1 << 0,  // in JSON and CSV, but not in text or Markdown
    TEXT_ONLY = 1 << 1,  // the reverse: bars, sparklines and other drawings
    OPTIONAL = 1 << 2,   // dropped from text when the terminal is narrow, rightmost first
    SPARSE = 1 << 3,     // dropped from text when no row shown has a value (or a true one)
    WRAPS = 1 << 4,      // long text continues on further lines instead of being cut
    KEEPS_END = 1 << 5,  // long text is cut at its start, as suits paths
    INDENTS = 1 << 6,    // an integer depth, which text shows by indenting the next column
    NEVER_CUT = 1 << 7,  // text that is useless unless whole, such as a command or a drawing
    PLAIN = 1 << 8,      // with TEXT_ONLY: words for people, not a drawing, so not coloured
    FEW_LINES = 1 << 10, // with WRAPS: the third line is the last, and is cut
    MOMENT = 1 << 9,     // a COLUMN_NS that is a point in time, shown to the microsecond
};

struct column {
    const char *name; // public: JSON, CSV and --sort use it
    enum column_type type;
    unsigned flags;
    const char *heading; // for people; by default the name, without its unit and underscores
    const char *unit;    // for COLUMN_REAL: "B/s", "FLOP/s", "W"
};

enum cell_kind { CELL_NULL, CELL_TEXT, CELL_INT, CELL_REAL, CELL_BOOL, CELL_LIST };

struct cell {
    enum cell_kind kind;
    union {
        const char *text;
        int64_t integer; // also for CELL_BOOL
        double real;
        const char *const *list; // ends with NULL
    };
};

// How text shows a table.
enum table_layout {
    LAYOUT_GRID,   // a line per row, under headings
    LAYOUT_RECORD, // a line per column; several rows stand side by side
    LAYOUT_PROSE,  // each row a paragraph: its first cell, then the others as "heading: value"
    LAYOUT_HIDDEN, // in JSON and CSV only, unless --table asks for it
};

struct table {
    const char *name;  // public
    const char *title; // for people; may be NULL
    const struct column *columns;
    size_t column_count;
    VEC(struct cell) cells;
    enum table_layout layout;
    size_t text_limit;   // rows that text shows without --limit; 0 is all. Starts at 20.
    bool folds;          // Markdown hides the rows past `text_limit` until they are clicked
    size_t omitted_rows; // rows that exist but were cut, or never added
    struct arena *arena;
};

// NULL, UNKNOWN and NAN each give a null cell.
void table_text(struct table *table, const char *text);
// As table_text, for a string that outlives the table.
void table_borrowed_text(struct table *table, const char *text);
void table_format(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_int(struct table *table, int64_t value);
void table_real(struct table *table, double value);
void table_bool(struct table *table, bool value);
void table_list(struct table *table, const char *const *items, size_t count);
void table_null(struct table *table);
// Copies a cell of another table, with its strings.
void table_copy_cell(struct table *table, const struct cell *cell);

static inline size_t table_rows(const struct table *table) {
    return table->column_count ? table->cells.count / table->column_count : 0;
}

static inline const struct cell *table_cell(const struct table *table, size_t row, size_t column) {
    return &table->cells.items[row * table->column_count + column];
}

// The column's index, or -1.
int table_find_column(const struct table *table, const char *name);
// Stable; nulls come last either way.
void table_sort(struct table *table, size_t column, bool descending);
// Keeps these distinct columns, in this order, and has text show them all.
void table_pick(struct table *table, const size_t *columns, size_t count);
// Keeps the first `limit` rows, and counts the rest as omitted. 0 keeps all.
void table_cut(struct table *table, size_t limit);
