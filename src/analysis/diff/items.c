// Kernels, operators and stages, paired across the two sides.
#include "analysis/diff/comparison.h"
#include "base/sort.h"

GROUP(item_place, TEXTS(name, inputs), KEPT(size_t, index));

static struct item *item_for(item_list *items, struct aggregate *places, const char *name,
                             const char *inputs) {
    size_t index = group_at(places, item_place, name, inputs, items->count)->index;
    if (index == items->count)
        vec_push(items, (struct item){.name = name, .short_name = name, .inputs = inputs});
    return &items->items[index];
}

static bool has_same_shapes(const struct item *item) {
    const struct item_side *before = &item->on[BEFORE], *after = &item->on[AFTER];
    bool same = before->shapes.count == after->shapes.count;
    for (size_t i = 0; same && i < before->shapes.count; i++)
        same = same_text(before->shapes.items[i]->shape, after->shapes.items[i]->shape);
    return same;
}

// Shapes that take different times are no noise. Where both sides have the same ones, each is
// estimated by itself, and they are mixed as on the side before.
static void estimate_launches(struct item *item) {
    bool by_shape = has_same_shapes(item);
    struct estimate mixed[SIDES] = {0};
    for (enum side side = BEFORE; side < SIDES; side++) {
        struct item_side *on = &item->on[side];
        struct moments all = {0};
        for (size_t i = 0; i < on->shapes.count; i++) {
            struct moments shape = moments_of(&on->shapes.items[i]->durations);
            all = moments_join(all, shape);
            if (by_shape)
                estimate_add(&mixed[side], mean_of(shape, shape.count),
                             (double)item->on[BEFORE].shapes.items[i]->durations.count /
                                 (double)item->on[BEFORE].launches);
        }
        on->per_launch = mean_of(all, all.count);
    }
    if (by_shape && is_tested(mixed[BEFORE]) && is_tested(mixed[AFTER]))
        for (enum side side = BEFORE; side < SIDES; side++)
            item->on[side].per_launch = mixed[side];
}

static void add_item_steps(const struct comparison *comparison, enum side side,
                           struct item_steps *steps, struct item_side *on) {
    const struct batch *batches = comparison->batches.items;
    size_t count = comparison->batches.count;
    size_t at = PARTITION_POINT(i, 0, count,
                                batches[i].on[side]->phase != steps->phase
                                    ? batches[i].on[side]->phase < steps->phase
                                    : batches[i].on[side]->size < steps->size);
    if (at == count || batches[at].on[side]->phase != steps->phase ||
        batches[at].on[side]->size != steps->size)
        return;
    const struct batch *batch = &batches[at];
    on->is_stepped = true;
    on->launches_per_step +=
        batch->weight * (double)steps->launches / (double)batch->on[side]->steps;
    estimate_add(&on->per_step, batch_mean(comparison, batch, side, &steps->durations),
                 batch->weight);
}

static bool is_shared(const struct item *item) {
    return item->on[BEFORE].launches > 0 && item->on[AFTER].launches > 0;
}

static void judge(struct item *item, bool by_step) {
    const struct item_side *before = &item->on[BEFORE], *after = &item->on[AFTER];
    item->change = by_step ? change_between(before->per_step, after->per_step)
                           : change_between(before->per_launch, after->per_launch);
    item->effect = item->change.after - item->change.before;
    if (!by_step)
        item->effect *= (double)(before->launches ? before->launches : after->launches);
    if (!is_shared(item)) {
        item->change.percent = item->change.low_pct = item->change.high_pct = NAN;
        item->change.verdict = before->launches ? VERDICT_GONE : VERDICT_NEW;
    } else if (by_step && !before->is_stepped && !after->is_stepped) {
        item->change.verdict = VERDICT_UNKNOWN;
    }
}

// What may be noise comes after what is not.
static int by_effect(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    int order = (a->change.verdict == VERDICT_NOISE) - (b->change.verdict == VERDICT_NOISE);
    if (!order)
        order = (fabs(a->effect) < fabs(b->effect)) - (fabs(a->effect) > fabs(b->effect));
    if (!order)
        order = compare_i64(b->on[BEFORE].total, a->on[BEFORE].total);
    if (!order)
        order = strcmp(a->name ? a->name : "", b->name ? b->name : "");
    return order ? order : strcmp(a->inputs ? a->inputs : "", b->inputs ? b->inputs : "");
}

item_list match_items(const struct comparison *comparison, enum item_kind kind, bool by_step,
                      bool by_inputs) {
    item_list items = {0};
    SCOPED(aggregate_free) struct aggregate places = {0};
    for (enum side side = BEFORE; side < SIDES; side++) {
        FOR_EACH_GROUP(shape, sorted_groups(comparison->aggregates[side], item_samples)) {
            if (shape->kind != kind || shape->durations.count <= 0)
                continue;
            struct item_side *on =
                &item_for(&items, &places, shape->name, by_inputs ? shape->shape : NULL)->on[side];
            vec_push(&on->shapes, shape);
            add_to(&on->launches, shape->durations.count);
            add_to(&on->total, shape->durations.total);
        }
        if (!by_step)
            continue;
        FOR_EACH_GROUP(steps, sorted_groups(comparison->aggregates[side], item_steps))
            if (steps->kind == kind && steps->by_shape == by_inputs)
                add_item_steps(comparison, side, steps,
                               &item_for(&items, &places, steps->name, steps->shape)->on[side]);
    }
    if (kind == ITEM_KERNEL)
        pair_successors(comparison, &items);
    VEC_EACH(item, &items) {
        estimate_launches(item);
        for (struct item_side *on = item->on; on < item->on + SIDES; on++)
            if (on->is_stepped && !is_tested(on->per_step)) // its launches are the only repeats
                on->per_step = rescaled(on->per_launch, on->per_step.value);
        judge(item, by_step);
    }
    vec_sort(&items, by_effect);
    return items;
}

void items_free(item_list *items) {
    VEC_EACH(item, items)
        for (enum side side = BEFORE; side < SIDES; side++)
            vec_free(&item->on[side].shapes);
    vec_free(items);
}

double shared_share(const item_list *items) {
    double shared = 0, all = 0;
    VEC_EACH(item, items) {
        all += (double)item->on[BEFORE].total;
        shared += is_shared(item) ? (double)item->on[BEFORE].total : 0;
    }
    return all > 0 ? shared / all : NAN;
}

double work_ratio(const item_list *items) {
    double work[SIDES] = {0};
    VEC_EACH(item, items)
        for (enum side side = BEFORE; side < SIDES && is_shared(item); side++)
            work[side] += item->on[BEFORE].per_launch.value * (double)item->on[side].launches;
    return shared_share(items) > 0.1 ? work[AFTER] / work[BEFORE] : NAN;
}

void add_items(const item_list *items, bool by_step, double ratio, struct estimate sums[SIDES]) {
    VEC_EACH(item, items) {
        const struct item_side *before = &item->on[BEFORE], *after = &item->on[AFTER];
        double launches =
            before->launches ? (double)before->launches : (double)after->launches / ratio;
        for (enum side side = BEFORE; side < SIDES; side++)
            estimate_add(&sums[side], by_step ? item->on[side].per_step : item->on[side].per_launch,
                         by_step ? 1 : launches);
    }
}
