// Where the kernels of graphs get their operators from: --origins, files beside the capture, or the
// capture itself.
#pragma once

#include "engine/request.h"

// For a profile that is loaded with `parts` and indexed. `found` are the captures of graphs in its
// folder. Fails if --origins cannot be read, or has nothing to do with the profile's graphs.
bool add_origins(const struct request *request, word_list found, unsigned parts,
                 struct profile *profile, struct error *error);
