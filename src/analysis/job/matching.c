#include "analysis/job/matching.h"

#include "analysis/aggregate/shared.h"
#include "analysis/job/alignment.h"
#include "base/sort.h"
#include "link/time_split.h"

// A member's collectives in one group.
struct lane {
    const struct collective_series *series;
    struct member *member;
    uint32_t *turns; // by collective
    size_t next;     // the first that is not counted yet
    int64_t late;
    bool has_matched;
};

static int compare_members(const void *left, const void *right) {
    const struct member *a = left, *b = right;
    return a->rank != b->rank ? compare_i64(a->rank, b->rank) : compare_i64(a->device, b->device);
}

static struct member *member_of(const struct matching *matching,
                                const struct collective_series *series) {
    struct member key = {series->rank, series->device};
    return bsearch(&key, matching->members.items, matching->members.count, sizeof key,
                   compare_members);
}

static struct member_step *step_of(struct matching *matching, struct member *member, int64_t step) {
    uint32_t *place =
        map_at(&matching->step_places,
               pair_key((uint32_t)(member - matching->members.items), (uint32_t)step));
    if (*place == MAP_ABSENT) {
        *place = (uint32_t)member->steps.count;
        vec_push(&member->steps, (struct member_step){step});
    }
    return &member->steps.items[*place];
}

struct group {
    struct matching *matching;
    struct lane *lanes;
    size_t count;
    int64_t size; // as recorded, or UNKNOWN
    // Room for one collective: the lanes that have it, and their durations in order.
    struct lane **present;
    int64_t *sorted;
    bool has_matched;
};

static void count_kind(struct group *group, struct collective one, size_t seen, int64_t mean,
                       int64_t transfer, int64_t hidden) {
    struct collective_kind *kind =
        group_at(&group->matching->kinds, collective_kind, one.operation,
                 group->lanes[0].series->group, group->size, one.bytes, (int64_t)seen);
    kind->count++;
    add_to(&kind->time, mean);
    add_to(&kind->transfer, transfer);
    add_to(&kind->wait, mean - transfer);
    add_to(&kind->hidden, hidden);
}

static void count_unmatched(struct group *group, struct lane *lane, struct collective one) {
    lane->member->unmatched++;
    add_to(&lane->member->unmatched_time, one.duration);
    count_kind(group, one, 1, one.duration, one.duration, one.hidden);
}

static struct collective last_taken(const struct lane *lane) {
    return lane->series->list.items[lane->next - 1];
}

static void split_collective(struct group *group, size_t seen) {
    int64_t *sorted = group->sorted, total = 0, hidden = 0;
    sort_integers(sorted, seen);
    for (size_t i = 0; i < seen; i++) {
        struct lane *lane = group->present[i];
        struct member *member = lane->member;
        struct collective one = last_taken(lane);
        int64_t typical = seen == 2 ? sorted[0] + sorted[1] - one.duration : sorted[seen / 2];
        int64_t wait = one.duration - sorted[0], late = typical - one.duration;
        add_to(&total, one.duration);
        add_to(&hidden, one.hidden);
        member->matched++;
        member->came_last += wait == 0 && sorted[1] > sorted[0];
        add_to(&member->wait, wait);
        add_to(&member->transfer, sorted[0]);
        member->late_at_first += lane->has_matched ? 0 : late;
        lane->has_matched = true;
        lane->late = max_i64(min_i64(lane->late + late, LONGEST_DURATION), -LONGEST_DURATION);
        if (one.step != UNKNOWN) {
            struct member_step *step = step_of(group->matching, member, one.step);
            add_to(&step->wait, wait);
            step->late = max_i64(min_i64(step->late + late, LONGEST_DURATION), -LONGEST_DURATION);
        }
    }
    group->has_matched = true;
    group->matching->has_gaps |= seen < group->count;
    count_kind(group, last_taken(group->present[0]), seen, rounded_mean(total, (int64_t)seen),
               sorted[0], rounded_mean(hidden, (int64_t)seen));
}

// In a larger group, sends and receives are between pairs that the capture does not name.
static bool has_other_partner(const struct group *group, struct collective one) {
    return operations[one.operation].is_point_to_point &&
           max_i64(group->size, (int64_t)group->count) > 2;
}

// Says whether the lane has the turn, and counts what it has before it as unmatched.
static bool take_turn(struct group *group, struct lane *lane, uint32_t turn) {
    const struct collective *list = lane->series->list.items;
    size_t count = lane->series->list.count;
    for (; lane->next < count && lane->turns[lane->next] == NO_TURN; lane->next++)
        count_unmatched(group, lane, list[lane->next]);
    bool has_it = lane->next < count && lane->turns[lane->next] == turn;
    lane->next += has_it;
    return has_it;
}

static void match_turn(struct group *group, uint32_t turn) {
    size_t seen = 0;
    for (struct lane *lane = group->lanes; lane < group->lanes + group->count; lane++) {
        if (take_turn(group, lane, turn)) {
            group->present[seen] = lane;
            group->sorted[seen++] = last_taken(lane).duration;
        }
    }
    if (seen == 1)
        count_unmatched(group, group->present[0], last_taken(group->present[0]));
    else if (seen > 1)
        split_collective(group, seen);
}

static void note_peers(struct group *group) {
    struct peer *peers = arena_allocate(&group->matching->arena, group->count * sizeof *peers);
    for (size_t i = 0; i < group->count; i++) {
        struct member *member = group->lanes[i].member;
        peers[i] = (struct peer){member, (int64_t)group->lanes[i].series->list.count};
        member->late += group->lanes[i].late;
        if (group->lanes[i].late > member->latest_in_a_group) {
            member->latest_in_a_group = group->lanes[i].late;
            member->peers = peers;
            member->self = &peers[i];
            member->peer_count = group->count;
        }
    }
}

static void align_lane(struct group *group, struct lane *lane, struct turns *turns) {
    const struct collective *all = lane->series->list.items;
    size_t count = lane->series->list.count, kept = 0;
    OWNED struct collective *shared = allocate(count, sizeof *shared);
    for (size_t i = 0; i < count; i++)
        if (!has_other_partner(group, all[i]))
            shared[kept++] = all[i];
    lane->turns = allocate(count, sizeof *lane->turns);
    group->matching->shares_a_group |= kept > 0 && turns->list.count > 0;
    if (kept > 0)
        group->matching->was_realigned |= align_collectives(turns, shared, kept, lane->turns);
    for (size_t i = count; i-- > 0;)
        lane->turns[i] = has_other_partner(group, all[i]) ? NO_TURN : lane->turns[--kept];
}

static void match_group(struct matching *matching, struct collective_series *const *series,
                        size_t count) {
    OWNED struct lane *lanes = NEW(struct lane, count);
    OWNED struct lane **present = NEW(struct lane *, count);
    OWNED int64_t *sorted = NEW(int64_t, count);
    struct group group = {matching, lanes, count, series[0]->group_size, present, sorted};
    for (size_t i = 0; i < count; i++) {
        lanes[i] = (struct lane){series[i], member_of(matching, series[i])};
        sorted[i] = (int64_t)series[i]->list.count;
    }
    OWNED uint32_t *longest_first = order_descending(count, sorted);
    struct turns turns = {0};
    for (size_t i = 0; i < count; i++)
        align_lane(&group, &lanes[longest_first[i]], &turns);
    VEC_EACH(turn, &turns.list)
        match_turn(&group, turn->id);
    vec_free(&turns.list);
    for (struct lane *lane = lanes; lane < lanes + count; lane++) {
        take_turn(&group, lane, NO_TURN);
        free(lane->turns);
    }
    note_peers(&group);
    matching->assumes_groups |= group.has_matched && series[0]->kernel;
    matching->lacks_members |= group.has_matched && group.size > (int64_t)count;
}

static bool in_one_group(const struct collective_series *a, const struct collective_series *b) {
    return a->group == b->group && a->group_ranks == b->group_ranks &&
           a->group_size == b->group_size && a->kernel == b->kernel;
}

void match_collectives(struct aggregate *aggregate, struct matching *matching) {
    collective_series_list all = sorted_groups(aggregate, collective_series);
    *matching = (struct matching){0};
    FOR_EACH_GROUP(device, sorted_groups(aggregate, device_time)) {
        struct time_split split = device->split;
        if (split.span != UNKNOWN)
            vec_push(&matching->members,
                     (struct member){device->rank,
                                     device->number,
                                     {split.span, split.compute, split.exposed_comm,
                                      split.exposed_transfer, split.idle}});
    }
    vec_sort(&matching->members, compare_members);
    for (size_t first = 0, last = 0; first < all.count; first = last) {
        while (last < all.count && in_one_group(all.items[first], all.items[last]))
            last++;
        match_group(matching, all.items + first, last - first);
    }
}

void matching_free(struct matching *matching) {
    VEC_EACH(member, &matching->members)
        vec_free(&member->steps);
    vec_free(&matching->members);
    aggregate_free(&matching->kinds);
    map_free(&matching->step_places);
    arena_free(&matching->arena);
}
