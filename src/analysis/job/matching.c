#include "analysis/job/matching.h"

#include "analysis/aggregate/shared.h"
#include "base/sort.h"
#include "link/time_split.h"

// A member's collectives in one group. Its `index`th is the leader's `index + shift`th.
struct lane {
    const struct collective_series *series;
    struct member *member;
    int64_t count, shift;
    int64_t late;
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

// Under the right shift, the two ranks' ends differ by one constant: the offset of their clocks.
// Gives the median distance from it, or INT64_MAX where too little overlaps to tell.
static int64_t misfit(const struct lane *leader, const struct lane *lane, int64_t shift) {
    enum { SAMPLES = 31, FEWEST = 4 };
    int64_t first = max_i64(0, -shift), last = min_i64(lane->count, leader->count - shift);
    if (last - first < max_i64(FEWEST, lane->count / 2))
        return INT64_MAX;
    int64_t offsets[SAMPLES], count = min_i64(last - first, SAMPLES);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = first + i * (last - first) / count;
        offsets[i] = lane->series->list.items[index].end / 4 -
                     leader->series->list.items[index + shift].end / 4;
    }
    sort_integers(offsets, (size_t)count);
    return offsets[count - 1 - count / 4] - offsets[count / 4];
}

// Captures that were started by a timer may begin at different collectives.
static int64_t best_shift(const struct lane *leader, const struct lane *lane) {
    enum { SLACK = 16, FARTHEST = 4096, CLEARLY_BETTER = 4, GOOD_ENOUGH_NS = 500 };
    int64_t unshifted = misfit(leader, lane, 0), best = 0, least = unshifted / CLEARLY_BETTER;
    int64_t farthest = min_i64(leader->count - lane->count + SLACK, FARTHEST);
    for (int64_t shift = -SLACK; unshifted > GOOD_ENOUGH_NS && shift <= farthest; shift++) {
        int64_t found = misfit(leader, lane, shift);
        if (found < least) {
            least = found;
            best = shift;
        }
    }
    return best;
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
                       int64_t transfer) {
    struct collective_kind *kind =
        group_at(&group->matching->kinds, collective_kind, one.operation,
                 group->lanes[0].series->group, group->size, one.bytes, (int64_t)seen);
    kind->count++;
    add_to(&kind->time, mean);
    add_to(&kind->transfer, transfer);
    add_to(&kind->wait, mean - transfer);
}

static void count_unmatched(struct group *group, struct lane *lane, struct collective one) {
    lane->member->unmatched++;
    add_to(&lane->member->unmatched_time, one.duration);
    count_kind(group, one, 1, one.duration, one.duration);
}

static struct collective at_turn(const struct lane *lane, int64_t turn) {
    return lane->series->list.items[turn - lane->shift];
}

static void split_collective(struct group *group, int64_t turn, size_t seen) {
    int64_t *sorted = group->sorted, total = 0;
    sort_integers(sorted, seen);
    for (size_t i = 0; i < seen; i++) {
        struct lane *lane = group->present[i];
        struct member *member = lane->member;
        struct collective one = at_turn(lane, turn);
        int64_t typical = seen == 2 ? sorted[0] + sorted[1] - one.duration : sorted[seen / 2];
        int64_t wait = one.duration - sorted[0], late = typical - one.duration;
        add_to(&total, one.duration);
        member->matched++;
        member->came_last += wait == 0 && sorted[1] > sorted[0];
        add_to(&member->wait, wait);
        add_to(&member->transfer, sorted[0]);
        member->late_at_first += group->has_matched ? 0 : late;
        lane->late = max_i64(min_i64(lane->late + late, LONGEST_DURATION), -LONGEST_DURATION);
        if (one.step != UNKNOWN) {
            struct member_step *step = step_of(group->matching, member, one.step);
            add_to(&step->wait, wait);
            step->late = max_i64(min_i64(step->late + late, LONGEST_DURATION), -LONGEST_DURATION);
        }
    }
    group->has_matched = true;
    count_kind(group, at_turn(group->present[0], turn), seen, rounded_mean(total, (int64_t)seen),
               sorted[0]);
}

// In a larger group, sends and receives are between pairs that the capture does not name.
static void match_turn(struct group *group, int64_t turn) {
    size_t seen = 0;
    int64_t operation = UNKNOWN;
    for (struct lane *lane = group->lanes; lane < group->lanes + group->count; lane++) {
        if (turn < lane->shift || turn >= lane->shift + lane->count)
            continue;
        struct collective one = at_turn(lane, turn);
        bool has_other_partner = operations[one.operation].is_point_to_point &&
                                 max_i64(group->size, (int64_t)group->count) > 2;
        if (has_other_partner || (seen > 0 && one.operation != operation)) {
            count_unmatched(group, lane, one);
            continue;
        }
        operation = one.operation;
        group->present[seen] = lane;
        group->sorted[seen++] = one.duration;
    }
    if (seen == 1)
        count_unmatched(group, group->present[0], at_turn(group->present[0], turn));
    else if (seen > 1)
        split_collective(group, turn, seen);
}

static void note_peers(struct group *group) {
    const struct member **peers =
        arena_allocate(&group->matching->arena, group->count * sizeof(struct member *));
    for (size_t i = 0; i < group->count; i++) {
        struct member *member = group->lanes[i].member;
        peers[i] = member;
        member->late += group->lanes[i].late;
        if (group->lanes[i].late > member->latest_in_a_group) {
            member->latest_in_a_group = group->lanes[i].late;
            member->peers = peers;
            member->peer_count = group->count;
        }
    }
}

static void match_group(struct matching *matching, struct collective_series *const *series,
                        size_t count) {
    OWNED struct lane *lanes = NEW(struct lane, count);
    OWNED struct lane **present = NEW(struct lane *, count);
    OWNED int64_t *sorted = NEW(int64_t, count);
    struct group group = {matching, lanes, count, series[0]->group_size, present, sorted};
    const struct lane *leader = lanes;
    for (size_t i = 0; i < count; i++) {
        lanes[i] = (struct lane){series[i], member_of(matching, series[i]),
                                 (int64_t)series[i]->list.count};
        leader = lanes[i].count > leader->count ? &lanes[i] : leader;
    }
    int64_t first = 0, last = 0;
    for (struct lane *lane = lanes; lane < lanes + count; lane++) {
        lane->shift = best_shift(leader, lane);
        first = min_i64(first, lane->shift);
        last = max_i64(last, lane->shift + lane->count);
        matching->was_realigned |= lane->shift != 0;
    }
    for (int64_t turn = first; turn < last; turn++)
        match_turn(&group, turn);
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
