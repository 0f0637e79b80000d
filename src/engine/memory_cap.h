// Slurm and containers cap memory through a control group. No allocation fails there: the kernel
// just kills the process, without a word.
#pragma once

#include "base/common.h"

// From now on, ends the process with the usual message just before it would reach that cap.
// Does nothing where there is none, or when called again.
void watch_memory_cap(void);

// That cap, or else the machine's memory, in bytes.
int64_t usable_memory(void);
