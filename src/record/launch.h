// One run of a program: the variables that it gets, and the tool that it runs under.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

// A zeroed one is empty.
struct launch {
    word_list environment; // NAME=VALUE
    word_list words;
    const char *relay_log; // if set, the words are a tool that starts the relay, and it prints here
    struct arena arena;
};

struct outcome {
    bool has_run; // false if the tool never started the program
    int status;   // as in `struct child`, and so are the next three
    int signal;
    int interruption;
    size_t stopped;
};

void launch_set(struct launch *launch, const char *format, ...) PRINTF_LIKE(2);
// Puts `item` first in a variable that holds a list with colons, such as PYTHONPATH.
bool launch_prepend(struct launch *launch, const char *variable, const char *item,
                    struct error *error);
void launch_add(struct launch *launch, const char *format, ...) PRINTF_LIKE(2);
// `words` ends with NULL, and must outlive the launch.
void launch_add_all(struct launch *launch, const char *const *words);
#define launch_add_words(launch, ...)                                                              \
    launch_add_all(launch, (const char *const[]){__VA_ARGS__, NULL})

// Adds it as a line for a POSIX shell.
void launch_describe(const struct launch *launch, struct text *out);
// Runs it to its end, and leaves no process. Fails only if the first word cannot be started.
bool launch_run(struct launch *launch, struct outcome *outcome, struct error *error);
void launch_free(struct launch *launch);
