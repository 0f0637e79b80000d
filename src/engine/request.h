// A question for the engine, checked. It borrows the words that it was made from.
#pragma once

#include "link/selection.h"
#include "read/format.h"
#include "render/render.h"

struct option_spec {
    const char *name;       // "--by"
    const char *value_name; // "KIND", or NULL for a switch
    const char *help;
    const char *choices;    // "family|config", or NULL if any value will do
    bool value_is_optional; // it is then only taken as --name=VALUE
};

struct given_option {
    const struct option_spec *spec;
    const char *value; // "" for a switch, or for an optional value that was left out
};

struct pass;
struct verb;

struct request {
    const struct verb *verb; // NULL only with `wants_help` or `wants_version`
    bool wants_help, wants_version;
    const char *argument;
    word_list captures;
    word_list origins;                // --origins
    word_list command;                // the words after --, followed by a NULL that is not counted
    VEC(struct given_option) options; // the verb's own, in the order given

    struct filter filter;
    struct text filter_words; // the same as they were given, quoted for a shell
    struct read_options read; // without `parts`, which the verb decides
    bool strict, no_cache;
    bool is_one_run; // the captures were just recorded, so their processes need not overlap in time
    // Shares a pass over a job's files with other machines. May be NULL.
    void (*run_pass)(const struct request *request, struct pass *pass);

    enum output_format format;
    const char *table, *sort;
    word_list columns; // each is one or more names, joined by commas
    int64_t limit;     // UNKNOWN if not given
    size_t text_width; // terminal cells that a drawing may fill
};

void request_free(struct request *request);

// The last value given for one of the verb's own options, or NULL.
const char *request_option(const struct request *request, const char *name);
// The position of the value among the option's choices, or `fallback` if it was not given.
int request_choice(const struct request *request, const char *name, int fallback);
// Each leaves `*value` as it is if the option was not given, and fails with a usage error.
bool request_count(const struct request *request, const char *name, int64_t *value,
                   struct error *error);
bool request_duration(const struct request *request, const char *name, int64_t *value,
                      struct error *error);

// The position of `value` in "a|b|c", or -1.
int choice_index(const char *choices, const char *value);
bool read_count(const char *name, const char *text, int64_t *value, struct error *error);
bool read_duration(const char *name, const char *text, int64_t *value, struct error *error);
