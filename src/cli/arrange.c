#include "cli/arrange.h"

#include <strings.h>

#include "render/render.h"

static bool choose_table(const struct result *result, const char *name, struct table **table,
                         struct error *error) {
    if (!name || (*table = result_find_table(result, name)))
        return true;
    SCOPED(text_free) struct text names = {0};
    VEC_EACH(known, &result->tables)
        text_format(&names, "%s%s", names.length ? ", " : "", (*known)->name);
    return error_usage(error, "%s has no table '%s' here; it has %s", result->verb, name,
                       names.length ? names.bytes : "none");
}

// By its name, or by the heading that text shows, among those without the `barring` flags.
static int find_column(const struct table *table, const char *name, unsigned barring) {
    int found = table_find_column(table, name);
    found = found >= 0 && table->columns[found].flags & barring ? -1 : found;
    for (size_t i = 0; found < 0 && i < table->column_count; i++) {
        SCOPED(text_free) struct text heading = {0};
        add_heading(&heading, &table->columns[i]);
        if (strcasecmp(text_string(&heading), name) == 0 && !(table->columns[i].flags & barring))
            found = (int)i;
    }
    return found;
}

static void add_column_names(struct text *out, const struct table *table) {
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].flags & TEXT_ONLY)
            continue;
        text_format(out, "%s%s", separator, table->columns[i].name);
        separator = ", ";
    }
}

static bool refuse_column(struct table *const *tables, size_t count, const char *name,
                          struct error *error) {
    SCOPED(text_free) struct text names = {0};
    for (size_t i = 0; i < count; i++) {
        text_format(&names, "; %s has ", count > 1 ? tables[i]->name : "it");
        add_column_names(&names, tables[i]);
    }
    return count > 1 ? error_usage(error, "no table has a column '%s'%s", name, names.bytes)
                     : error_usage(error, "the table %s has no column '%s'%s", tables[0]->name,
                                   name, names.bytes);
}

static bool sort_table(struct table *table, const char *key, struct error *error) {
    bool ascending = ends_with(key, ":asc"), descending = ends_with(key, ":desc");
    int length = ascending || descending ? (int)(strrchr(key, ':') - key) : (int)strlen(key);
    OWNED char *name = format_string("%.*s", length, key);
    int column = find_column(table, name, 0);
    if (column < 0)
        return refuse_column(&table, 1, name, error);
    bool is_amount =
        column_is_numeric(table, (size_t)column) && table->columns[column].type != COLUMN_ID;
    table_sort(table, (size_t)column, descending || (is_amount && !ascending));
    return true;
}

static void cut_tables(const struct request *request, struct result *result) {
    VEC_EACH(table, &result->tables) {
        if (request->limit != UNKNOWN)
            table_cut(*table, (size_t)request->limit);
        else if (request->format == FORMAT_TEXT)
            table_cut(*table, (*table)->text_limit);
    }
}

static void split_names(const word_list *given, struct arena *arena, word_list *names) {
    VEC_EACH(list, given)
        for (char *rest = arena_string(arena, *list), *name; (name = strsep(&rest, ","));)
            vec_push(names, name + strspn(name, " "));
}

// False, and nothing changes, if the table has none of them.
static bool pick_from(struct table *table, const word_list *names) {
    OWNED size_t *picked = NEW(size_t, table->column_count);
    OWNED bool *is_picked = NEW(bool, table->column_count);
    size_t count = 0, found = 0;
    VEC_EACH(name, names) {
        int column = find_column(table, *name, TEXT_ONLY);
        found += column >= 0;
        if (column >= 0 && !is_picked[column])
            is_picked[picked[count++] = (size_t)column] = true;
    }
    if (count > 0)
        table_pick(table, picked, count);
    if (found == names->count && table->layout == LAYOUT_HIDDEN)
        table->layout = LAYOUT_GRID;
    return count > 0;
}

static bool check_names(struct table *const *tables, size_t count, const word_list *names,
                        struct error *error) {
    VEC_EACH(name, names) {
        bool is_known = count == 0;
        for (size_t i = 0; i < count; i++)
            is_known |= find_column(tables[i], *name, TEXT_ONLY) >= 0;
        if (!is_known)
            return refuse_column(tables, count, *name, error);
    }
    return true;
}

// Where one table is `printed`, it must have them all. Otherwise each keeps those that it has.
static bool pick_columns(const word_list *given, struct result *result, struct table *printed,
                         struct error *error) {
    word_list names = {0};
    split_names(given, &result->arena, &names);
    bool are_known = printed
                         ? check_names(&printed, 1, &names, error)
                         : check_names(result->tables.items, result->tables.count, &names, error);
    size_t kept = 0;
    for (size_t i = 0; are_known && i < result->tables.count; i++) {
        struct table *table = result->tables.items[i];
        if (printed ? table == printed && pick_from(table, &names) : pick_from(table, &names))
            result->tables.items[kept++] = table;
        else
            vec_free(&table->cells);
    }
    result->tables.count = are_known ? kept : result->tables.count;
    vec_free(&names);
    return are_known;
}

bool arrange_result(const struct request *request, struct result *result, struct table **only,
                    struct error *error) {
    *only = NULL;
    if (!choose_table(result, request->table, only, error))
        return false;
    struct table *first = *only ?: result_main_table(result);
    if (request->sort && first && !sort_table(first, request->sort, error))
        return false;
    cut_tables(request, result);
    struct table *printed = *only || prints_one_table(request->format) ? first : NULL;
    return request->columns.count == 0 || pick_columns(&request->columns, result, printed, error);
}
