#include "link/graph_replays.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"

// The work of one device that shares a correlation id.
struct candidate_replay {
    row_id first;
    size_t nodes;
    uint64_t contents; // a hash that ignores order, since parallel branches finish in any
    int64_t graph_id;
    bool is_certain;
};
typedef VEC(struct candidate_replay) candidate_list;

static bool is_from_graph(const struct profile *profile, row_id row) {
    const struct work *work = &profile->work;
    return work->kind[row] == WORK_GRAPH || rare_at(work->graph, row) > 0 ||
           (work->call[row] != NO_ROW && profile->calls.kind[work->call[row]] == CALL_GRAPH_LAUNCH);
}

// Kernels without a call may be those of a graph that was launched before the capture began.
static row_id *group_by_launch(const struct profile *profile, candidate_list *candidates) {
    const struct work *work = &profile->work;
    row_id *candidate_of = allocate(work->count, sizeof *candidate_of);
    SCOPED(map_free) struct map by_launch = {0};
    for (row_id row = 0; row < work->count; row++) {
        bool is_certain = is_from_graph(profile, row);
        bool may_be = work->call[row] == NO_ROW && work->kind[row] == WORK_KERNEL &&
                      work->correlation[row] > 0 && profile->calls.count > 0;
        candidate_of[row] = NO_ROW;
        if (work->kind[row] != WORK_GRAPH &&
            (work->correlation[row] == UNKNOWN || (!is_certain && !may_be)))
            continue;
        row_id own = MAP_ABSENT, *index = &own;
        if (work->kind[row] != WORK_GRAPH)
            index = map_at(&by_launch, launch_key(profile, row));
        if (*index >= candidates->count ||
            work_device(profile, candidates->items[*index].first) != work_device(profile, row)) {
            *index = (row_id)candidates->count;
            vec_push(candidates,
                     (struct candidate_replay){row, .graph_id = rare_at(work->graph, row)});
        }
        struct candidate_replay *candidate = &candidates->items[candidate_of[row] = *index];
        candidate->nodes++;
        candidate->contents += hash_mix(work->kernel[row], work->config[row]);
        candidate->is_certain |= is_certain;
    }
    return candidate_of;
}

// A graph is known by its id on a device, and else by the kernels and shapes that it holds.
static uint32_t number_graph(const struct profile *profile, struct string_pool *graphs,
                             const struct candidate_replay *candidate) {
    bool has_id = candidate->graph_id > 0;
    const uint64_t key[] = {work_device(profile, candidate->first), has_id,
                            has_id ? (uint64_t)candidate->graph_id : candidate->contents};
    return pool_intern(graphs, key, sizeof key);
}

void find_replays(const struct selection *selection, struct replay_list *list) {
    const struct profile *profile = selection->profile;
    candidate_list candidates = {0};
    OWNED row_id *candidate_of = group_by_launch(profile, &candidates);
    size_t count = selection->work.count, next = 0;
    OWNED row_id *groups = allocate(count, sizeof *groups);
    for (size_t i = 0; i < count; i++)
        groups[i] = candidate_of[selection->work.items[i]];
    *list =
        (struct replay_list){.work = order_by_group(count, groups, candidates.count, NULL, NULL)};
    for (size_t i = 0; i < count; i++)
        list->work[i] = selection->work.items[list->work[i]];
    SCOPED(pool_free) struct string_pool graphs = {0};
    for (row_id index = 0; index < candidates.count; index++) {
        const struct candidate_replay *candidate = &candidates.items[index];
        struct replay replay = {list->work + next,
                                0,
                                work_device(profile, candidate->first),
                                profile->work.call[candidate->first],
                                candidate->nodes,
                                .is_opaque = profile->work.kind[candidate->first] == WORK_GRAPH};
        for (; next < count && candidate_of[list->work[next]] == index; next++)
            replay.work_count++;
        if (!candidate->is_certain && candidate->nodes < 2)
            continue;
        replay.graph = number_graph(profile, &graphs, candidate);
        if (replay.work_count > 0)
            vec_push(&list->replays, replay);
    }
    list->graph_count = (uint32_t)graphs.entries.count;
    vec_free(&candidates);
}

void replay_list_free(struct replay_list *list) {
    vec_free(&list->replays);
    free(list->work);
    list->work = NULL;
}
