// A rule looks for one kind of fault, and says how its fix would change the timeline.
#pragma once

#include "analysis/advice/findings.h"
#include "analysis/causes/gaps.h"
#include "analysis/causes/host_activity.h"
#include "analysis/flops/rates.h"
#include "analysis/timeline/steps.h"
#include "base/number.h"

// How a place begins where no one piece of code stands out.
#define MANY_PLACES "many places"

struct window {
    int64_t from, to;
};

typedef VEC(struct window) window_list;

struct advisor {
    const struct selection *selection;
    const struct profile *profile;
    const struct dag *dag;
    const struct simulation *recorded;
    const struct path *path; // the critical one, as recorded
    const struct step_list *steps;
    const struct gap_list *gaps;
    const double *busiest_pct; // by kernel: the load of its busiest unit; NAN without counters
    const struct activities *activities;
    int64_t time;
    int64_t least_saving; // anything smaller is not worth a finding
    // Host time that the profiler or an earlier finding explains. In order, but for a rule's own.
    window_list explained;
    size_t settled;        // how many are in order
    struct op_rates rates; // see `op_rates_of`
    struct counter_faults *counter_faults;
    struct origins origins;
    struct arena *arena;
    struct scenario change; // see `change`
    // A rule may set these.
    struct scenario bold; // the most that the fix can do, where `change` is not that already
    double sureness;      // how much of the saving is left under a cautious assumption; 1 at first
    int64_t most_saving;  // where the simulation would promise too much
};

enum rule_flags {
    RULE_NEEDS_TIMELINE = 1 << 0,
    RULE_EXPLAINS_IDLE = 1 << 1, // so it would mislead where GPU work was lost
    RULE_ONE_OFF = 1 << 2,       // later rules are judged on the run without this cost
    RULE_STALLS_HOST = 1 << 3,   // one particular way in which the host falls behind
    RULE_CATCH_ALL = 1 << 4,     // it stands only if fixing those ways still leaves it a saving
    RULE_MAY_PAY_LATER = 1 << 5, // it also stands for what it gains once the host keeps up
};

// `find` makes its fix in `change(advisor)`, and fills all of the finding but its kind and saving.
// It returns false if there is nothing to find.
struct rule {
    const char *kind;
    bool (*find)(struct advisor *advisor, struct finding *finding);
    unsigned flags;
};

bool find_one_off_stall(struct advisor *advisor, struct finding *finding);
bool find_warmup(struct advisor *advisor, struct finding *finding);
bool find_allocator_churn(struct advisor *advisor, struct finding *finding);
bool find_blocking_sync(struct advisor *advisor, struct finding *finding);
bool find_pageable_copy(struct advisor *advisor, struct finding *finding);
bool find_page_faults(struct advisor *advisor, struct finding *finding);
bool find_input_pipeline(struct advisor *advisor, struct finding *finding);
bool find_compilation(struct advisor *advisor, struct finding *finding);
bool find_slow_host_code(struct advisor *advisor, struct finding *finding);
bool find_small_launches(struct advisor *advisor, struct finding *finding);
bool find_fp32_math(struct advisor *advisor, struct finding *finding);
bool find_unfused_attention(struct advisor *advisor, struct finding *finding);
bool find_exposed_communication(struct advisor *advisor, struct finding *finding);
bool find_fusable_chain(struct advisor *advisor, struct finding *finding);
bool find_low_efficiency(struct advisor *advisor, struct finding *finding);
bool find_low_occupancy(struct advisor *advisor, struct finding *finding);
bool find_register_spills(struct advisor *advisor, struct finding *finding);
// Adds the findings that save most. No rule has used `advisor` yet.
void run_rules(const struct advisor *advisor, enum advice_depth depth, struct findings *findings);
// Runs all rules on the selection.
void judge_selection(const struct selection *selection, enum advice_depth depth,
                     struct findings *findings);
// Adds findings about what to record next. `gaps` is empty where there is no timeline.
void find_missing_data(const struct selection *selection, const struct gap_list *gaps,
                       struct findings *findings);
// Whether so much idle time has no cause in the capture that host time cannot be believed either.
bool has_unexplained_idle(const struct gap_list *gaps);

// The rule's scenarios, which start as recorded.
struct scenario *change(struct advisor *advisor);
struct scenario *bold_change(struct advisor *advisor);
// A string that lives as long as the findings.
#define say(advisor, ...) arena_format((advisor)->arena, __VA_ARGS__)
// "aten::item, from train.py(41): step": as much as the capture tells. NULL if that is nothing.
const char *describe_place(struct advisor *advisor, struct place place);
// The same for the code in which most of a path's host time is spent.
const char *describe_host_costs(struct advisor *advisor, const struct path_costs *costs);
// Sets the finding's instance, to a window on the host's clock or to one piece of work.
void point_at_window(const struct advisor *advisor, struct finding *finding, row_id work,
                     struct window window);
void point_at_work(const struct advisor *advisor, struct finding *finding, row_id work);
// Sorts them, and joins those that overlap.
void order_windows(window_list *windows);
// How much of a window earlier findings have explained.
int64_t explained_time(const struct advisor *advisor, struct window window);
// Whether selected work is within the time, and so not before or after the steps.
bool is_in_time(const struct advisor *advisor, row_id work);
// Those of the selection, worked out at the first use. Empty without shapes.
const struct op_rates *op_rates_of(struct advisor *advisor);
// Bytes a nanosecond from pinned memory; `is_measured` says whether the capture shows it.
double pinned_rate(const struct profile *profile, row_id device, bool *is_measured);
// Work that follows on one stream becomes one launch, which takes `duration`.
void fuse_work(struct scenario *scenario, const row_id *rows, size_t count, int64_t duration);
// --from and --to, a little wider than the finding's instance.
const char *window_options(struct advisor *advisor, const struct finding *finding);
// Drops the waits of a call, and of the synchronizations between it and the next launch.
void drop_waits_from(struct scenario *scenario, row_id call);
// Whether a copy is one that `pageable_copy` is about.
bool is_large_pageable_copy(const struct profile *profile, row_id work);

// Kernels whose launches a rule would make faster, and the one that gains most.
// Start one as `SCOPED(gains_free) struct gains gains = {0};`.
struct gains {
    struct kernel_gain {
        int64_t launches, time, gain;
        row_id example; // its longest launch
    } * by_kernel;
    int64_t kernels;
    const struct kernel_gain *largest;
};

// Scales a launch's duration by `factor`.
void gain_on_launch(struct advisor *advisor, struct gains *gains, row_id work, double factor);
// Points the finding at the largest gain, and at `verb` for its kernel.
void blame_largest_gain(struct advisor *advisor, const struct gains *gains, const char *verb,
                        struct finding *finding);
// "gemm takes 3.00 ms in 12 launches", of the kernel that gains most.
const char *largest_gain_time(struct advisor *advisor, const struct gains *gains);
// " 2 more kernels are like it.", or "".
const char *other_gains(struct advisor *advisor, const struct gains *gains);
void gains_free(struct gains *gains);

// Library kernels of these families trade occupancy and registers for speed on purpose.
static inline bool is_tuned_family(enum family family) {
    return family == FAMILY_GEMM || family == FAMILY_ATTENTION || family == FAMILY_CONVOLUTION ||
           family == FAMILY_COMMUNICATION;
}

// Whether a launch leaves at least half of the multiprocessors without a block.
bool has_too_few_blocks(const struct profile *profile, row_id work);
// Whether the compiler ran out of registers for a launch, or very likely did.
bool launch_spills(const struct advisor *advisor, row_id work);

// Names another kind once, if there is room.
void add_overlap(struct finding *finding, const char *kind);

// The rule that compares ranks. It also corrects what the others found in each rank alone.
void add_straggler_finding(struct aggregate *aggregate, struct findings *findings);
