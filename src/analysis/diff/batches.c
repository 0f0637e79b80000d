// An inference engine's steps are only compared with their like: the same phase and batch size.
#include "analysis/diff/comparison.h"

static const struct like_steps *like_on(const struct comparison *comparison, enum side side,
                                        const struct like_steps *other) {
    return find_group(comparison->aggregates[side], like_steps, other->phase, other->size);
}

void match_batches(struct comparison *comparison) {
    double steps = 0;
    FOR_EACH_GROUP(before, sorted_groups(comparison->aggregates[BEFORE], like_steps)) {
        const struct like_steps *after = like_on(comparison, AFTER, before);
        if (after)
            vec_push(&comparison->batches, (struct batch){{before, after}});
        steps += after ? (double)before->steps : 0;
    }
    VEC_EACH(batch, &comparison->batches)
        batch->weight = (double)batch->on[BEFORE]->steps / steps;
}

static double mean_tokens(const struct like_steps *like) {
    return (double)like->tokens / (double)like->steps;
}

struct estimate batch_mean(const struct comparison *comparison, const struct batch *batch,
                           enum side side, struct durations *durations) {
    const struct like_steps *like = batch->on[side];
    struct moments present = moments_of(durations);
    struct moments absent = {.count = (double)like->steps - present.count};
    struct estimate mean = {0};
    bool has_tokens = like->tokens > 0 && batch->on[BEFORE]->tokens > 0;
    estimate_add(
        &mean,
        mean_of(moments_join(present, absent), independent_steps(comparison, side, like->steps)),
        has_tokens ? mean_tokens(batch->on[BEFORE]) / mean_tokens(like) : 1);
    return mean;
}

static struct durations *part_of(const struct comparison *comparison, enum side side,
                                 const struct like_steps *like, enum part_of_time part) {
    return &group_at(comparison->aggregates[side], step_part, part, like->phase, like->size)
                ->durations;
}

static struct estimate part_mean(const struct comparison *comparison, const struct batch *batch,
                                 enum side side, enum part_of_time part) {
    return batch_mean(comparison, batch, side, part_of(comparison, side, batch->on[side], part));
}

struct estimate step_mean(const struct comparison *comparison, enum side side,
                          enum part_of_time part) {
    struct estimate mean = {0};
    VEC_EACH(batch, &comparison->batches)
        estimate_add(&mean, part_mean(comparison, batch, side, part), batch->weight);
    return mean;
}

// clang-format off
#define BATCH_COLUMNS                                                                              \
    {"before_steps", COLUMN_COUNT}, {"after_steps", COLUMN_COUNT},                                 \
    {"before_per_step_ns", COLUMN_NS, OPTIONAL}, {"after_per_step_ns", COLUMN_NS, OPTIONAL},       \
    {"before_per_token_ns", COLUMN_NS, SPARSE}, {"after_per_token_ns", COLUMN_NS, SPARSE},         \
    CHANGE_COLUMNS
// clang-format on

// Batches of one phase, mixed as on the side before.
static void table_batches(struct table *table, const struct comparison *comparison,
                          const struct batch *first, const struct batch *end) {
    struct estimate sums[SIDES] = {0};
    int64_t steps[SIDES] = {0}, tokens = 0;
    for (const struct batch *batch = first; batch < end; batch++) {
        add_to(&tokens, batch->on[BEFORE]->tokens);
        for (enum side side = BEFORE; side < SIDES; side++) {
            steps[side] += batch->on[side]->steps;
            estimate_add(&sums[side], part_mean(comparison, batch, side, TIME_WHOLE),
                         (double)batch->on[BEFORE]->steps);
        }
    }
    for (enum side side = BEFORE; side < SIDES; side++)
        table_int(table, steps[side]);
    for (enum side side = BEFORE; side < SIDES; side++)
        table_int(table, whole(sums[side].value / (double)steps[BEFORE]));
    for (enum side side = BEFORE; side < SIDES; side++)
        table_int(table, tokens ? whole(sums[side].value / (double)tokens) : UNKNOWN);
    struct change change = change_between(sums[BEFORE], sums[AFTER]);
    table_change(table, &change, true);
}

static void note_unmatched(const struct comparison *comparison) {
    int64_t left[SIDES] = {comparison->facts[BEFORE].steps, comparison->facts[AFTER].steps};
    VEC_EACH(batch, &comparison->batches)
        for (enum side side = BEFORE; side < SIDES; side++)
            left[side] -= batch->on[side]->steps;
    result_note(comparison->result,
                "Steps are compared with those of the same phase and batch size, and mixed as in "
                "the run before.");
    if (left[BEFORE] + left[AFTER] > 0)
        result_note(comparison->result,
                    "Left out, with no like batch on the other side: %s of %s steps before, and %s "
                    "of %s after.",
                    show_count(left[BEFORE]).text, show_count(comparison->facts[BEFORE].steps).text,
                    show_count(left[AFTER]).text, show_count(comparison->facts[AFTER].steps).text);
}

void list_batches(const struct comparison *comparison) {
    static const struct column phase_columns[] = {{"phase", COLUMN_TEXT}, BATCH_COLUMNS};
    static const struct column batch_columns[] = {
        {"phase", COLUMN_TEXT}, {"size", COLUMN_COUNT}, BATCH_COLUMNS};
    if (!comparison->by_step || !vec_last(&comparison->batches).on[BEFORE]->phase)
        return;
    const struct batch *start = comparison->batches.items, *end = start + comparison->batches.count;
    struct table *table =
        result_table(comparison->result, "phases", "Phases, at like batches", phase_columns);
    for (const struct batch *first = start, *next = start; first < end; first = next) {
        while (next < end && next->on[BEFORE]->phase == first->on[BEFORE]->phase)
            next++;
        table_text(table, phase_name(first->on[BEFORE]->phase));
        table_batches(table, comparison, first, next);
    }
    table = result_table(comparison->result, "batches", "Batches", batch_columns);
    table->text_limit = 10;
    table->folds = true;
    for (const struct batch *batch = start; batch < end; batch++) {
        table_text(table, phase_name(batch->on[BEFORE]->phase));
        table_int(table, batch->on[BEFORE]->size);
        table_batches(table, comparison, batch, batch + 1);
    }
    note_unmatched(comparison);
}
