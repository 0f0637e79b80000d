// What a host thread was doing between two moments, below the level of ranges and GPU API calls.
#pragma once

#include "model/profile.h"

// Each needs PART_STACKS, and gives NO_STRING unless one name fills over half of the time.

// The OS call, such as read or pthread_mutex_lock; many calls of one name add up.
string_id os_call_filling(const struct profile *profile, row_id thread, int64_t from, int64_t to);
// The function in which the CPU sampler found the thread.
string_id function_filling(const struct profile *profile, row_id thread, int64_t from, int64_t to);
