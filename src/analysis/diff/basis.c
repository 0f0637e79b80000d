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
void choose_basis(struct comparison *comparison) {
    static const double ALIKE = 0.8;
    step_origin_list before = sorted_groups(comparison->aggregates[BEFORE], step_origin);
    step_origin_list after = sorted_groups(comparison->aggregates[AFTER], step_origin);
    if (!has_one_basis(before) || !has_one_basis(after) ||
        before.items[0]->basis != after.items[0]->basis)
        return;
    enum step_basis basis = before.items[0]->basis;
    if (basis == STEPS_RECORDED) {
        comparison->by_step = comparison->steps_are_recorded = true;
        return;
    }
    struct likeness likeness = likeness_of_steps(comparison);
    bool starts_alike = before.count == 1 && after.count == 1 &&
                        same_text(before.items[0]->marker, after.items[0]->marker);
    comparison->by_step =
        likeness.of_kernels > ALIKE ||
        (starts_alike && (basis == STEPS_FROM_REGION || likeness.of_length > ALIKE));
    if (comparison->by_step)
        result_note(comparison->result,
                    "The captures mark no steps, so they were inferred from a repeating %s; "
                    "`gpuscope steps` lists them.",
                    basis == STEPS_FROM_REGION ? "region" : "sequence of kernels");
}
