// The distances at which short stretches recur suggest periods. For each, the longest exact
// repetition gives a pattern, and the sequence is aligned with that pattern repeated without end.
#include "analysis/layers/repeats.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"
#include "link/alignment.h"

enum { FEWEST_REPEATS = 3, FEWEST_LAYERS = 8, PERIODS_TRIED = 8 };

struct sequence {
    const uint32_t *symbols;
    const int64_t *times;
    const bool *may_lead;
    size_t count;
};

static struct sequence part_of(struct sequence whole, size_t first, size_t end) {
    return (struct sequence){whole.symbols + first, whole.times + first, whole.may_lead + first,
                             end - first};
}

static double time_of(struct sequence sequence) {
    double time = 0;
    for (size_t i = 0; i < sequence.count; i++)
        time += (double)sequence.times[i];
    return time;
}

static void run_free(struct run *run) {
    vec_free(&run->pattern);
    vec_free(&run->members);
}

// In rising order. The caller frees them.
static int64_t *likely_periods(struct sequence sequence, size_t *count) {
    static const size_t lengths[] = {3, 12, 48};
    size_t limit = sequence.count * 2 / 5 + 1;
    OWNED int64_t *votes = NEW(int64_t, limit);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        SCOPED(map_free) struct map last_seen = {0};
        for (size_t at = 0; at + lengths[i] <= sequence.count; at++) {
            uint32_t *last = map_at(
                &last_seen, hash_bytes(sequence.symbols + at, lengths[i] * sizeof(uint32_t)));
            if (*last != MAP_ABSENT && at - *last > 1 && at - *last < limit)
                votes[at - *last]++;
            *last = (uint32_t)at;
        }
    }
    OWNED uint32_t *most = largest_values(votes, limit, PERIODS_TRIED, count);
    while (*count > 0 && votes[most[*count - 1]] == 0)
        --*count;
    int64_t *periods = NEW(int64_t, *count);
    for (size_t i = 0; i < *count; i++)
        periods[i] = most[i];
    sort_integers(periods, *count);
    return periods;
}

// The start of the costliest stretch that is the same one period on, or SIZE_MAX. One kernel over
// and over is no pattern.
static size_t find_seed(struct sequence sequence, size_t period) {
    size_t best = SIZE_MAX;
    double most = -1;
    for (size_t first = 0, end = 0; first + period < sequence.count; first = ++end) {
        bool varies = false;
        for (; end + period < sequence.count &&
               sequence.symbols[end] == sequence.symbols[end + period];
             end++)
            varies |= sequence.symbols[end] != sequence.symbols[first];
        double time = time_of(part_of(sequence, first, end));
        if (varies && (end - first) * 2 >= period && time > most)
            best = first, most = time;
    }
    return best;
}

// The sequence against the endless pattern.
struct alignment {
    size_t period, length;
    uint32_t *pattern;
    row_id *member; // by place in `pattern`: an index into the sequence, or NO_ROW
    int64_t *score; // the sum over all places before each
};

static void alignment_free(struct alignment *alignment) {
    free(alignment->pattern);
    free(alignment->member);
    free(alignment->score);
}

// So a repeat counts if it has over three fifths of the pattern, and little else.
static struct alignment align_with_pattern(struct sequence sequence, size_t seed, size_t period) {
    enum { MATCHED = 2, MISSING = -3, ADDED = -1 };
    size_t origin = ((seed + seed / 2) / period + 2) * period;
    size_t length = origin + (sequence.count - seed) * 3 / 2 + period;
    struct alignment aligned = {period, length, NEW(uint32_t, length), NEW(row_id, length),
                                NEW(int64_t, length + 1)};
    for (size_t place = 0; place < length; place++) {
        aligned.pattern[place] = sequence.symbols[seed + place % period];
        aligned.member[place] = NO_ROW;
    }
    OWNED row_id *matches = NEW(row_id, sequence.count);
    align_around(
        (struct strand){sequence.symbols, sizeof(uint32_t), (ptrdiff_t)seed,
                        (ptrdiff_t)sequence.count},
        (struct strand){aligned.pattern, sizeof(uint32_t), (ptrdiff_t)origin, (ptrdiff_t)length},
        matches);
    for (row_id i = 0; i < sequence.count; i++)
        if (matches[i] != NO_ROW)
            aligned.member[matches[i]] = i;
    row_id last = NO_ROW;
    for (size_t place = 0; place < length; place++) {
        row_id member = aligned.member[place];
        int64_t added = member == NO_ROW || last == NO_ROW ? 0 : member - last - 1;
        aligned.score[place + 1] =
            aligned.score[place] + (member == NO_ROW ? MISSING : MATCHED) + ADDED * added;
        last = member == NO_ROW ? last : member;
    }
    return aligned;
}

// Tries each place at which a repeat may begin, for the repeats in a row with the best score.
static struct run cut_into_repeats(struct sequence sequence, const struct alignment *aligned) {
    size_t period = aligned->period, best_first = 0, best_end = 0;
    const int64_t *score = aligned->score;
    int64_t best = 0;
    for (size_t turn = 0; turn < period; turn++) {
        for (size_t first = turn, end = turn + period; end <= aligned->length; end += period) {
            if (score[end - period] <= score[first])
                first = end - period;
            row_id leader = aligned->member[first];
            int64_t merit =
                2 * (score[end] - score[first]) + (leader != NO_ROW && sequence.may_lead[leader]);
            if (merit > best || (merit == best && first < best_first))
                best = merit, best_first = first, best_end = end;
        }
    }
    struct run run = {0};
    for (size_t place = best_first; place < best_end; place++) {
        run.repeats += (place - best_first) % period == 0;
        if (place < best_first + period)
            vec_push(&run.pattern, aligned->pattern[place]);
        vec_push(&run.members, aligned->member[place]);
    }
    return run;
}

static double matched_time(struct sequence sequence, const struct run *run) {
    double time = 0;
    VEC_EACH(member, &run->members)
        time += *member == NO_ROW ? 0 : (double)sequence.times[*member];
    return time;
}

// From the first of some members to after the last.
static struct row_span span_of(const row_id *members, size_t count) {
    struct row_span span = {0};
    for (size_t i = 0; i < count; i++)
        if (members[i] != NO_ROW)
            span = (struct row_span){span.end ? span.first : members[i], members[i] + 1};
    return span;
}

// The time that it explains, counting less where many kernels are missing or added; 0 if too many.
static double merit_of(struct sequence sequence, const struct run *run, size_t *misfits) {
    static const double GOOD_FIT = 0.9, LEAST_FIT = 0.75;
    struct row_span span = span_of(run->members.items, run->members.count);
    size_t matched = 0;
    VEC_EACH(member, &run->members)
        matched += *member != NO_ROW;
    *misfits = run->members.count + span.end - span.first - 2 * matched;
    double fit = (double)matched / (double)(matched + *misfits);
    return run->repeats < FEWEST_REPEATS || fit < LEAST_FIT
               ? 0
               : matched_time(sequence, run) * fmin(fit / GOOD_FIT, 1);
}

// A longer period must explain clearly more, as it does where two kinds of layer alternate. Of two
// that cut the same repeats, the one that fits better is kept. So is that of whole passes, whose
// layers would else be counted together.
static struct run best_run(struct sequence sequence) {
    static const double CLEARLY_MORE = 1.03;
    size_t count, fewest_misfits = 0, shortest = 0;
    OWNED int64_t *periods = likely_periods(sequence, &count);
    struct run best = {0};
    double most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t seed = find_seed(sequence, (size_t)periods[i]), misfits;
        if (seed == SIZE_MAX)
            continue;
        SCOPED(alignment_free)
        struct alignment aligned = align_with_pattern(sequence, seed, (size_t)periods[i]);
        SCOPED(run_free) struct run run = cut_into_repeats(sequence, &aligned);
        double merit = merit_of(sequence, &run, &misfits);
        shortest = shortest || merit == 0 ? shortest : run.pattern.count;
        bool is_near = merit > most * 0.8 && most > merit * 0.8;
        bool has_passes = is_near && run.pattern.count > FEWEST_LAYERS * shortest &&
                          merit >= most && misfits * 2 < fewest_misfits;
        bool fits_better = misfits == fewest_misfits ? merit > most : misfits < fewest_misfits;
        if (is_near && run.repeats == best.repeats ? fits_better
                                                   : has_passes || merit > most * CLEARLY_MORE) {
            struct run worse = best;
            best = run, run = worse, most = merit, fewest_misfits = misfits;
        }
    }
    return best;
}

static struct row_span repeat_of(const struct run *run, size_t repeat) {
    return span_of(run->members.items + repeat * run->pattern.count, run->pattern.count);
}

// Microbatches and generated tokens repeat too, but each has the model's layers inside it.
static bool repeats_passes(struct sequence sequence, const struct run *run) {
    enum { FEWEST_KERNELS = 4 };
    struct row_span middle = repeat_of(run, run->repeats / 2);
    struct sequence pass = part_of(sequence, middle.first, middle.end);
    SCOPED(run_free) struct run inner = best_run(pass);
    return inner.repeats >= FEWEST_LAYERS && inner.pattern.count >= FEWEST_KERNELS &&
           matched_time(pass, &inner) * 4 >= time_of(pass);
}

// A run must take `least` time, which also bounds how deep the search goes.
static void search(struct sequence whole, size_t first, size_t end, double least, run_list *runs) {
    struct sequence sequence = part_of(whole, first, end);
    if (time_of(sequence) < least)
        return;
    SCOPED(run_free) struct run run = best_run(sequence);
    if (run.repeats == 0 || matched_time(sequence, &run) < least)
        return;
    struct row_span all = span_of(run.members.items, run.members.count);
    search(whole, first, first + all.first, least, runs);
    if (repeats_passes(sequence, &run)) {
        for (size_t repeat = 0; repeat < run.repeats; repeat++) {
            struct row_span pass = repeat_of(&run, repeat);
            search(whole, first + pass.first, first + pass.end, least / (double)run.repeats, runs);
        }
    } else {
        VEC_EACH(member, &run.members)
            *member += *member == NO_ROW ? 0 : (row_id)first;
        vec_push(runs, run);
        run = (struct run){0};
    }
    search(whole, first + all.end, end, least, runs);
}

void find_runs(const uint32_t *symbols, const int64_t *times, const bool *may_lead, size_t count,
               run_list *runs) {
    static const double LEAST_SHARE = 0.02;
    struct sequence sequence = {symbols, times, may_lead, count};
    search(sequence, 0, count, time_of(sequence) * LEAST_SHARE, runs);
}

void run_list_free(run_list *runs) {
    VEC_EACH(run, runs)
        run_free(run);
    vec_free(runs);
}
