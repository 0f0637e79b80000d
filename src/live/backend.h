// What a vendor provides: a search for its GPUs, and for each GPU some probes.
#pragma once

#include "live/sample.h"
#include "live/threads.h"

enum { MOST_PROBES = 16, MOST_DEVICES_PER_VENDOR = 256 };

struct findings {
    struct gpuscope_sample sample;
    struct process_list processes;
    bool is_between_samples; // tells an `upkeep` probe that its readings are not wanted yet
};

// One call into a driver, which may fail or never return. It fills in what it learns. Two probes
// of a device may run at once, so each touches only its own part of `state`.
typedef void live_probe(void *state, struct findings *found);

// Text that is empty is unknown.
struct live_device {
    char id[32], name[128], uuid[96], pci_address[32], driver[96];
    bool is_instance; // a part of the last device before it that is none
    int32_t instance_id;
    bool has_rates, shares_memory;
    void *state;
    live_probe *gate;                // optional: the others run only if it finds the state OK
    live_probe *probes[MOST_PROBES]; // ends with NULL; where two give a reading, the later wins
    live_probe *processes;           // optional, and only run on request
    // Optional, for what is slow to read or to change. A recording repeats its readings for a
    // period.
    live_probe *seldom;
    int64_t seldom_period_ns;
    // Optional, for counters that wrap. A recording also runs it between samples, once a period.
    live_probe *upkeep;
    int64_t upkeep_period_ns;
};

// One backend's search. It runs on its own thread, since it too may never return.
struct search {
    const struct backend *backend;
    const char *sysfs, *procfs;
    void *shared; // the backend's own

    pthread_mutex_t lock; // for what follows
    struct live_device *devices[MOST_DEVICES_PER_VENDOR];
    size_t device_count;
    char problem[512];
};

struct backend {
    const char *vendor, *looks_for;
    void (*search)(struct search *search);
    void (*release_device)(void *state);
    void (*release_shared)(void *shared); // optional; never gets NULL
};

extern const struct backend nvidia_backend, amd_backend, intel_backend;

// Takes a copy, and owns its `state` from then on, even if it returns false.
bool search_add(struct search *search, const struct live_device *device);
// The first problem is the one that is kept.
void search_fail(struct search *search, const char *format, ...) PRINTF_LIKE(2);
// Frees all that it found. Its thread must have ended.
void search_release(struct search *search);
