// SGLang merges the traces of its ranks, and of their stages, by putting a label before each pid.
#include "base/map.h"
#include "base/sort.h"
#include "read/kineto/builder.h"

static int compare_ranks(const void *left, const void *right) {
    const struct merged_rank *a = left, *b = right;
    int order = 0;
    for (size_t i = 0; order == 0 && i < COUNT_OF(a->order); i++)
        order = compare_i64(a->order[i], b->order[i]);
    return order ?: compare_i64(a->pid, b->pid);
}

// A label's first number is the rank, unless pipeline stages or replicas repeat it.
static void number_ranks(struct builder *builder) {
    struct processes *processes = &builder->profile->processes;
    SCOPED(map_free) struct map seen = {0};
    bool are_distinct = true;
    VEC_EACH(rank, &builder->merged_ranks) {
        uint32_t *place = map_at(&seen, (uint64_t)rank->order[1]);
        are_distinct &= *place == MAP_ABSENT;
        *place = 0;
    }
    vec_sort(&builder->merged_ranks, compare_ranks);
    VEC_EACH(rank, &builder->merged_ranks) {
        processes->pid[rank->process] = rank->pid;
        processes->stated_rank[rank->process] =
            are_distinct ? rank->order[1] : rank - builder->merged_ranks.items;
    }
}

static int compare_windows(const void *left, const void *right) {
    const struct window *a = left, *b = right;
    return compare_i64(a->process, b->process) ?: compare_i64(a->start, b->start);
}

static void mark_pauses(struct builder *builder) {
    struct profile *profile = builder->profile;
    const struct window *windows = builder->windows.items;
    size_t count = builder->windows.count;
    vec_sort(&builder->windows, compare_windows);
    for (row_id device = 0; device < profile->devices.count; device++) {
        row_id process = profile->devices.process[device];
        size_t first = PARTITION_POINT(i, 0, count, windows[i].process < process);
        for (size_t i = first + 1; i < count && windows[i].process == process; i++) {
            add_unrecorded(profile, device, windows[i - 1].end, windows[i].start, false);
            profile->sources.windows[0] =
                max_i64(profile->sources.windows[0], (int64_t)(i - first) + 1);
        }
    }
}

void finish_merged_ranks(struct builder *builder) {
    struct profile *profile = builder->profile;
    bool all_are_labelled = builder->merged_ranks.count > 0;
    for (row_id device = 0; device < profile->devices.count; device++)
        all_are_labelled &= profile->devices.process[device] != NO_ROW;
    profile->sources.ids_are_per_process[0] = all_are_labelled;
    number_ranks(builder);
    mark_pauses(builder);
}
