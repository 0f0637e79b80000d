// The options that the verbs on hardware counters share.
#pragma once

#include "engine/request.h"
#include "link/counters.h"

#define LAUNCH_OPTION                                                                              \
    { "--launch", "N", "only this measured launch, counting from 0 in file order" }

// Refuses a --launch that is no number, and an --output that names no kind of picture.
bool check_measured_options(const struct request *request, struct error *error);
// The measured launches that pass --launch and the filters.
bool requested_launches(const struct request *request, const struct selection *selection,
                        struct measured_list *list, struct error *error);
