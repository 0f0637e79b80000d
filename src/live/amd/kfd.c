#include "live/amd/kfd.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "live/drm/sysfs.h"

enum { FUNCTION_BITS = 7 };

// The number after `key` in a file of lines, or UNKNOWN.
static int64_t property(const char *lines, const char *key) {
    char value[32];
    take_value(lines, key, value, sizeof value);
    return *value ? strtoll(value, NULL, 10) : UNKNOWN;
}

static int64_t number_in_file(const char *folder, const char *name, const char *key) {
    char lines[512];
    read_small_file(folder, name, lines, sizeof lines);
    return property(lines, key);
}

// A node's location is its PCI address, with the partition's number in place of the function.
static bool describe_node(const char *folder, const char *pci_address, bool is_partitioned,
                          struct kfd_node *node) {
    char lines[4096], address[48];
    read_small_file(folder, "properties", lines, sizeof lines);
    int64_t location = property(lines, "location_id "), xccs = property(lines, "num_xcc ");
    unsigned function = (unsigned)location & FUNCTION_BITS;
    snprintf(address, sizeof address, "%04x:%02x:%02x.%x",
             (unsigned)max_i64(property(lines, "domain "), 0), (unsigned)location >> 8 & 0xFF,
             (unsigned)location >> 3 & 0x1F, is_partitioned ? 0 : function);
    if (location == UNKNOWN || !equals(address, pci_address))
        return false;
    *node = (struct kfd_node){number_in_file(folder, "gpu_id", ""),
                              {function, xccs > 0 && xccs <= MOST_XCCS ? (size_t)xccs : 0},
                              number_in_file(folder, "mem_banks/0/properties", "size_in_bytes ")};
    return node->gpu_id > 0; // a CPU's is 0
}

static int compare_nodes(const void *a, const void *b) {
    const struct kfd_node *one = a, *other = b;
    return compare_i64((int64_t)one->partition.number, (int64_t)other->partition.number);
}

size_t kfd_find_nodes(const char *sysfs, const char *pci_address, bool is_partitioned,
                      struct kfd_node nodes[MOST_XCCS]) {
    char path[PATH_MAX];
    size_t count = 0;
    snprintf(path, sizeof path, "%s/class/kfd/kfd/topology/nodes", sysfs);
    DIR *folder = opendir(path);
    if (!folder)
        return 0;
    for (const struct dirent *entry; count < MOST_XCCS && (entry = readdir(folder));) {
        snprintf(path, sizeof path, "%s/class/kfd/kfd/topology/nodes/%d", sysfs,
                 entry_number(entry));
        count += describe_node(path, pci_address, is_partitioned, &nodes[count]);
    }
    closedir(folder);
    qsort(nodes, count, sizeof *nodes, compare_nodes);
    return count;
}

void kfd_list_processes(const char *sysfs, const struct kfd_node *node,
                        struct process_list *processes) {
    char path[PATH_MAX], name[64];
    snprintf(path, sizeof path, "%s/class/kfd/kfd/proc", sysfs);
    DIR *folder = node->gpu_id ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int pid = entry_number(entry);
        snprintf(name, sizeof name, "%d/vram_%lld", pid, (long long)node->gpu_id);
        // A process has this file for every GPU that it can see.
        int64_t bytes = pid > 0 ? number_in_file(path, name, "") : 0;
        struct gpuscope_process *process = bytes > 0 ? process_entry(processes, pid) : NULL;
        if (process) // DRM counts the same buffers
            process->memory_used_bytes = max_i64(process->memory_used_bytes, bytes);
    }
    closedir(folder);
    processes->is_known = true;
}

static bool links_to(const char *procfs, const char *name, char *target, size_t size) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", procfs, name);
    ssize_t length = readlink(path, target, size - 1);
    target[max_i64(length, 0)] = '\0';
    return length > 0;
}

// The kernel gives the host's namespace a fixed number.
bool has_own_pids(const char *procfs) {
    char target[32];
    return links_to(procfs, "self", target, sizeof target) &&
           strtol(target, NULL, 10) == getpid() &&
           links_to(procfs, "self/ns/pid", target, sizeof target) &&
           !equals(target, "pid:[4026531836]");
}
