// Numbers, units and labels as ncu prints them.
#pragma once

#include "base/text.h"

// Whether it has a point and six decimals, as ncu prints some columns in every locale.
bool is_printed_without_locale(const char *text);

// Adds the base unit of "Kbyte/block" or "cycle/usecond", and returns the power of ten that takes a
// value there. Times are in nanoseconds, and rates per second.
int add_base_unit(struct text *out, const char *unit);

// The metric behind a label of the details page, or NULL. The unit tells apart two of one label.
const char *metric_of_label(const char *label, const char *unit);
