// Sampled series come from separate replays of a kernel, each at its own time. This puts them on
// one axis, and finds the kernel on it.
#pragma once

#include "link/counters.h"
#include "table/chart.h"

// Fills each series' times, values, count and peak from `counters[i]`, and the chart's times.
// Time 0 is the kernel's start, or where that is unknown the first sample. Arrays go in `arena`.
void place_series(const struct readings *readings, const row_id *counters,
                  struct series_chart *chart, struct arena *arena);
// Whether the counter has a sample that can be placed.
bool has_samples(const struct profile *profile, row_id counter);
// The highest of all its samples, whoever had the GPU; NAN if every one failed.
double stored_peak(const struct profile *profile, row_id counter);
