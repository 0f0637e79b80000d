// For verbs that write a file.
#pragma once

#include "engine/request.h"

// Refuses an output that would replace a capture which is being read.
bool check_output_path(const struct request *request, const struct profile *profile,
                       const char *path, struct error *error);
