// Whether a command runs its GPU work through PyTorch, judged by its words and the scripts they
// name.
#pragma once

#include "base/common.h"

// `program` ends with NULL. Nothing of the program's is run, but its Python may be asked for torch.
bool runs_on_pytorch(const char *const *program);
