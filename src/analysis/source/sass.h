// Instructions as text, from the user's own nvdisasm.
#pragma once

#include "analysis/source/costs.h"
#include "base/error.h"

// Fills `sass`, by instruction, with strings in `arena`. One without code stays as it is.
bool disassemble(const struct launch_code *code, const char **sass, struct arena *arena,
                 struct error *error);
