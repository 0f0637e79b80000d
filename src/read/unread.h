// What a capture holds that its reader has no rule for. It is counted, so that a file is never
// called empty because it was not understood.
#pragma once

#include "model/profile.h"

// A zeroed one is empty.
struct unread {
    int64_t count;
    struct string_pool names; // the first few
};

void unread_add(struct unread *unread, const char *name, size_t length, int64_t count);

// Both name `what` was left, such as "rows of these tables", and empty `unread`.
// A note, which only verbs that load the whole timeline show.
void note_unread(struct profile *profile, struct unread *unread, const char *what);
// A warning, for what may be GPU work. It takes the place of `no_gpu_activity`.
void warn_unread(struct profile *profile, struct unread *unread, const char *what);

void unread_free(struct unread *unread);
