// One request, from asking to printing.
#pragma once

#include "engine/engine.h"

// Each returns the exit status.
int run_request(struct engine *engine, const struct request *request);
// The commands that its answer suggests are the prompt's, which name no captures.
int run_at_prompt(struct engine *engine, const struct request *request);
// Sorts, cuts and prints the result, with its warnings.
int present_result(const struct request *request, struct result *result);
