// Which stalls and which source lines of a kernel changed.
#pragma once

#include "analysis/diff/comparison.h"

// Of a typical launch of each of the costliest kernels that have counters.
void reduce_code(const struct selection *selection, struct aggregate *aggregate);
// Adds the tables "stalls" and "lines", where both sides have them for a kernel.
void compare_code(const struct comparison *comparison);
