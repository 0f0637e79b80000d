#include "table/table.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"

void table_null(struct table *table) {
    vec_push(&table->cells, (struct cell){.kind = CELL_NULL});
}

void table_borrowed_text(struct table *table, const char *text) {
    vec_push(&table->cells, (struct cell){.kind = text ? CELL_TEXT : CELL_NULL, .text = text});
}

void table_text(struct table *table, const char *text) {
    table_borrowed_text(table, arena_string(table->arena, text));
}

void table_format(struct table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    table_borrowed_text(table, arena_vformat(table->arena, format, arguments));
    va_end(arguments);
}

void table_int(struct table *table, int64_t value) {
    enum cell_kind kind = value == UNKNOWN ? CELL_NULL : CELL_INT;
    vec_push(&table->cells, (struct cell){.kind = kind, .integer = value});
}

void table_real(struct table *table, double value) {
    enum cell_kind kind = isfinite(value) ? CELL_REAL : CELL_NULL;
    vec_push(&table->cells, (struct cell){.kind = kind, .real = value});
}

void table_bool(struct table *table, bool value) {
    vec_push(&table->cells, (struct cell){.kind = CELL_BOOL, .integer = value});
}

void table_list(struct table *table, const char *const *items, size_t count) {
    const char **list = arena_allocate(table->arena, (count + 1) * sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = arena_string(table->arena, items[i]);
    vec_push(&table->cells, (struct cell){.kind = CELL_LIST, .list = list});
}

static size_t list_length(const char *const *list) {
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

void table_copy_cell(struct table *table, const struct cell *cell) {
    struct cell copy = *cell;
    if (copy.kind == CELL_TEXT)
        table_text(table, copy.text);
    else if (copy.kind == CELL_LIST)
        table_list(table, copy.list, list_length(copy.list));
    else
        vec_push(&table->cells, copy);
}

int table_find_column(const struct table *table, const char *name) {
    for (size_t i = 0; i < table->column_count; i++)
        if (equals(table->columns[i].name, name))
            return (int)i;
    return -1;
}

static double as_real(const struct cell *cell) {
    if (cell->kind == CELL_LIST)
        return (double)list_length(cell->list);
    return cell->kind == CELL_REAL ? cell->real : (double)cell->integer;
}

static int compare_values(const struct cell *a, const struct cell *b) {
    if (a->kind == CELL_TEXT || b->kind == CELL_TEXT)
        return a->kind == b->kind ? strcasecmp(a->text, b->text) : a->kind == CELL_TEXT ? 1 : -1;
    if (a->kind == CELL_INT && b->kind == CELL_INT)
        return compare_i64(a->integer, b->integer);
    return (as_real(a) > as_real(b)) - (as_real(a) < as_real(b));
}

struct sort_request {
    const struct table *table;
    size_t column;
    bool descending;
};

static int compare_rows(const void *left, const void *right, void *context) {
    const struct sort_request *request = context;
    size_t row_a = *(const size_t *)left, row_b = *(const size_t *)right;
    const struct cell *a = table_cell(request->table, row_a, request->column);
    const struct cell *b = table_cell(request->table, row_b, request->column);
    int order = (a->kind == CELL_NULL) - (b->kind == CELL_NULL);
    if (a->kind != CELL_NULL && b->kind != CELL_NULL)
        order = request->descending ? compare_values(b, a) : compare_values(a, b);
    return order ? order : (row_a > row_b) - (row_a < row_b);
}

void table_sort(struct table *table, size_t column, bool descending) {
    size_t rows = table_rows(table), width = table->column_count;
    size_t *order = NEW(size_t, rows);
    for (size_t row = 0; row < rows; row++)
        order[row] = row;
    struct sort_request request = {table, column, descending};
    qsort_r(order, rows, sizeof *order, compare_rows, &request);
    struct cell *sorted = allocate(rows * width, sizeof *sorted);
    for (size_t row = 0; row < rows; row++)
        memcpy(sorted + row * width, table_cell(table, order[row], 0), width * sizeof *sorted);
    free(order);
    free(table->cells.items);
    table->cells.items = sorted;
    table->cells.capacity = table->cells.count = rows * width;
}

void table_pick(struct table *table, const size_t *columns, size_t count) {
    struct column *picked = arena_allocate(table->arena, count * sizeof *picked);
    for (size_t i = 0; i < count; i++) {
        picked[i] = table->columns[columns[i]];
        picked[i].flags &= ~(unsigned)(DATA_ONLY | OPTIONAL | SPARSE | INDENTS);
        if (table->layout == LAYOUT_PROSE && picked[i].type == COLUMN_TEXT)
            picked[i].flags |= WRAPS;
    }
    size_t rows = table_rows(table);
    OWNED struct cell *cells = NEW(struct cell, count);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < count; i++)
            cells[i] = *table_cell(table, row, columns[i]);
        memcpy(table->cells.items + row * count, cells, count * sizeof *cells);
    }
    // A paragraph would show the first without its heading, and leave out unknown values.
    table->layout = table->layout == LAYOUT_PROSE ? LAYOUT_GRID : table->layout;
    table->columns = picked;
    table->column_count = count;
    table->cells.count = rows * count;
}

void table_cut(struct table *table, size_t limit) {
    size_t rows = table_rows(table);
    if (limit > 0 && rows > limit) {
        table->omitted_rows += rows - limit;
        table->cells.count = limit * table->column_count;
    }
}
