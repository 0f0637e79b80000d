// Looking through every process's descriptors is slow, so it is done seldom, and only young
// processes, which are the likeliest to open a GPU, are looked at every second.
#include "live/drm/clients.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "live/drm/sysfs.h"
#include "live/threads.h"

#define LOOK_EVERY NS_PER_S
#define YOUNG_FOR (60 * NS_PER_S)
enum { REST_PER_COST = 1000, LONGEST_FDINFO = 8192 };

struct holder {
    int pid, descriptor;
    char pci_address[32];
};

struct known_process {
    int pid;
    int64_t young_until;
};

struct sweep {
    struct known_process *processes; // by pid
    size_t process_count, process_capacity;
    struct holder *holders;
    size_t holder_count, holder_capacity;
    bool is_partial;
};

struct drm_clients {
    pthread_mutex_t lock;
    const char *procfs;
    struct sweep sweep;
    int64_t last_look, next_full_look;
};

struct drm_clients *drm_clients_new(const char *procfs) {
    struct drm_clients *clients = calloc(1, sizeof *clients);
    if (clients) {
        pthread_mutex_init(&clients->lock, NULL);
        clients->procfs = procfs;
    }
    return clients;
}

static void census_free(struct sweep *sweep) {
    free(sweep->processes);
    free(sweep->holders);
}

void drm_clients_free(void *shared) {
    struct drm_clients *clients = shared;
    census_free(&clients->sweep);
    pthread_mutex_destroy(&clients->lock);
    free(clients);
}

static bool read_client(const char *procfs, const struct holder *holder,
                        struct drm_client *client) {
    char name[48], text[LONGEST_FDINFO];
    snprintf(name, sizeof name, "%d/fdinfo/%d", holder->pid, holder->descriptor);
    if (!read_small_file(procfs, name, text, sizeof text) || !parse_fdinfo(text, client))
        return false;
    client->pid = holder->pid;
    return true;
}

static void add_holder(struct sweep *sweep, const struct holder *holder) {
    if (make_room(&sweep->holders, sweep->holder_count, &sweep->holder_capacity, sizeof *holder))
        sweep->holders[sweep->holder_count++] = *holder;
    else
        sweep->is_partial = true;
}

static void look_at_process(const char *procfs, int pid, struct sweep *sweep) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d/fdinfo", procfs, pid);
    DIR *folder = opendir(path);
    if (!folder) {
        sweep->is_partial |= errno != ENOENT && errno != ESRCH;
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct holder holder = {pid, entry_number(entry)};
        struct drm_client client;
        char target[32] = "";
        if (holder.descriptor < 0)
            continue;
        snprintf(path, sizeof path, "../fd/%d", holder.descriptor);
        bool has_target = readlinkat(dirfd(folder), path, target, sizeof target - 1) > 0;
        if (has_target && !starts_with(target, "/dev/dri/"))
            continue;
        errno = 0;
        if (read_client(procfs, &holder, &client)) {
            memcpy(holder.pci_address, client.pci_address, sizeof holder.pci_address);
            add_holder(sweep, &holder);
        } else if (has_target || errno == EACCES) { // an old kernel, or another user's
            sweep->is_partial = true;
        }
    }
    closedir(folder);
}

static int compare_pids(const void *a, const void *b) {
    return compare_i64(((const struct known_process *)a)->pid,
                       ((const struct known_process *)b)->pid);
}

static void list_pids(const char *procfs, struct sweep *sweep) {
    DIR *folder = opendir(procfs);
    sweep->is_partial |= !folder;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry_number(entry) <= 0)
            continue;
        if (make_room(&sweep->processes, sweep->process_count, &sweep->process_capacity,
                      sizeof *sweep->processes))
            sweep->processes[sweep->process_count++] = (struct known_process){entry_number(entry)};
        else
            sweep->is_partial = true;
    }
    if (folder)
        closedir(folder);
    if (sweep->processes)
        qsort(sweep->processes, sweep->process_count, sizeof *sweep->processes, compare_pids);
}

static void look_for_holders(struct drm_clients *clients, int64_t now) {
    const struct sweep *old = &clients->sweep;
    bool is_full = now >= clients->next_full_look;
    struct sweep sweep = {.is_partial = !is_full && old->is_partial};
    int self = getpid();
    list_pids(clients->procfs, &sweep);
    for (size_t i = 0, known = 0; i < sweep.process_count; i++) {
        struct known_process *process = &sweep.processes[i];
        while (known < old->process_count && old->processes[known].pid < process->pid)
            known++;
        if (known < old->process_count && old->processes[known].pid == process->pid)
            *process = old->processes[known];
        else if (clients->last_look)
            process->young_until = now + YOUNG_FOR;
        if (is_full || now < process->young_until || process->pid == self)
            look_at_process(clients->procfs, process->pid, &sweep);
        else
            for (size_t held = 0; held < old->holder_count; held++)
                if (old->holders[held].pid == process->pid)
                    add_holder(&sweep, &old->holders[held]);
    }
    census_free(&clients->sweep);
    clients->sweep = sweep;
    clients->last_look = now;
    if (is_full)
        clients->next_full_look = now + min_i64((steady_now() - now) * REST_PER_COST, YOUNG_FOR);
}

static bool is_listed(const struct client_list *list, int64_t id) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].id == id)
            return true;
    return false;
}

void drm_list_clients(struct drm_clients *clients, const char *pci_address,
                      struct client_list *list) {
    HOLD(&clients->lock);
    int64_t now = steady_now();
    if (!clients->last_look || now - clients->last_look >= LOOK_EVERY)
        look_for_holders(clients, now);
    const struct sweep *sweep = &clients->sweep;
    list->count = 0;
    list->is_complete = !sweep->is_partial;
    for (size_t i = 0; i < sweep->holder_count; i++) {
        struct drm_client client;
        // The descriptor's number may have been used again since.
        if (!equals(sweep->holders[i].pci_address, pci_address) ||
            !read_client(clients->procfs, &sweep->holders[i], &client) ||
            !equals(client.pci_address, pci_address) || is_listed(list, client.id))
            continue;
        if (make_room(&list->items, list->count, &list->capacity, sizeof client))
            list->items[list->count++] = client;
        else
            list->is_complete = false;
    }
}

void drm_list_processes(struct drm_clients *clients, const char *pci_address, bool shares_memory,
                        struct process_list *processes) {
    struct client_list list = {0};
    drm_list_clients(clients, pci_address, &list);
    for (size_t i = 0; i < list.count; i++) {
        struct gpuscope_process *process = process_entry(processes, list.items[i].pid);
        int64_t bytes = shares_memory ? list.items[i].all_memory_bytes : list.items[i].memory_bytes;
        if (process && bytes != UNKNOWN)
            process->memory_used_bytes = add_capped(max_i64(process->memory_used_bytes, 0), bytes);
    }
    processes->is_known |= list.is_complete || list.count > 0;
    free(list.items);
}
