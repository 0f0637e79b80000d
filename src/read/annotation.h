// The text of an NVTX or ROCTx range, in which PyTorch and XLA mark their operators.
#pragma once

#include "base/map.h"
#include "model/profile.h"

// Sets the kind and the name of a row of `ranges`. `known_inputs` lets equal inputs share a row,
// and is NULL if inputs are not wanted.
void name_annotation(struct profile *profile, row_id row, const char *text,
                     struct map *known_inputs);
