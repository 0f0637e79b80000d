// For readers: finds or adds the rows of processes, threads, devices and streams by their numbers.
// All belong to the profile's newest source.
#pragma once

#include "model/profile.h"

// Start one as `SCOPED(registry_free) struct registry registry = {.profile = profile};`.
struct registry {
    struct profile *profile;
    struct string_pool keys;
    row_list rows; // by key id - 1
};

// Any number may be UNKNOWN.
row_id registry_process(struct registry *registry, int64_t pid);
row_id registry_thread(struct registry *registry, row_id process, int64_t tid);
// `process` is NO_ROW where the capture does not say who used the device.
row_id registry_device(struct registry *registry, row_id process, int64_t number);
row_id registry_stream(struct registry *registry, row_id device, int64_t number);
void registry_free(struct registry *registry);

// Says that nothing is known of a device in this time, unless that is empty. Linking widens it to
// whole gaps in the device's work.
void add_unrecorded(struct profile *profile, row_id device, int64_t start, int64_t end,
                    bool is_lost);
