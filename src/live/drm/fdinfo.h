// What the kernel says of one DRM client in /proc/PID/fdinfo.
#pragma once

#include "base/common.h"

enum { MOST_ENGINES = 12 };

// i915 counts busy nanoseconds. xe counts busy cycles, and all cycles beside them.
struct engine_use {
    char name[24];
    int64_t busy, elapsed; // `elapsed` is UNKNOWN for nanoseconds
    int64_t capacity;      // how many engines of the class there are
};

struct drm_client {
    int64_t id, pid;
    char pci_address[32];
    int64_t memory_bytes;     // in the GPU's own memory if it has any, else in the system's
    int64_t all_memory_bytes; // in both
    struct engine_use engines[MOST_ENGINES];
    size_t engine_count;
};

// Fills all but the pid. False if the text is not a DRM client's. The text is cut up on the way.
bool parse_fdinfo(char *text, struct drm_client *client);
