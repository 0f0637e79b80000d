// Two aggregates side by side: the state that the parts of a diff share.
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/diff/estimate.h"
#include "analysis/diff/sections.h"

enum side { BEFORE, AFTER, SIDES };

// A kernel, an operator or a stage on one side.
struct item_side {
    VEC(struct item_samples *) shapes;
    int64_t launches, total;
    struct estimate per_launch, per_step;
    double launches_per_step;
    bool is_stepped; // it ran in a step that is compared
};

struct item {
    const char *name, *short_name; // of a renamed kernel, the second has both its short names
    const char *after_name;        // of a renamed kernel; else NULL
    const char *inputs;            // of an operator
    struct item_side on[SIDES];
    struct change change; // per step, or else per launch
    double effect;        // the time that the change adds to a step, or else to the run before
};

typedef VEC(struct item) item_list;

// Steps of one phase and size of batch, which both sides have.
struct batch {
    const struct like_steps *on[SIDES];
    double weight; // its share of the steps before, among these
};

struct comparison {
    struct aggregate *aggregates[SIDES];
    struct facts facts[SIDES];
    bool by_step;          // both sides have steps, and the same thing is meant by one
    bool steps_are_marked; // on both, by a range
    VEC(struct batch) batches;
    bool ops_say_more; // most kernels are new, as on another GPU, but most operators are not
    bool is_of_chosen_kernels; // by a filter or a counter collector: not of a whole program
    item_list kernels, others, ops, stages;
    struct result *result;
};

// How many of a side's steps are independent: its ranks wait for each other, so only one rank's.
static inline double independent_steps(const struct comparison *comparison, enum side side,
                                       int64_t steps) {
    return (double)steps / (double)max_i64(comparison->facts[side].processes, 1);
}

// Sets `batches`, `by_step` and `steps_are_marked`.
void choose_basis(struct comparison *comparison);
void match_batches(struct comparison *comparison);
// The mean over a batch's steps, scaled to the tokens of the side before. A step that `durations`
// lacks counts as 0.
struct estimate batch_mean(const struct comparison *comparison, const struct batch *batch,
                           enum side side, struct durations *durations);
// The mean of a part of a step, with batches mixed as on the side before.
struct estimate step_mean(const struct comparison *comparison, enum side side,
                          enum part_of_time part);
// Adds the tables "phases" and "batches", if the steps are an inference engine's.
void list_batches(const struct comparison *comparison);

// Pairs the items of one kind by name, and with `by_inputs` by their shapes too.
// The list is ranked by the size of the effect.
item_list match_items(const struct comparison *comparison, enum item_kind kind, bool by_step,
                      bool by_inputs);
// Makes one item of each kernel that is gone and the new one that takes its place.
void pair_successors(const struct comparison *comparison, item_list *kernels);
static inline const char *name_on(const struct item *item, enum side side) {
    return side == AFTER && item->after_name ? item->after_name : item->name;
}
void items_free(item_list *items);
// The part of the time before, from 0 to 1, that is in items which both sides have. NAN for none.
double shared_share(const item_list *items);
// How much work the side after did for each unit before, weighing launches by their time before.
double work_ratio(const item_list *items);
// Adds what the items take on each side: in a step, or else for the launches of the side before.
void add_items(const item_list *items, bool by_step, double ratio, struct estimate sums[SIDES]);

// Warns of each thing that makes the sides incomparable.
void warn_of_differences(const struct comparison *comparison);
// Adds the table "totals", the verdict and the gate's. Returns whether the gate fails.
bool compare_totals(const struct comparison *comparison, const struct diff_options *options,
                    bool lacks_a_side);
// Adds the table "metrics", if both sides have counters.
bool compare_metrics(const struct comparison *comparison, const word_list *patterns,
                     struct error *error);
