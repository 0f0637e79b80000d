// Some recorders leave each run beside the earlier ones, so a folder is not always one job.
#pragma once

#include "base/error.h"
#include "model/profile.h"

// Fails, listing them, if the sources from `first` on are separate runs. They are one job if their
// names state their ranks, or if they ran at the same time on different GPUs.
bool check_one_run(const struct profile *profile, row_id first, const char *folder,
                   struct error *error);
