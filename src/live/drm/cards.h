// The GPUs that the kernel lists under class/drm, and what their drivers have in common.
#pragma once

#include <limits.h>

#include "live/backend.h"
#include "live/drm/clients.h"
#include "live/drm/sysfs.h"

// What a search knows of a card.
struct card_folders {
    char card[PATH_MAX], device[PATH_MAX];
    char hwmon[PATH_MAX]; // empty without one
    char driver[32], pci_address[32];
};

// The first member of a device's state.
struct card {
    struct attribute runtime_status, identity;
    char pci_address[32];
    bool shares_memory;
    const struct search *search; // whose `shared` is the clients of all the backend's cards
};

struct card_kind {
    const char *const *drivers; // ends with NULL
    const char *id_prefix, *caller;
    size_t state_size;
    // Finds the files for the zeroed rest of `device->state`, and chooses the probes.
    void (*prepare)(const struct card_folders *folders, struct live_device *device);
    // Optional. Runs once `whole` was added.
    void (*add_instances)(struct search *search, const struct card_folders *folders,
                          const struct live_device *whole);
};

// Adds the cards in the order of their PCI addresses. `search->shared` becomes their clients.
void search_cards(struct search *search, const struct card_kind *kind);
// A state of `size` bytes that starts with a card, and is otherwise zeroed. NULL without memory.
void *card_new(struct search *search, const struct card_folders *folders, size_t size);
void card_release(struct card *card);
// A card's `processes`, unless `prepare` chooses another.
live_probe read_drm_processes;

// Finds hwmon's `kind`N_`item`, such as temp2_input, whose label is `label`.
bool find_labelled(struct attribute *attribute, const char *hwmon, const char *kind,
                   const char *label, const char *item);
