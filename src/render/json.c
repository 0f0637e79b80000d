#include "render/render.h"

enum { SCHEMA_VERSION = 1 };

void add_json_cell(struct text *out, const struct cell *cell) {
    switch (cell->kind) {
    case CELL_NULL:
        text_add(out, "null");
        break;
    case CELL_TEXT:
        add_json_string(out, cell->text);
        break;
    case CELL_INT:
        text_format(out, "%lld", (long long)cell->integer);
        break;
    case CELL_REAL:
        add_exact_real(out, cell->real);
        break;
    case CELL_BOOL:
        text_add(out, cell->integer ? "true" : "false");
        break;
    case CELL_LIST:
        text_add_char(out, '[');
        for (const char *const *item = cell->list; *item; item++) {
            text_add(out, item == cell->list ? "" : ", ");
            add_json_string(out, *item);
        }
        text_add_char(out, ']');
        break;
    }
}

static void flush(FILE *out, struct text *pending) {
    fputs(text_string(pending), out);
    text_truncate(pending, 0);
}

static void write_table(FILE *out, struct text *pending, const struct table *table) {
    add_json_string(pending, table->name);
    text_add(pending, ": [");
    for (size_t row = 0; row < table_rows(table) && !ferror(out); row++) {
        text_add(pending, row ? ",\n   {" : "\n   {");
        const char *separator = "";
        for (size_t column = 0; column < table->column_count; column++) {
            if (table->columns[column].flags & TEXT_ONLY)
                continue;
            text_add(pending, separator);
            add_json_string(pending, table->columns[column].name);
            text_add(pending, ": ");
            add_json_cell(pending, table_cell(table, row, column));
            separator = ", ";
        }
        text_add_char(pending, '}');
        flush(out, pending);
    }
    text_add_char(pending, ']');
}

static void add_opening(struct text *out, const struct result *result) {
    text_format(out, "{\"schema\": %d, \"verb\": ", SCHEMA_VERSION);
    add_json_string(out, result->verb ? result->verb : "");
}

static void add_row_counts(struct text *out, const struct result *result,
                           const struct table *only) {
    text_add(out, ",\n \"row_counts\": {");
    const char *separator = "";
    VEC_EACH(table, &result->tables) {
        if (only && *table != only)
            continue;
        text_add(out, separator);
        add_json_string(out, (*table)->name);
        text_format(out, ": %zu", table_rows(*table) + (*table)->omitted_rows);
        separator = ", ";
    }
    text_add_char(out, '}');
}

static void add_closing(struct text *out, const struct result *result, const struct table *only) {
    add_row_counts(out, result, only);
    text_add(out, ",\n \"notes\": [");
    VEC_EACH(note, &result->notes) {
        text_add(out, note == result->notes.items ? "\n  " : ",\n  ");
        add_json_string(out, *note);
    }
    text_add(out, "],\n \"warnings\": [");
    VEC_EACH(warning, &result->warnings) {
        text_add(out, warning == result->warnings.items ? "\n  {\"code\": " : ",\n  {\"code\": ");
        add_json_string(out, warning->code);
        text_format(out, ", \"count\": %lld, \"message\": ", (long long)warning->count);
        add_json_string(out, warning->message);
        text_add_char(out, '}');
    }
    text_add(out, "]}\n");
}

void add_json_without_rows(struct text *out, const struct result *result,
                           const struct table *only) {
    add_opening(out, result);
    add_closing(out, result, only);
}

void render_json(FILE *out, const struct result *result, const struct render_options *options) {
    SCOPED(text_free) struct text pending = {0};
    add_opening(&pending, result);
    text_add(&pending, ",\n \"tables\": {");
    const char *separator = "\n  ";
    VEC_EACH(table, &result->tables) {
        if (options->only && *table != options->only)
            continue;
        text_add(&pending, separator);
        write_table(out, &pending, *table);
        separator = ",\n  ";
    }
    text_add_char(&pending, '}');
    add_closing(&pending, result, options->only);
    flush(out, &pending);
}
