// All verbs of the program, and the options that they share.
#pragma once

#include "engine/verb_table.h"

// In the order of the help. Ends with NULL.
const struct verb *const *all_verbs(void);
const struct verb *find_verb(const char *name);
const char *verb_group_title(enum verb_group group);

// Options that verbs share.
struct option_group {
    const char *title;
    const struct option_spec *options; // ends with a zeroed one
    unsigned needed_flags, barring_flags;
};

// Starts with the filters, and ends with a zeroed one.
extern const struct option_group option_groups[];

static inline bool verb_takes(const struct verb *verb, const struct option_group *group) {
    return (verb->flags & group->needed_flags) == group->needed_flags &&
           !(verb->flags & group->barring_flags);
}

// Whether it answers from captures with tables, and neither writes a file nor runs a program.
static inline bool verb_only_reads(const struct verb *verb) {
    return !(verb->flags & (VERB_COMMAND | VERB_NO_CAPTURE | VERB_NO_TABLES | VERB_WRITES));
}

// Whether an option of the verb's own has taken the name. One with choices leaves numbers to the
// shared one, as export's --to does.
bool is_shadowed(const struct verb *verb, const struct option_spec *shared);
