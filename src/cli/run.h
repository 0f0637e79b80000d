// One request, from asking to printing.
#pragma once

#include "engine/engine.h"

// Both return the exit status. At the prompt, the engine is loaded.
int run_request(struct engine *engine, const struct request *request);
// Sorts, cuts and prints the result, with its warnings.
int present_result(const struct request *request, struct result *result);
