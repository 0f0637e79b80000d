#include "model/registry.h"

#include "model/schema.h"

// Sets `*row` to the row with this key, and says whether it had to be added.
static bool find_or_add(struct registry *registry, enum set_id set, row_id owner, int64_t number,
                        row_id *row) {
    const int64_t key[] = {(int64_t)set << 32 | owner, number};
    size_t index = pool_intern(&registry->keys, key, sizeof key) - 1;
    bool is_new = index == registry->rows.count;
    if (is_new)
        vec_push(&registry->rows, set_add_rows(registry->profile, set, 1));
    *row = registry->rows.items[index];
    return is_new;
}

row_id registry_process(struct registry *registry, int64_t pid) {
    struct profile *profile = registry->profile;
    row_id row;
    if (find_or_add(registry, SET_processes, NO_ROW, pid, &row)) {
        profile->processes.source[row] = profile->sources.count - 1;
        profile->processes.pid[row] = pid;
    }
    return row;
}

row_id registry_thread(struct registry *registry, row_id process, int64_t tid) {
    row_id row;
    if (find_or_add(registry, SET_threads, process, tid, &row)) {
        registry->profile->threads.process[row] = process;
        registry->profile->threads.tid[row] = tid;
    }
    return row;
}

row_id registry_device(struct registry *registry, row_id process, int64_t number) {
    struct profile *profile = registry->profile;
    row_id row;
    if (find_or_add(registry, SET_devices, process, number, &row)) {
        profile->devices.source[row] = profile->sources.count - 1;
        profile->devices.process[row] = process;
        profile->devices.number[row] = number;
    }
    return row;
}

row_id registry_stream(struct registry *registry, row_id device, int64_t number) {
    row_id row;
    if (find_or_add(registry, SET_streams, device, number, &row)) {
        registry->profile->streams.device[row] = device;
        registry->profile->streams.number[row] = number;
    }
    return row;
}

void registry_free(struct registry *registry) {
    pool_free(&registry->keys);
    vec_free(&registry->rows);
}

void add_unrecorded(struct profile *profile, row_id device, int64_t start, int64_t end,
                    bool is_lost) {
    if (end <= start)
        return;
    row_id row = add_row(profile, unrecorded);
    profile->unrecorded.device[row] = device;
    profile->unrecorded.start[row] = start;
    profile->unrecorded.end[row] = end;
    profile->unrecorded.is_lost[row] = is_lost;
}
