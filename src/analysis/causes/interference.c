// Delays that are not the program's own: the profiler's work, and other processes on its GPU.
#include "analysis/causes/builder.h"
#include "base/map.h"
#include "base/sort.h"
#include "link/time_split.h"

enum { SHORTEST_OVERHEAD = 50000, LOOK_BACK = 16 };

void find_interference(struct dag *dag) {
    const struct overheads *overheads = &dag->profile->overheads;
    const struct devices *devices = &dag->profile->devices;
    for (row_id row = 0; row < overheads->count; row++)
        if (overheads->end[row] - overheads->start[row] >= SHORTEST_OVERHEAD)
            vec_push(&dag->overheads, row);
    sort_rows(dag->overheads.items, dag->overheads.count, overheads->start, NULL);
    SCOPED(map_free) struct map first_user = {0};
    dag->sharer = allocate(devices->count, sizeof *dag->sharer);
    for (row_id device = 0; device < devices->count; device++) {
        dag->sharer[device] = device;
        if (devices->machine_number[device] == UNKNOWN)
            continue;
        row_id *first = map_at(&first_user, pair_key(devices->source[device],
                                                     (uint32_t)devices->machine_number[device]));
        *first = *first == MAP_ABSENT ? device : *first;
        dag->sharer[device] = dag->sharer[*first];
        dag->sharer[*first] = device;
    }
}

row_id overhead_between(const struct dag *dag, row_id thread, int64_t from, int64_t to) {
    const struct profile *profile = dag->profile;
    const struct overheads *all = &profile->overheads;
    const row_id *rows = dag->overheads.items;
    size_t end = PARTITION_POINT(i, 0, dag->overheads.count, all->start[rows[i]] < to);
    for (size_t i = end; i > 0 && end - i < LOOK_BACK; i--) {
        row_id row = rows[i - 1];
        bool is_its =
            all->thread[row] == NO_ROW
                ? all->source[row] == profile->processes.source[profile->threads.process[thread]]
                : dag->lane_of_thread[all->thread[row]] == dag->lane_of_thread[thread];
        if (is_its && min_i64(all->end[row], to) - max_i64(all->start[row], from) > (to - from) / 2)
            return row;
    }
    return NO_ROW;
}

static bool is_busy_at(const struct profile *profile, row_id device, int64_t time) {
    const struct work *work = &profile->work;
    row_id end = PARTITION_POINT(i, 0, work->count,
                                 work_device(profile, i) < device ||
                                     (work_device(profile, i) == device && work->start[i] <= time));
    for (row_id row = end;
         row > 0 && end - row < LOOK_BACK && work_device(profile, row - 1) == device; row--)
        if (work->end[row - 1] > time)
            return true;
    return false;
}

// A few moments stand for the interval, which keeps the cost of a long one fixed.
bool is_used_by_others(const struct dag *dag, row_id device, int64_t from, int64_t to) {
    enum { MOMENTS = 8 };
    int used = 0;
    for (int i = 0; i < MOMENTS && dag->sharer[device] != device; i++) {
        int64_t time = from + (to - from) / (2 * (int64_t)MOMENTS) * (2 * i + 1);
        row_id other = dag->sharer[device];
        while (other != device && !is_busy_at(dag->profile, other, time))
            other = dag->sharer[other];
        used += other != device;
    }
    return used > MOMENTS / 2;
}
