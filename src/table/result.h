// What a verb answers: tables, notes and warnings. A zeroed result is empty.
#pragma once

#include "table/table.h"

enum exit_status { EXIT_DONE, EXIT_COULD_NOT, EXIT_USAGE, EXIT_GATE };

struct warning {
    const char *code; // public
    int64_t count;
    const char *message;
};

struct result {
    const char *verb;
    VEC(struct table *) tables;
    const char *main_table; // what CSV and --sort use without --table; by default the first
    word_list introduction; // for people, before the tables; it repeats what a table holds
    word_list notes;
    VEC(struct warning) warnings;
    // The most rows of any table that will be shown, in the order added; 0 is all. A verb with a
    // row per event may stop there, and count the rest in the table's `omitted_rows`.
    size_t row_budget;
    size_t text_width; // terminal cells that a drawing may fill
    // The captures as the user named them, quoted for a shell, for suggested commands.
    // "" at our own prompt, where a command is only the verb and its options.
    const char *captures;
    const char *filters; // likewise, for a command that should look at the same work; may be NULL
    bool took_stdout;    // the verb wrote its own output there, so notes go beside the warnings
    int exit_status;
    struct arena arena;
};

// `columns` must outlive the result.
struct table *result_add_table(struct result *result, const char *name, const char *title,
                               const struct column *columns, size_t column_count);
#define result_table(result, name, title, columns)                                                 \
    result_add_table(result, name, title, columns, COUNT_OF(columns))

struct table *result_find_table(const struct result *result, const char *name);
// NULL if there are no tables.
struct table *result_main_table(const struct result *result);
// A whole sentence. One that is already there is not added again.
void result_note(struct result *result, const char *format, ...) PRINTF_LIKE(2);
void result_warn(struct result *result, const char *code, int64_t count, const char *format, ...)
    PRINTF_LIKE(4);
// "gpuscope VERB ['ARGUMENT'] CAPTURES [OPTIONS]", ready to paste. `argument` and `options` may
// be NULL. The string lives as long as the result.
const char *result_command(struct result *result, const char *verb, const char *argument,
                           const char *options);
void result_free(struct result *result);
