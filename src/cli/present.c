// Applies --table, --sort and --limit, and prints.
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/run.h"
#include "render/terminal.h"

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

// By its name, or by the heading that text shows.
static int find_sort_column(const struct table *table, const char *name) {
    int found = table_find_column(table, name);
    for (size_t i = 0; found < 0 && i < table->column_count; i++) {
        SCOPED(text_free) struct text heading = {0};
        add_heading(&heading, &table->columns[i]);
        if (strcasecmp(text_string(&heading), name) == 0)
            found = (int)i;
    }
    return found;
}

static bool sort_table(struct table *table, const char *key, struct error *error) {
    bool ascending = ends_with(key, ":asc"), descending = ends_with(key, ":desc");
    int length = ascending || descending ? (int)(strrchr(key, ':') - key) : (int)strlen(key);
    OWNED char *name = format_string("%.*s", length, key);
    int column = find_sort_column(table, name);
    if (column >= 0) {
        bool is_amount =
            column_is_numeric(table, (size_t)column) && table->columns[column].type != COLUMN_ID;
        table_sort(table, (size_t)column, descending || (is_amount && !ascending));
        return true;
    }
    SCOPED(text_free) struct text names = {0};
    for (size_t i = 0; i < table->column_count; i++)
        if (!(table->columns[i].flags & TEXT_ONLY))
            text_format(&names, "%s%s", names.length ? ", " : "", table->columns[i].name);
    return error_usage(error, "the table %s has no column '%s'; it has %s", table->name, name,
                       text_string(&names));
}

static void cut_tables(const struct request *request, struct result *result) {
    VEC_EACH(table, &result->tables) {
        if (request->limit != UNKNOWN)
            table_cut(*table, (size_t)request->limit);
        else if (request->format == FORMAT_TEXT)
            table_cut(*table, (*table)->text_limit);
    }
}

static bool print_result(const struct request *request, struct result *result,
                         struct error *error) {
    static void (*const renderers[])(FILE *, const struct result *,
                                     const struct render_options *) = {[FORMAT_TEXT] = render_text,
                                                                       [FORMAT_JSON] = render_json,
                                                                       [FORMAT_CSV] = render_csv,
                                                                       [FORMAT_MARKDOWN] =
                                                                           render_markdown};
    struct table *only = NULL;
    if (!choose_table(result, request->table, &only, error))
        return false;
    struct table *sorted = only ? only : result_main_table(result);
    if (request->sort && sorted && !sort_table(sorted, request->sort, error))
        return false;
    cut_tables(request, result);
    struct render_options options = {request->format, only, terminal_width(),
                                     wants_colour(STDOUT_FILENO)};
    if (!result->took_stdout)
        renderers[request->format](stdout, result, &options);
    return flush_all(stdout) || error_system(error, "cannot write the answer");
}

int present_result(const struct request *request, struct result *result) {
    struct error error;
    if (!print_result(request, result, &error))
        return report_error(&error);
    VEC_EACH(warning, &result->warnings) {
        OWNED char *message = format_string("%s [%s]", warning->message, warning->code);
        print_message("warning", message);
    }
    bool notes_are_unshown = request->format == FORMAT_CSV || result->took_stdout;
    for (size_t i = 0; notes_are_unshown && i < result->notes.count; i++)
        print_message("note", result->notes.items[i]);
    return result->exit_status;
}
