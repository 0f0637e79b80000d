// Reading the listed files: as many of them, and as often, as it takes to be sure of their roles.
#pragma once

#include "engine/pass.h"
#include "engine/roles.h"

// Reduces the ranks one by one. Where reading shows that the files are no job after all, is_a_job
// then says so, and the aggregate stays empty.
bool reduce_job(const struct request *request, struct capture_list *list,
                struct aggregate *aggregate, struct error *error);
// Fills an empty profile with the layers, and the ranks that --rank admits. Where the names in the
// other ranks matter, `names` gets them.
bool load_job(const struct request *request, struct capture_list *list, unsigned parts,
              struct profile *profile, struct aggregate *names, struct error *error);
