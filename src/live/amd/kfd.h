// What KFD, the compute half of amdgpu, lists under class/kfd. Any user may read it.
#pragma once

#include "live/amd/metrics.h"

// A GPU, or a partition of one.
struct kfd_node {
    int64_t gpu_id; // which names its files; 0 for no node
    struct partition partition;
    int64_t memory_bytes;
};

// The nodes of the card at `pci_address` that we may see. Returns how many there are.
size_t kfd_find_nodes(const char *sysfs, const char *pci_address, bool is_partitioned,
                      struct kfd_node nodes[MOST_XCCS]);
// Adds those that hold memory on the node. Their pids are the host's.
void kfd_list_processes(const char *sysfs, const struct kfd_node *node,
                        struct process_list *processes);
// Whether `procfs` is that of a container, whose pids are not the host's.
bool has_own_pids(const char *procfs);
