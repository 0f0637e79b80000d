// A job's ranks, as files: reduced one by one, or loaded together.
#pragma once

#include "engine/capture_list.h"
#include "engine/pass.h"

// Whether they are the timelines of several ranks, and nothing else.
static inline bool is_a_job(const struct capture_list *list) {
    return list->ranks > 1 && list->ranks == list->files.count;
}

bool reduce_job(const struct request *request, const struct capture_list *list,
                struct aggregate *aggregate, struct error *error);
// Adds the ranks that --rank admits to `profile`. Where others' names matter, `names` gets them.
bool load_job(const struct request *request, const struct capture_list *list, unsigned parts,
              struct profile *profile, struct aggregate *names, struct error *error);
