// --help, made from the verb table.
#pragma once

#include "engine/verb.h"

// Paragraphs that the man page has too.
extern const char capture_help[], pattern_help[], status_help[];

// The overview for a NULL verb.
void print_help(FILE *out, const struct verb *verb);
// "gpuscope trace OP CAPTURE... [OPTIONS]"
void add_usage_line(struct text *out, const struct verb *verb);
// "--by family|config"
void add_option_synopsis(struct text *out, const struct option_spec *spec);
