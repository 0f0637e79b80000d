// Whether a step means the same on both sides. Where it does not, runs are compared by launch.
#include "analysis/diff/comparison.h"

// Whether a side has steps, and all its ranks found them in one way.
static bool has_one_basis(step_origin_list origins) {
    return origins.count > 0 && origins.items[0]->basis == origins.items[origins.count - 1]->basis;
}

// Both are from 0 to 1, and 1 for steps that launch the same.
struct likeness {
    double of_length, of_kernels;
};

static struct likeness likeness_of_steps(const struct comparison *comparison) {
    item_list kernels = match_items(comparison, ITEM_KERNEL, true, false);
    double before = 0, after = 0, shared = 0;
    VEC_EACH(item, &kernels) {
        before += item->on[BEFORE].launches_per_step;
        after += item->on[AFTER].launches_per_step;
        shared += fmin(item->on[BEFORE].launches_per_step, item->on[AFTER].launches_per_step);
    }
    items_free(&kernels);
    return (struct likeness){fmin(before, after) / fmax(before, after),
                             shared / fmax(before, after)};
}

// A recording can begin anywhere in a cycle of kernels, so steps with different starts may be the
// same. And a cycle may be found once on one side and doubled on the other, so the same start is
// not enough.
static bool cycles_are_alike(const struct comparison *comparison, step_origin_list before,
                             step_origin_list after) {
    static const double ALIKE = 0.8;
    struct likeness likeness = likeness_of_steps(comparison);
    bool starts_alike = before.count == 1 && after.count == 1 &&
                        same_text(before.items[0]->marker, after.items[0]->marker);
    return likeness.of_kernels > ALIKE || (starts_alike && likeness.of_length > ALIKE);
}

void choose_basis(struct comparison *comparison) {
    step_origin_list before = sorted_groups(comparison->aggregates[BEFORE], step_origin);
    step_origin_list after = sorted_groups(comparison->aggregates[AFTER], step_origin);
    if (!has_one_basis(before) || !has_one_basis(after))
        return;
    match_batches(comparison);
    if (comparison->batches.count == 0) {
        result_warn(comparison->result, "different_batches", 1,
                    "the runs have no steps of the same phase and batch size, so their times "
                    "differ for that reason too; record both under the same load");
        return;
    }
    enum step_basis bases[SIDES] = {before.items[0]->basis, after.items[0]->basis};
    comparison->steps_are_marked =
        bases[BEFORE] != STEPS_FROM_KERNELS && bases[AFTER] != STEPS_FROM_KERNELS;
    comparison->by_step =
        comparison->steps_are_marked || cycles_are_alike(comparison, before, after);
    for (enum side side = BEFORE; comparison->by_step && side < SIDES; side++) {
        bool is_both = bases[BEFORE] == bases[AFTER];
        if (bases[side] != STEPS_RECORDED)
            result_note(comparison->result,
                        "%s no steps, so they were inferred from a repeating %s; `gpuscope steps` "
                        "lists them.",
                        is_both          ? "The captures mark"
                        : side == BEFORE ? "The run before marks"
                                         : "The run after marks",
                        bases[side] == STEPS_FROM_REGION ? "region" : "sequence of kernels");
    }
}
