#include "analysis/diff/measures.h"

static struct change step_change(const struct comparison *comparison, enum part_of_time part) {
    return change_between(step_mean(comparison, BEFORE, part), step_mean(comparison, AFTER, part));
}

// Of a mean device, for the work of the side before.
static struct change span_change(const struct comparison *comparison, enum part_of_time part,
                                 double ratio) {
    double sums[SIDES] = {0}, devices = (double)comparison->facts[BEFORE].devices;
    for (enum side side = BEFORE; side < SIDES; side++)
        FOR_EACH_GROUP(device, sorted_groups(comparison->aggregates[side], device_time)) {
            struct time_split split = device->split;
            const int64_t parts[] = {split.span, split.compute, split.exposed_comm,
                                     split.exposed_transfer, split.idle};
            sums[side] += split.span == UNKNOWN ? 0 : (double)parts[part];
        }
    return change_between(bare(sums[BEFORE] / devices), bare(sums[AFTER] / ratio / devices));
}

// A measure with nothing in it but its basis, and how much work the side after did for each unit.
struct scale {
    struct measure blank;
    double ratio;
};

static void add_measure(measure_list *measures, struct scale scale, const char *name,
                        const char *label, struct change change) {
    scale.blank.name = name;
    scale.blank.label = label;
    scale.blank.change = change;
    vec_push(measures, scale.blank);
}

static struct scale scale_by(double ratio) {
    return isnan(ratio) ? (struct scale){{.basis = IN_ALL}, 1}
                        : (struct scale){{.basis = FOR_SAME_WORK}, ratio};
}

static struct scale scale_of_work(const struct comparison *comparison) {
    if (comparison->by_step)
        return (struct scale){{.basis = PER_STEP}, 1};
    double ratio = work_ratio(comparison->ops_say_more ? &comparison->ops : &comparison->kernels);
    ratio =
        isnan(ratio) && comparison->kernels.count == 0 ? work_ratio(&comparison->others) : ratio;
    if (isnan(ratio))
        result_note(comparison->result, "The runs have too little in common to scale them to the "
                                        "same work, so their totals are compared as they are.");
    else if (fabs(ratio - 1) >= 0.005)
        result_note(comparison->result,
                    "The run after did %s %s work, going by its launches. Its totals are scaled to "
                    "the work of the run before.",
                    show_percent(fabs(ratio - 1) * 100).text, ratio < 1 ? "less" : "more");
    return scale_by(ratio);
}

static void add_split(const struct comparison *comparison, struct scale scale,
                      measure_list *measures) {
    const char *whole = comparison->by_step ? "step" : "span";
    const char *names[] = {whole, "compute", "exposed_comm", "exposed_transfer", "idle"};
    const char *labels[] = {whole, "compute", "exposed communication", "exposed transfer", "idle"};
    for (enum part_of_time part = TIME_WHOLE; part <= TIME_IDLE; part++) {
        struct change change = comparison->by_step ? step_change(comparison, part)
                                                   : span_change(comparison, part, scale.ratio);
        scale.blank.is_part = part != TIME_WHOLE;
        if (part == TIME_WHOLE || change.before > 0 || change.after > 0)
            add_measure(measures, scale, names[part], labels[part], change);
    }
}

// From the steps where they repeat, and else from the launches.
static struct change work_change(const struct comparison *comparison, double ratio) {
    if (comparison->by_step) {
        struct change change = step_change(comparison, TIME_WORK);
        if (change.verdict != VERDICT_UNKNOWN)
            return change;
    }
    struct estimate sums[SIDES] = {0};
    add_items(&comparison->kernels, comparison->by_step, ratio, sums);
    add_items(&comparison->others, comparison->by_step, ratio, sums);
    return change_between(sums[BEFORE], sums[AFTER]);
}

static void choose_deciders(struct measure *step, struct measure *work) {
    if (step)
        step->decides = true;
    work->confirms = step && step->change.verdict == VERDICT_NOISE &&
                     work->change.verdict == (step->change.percent > 0 ? VERDICT_UP : VERDICT_DOWN);
    work->decides = !step || step->change.verdict == VERDICT_UNKNOWN || work->confirms;
}

static void add_gpu_times(const struct comparison *comparison, bool picks_work,
                          measure_list *measures) {
    struct scale scale = scale_of_work(comparison);
    bool has_spans = comparison->facts[BEFORE].devices && comparison->facts[AFTER].devices;
    if (!picks_work && (comparison->by_step || has_spans))
        add_split(comparison, scale, measures);
    add_measure(measures, scale, "gpu_work", "GPU work", work_change(comparison, scale.ratio));
    bool has_step = comparison->by_step && !picks_work;
    choose_deciders(has_step ? measures->items : NULL, &vec_last(measures));
}

static void add_stage_time(const item_list *stages, measure_list *measures) {
    struct estimate sums[SIDES] = {0};
    struct scale scale = scale_by(work_ratio(stages));
    scale.blank.decides = true;
    add_items(stages, false, scale.ratio, sums);
    add_measure(measures, scale, "stages", "stage time", change_between(sums[BEFORE], sums[AFTER]));
}

measure_list find_measures(const struct comparison *comparison, bool picks_work) {
    measure_list measures = {0};
    if (comparison->kernels.count + comparison->others.count > 0)
        add_gpu_times(comparison, picks_work, &measures);
    if (comparison->stages.count > 0)
        add_stage_time(&comparison->stages, &measures);
    return measures;
}
