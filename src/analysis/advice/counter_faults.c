// Faults inside kernels, from their hardware counters.
#include "analysis/advice/counter_faults.h"

#include "analysis/advice/rule.h"
#include "analysis/kernel/limiter.h"

static const struct {
    const char *kind, *headline;
} wording[FAULT_KINDS] = {
    [FAULT_UNCOALESCED] = {"uncoalesced_access", "global accesses waste sectors"},
    [FAULT_BANK_CONFLICTS] = {"bank_conflicts", "shared-memory accesses collide on banks"},
    [FAULT_SPILLS] = {"register_spills", "kernels spill registers to memory"},
    [FAULT_LOCAL_ARRAY] = {"local_array", "arrays live in local memory, not in registers"},
    [FAULT_TAIL] = {"tail_effect", "multiprocessors idle while the last blocks finish"},
    [FAULT_DIVERGENCE] = {"divergence", "warps run with many of their threads idle"},
    [FAULT_FP64] = {"fp64_math", "double precision runs on a GPU that is slow at it"},
    [FAULT_NO_TENSOR_CORES] = {"unused_tensor_cores", "matrix products run without tensor cores"},
};

GROUP(diagnosed_shape, NUMBERS(kernel, blocks, threads), KEPT(row_id, launch),
      KEPT(struct diagnosis, diagnosis));

void diagnose_kernels(const struct selection *selection, struct counter_faults *faults) {
    const struct profile *profile = selection->profile;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    struct error unused; // only asking for one launch can fail
    select_measured(selection, UNKNOWN, &launches, &unused);
    size_t count;
    OWNED struct measured_group *groups = group_measured(profile, &launches.rows, &count);
    *faults = (struct counter_faults){0};
    faults->by_kernel = count ? NEW(struct diagnosed_shape *, profile->kernels.count) : NULL;
    for (size_t i = 0; i < count; i++) {
        row_id launch = groups[i].typical, kernel = profile->measured.kernel[launch];
        struct readings readings = readings_of(profile, launch);
        struct config config = config_at(profile, profile->measured.config[launch]);
        struct diagnosed_shape *shape =
            group_at(&faults->shapes, diagnosed_shape, kernel, config_blocks(&config),
                     config_threads_per_block(&config), launch,
                     diagnose(&readings, find_limiter(&readings).bound == BOUND_LATENCY));
        faults->by_kernel[kernel] = faults->by_kernel[kernel] ?: shape;
    }
}

void counter_faults_free(struct counter_faults *faults) {
    aggregate_free(&faults->shapes);
    free(faults->by_kernel);
}

// A launch of a shape that was not measured goes by its kernel's costliest.
static const struct diagnosed_shape *shape_of(const struct advisor *advisor, row_id work,
                                              bool *is_exact) {
    struct counter_faults *faults = advisor->counter_faults;
    row_id kernel = advisor->profile->work.kernel[work];
    if (!faults->by_kernel || kernel == NO_ROW || !faults->by_kernel[kernel])
        return NULL;
    struct config config = config_at(advisor->profile, advisor->profile->work.config[work]);
    const struct diagnosed_shape *own =
        find_group(&faults->shapes, diagnosed_shape, kernel, config_blocks(&config),
                   config_threads_per_block(&config));
    *is_exact = own != NULL;
    return own ?: faults->by_kernel[kernel];
}

const struct diagnosis *work_diagnosis(const struct advisor *advisor, row_id work) {
    const struct diagnosed_shape *shape = shape_of(advisor, work, &(bool){false});
    return shape ? &shape->diagnosis : NULL;
}

bool has_counter_fault(const struct advisor *advisor, row_id work) {
    const struct diagnosis *diagnosis = work_diagnosis(advisor, work);
    for (enum fault_kind kind = 0; diagnosis && kind < FAULT_KINDS; kind++)
        if (diagnosis->of[kind].saving >= 0.2)
            return true;
    return false;
}

// A tail belongs to one size of grid; the other faults belong to the code.
static const struct diagnosed_shape *shape_with(const struct advisor *advisor, row_id work,
                                                enum fault_kind kind) {
    bool is_exact = false;
    const struct diagnosed_shape *shape = shape_of(advisor, work, &is_exact);
    return shape && shape->diagnosis.of[kind].saving > 0 && (is_exact || kind != FAULT_TAIL) ? shape
                                                                                             : NULL;
}

static const char *describe_cap(struct advisor *advisor, const struct fault *fault) {
    if (!fault->next_limit)
        return fault->eases_limit ? "" : " That is not what limits it, so expect less.";
    return say(advisor,
               fault->eases_limit ? " The next limit is %s, now at %s of peak."
                                  : " But the limit is %s, at %s of peak, so expect little.",
               fault->next_limit, show_percent(fault->next_limit_pct).text);
}

static void point_at_line(struct advisor *advisor, row_id launch, cost_set costs,
                          struct finding *finding) {
    SCOPED(launch_code_free) struct launch_code code;
    SCOPED(text_free) struct text place = {0};
    measure_code(advisor->profile, launch, &code);
    double percent = add_costliest_place(&place, &code, costs);
    if (isnan(percent))
        return;
    finding->place = say(advisor, "%s", place.bytes);
    finding->evidence = say(advisor, "%s The place below has %s of it.", finding->evidence,
                            show_percent(percent).text);
    finding->verb = "source";
    finding->argument = NULL;
    finding->options = say(advisor, "--launch %u", launch);
}

bool find_counter_fault(struct advisor *advisor, struct finding *finding) {
    enum fault_kind kind = 0;
    while (kind < FAULT_KINDS && !equals(wording[kind].kind, finding->kind))
        kind++;
    if (kind == FAULT_KINDS || !advisor->counter_faults->by_kernel)
        return false;
    SCOPED(gains_free) struct gains gains = {0};
    FOR_EACH_SELECTED(row, advisor->selection) {
        const struct diagnosed_shape *shape = shape_with(advisor, row, kind);
        if (shape)
            gain_on_launch(advisor, &gains, row, 1 - shape->diagnosis.of[kind].saving);
    }
    if (!gains.largest)
        return false;
    blame_largest_gain(advisor, &gains, "inspect", finding);
    const struct diagnosed_shape *shape = shape_with(advisor, finding->work, kind);
    const struct fault *fault = &shape->diagnosis.of[kind];
    advisor->sureness = fault->eases_limit ? 0.5 : 0;
    finding->headline = wording[kind].headline;
    finding->fix = fault->fix;
    finding->evidence = say(advisor, "%s. %s", largest_gain_time(advisor, &gains), fault->cause);
    point_at_line(advisor, shape->launch, fault->costs, finding);
    finding->evidence = say(advisor, "%s%s%s", finding->evidence, describe_cap(advisor, fault),
                            other_gains(advisor, &gains));
    return true;
}

static bool is_capped_by_bound(const struct advisor *advisor, const struct finding *finding) {
    bool is_counted = equals(finding->kind, "low_occupancy");
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
        is_counted |= equals(wording[kind].kind, finding->kind);
    return is_counted && finding->work != NO_ROW && work_diagnosis(advisor, finding->work);
}

// Each fix in a kernel may run into the same next limit, so their savings cannot be combined.
static void mark_overlaps(const struct advisor *advisor, struct findings *findings) {
    const row_id *kernels = advisor->profile->work.kernel;
    VEC_EACH(one, &findings->list)
        VEC_EACH(other, &findings->list)
            if (one != other && is_capped_by_bound(advisor, one) &&
                is_capped_by_bound(advisor, other) && kernels[one->work] == kernels[other->work]) {
                add_overlap(one, other->kind);
                findings->joint_saving = UNKNOWN;
            }
}

void note_bound(const struct advisor *advisor, struct findings *findings) {
    const struct diagnosed_shape *shape =
        groups_as_added(&advisor->counter_faults->shapes, diagnosed_shape).items[0];
    if (!shape)
        return;
    mark_overlaps(advisor, findings);
    struct readings readings = readings_of(advisor->profile, shape->launch);
    struct limiter limiter = find_limiter(&readings);
    SCOPED(text_free) struct text why = {0};
    if (findings->list.count == 0) {
        text_add(&why, " ");
        explain_limiter(&why, &readings, &limiter);
    }
    if (limiter.bound != BOUND_UNKNOWN)
        vec_push(&findings->notes,
                 say(advisor, "%s, the costliest kernel with counters, is %s bound (%s).%s",
                     measured_label(advisor->profile, shape->launch), bound_name(limiter.bound),
                     limiter.unit, text_string(&why)));
}
