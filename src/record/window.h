// A window that a signal to gpuscope opens, and the next one closes.
#pragma once

#include "record/collector.h"

// The file from which the program's processes learn of it. The caller frees the path.
char *window_path(const struct recording *recording);
// Creates the file, and takes the signal for good. Does nothing if no signal was asked for.
bool window_wait_for_signal(const struct recording *recording, struct error *error);
// Removes the file. Returns whether the signal has come.
bool window_finish(const struct recording *recording);
