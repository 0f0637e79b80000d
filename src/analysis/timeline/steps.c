#include "analysis/timeline/steps.h"

#include "base/sort.h"

enum { SLOW_STEP_PERCENT = 10 };

// `rows` are the steps that are alike, in time order. The recording cut the first or last step of
// a process short if it has far less work than is usual.
static void mark_series(const struct profile *profile, const row_id *rows, size_t count,
                        const int64_t *events, uint8_t *marks) {
    const struct steps *steps = &profile->steps;
    OWNED int64_t *values = allocate(count, sizeof *values);
    OWNED uint8_t *own = allocate(count, 1);
    for (size_t i = 0; i < count; i++)
        values[i] = events[rows[i]];
    sort_integers(values, count);
    int64_t enough = values[count / 2] * 3 / 4;
    row_id process = steps->process[rows[0]], after = rows[count - 1] + 1;
    bool starts = rows[0] == 0 || steps->process[rows[0] - 1] != process;
    bool ends = after == steps->count || steps->process[after] != process;
    size_t first = starts && events[rows[0]] < enough;
    size_t end = count - (ends && events[after - 1] < enough);
    for (size_t i = 0; i < count; i++)
        values[i] = steps->period[rows[i]];
    memset(own, MARK_PARTIAL, count);
    mark_slow_repeats(values + first, end - first, SLOW_STEP_PERCENT, own + first);
    for (size_t i = 0; i < count; i++)
        marks[rows[i]] = own[i];
}

// An engine's step is only held against those with the same batch.
static row_id *order_by_batch(const struct steps *steps, row_id *batch_of) {
    SCOPED(pool_free) struct string_pool batches = {0};
    for (row_id row = 0; row < steps->count; row++) {
        const int64_t key[] = {steps->process[row], steps->phase[row], steps->tokens[row],
                               steps->requests[row]};
        batch_of[row] = pool_intern(&batches, key, sizeof key) - 1;
    }
    return order_by_group(steps->count, batch_of, batches.entries.count, NULL, NULL);
}

static uint8_t *mark_steps(const struct profile *profile) {
    const struct steps *steps = &profile->steps;
    uint8_t *marks = NEW(uint8_t, steps->count);
    OWNED row_id *batch_of = NEW(row_id, steps->count);
    OWNED row_id *order = order_by_batch(steps, batch_of);
    OWNED int64_t *events = NEW(int64_t, steps->count);
    for (row_id row = 0; row < profile->work.count; row++)
        if (profile->work.step[row] != NO_ROW)
            events[profile->work.step[row]]++;
    for (size_t first = 0, end = 0; first < steps->count; first = end) {
        while (end < steps->count && batch_of[order[end]] == batch_of[order[first]])
            end++;
        mark_series(profile, order + first, end - first, events, marks);
    }
    // The first step of a batch size can be slow at any time, but only the run itself warms up.
    for (row_id row = 1; row < steps->count; row++)
        if (marks[row] == MARK_WARM_UP && steps->process[row - 1] == steps->process[row] &&
            mark_is_steady(marks[row - 1]))
            marks[row] = MARK_OUTLIER;
    return marks;
}

static void add_split(struct time_split *sum, struct time_split part, bool is_first) {
    sum->start = is_first ? part.start : min_i64(sum->start, part.start);
    add_to(&sum->span, part.span);
    add_to(&sum->busy, part.busy);
    add_to(&sum->idle, part.idle);
    add_to(&sum->compute, part.compute);
    add_to(&sum->exposed_comm, part.exposed_comm);
    add_to(&sum->exposed_transfer, part.exposed_transfer);
}

// Until its period starts, the GPU has work left over from before, and is not idle.
static struct time_split split_step(const struct selection *selection, const struct step *step,
                                    const row_id *rows, size_t count) {
    const struct work *work = &selection->profile->work;
    struct time_split split = split_time(selection, rows, count);
    int64_t reach = work->start[rows[0]], waited = 0;
    for (size_t i = 0; i < count && reach < step->period_start; i++) {
        waited += max_i64(min_i64(work->start[rows[i]], step->period_start) - reach, 0);
        reach = max_i64(reach, work->end[rows[i]]);
    }
    split.idle -= waited;
    split.span -= waited;
    return split;
}

static void measure_step(const struct selection *selection, struct step *step) {
    const struct profile *profile = selection->profile;
    for (size_t first = 0, end = 0; first < step->work_count; first = end) {
        row_id device = work_device(profile, step->work[first]);
        for (; end < step->work_count && work_device(profile, step->work[end]) == device; end++) {
            if (profile->work.kind[step->work[end]] != WORK_KERNEL)
                continue;
            step->launches++;
            add_to(&step->kernel_time, work_duration(profile, step->work[end]));
        }
        add_split(&step->split, split_step(selection, step, step->work + first, end - first),
                  step->devices++ == 0);
    }
}

void measure_steps(const struct selection *selection, struct step_list *list) {
    const struct profile *profile = selection->profile;
    const struct steps *steps = &profile->steps;
    size_t count = selection->work.count, next = 0;
    OWNED row_id *step_of = allocate(count, sizeof *step_of);
    for (size_t i = 0; i < count; i++)
        step_of[i] = profile->work.step[selection->work.items[i]];
    *list = (struct step_list){.work = order_by_group(count, step_of, steps->count, NULL, NULL)};
    for (size_t i = 0; i < count; i++)
        list->work[i] = selection->work.items[list->work[i]];

    OWNED uint8_t *marks = mark_steps(profile);
    OWNED bool *passes = selected_steps(selection);
    for (row_id row = 0; row < steps->count; row++) {
        struct step step = {row,
                            steps->process[row],
                            steps->basis[row],
                            marks[row],
                            steps->number[row],
                            profile->processes.rank[steps->process[row]],
                            steps->start[row],
                            steps->end[row],
                            steps->end[row] - steps->start[row],
                            period_start(profile, row),
                            steps->period[row],
                            steps->phase[row],
                            steps->tokens[row],
                            steps->requests[row],
                            profile->sources.first_event[step_source(profile, row)],
                            list->work + next};
        for (; next < count && profile->work.step[list->work[next]] == row; next++)
            step.work_count++;
        measure_step(selection, &step);
        if (passes[row])
            vec_push(&list->steps, step);
    }
    list->outside = (struct step){
        .period_start = INT64_MIN, .work = list->work + next, .work_count = count - next};
    measure_step(selection, &list->outside);
}

void step_list_free(struct step_list *list) {
    vec_free(&list->steps);
    free(list->work);
    list->work = NULL;
}

struct spread steady_durations(const struct step_list *list) {
    OWNED int64_t *durations = allocate(list->steps.count, sizeof *durations);
    size_t count = 0;
    for (int takes_all = 0; takes_all < 2 && count == 0; takes_all++)
        VEC_EACH(step, &list->steps)
            if (takes_all || mark_is_steady(step->mark))
                durations[count++] = step->period;
    return spread_of(durations, count);
}

char *step_basis_sentence(const struct profile *profile, row_id step) {
    const char *marker = step_marker(profile, step) ?: "(unnamed)";
    if (profile->steps.basis[step] == STEPS_FROM_REGION)
        return format_string(
            "The capture marks no steps, so they were inferred from the repeating region '%s'.",
            marker);
    if (profile->steps.basis[step] == STEPS_FROM_KERNELS)
        return format_string(
            "The capture marks no steps, so they were inferred from a repeating sequence of "
            "kernels that starts with %s. Each lasts until the next one starts on the GPU, and "
            "the last until its work ends.",
            marker);
    return NULL;
}

void note_inferred_steps(struct result *result, const struct profile *profile, row_id step) {
    OWNED char *sentence = step_basis_sentence(profile, step);
    if (sentence)
        result_note(result, "%s", sentence);
}
