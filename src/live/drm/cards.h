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
    char driver[32];
};

// The first member of a device's state.
struct card {
    struct attribute runtime_status, identity;
    char pci_address[32];
    struct drm_clients *clients; // shared by the backend's cards
};

struct card_kind {
    const char *const *drivers; // ends with NULL
    const char *id_prefix, *caller;
    size_t state_size;
    // Finds the files for the zeroed rest of `device->state`, and chooses the probes.
    void (*prepare)(const struct card_folders *folders, struct live_device *device);
};

// Adds the cards in the order of their PCI addresses. `search->shared` becomes their clients.
void search_cards(struct search *search, const struct card_kind *kind);
void card_release(struct card *card);

// Finds hwmon's `kind`N_`item`, such as temp2_input, whose label is `label`.
bool find_labelled(struct attribute *attribute, const char *hwmon, const char *kind,
                   const char *label, const char *item);
