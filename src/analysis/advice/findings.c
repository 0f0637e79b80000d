// Gathers what the rules go by, and ranks what they find.
#include "analysis/advice/counter_faults.h"
#include "analysis/advice/rule.h"
#include "analysis/kernel/limiter.h"
#include "base/parallel.h"

enum { LEAST_PERCENT = 2, LEAST_SAVING = 20000 };

static void describe_run(const struct simulation *recorded, const struct path *path,
                         struct findings *findings) {
    const struct dag *dag = recorded->scenario->dag;
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(dag->selection, path, false, &costs);
    SCOPED(text_free) struct text limit = {0};
    describe_limit(&limit, path, &costs);
    findings->limit = dag->is_timeline && !profile_has_loss(dag->profile, "missing_gpu_work")
                          ? arena_string(&findings->arena, limit.bytes)
                          : NULL;
    SCOPED(result_free) struct result notes = {0};
    findings->basis = describe_time(recorded, &findings->arena);
    if (findings->list.count > 0)
        note_stack_overhead(&notes, dag->profile, path);
    if (findings->list.count > 0 || dag->assumed.cut_waits || dag->overheads.count)
        note_assumptions(&notes, recorded);
    VEC_EACH(note, &notes.notes)
        vec_push(&findings->notes, arena_string(&findings->arena, *note));
}

// By kernel, from its most costly launch shape. The caller frees it.
static double *read_busiest_units(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    double *busiest = allocate(profile->kernels.count, sizeof *busiest);
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++)
        busiest[kernel] = NAN;
    row_list launches = {0};
    for (row_id row = 0; row < profile->measured.count; row++)
        if (profile->measured.kernel[row] != NO_ROW)
            vec_push(&launches, row);
    size_t count = 0;
    OWNED struct measured_group *groups = group_measured(profile, &launches, &count);
    for (size_t i = count; i-- > 0;) {
        struct readings readings = readings_of(profile, groups[i].typical);
        busiest[profile->measured.kernel[groups[i].typical]] = find_limiter(&readings).busiest_pct;
    }
    vec_free(&launches);
    return busiest;
}

// Only work that was launched, and within the time, tells whether the capture explains its delays.
static void leave_out_gaps(const struct simulation *recorded, struct gap_list *gaps) {
    const struct dag *dag = recorded->scenario->dag;
    VEC_EACH(gap, &gaps->gaps) {
        int64_t end = dag->nodes[dag->work_node[gap->after]].time;
        if (dag->profile->work.call[gap->after] == NO_ROW ||
            (dag->counts_step && (end <= recorded->run.start || end > recorded->run.end)))
            gaps->by_cause[GAP_UNKNOWN] -= gap_part(gap, GAP_UNKNOWN);
    }
}

// What the rules go by.
struct evidence {
    struct dag dag;
    struct simulation recorded;
    struct path path;
    struct gap_list gaps;
    struct step_list steps;
    struct activities activities;
};

static void gather_path(void *context) {
    struct evidence *evidence = context;
    if (simulate(&evidence->recorded, &evidence->dag.recorded) > 0)
        trace_run(&evidence->recorded, &evidence->path);
}

static void gather_gaps(void *context) {
    struct evidence *evidence = context;
    find_gaps(&evidence->dag, &evidence->gaps);
}

static void gather_steps_and_activities(void *context) {
    struct evidence *evidence = context;
    if (evidence->dag.is_timeline)
        measure_steps(evidence->dag.selection, &evidence->steps);
    find_activities(&evidence->dag, &evidence->activities);
}

static void evidence_free(struct evidence *evidence) {
    activities_free(&evidence->activities);
    step_list_free(&evidence->steps);
    gap_list_free(&evidence->gaps);
    path_free(&evidence->path);
    simulation_free(&evidence->recorded);
    dag_free(&evidence->dag);
}

static void judge_run(const struct evidence *evidence, enum advice_depth depth,
                      struct findings *findings) {
    const struct dag *dag = &evidence->dag;
    const struct simulation *recorded = &evidence->recorded;
    const struct selection *selection = dag->selection;
    int64_t least =
        max_i64(recorded->time / 100 * LEAST_PERCENT, dag->is_timeline ? LEAST_SAVING : 1);
    OWNED double *busiest = read_busiest_units(selection);
    SCOPED(counter_faults_free) struct counter_faults faults;
    diagnose_kernels(selection, &faults);
    struct advisor advisor = {selection,
                              selection->profile,
                              dag,
                              recorded,
                              &evidence->path,
                              &evidence->steps,
                              &evidence->gaps,
                              busiest,
                              &evidence->activities,
                              recorded->time,
                              least,
                              .counter_faults = &faults,
                              .origins = {selection->profile},
                              .arena = &findings->arena};
    run_rules(&advisor, depth, findings);
    describe_run(recorded, &evidence->path, findings);
}

void judge_selection(const struct selection *selection, enum advice_depth depth,
                     struct findings *findings) {
    SCOPED(evidence_free) struct evidence evidence = {0};
    dag_build(&evidence.dag, selection, false);
    parallel_calls(threads_for(evidence.dag.node_count, selection->threads), &evidence, gather_path,
                   gather_gaps, gather_steps_and_activities);
    *findings = (struct findings){.time = evidence.recorded.time, .joint_saving = UNKNOWN};
    leave_out_gaps(&evidence.recorded, &evidence.gaps);
    if (findings->time > 0)
        judge_run(&evidence, depth, findings);
    find_missing_data(selection, &evidence.gaps, findings);
    rank_findings(findings);
}

struct finding new_finding(const char *kind) {
    return (struct finding){.kind = kind,
                            .saving = UNKNOWN,
                            .saving_low = UNKNOWN,
                            .saving_high = UNKNOWN,
                            .idle = UNKNOWN,
                            .ranks = 1,
                            .rank = UNKNOWN,
                            .from = UNKNOWN,
                            .to = UNKNOWN,
                            .work = NO_ROW};
}

void reduce_saving(struct finding *finding, int64_t amount) {
    double left = 1 - (double)amount / (double)finding->saving;
    finding->saving_low = (int64_t)((double)finding->saving_low * left);
    finding->saving -= amount;
    finding->saving_high -= amount;
}

void cap_saving(struct finding *finding, int64_t most) {
    finding->saving_low = min_i64(finding->saving_low, most);
    finding->saving = min_i64(finding->saving, most);
    finding->saving_high = min_i64(finding->saving_high, most);
}

void rank_findings(struct findings *findings) {
    struct finding *list = findings->list.items;
    for (size_t i = 1; i < findings->list.count; i++) {
        struct finding moved = list[i];
        size_t at = i;
        for (; at > 0 &&
               (moved.leads || (!list[at - 1].leads && list[at - 1].saving_low < moved.saving_low));
             at--)
            list[at] = list[at - 1];
        list[at] = moved;
    }
}

void findings_free(struct findings *findings) {
    vec_free(&findings->list);
    vec_free(&findings->notes);
    arena_free(&findings->arena);
    *findings = (struct findings){0};
}
