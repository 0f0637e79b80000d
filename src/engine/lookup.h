// Finds what a verb's argument names, or says which names are near it.
#pragma once

#include "link/selection.h"

// Each returns marks that the caller frees, or NULL with an error. Where the profile has no names
// of that kind at all, nothing is marked and that is no error.
bool *lookup_kernels(const struct profile *profile, const char *pattern, struct error *error);
// By the string id of the name.
bool *lookup_operators(const struct profile *profile, const char *pattern, struct error *error);
