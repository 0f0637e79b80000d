// The summary that d4r's users read: its own layout and key names, with times in milliseconds.
#pragma once

#include "analysis/stages/stages.h"

void add_stages_json(struct text *out, const struct profile *profile,
                     const struct stage_summary *summary, const struct profile *metadata);
