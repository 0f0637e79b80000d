// The state of a shell, and its commands.
#pragma once

#include "engine/engine.h"
#include "engine/verb.h"

struct session {
    const struct request *request; // the one that started the shell
    struct engine engine;
    word_list captures;
    struct filter filter;
    struct arena arena; // the filter's patterns and the captures' paths
    bool is_over;

    int channel; // or -1 where commands come from standard input
    word_list roots;
    int64_t most_job_bytes; // a larger job is not held, but read rank by rank for each command
};

// Commands that only the shell has.
struct shell_command {
    const char *name, *operands, *brief;
    // `words` start with the command's name. Returns an exit status.
    int (*run)(struct session *session, const word_list *words);
};

// Ends with a zeroed one.
extern const struct shell_command shell_commands[];

// Loads the request's captures, then runs commands until they end. The status is that of the last
// one that failed, or 0 at a terminal.
bool run_shell(const struct request *request, int *status, struct error *error);
// Refuses standard input, which holds the commands.
bool check_shell_captures(const struct request *request, struct error *error);
// Prints one line on what is loaded.
void describe_profile(const struct profile *profile);
// Both return the command's exit status.
int run_line(struct session *session, const char *line);
int run_verb(struct session *session, const word_list *words);

// Adds to `filter`: patterns join those that it has, and a number or a time replaces its own.
void filter_extend(struct filter *filter, const struct filter *more, struct arena *arena);
// Gives a command's filter each kind of the session's that it does not set itself.
void filter_inherit(struct filter *filter, const struct filter *session);
// "focus gemm, step 3"
void filter_describe(struct text *out, const struct filter *filter);
