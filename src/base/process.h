// Finding and running other programs. No shell is ever involved.
#pragma once

#include "base/error.h"
#include "base/text.h"

// The program on PATH, else the newest match of the NULL-terminated glob `patterns` (which may be
// NULL), else NULL. The caller frees the path.
char *find_program(const char *name, const char *const *patterns);

// The last line that a program printed, which is where tools say what went wrong, or words to the
// effect that there is none. It trims `output`, and points into it.
const char *last_line(struct text *output);

// Runs `argv` with no input and waits for it. What it prints on either stream goes to `output`, up
// to a megabyte. `status` is its exit status, or 128 plus the signal that ended it.
// Fails only if the program could not be started.
bool run_program(const char *const *argv, struct text *output, int *status, struct error *error);

// The same, and calls `watch` with all the output so far whenever there is more.
bool run_watched_program(const char *const *argv, struct text *output, int *status,
                         void (*watch)(void *context, const struct text *output), void *context,
                         struct error *error);
