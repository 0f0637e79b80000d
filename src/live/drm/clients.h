// The processes that have a DRM device open, as far as we may see them. Thread-safe.
#pragma once

#include "live/drm/fdinfo.h"
#include "live/sample.h"

struct drm_clients;

struct client_list {
    struct drm_client *items;
    size_t count, capacity;
    bool is_complete; // no process was hidden from us
};

// Borrows `procfs`. NULL without memory.
struct drm_clients *drm_clients_new(const char *procfs);
void drm_clients_free(void *shared);

// Replaces what `list` holds with the device's clients. Each is there once, however many
// descriptors or processes share it.
void drm_list_clients(struct drm_clients *clients, const char *pci_address,
                      struct client_list *list);
// With `shares_memory`, what a process has in the system's memory counts too.
void drm_list_processes(struct drm_clients *clients, const char *pci_address, bool shares_memory,
                        struct process_list *processes);
