// The windows of a profiler's schedule, or an engine's stages, as one timeline.
#pragma once

#include "model/profile.h"

// What to add to a source's times to compare them with another's: its base time, if it has one.
int64_t source_epoch(const struct profile *profile, row_id source);

// Joins linked profiles of one source each, in any order, into the first, and empties the others.
// Processes, threads, devices and streams with the same numbers become one. What lies between the
// windows is unrecorded. `parts` are those that all of them have.
void join_windows(struct profile *windows, size_t count, unsigned parts, unsigned threads);
