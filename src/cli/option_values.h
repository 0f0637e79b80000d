// The values of options: checked, and for shared options stored in the request.
#pragma once

#include "engine/verb.h"

bool check_choice(const struct option_spec *spec, const char *value, struct error *error);
bool apply_shared_option(struct request *request, const struct option_spec *spec, const char *value,
                         struct error *error);
