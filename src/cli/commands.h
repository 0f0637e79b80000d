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
