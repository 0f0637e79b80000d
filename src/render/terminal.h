// The terminal, and messages on standard error.
#pragma once

#include "base/error.h"

// COLUMNS if it is set, else the terminal's, else 120.
size_t terminal_width(void);
bool wants_colour(int descriptor);

// One line, "gpuscope: LABEL: MESSAGE", with nothing in it that a terminal would act on.
// `label` may be NULL.
void print_message(const char *label, const char *message);
// Prints it, and returns the exit status that it calls for.
int report_error(const struct error *error);

// Shows how far reading is, on a terminal and only after a second. No path ends that.
// Safe from any thread.
void show_progress(const char *path, double done);
