// Trace Event JSON that other tools write, and that no reader here understands.
#pragma once

#include "read/input.h"

// What the file is and what to give instead, or NULL unless its head shows such a dialect.
const char *unread_dialect(const struct input *input);

// Whether a category, which no rule claims, is likely to stand for GPU work.
bool sounds_like_gpu_work(const char *category);
