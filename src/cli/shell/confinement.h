// Keeps this process, and its workers, inside some folders. cmake/features/agents.cmake has the
// linker send each of our calls that opens a path through here, so the rule
// holds for every reader, verb and option, and for paths that a capture names.
#pragma once

#include "base/error.h"
#include "base/vec.h"

// From now on, only files in `roots` can be read, and only the cache written. `roots` must last,
// and be resolved.
bool confine(word_list roots, struct error *error);
bool is_confined(void);
