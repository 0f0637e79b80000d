// How launches that ran under a counter collector relate to the rest of a profile.
// index_kernels takes these steps, and may do so again after more was loaded.
#pragma once

#include "model/profile.h"

// Where no source has work of its own, each measured launch with a duration gets a row of `work`,
// and its annotations become regions, so that verbs which need only durations can answer.
void promote_measured(struct profile *profile);
// Takes all of that back.
void demote_measured(struct profile *profile);

// Sets `kernel` and `join` of each measured launch, given the kernels of a timeline's work.
// Those that join none get NO_ROW.
void join_measured(struct profile *profile);

// Adds what the spellings of one kernel by different tools have in common.
void kernel_spelling_key(struct text *out, const char *whole_name);
// Adds the function's name alone. Returns whether the name holds no more than that.
bool kernel_function_name(struct text *out, const char *whole_name);
// Adds the function's named namespaces, outermost first, each followed by a space.
void kernel_namespaces(struct text *out, const char *whole_name);
// Whether one such list is the other with some, or none, left out.
bool namespaces_are_among(const char *few, const char *many);
