#include "cli/commands.h"
#include "cli/help.h"
#include "store/views.h"

// "VERB TABLE COLUMN TYPE" on each line. Analyses declare their own columns, so
// scripts/update-surface.sh gathers them from answers.
extern const char known_columns[];

static void add_pieces(struct table *table, const char *string, const char *separator) {
    word_list pieces = {0};
    for (char *rest = arena_string(table->arena, string), *piece;
         (piece = strsep(&rest, separator));)
        vec_push(&pieces, piece);
    table_list(table, pieces.items, pieces.count);
    vec_free(&pieces);
}

// Also adds the verb's tables to `listing`, as a cell.
static void add_columns(struct table *table, const struct verb *verb, struct table *listing) {
    word_list tables = {0};
    OWNED char *start = format_string("%s ", verb->name), *lines = copy_string(known_columns);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        if (!starts_with(line, start))
            continue;
        const char *words[4];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            table_text(table, words[i] = strsep(&line, " "));
        if (tables.count == 0 || !equals(vec_last(&tables), words[1]))
            vec_push(&tables, words[1]);
    }
    table_list(listing, tables.items, tables.count);
    vec_free(&tables);
}

static void add_option(struct table *table, const struct verb *verb, const char *group,
                       const struct option_spec *spec) {
    table_text(table, verb->name);
    table_text(table, spec->name);
    table_text(table, group);
    table_text(table, spec->value_name);
    table_bool(table, spec->value_is_optional);
    add_pieces(table, spec->choices, "|");
    table_text(table, spec->help);
}

static void add_options(struct table *table, const struct verb *verb) {
    for (const struct option_spec *spec = verb->options; spec && spec->name; spec++)
        add_option(table, verb, NULL, spec);
    for (const struct option_group *group = option_groups; group->title; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            if (verb_takes(verb, group) && !is_shadowed(verb, spec))
                add_option(table, verb, group->title, spec);
}

static void add_verb(struct table *table, const struct verb *verb) {
    SCOPED(text_free) struct text usage = {0};
    add_usage_line(&usage, verb);
    table_text(table, verb->name);
    table_text(table, verb_group_title(verb->group));
    table_text(table, verb->brief);
    table_text(table, usage.bytes);
    table_text(table, verb->argument);
    table_bool(table, verb_only_reads(verb));
    table_bool(table, !verb->run);
    table_text(table, verb->description);
    add_pieces(table, verb->examples, "\n");
}

static void add_sql_tables(struct result *result) {
    static const struct column columns[] = {{"name", COLUMN_TEXT}, {"columns", COLUMN_LIST, WRAPS}};
    struct table *table = result_table(result, "sql_tables", "Tables of a query", columns);
    for (const struct view *view = views; view->name; view++) {
        OWNED const char **names = NEW(const char *, view->column_count);
        for (size_t i = 0; i < view->column_count; i++)
            names[i] = view->columns[i].name;
        table_text(table, view->name);
        table_list(table, names, view->column_count);
    }
}

static bool is_asked_for(const struct request *request, const char *name) {
    VEC_EACH(asked, &request->captures)
        if (equals(*asked, name))
            return true;
    return request->captures.count == 0;
}

static bool check(const struct request *request, struct error *error) {
    VEC_EACH(name, &request->captures)
        if (!find_verb(*name))
            return error_usage(error, "'%s' is not a verb; `gpuscope verbs` lists them", *name);
    return true;
}

static bool run(const struct request *request, struct result *result, struct error *error) {
    (void)error;
    static const struct column of_verbs[] = {
        {"name", COLUMN_TEXT, NEVER_CUT},
        {"group", COLUMN_TEXT, DATA_ONLY},
        {"brief", COLUMN_TEXT, WRAPS},
        {"usage", COLUMN_TEXT, DATA_ONLY},
        {"argument", COLUMN_TEXT, DATA_ONLY},
        {"only_reads", COLUMN_BOOL, DATA_ONLY},
        {"uses_profile", COLUMN_BOOL, DATA_ONLY},
        {"description", COLUMN_TEXT, DATA_ONLY},
        {"examples", COLUMN_LIST, DATA_ONLY},
        {"tables", COLUMN_LIST, WRAPS},
    };
    static const struct column of_options[] = {
        {"verb", COLUMN_TEXT, OPTIONAL},
        {"name", COLUMN_TEXT, NEVER_CUT},
        {"group", COLUMN_TEXT, DATA_ONLY},
        {"value", COLUMN_TEXT},
        {"value_is_optional", COLUMN_BOOL, DATA_ONLY},
        {"choices", COLUMN_LIST, DATA_ONLY},
        {"help", COLUMN_TEXT, WRAPS},
    };
    static const struct column of_columns[] = {{"verb", COLUMN_TEXT},
                                               {"table", COLUMN_TEXT},
                                               {"name", COLUMN_TEXT},
                                               {"type", COLUMN_TEXT}};
    struct table *verbs = result_table(result, "verbs", NULL, of_verbs);
    struct table *options = result_table(result, "options", "Options", of_options);
    struct table *columns = result_table(result, "columns", "Columns", of_columns);
    for (const struct verb *const *verb = all_verbs(); *verb; verb++) {
        if (!is_asked_for(request, (*verb)->name))
            continue;
        add_verb(verbs, *verb);
        add_columns(columns, *verb, verbs);
        add_options(options, *verb);
    }
    if (is_asked_for(request, "sql"))
        add_sql_tables(result);
    VEC_EACH(table, &result->tables) {
        (*table)->text_limit = 0;
        if (*table != verbs && request->captures.count == 0)
            (*table)->layout = LAYOUT_HIDDEN;
    }
    return true;
}

const struct verb verbs_verb = {
    .name = "verbs",
    .group = GROUP_SHARE,
    .operands = "[VERB...]",
    .brief = "the verbs, with their options, tables and columns, for programs",
    .description = "Describes every verb, or those that are named: its options, and the tables and "
                   "columns that it can answer with. Which of them appear in an answer depends on "
                   "the options and on the capture. For sql it lists what a query can read.",
    .examples = "gpuscope verbs --format json\n"
                "gpuscope verbs kernels --table columns",
    .flags = VERB_NO_CAPTURE,
    .check = check,
    .run = run,
};
