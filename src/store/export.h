// A selection in the formats of other viewers. Write errors are left on the stream.
#pragma once

#include <stdio.h>

#include "link/selection.h"
#include "table/result.h"

// Trace Event JSON as PyTorch writes it. Returns the number of events; caveats become notes.
int64_t export_chrome(FILE *out, const struct selection *selection, struct result *result);
// A line per distinct stack, with its nanoseconds on the GPU. Returns the number of lines.
int64_t export_folded(FILE *out, const struct selection *selection, struct result *result);
