#include "store/time_index.h"

#include "base/sort.h"

struct timed_row {
    int64_t group, start, end;
    row_id row;
    row_id longer_plus_one; // the nearest place before it whose row ends later
};

static int compare_rows(const void *left, const void *right) {
    const struct timed_row *a = left, *b = right;
    return compare_i64(a->group, b->group)
               ?: compare_i64(a->start, b->start) ?: compare_i64(a->row, b->row);
}

static size_t column_named(const struct view *view, const char *name) {
    size_t column = 0;
    while (column < view->column_count && !equals(view->columns[column].name, name))
        column++;
    return column;
}

static int64_t integer_at(struct view_rows *rows, row_id row, size_t column) {
    bool is_fleeting;
    if (column == rows->view->column_count)
        return 0;
    struct cell cell = view_rows_cell(rows, row, column, &is_fleeting);
    return cell.kind == CELL_INT ? cell.integer : UNKNOWN;
}

static void build(struct time_index *index, struct view_rows *rows, size_t column) {
    size_t start = column_named(rows->view, "start_ns"), end = column_named(rows->view, "end_ns");
    const bool *passes = view_rows_passing(rows);
    for (row_id row = 0; row < set_rows(rows->selection->profile, rows->view->set); row++)
        if (passes[row] && integer_at(rows, row, start) != UNKNOWN)
            vec_push(&index->rows,
                     (struct timed_row){integer_at(rows, row, column), integer_at(rows, row, start),
                                        integer_at(rows, row, end), row});
    vec_sort(&index->rows, compare_rows);
    struct timed_row *all = index->rows.items;
    for (row_id place = 1; place < index->rows.count; place++) {
        row_id longer = all[place - 1].group == all[place].group ? place : 0;
        while (longer > 0 && all[longer - 1].end <= all[place].end)
            longer = all[longer - 1].longer_plus_one;
        all[place].longer_plus_one = longer;
    }
    index->is_built = true;
}

struct time_search time_index_search(struct time_index *index, struct view_rows *rows,
                                     size_t column, int64_t group, struct time_bounds bounds) {
    if (!index->is_built)
        build(index, rows, column);
    const struct timed_row *all = index->rows.items;
    int64_t most_start = min_i64(bounds.most_start, bounds.most_end);
    size_t first = PARTITION_POINT(
        i, 0, index->rows.count,
        all[i].group < group || (all[i].group == group && all[i].start < bounds.least_start));
    size_t end = PARTITION_POINT(i, first, index->rows.count,
                                 all[i].group == group && all[i].start <= most_start);
    return (struct time_search){index, first, end, bounds.least_end};
}

row_id time_search_next(struct time_search *search) {
    const struct timed_row *all = search->index->rows.items;
    while (search->end > search->first && all[search->end - 1].end < search->least_end)
        search->end = all[search->end - 1].longer_plus_one;
    return search->end > search->first ? all[--search->end].row : NO_ROW;
}

void time_index_free(struct time_index *index) {
    vec_free(&index->rows);
}
