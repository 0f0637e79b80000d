// Kernel names: whole, and cut down to what tells a reader something.
#pragma once

#include "base/text.h"

// Adds the name without AMD's ".kd" suffix, and demangled if it is mangled.
void kernel_whole_name(struct text *out, const char *recorded);
// Where the function's own name starts, after any return type and namespaces.
const char *kernel_function_start(const char *whole_name);
// Adds the function's own name. For a generic one, such as elementwise_kernel, the functor and
// the element type follow in angle brackets.
void kernel_label(struct text *out, const char *whole_name);
// Turns each label into a short name that no other has. The labels are replaced.
void make_short_names(const char *const *whole_names, struct text *labels, size_t count);
