// Sequence numbers decide where there are any. Otherwise the ends do: a collective ends on all its
// ranks together, so two ranks' ends differ by the offset of their clocks, which drifts slowly.
// From each of a few likely pairs, both lists are walked in time; the walk that fits best wins.
#include "analysis/job/alignment.h"

enum { JITTER_NS = 5000, CLOSE_FIT_NS = 500, DRIFT_ONE_IN = 2000, PROBES = 9 };

struct aligner {
    const struct turn *turns;
    const struct collective *list;
    int64_t turn_count, count;
    double worst_error; // half of the mean interval: one that says nothing
};

struct pair {
    int64_t turn, item;
};

struct alignment {
    uint32_t *places; // by item: its place among the turns, or NO_TURN
    int64_t pairs, gaps;
    double error;
};

static const struct collective *turn_at(const struct aligner *aligner, int64_t turn) {
    return &aligner->turns[turn].seen;
}

static bool exists(const struct aligner *aligner, struct pair pair) {
    return pair.turn >= 0 && pair.turn < aligner->turn_count && pair.item >= 0 &&
           pair.item < aligner->count;
}

// Usable times cannot overflow in one subtraction.
static double offset_at(const struct aligner *aligner, struct pair pair) {
    return (double)(aligner->list[pair.item].end - turn_at(aligner, pair.turn)->end);
}

static bool are_alike(const struct aligner *aligner, struct pair pair) {
    const struct collective *a = turn_at(aligner, pair.turn), *b = &aligner->list[pair.item];
    return a->operation == b->operation &&
           (a->bytes == b->bytes || a->bytes == UNKNOWN || b->bytes == UNKNOWN ||
            operations[a->operation].has_uneven_sizes);
}

// Its ranks' parts of one collective overlap in time.
static bool overlap(const struct aligner *aligner, struct pair pair, double error, double drift) {
    int64_t longer =
        max_i64(turn_at(aligner, pair.turn)->duration, aligner->list[pair.item].duration);
    return fabs(error) <= (double)longer + JITTER_NS + drift;
}

static void add_pair(const struct aligner *aligner, struct alignment *alignment, struct pair pair,
                     double error) {
    alignment->places[pair.item] = (uint32_t)pair.turn;
    alignment->pairs++;
    alignment->error += fmin(fabs(error), aligner->worst_error);
}

static double median_of_three(const double *values) {
    return fmax(fmin(values[0], values[1]), fmin(fmax(values[0], values[1]), values[2]));
}

// `way` is 1 or -1. Records that one list lacks in a row are one gap.
static void walk(const struct aligner *aligner, struct pair at, int64_t way, double offset,
                 struct alignment *alignment) {
    double recent[] = {offset, offset, offset};
    int64_t last_end = aligner->list[at.item].end, skipping = 0;
    for (at = way > 0 ? at : (struct pair){at.turn - 1, at.item - 1}; exists(aligner, at);) {
        offset = median_of_three(recent);
        double error = offset_at(aligner, at) - offset;
        int64_t end = aligner->list[at.item].end;
        bool skips_turn = error * (double)way > 0;
        struct pair next = {at.turn + (skips_turn ? way : 0), at.item + (skips_turn ? 0 : way)};
        if (are_alike(aligner, at) &&
            overlap(aligner, at, error, fabs((double)end - (double)last_end) / DRIFT_ONE_IN) &&
            (!exists(aligner, next) || !are_alike(aligner, next) ||
             fabs(error) <= fabs(offset_at(aligner, next) - offset))) {
            add_pair(aligner, alignment, at, error);
            recent[alignment->pairs % 3] = offset + error;
            last_end = end;
            skipping = 0;
            at = (struct pair){at.turn + way, at.item + way};
        } else {
            alignment->gaps += skipping != 1 + skips_turn;
            skipping = 1 + skips_turn;
            at = next;
        }
    }
}

static void clear(const struct aligner *aligner, struct alignment *alignment) {
    *alignment = (struct alignment){alignment->places};
    memset(alignment->places, 0xff, (size_t)aligner->count * sizeof *alignment->places);
}

// A gap costs half of the worst error. With `doubt` in the worst errors, few pairs prove little.
static double misfit(const struct aligner *aligner, const struct alignment *alignment, int doubt) {
    double total = alignment->error + aligner->worst_error * ((double)alignment->gaps / 2 + doubt);
    return alignment->pairs ? total / (double)(alignment->pairs + doubt) : INFINITY;
}

static bool is_better(const struct aligner *aligner, const struct alignment *one,
                      const struct alignment *other) {
    double own = misfit(aligner, one, 1), theirs = misfit(aligner, other, 1);
    return one->pairs > other->pairs ? own <= theirs * 2 + CLOSE_FIT_NS
                                     : own * 2 + CLOSE_FIT_NS < theirs;
}

// The turn from which the intervals are most like those from `item`; of equals, the nearest.
static struct pair probe(const struct aligner *aligner, int64_t item, int64_t length) {
    struct pair best = {-1, item};
    double least = INFINITY;
    for (struct pair at = {0, item}; at.turn + length <= aligner->turn_count; at.turn++) {
        double error = 0, offset = offset_at(aligner, at);
        for (int64_t i = 0; i < length && error <= least; i++) {
            struct pair later = {at.turn + i, item + i};
            error +=
                are_alike(aligner, later) ? fabs(offset_at(aligner, later) - offset) : INFINITY;
        }
        if (error < least || (error == least && isfinite(error) && at.turn <= item))
            least = error, best = at;
    }
    return best;
}

// Where the two would meet if they had one clock.
static struct pair on_one_clock(const struct aligner *aligner) {
    struct pair at = {0, 0};
    bool starts_later = offset_at(aligner, at) > 0;
    for (struct pair next = at; exists(aligner, next);
         *(starts_later ? &next.turn : &next.item) += 1)
        at = fabs(offset_at(aligner, next)) < fabs(offset_at(aligner, at)) ? next : at;
    return at;
}

// In a job that repeats exactly, many walks fit alike. Then the earliest of these counts. A long
// probe tells more, and a short one fits between two gaps.
static struct pair likely_pair(const struct aligner *aligner, int attempt) {
    int64_t length = min_i64(attempt % 2 ? 12 : 4, aligner->count), last = aligner->count - length;
    return attempt == 0   ? on_one_clock(aligner)
           : attempt == 1 ? (struct pair){0, 0}
           : attempt == 2 ? (struct pair){aligner->turn_count - 1, aligner->count - 1}
                          : probe(aligner, last * (attempt - 3) / (PROBES - 1), length);
}

// Returns whether the best walk can be trusted.
static bool align_by_time(const struct aligner *aligner, struct alignment *best) {
    enum { ATTEMPTS = 3 + PROBES, FEWEST_PAIRS = 3, CLEARLY_BETTER = 5 };
    OWNED uint32_t *spare = allocate((size_t)aligner->count, sizeof *spare);
    struct alignment tried = {spare};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (best->pairs == aligner->count && misfit(aligner, best, 1) <= CLOSE_FIT_NS)
            break;
        struct pair start = likely_pair(aligner, attempt);
        if (!exists(aligner, start) || best->places[start.item] == start.turn)
            continue;
        double offset = attempt == 0 ? 0 : offset_at(aligner, start);
        clear(aligner, &tried);
        walk(aligner, start, 1, offset, &tried);
        walk(aligner, start, -1, offset, &tried);
        if ((attempt == 0 || tried.pairs >= FEWEST_PAIRS) && is_better(aligner, &tried, best)) {
            memcpy(best->places, spare, (size_t)aligner->count * sizeof *spare);
            *best = (struct alignment){best->places, tried.pairs, tried.gaps, tried.error};
        }
    }
    return misfit(aligner, best, 0) * CLEARLY_BETTER <= aligner->worst_error;
}

// Some collectives, such as a broadcast, end earlier on some ranks; and a clock may be set.
// Returns whether the lists are as long as each other, and alike throughout.
static bool align_in_order(const struct aligner *aligner, struct alignment *alignment) {
    if (aligner->count != aligner->turn_count)
        return false;
    for (int64_t i = 0; i < aligner->count; i++) {
        struct pair at = {i, i}, before = {i - (i > 0), i - (i > 0)};
        if (!are_alike(aligner, at))
            return false;
        add_pair(aligner, alignment, at, offset_at(aligner, at) - offset_at(aligner, before));
    }
    return true;
}

// Sends and receives are counted apart, and each replay of a graph repeats its numbers.
static bool is_numbered(const struct collective *one, const struct collective *before) {
    return one->sequence != UNKNOWN && !operations[one->operation].is_point_to_point &&
           (!before || one->sequence > before->sequence);
}

static bool align_by_sequence(const struct aligner *aligner, struct alignment *alignment) {
    const struct collective *list = aligner->list;
    for (int64_t i = 0; i < max_i64(aligner->count, aligner->turn_count); i++)
        if ((i < aligner->count && !is_numbered(&list[i], i ? &list[i - 1] : NULL)) ||
            (i < aligner->turn_count &&
             !is_numbered(turn_at(aligner, i), i ? turn_at(aligner, i - 1) : NULL)))
            return false;
    for (struct pair at = {0, 0}; exists(aligner, at);) {
        int order = compare_i64(turn_at(aligner, at.turn)->sequence, list[at.item].sequence);
        if (order == 0)
            add_pair(aligner, alignment, at, 0);
        at = (struct pair){at.turn + (order <= 0), at.item + (order >= 0)};
    }
    return true;
}

static void add_turn(struct turns *turns, struct collective one, int64_t offset, uint32_t id) {
    one.end = max_i64(min_i64(add_capped(one.end, -offset), LATEST_TIME), -LATEST_TIME / 2);
    vec_push(&turns->list, (struct turn){one, id});
}

// Turns `ids` from places into ids. There are never over twice as many turns as at first, which
// keeps the cost linear.
static void merge_turns(struct turns *turns, const struct aligner *aligner, int64_t pairs,
                        uint32_t *ids) {
    struct turns merged = {.first_count = turns->first_count};
    const struct turn *old = aligner->turns, *next = old, *end = old + aligner->turn_count;
    bool grows = pairs < aligner->count && pairs > 0 &&
                 (size_t)(aligner->turn_count + aligner->count - pairs) <= 2 * turns->first_count;
    uint32_t new_id = (uint32_t)aligner->turn_count;
    for (int64_t i = 0, paired = 0, offset = 0; i < aligner->count; i++) {
        for (paired = max_i64(paired, i); paired < aligner->count && ids[paired] == NO_TURN;)
            paired++;
        const struct turn *limit = paired < aligner->count ? old + ids[paired] : end;
        const struct collective *one = &aligner->list[i];
        offset = limit < end ? aligner->list[paired].end - limit->seen.end : offset;
        bool by_number = one->sequence != UNKNOWN;
        while (grows && next < limit + (i == paired) &&
               (i == paired || (by_number ? next->seen.sequence < one->sequence
                                          : next->seen.end / 2 < one->end / 2 - offset / 2)))
            vec_push(&merged.list, *next++);
        if (i == paired)
            ids[i] = limit->id;
        else if (grows)
            add_turn(&merged, *one, offset, ids[i] = new_id++);
    }
    if (!grows)
        return;
    while (next < end)
        vec_push(&merged.list, *next++);
    vec_free(&turns->list);
    *turns = merged;
}

bool align_collectives(struct turns *turns, const struct collective *list, size_t count,
                       uint32_t *ids) {
    if (turns->list.count == 0) {
        turns->first_count = count;
        for (uint32_t i = 0; i < count; i++)
            vec_push(&turns->list, (struct turn){list[i], ids[i] = i});
        return false;
    }
    const struct collective *first = &turns->list.items[0].seen,
                            *last = &vec_last(&turns->list).seen;
    double interval = fabs((double)last->end - (double)first->end) / (double)turns->list.count;
    struct aligner aligner = {turns->list.items, list, (int64_t)turns->list.count, (int64_t)count,
                              fmax(interval / 2, 1)};
    OWNED uint32_t *places = allocate(count, sizeof *places);
    struct alignment found = {ids}, timed = {places};
    clear(&aligner, &found);
    clear(&aligner, &timed);
    bool takes_times = false;
    if (!align_by_sequence(&aligner, &found)) {
        if (!align_in_order(&aligner, &found))
            clear(&aligner, &found);
        takes_times = misfit(&aligner, &found, 0) > 0 && align_by_time(&aligner, &timed) &&
                      is_better(&aligner, &timed, &found) && timed.pairs * 2 > found.pairs;
    }
    if (takes_times)
        memcpy(ids, places, count * sizeof *ids);
    merge_turns(turns, &aligner, takes_times ? timed.pairs : found.pairs, ids);
    return takes_times;
}
