// A result into an output format. Whatever a name holds, it stays text, and output is valid UTF-8.
#pragma once

#include <stdio.h>

#include "base/json_text.h"
#include "table/result.h"

enum output_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_ARROW };

static inline bool prints_one_table(enum output_format format) {
    return format == FORMAT_CSV || format == FORMAT_ARROW;
}

struct render_options {
    enum output_format format;
    const struct table *only; // this table alone, or NULL
    size_t width;             // of text, in terminal cells
    bool colour;
};

// Warnings are part of JSON and Markdown; the caller shows them beside the other formats.
void render_text(FILE *out, const struct result *result, const struct render_options *options);
void render_json(FILE *out, const struct result *result, const struct render_options *options);
void render_csv(FILE *out, const struct result *result, const struct render_options *options);
void render_markdown(FILE *out, const struct result *result, const struct render_options *options);
void render_arrow(FILE *out, const struct result *result, const struct render_options *options);

// Pieces for other renderers.
void add_json_cell(struct text *out, const struct cell *cell);
// What render_json writes, but for "tables". `only` may be NULL.
void add_json_without_rows(struct text *out, const struct result *result, const struct table *only);
// A cell as people read it: "7.85 ms", "12,345", "-". Safe for a terminal.
void add_shown_cell(struct text *out, const struct column *column, const struct cell *cell);
void add_heading(struct text *out, const struct column *column);
bool column_is_numeric(const struct table *table, size_t column);
// Whether people see the column at all.
bool column_is_shown(const struct table *table, size_t column);
// The depth by which a row indents this column.
size_t cell_indent(const struct table *table, size_t row, size_t column);
// Whether people see the table.
bool table_is_shown(const struct table *table, const struct render_options *options);
