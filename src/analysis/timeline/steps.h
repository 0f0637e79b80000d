// How long does each step take, and how does its GPU time split?
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/marks.h"
#include "link/steps.h"
#include "link/time_split.h"
#include "table/result.h"

struct step {
    row_id row, process;
    enum step_basis basis;
    enum mark mark; // among the steps of its process, whatever the filters
    int64_t number, rank;
    int64_t start, end, duration; // of its range
    // What the user waits for: from the end of the step before, to the end of its range and work.
    int64_t period_start, period;
    enum phase phase; // these three are an inference engine's
    int64_t tokens, requests;
    int64_t origin; // starts are shown less this
    // The rest is about the selected work that the step launched.
    const row_id *work; // by device, then start; only valid in a step_list
    size_t work_count;
    int64_t launches, kernel_time;
    int64_t devices;
    struct time_split split; // summed over those devices, less any gaps before `period_start`
};

struct step_list {
    VEC(struct step) steps; // those that pass the filters: by process, then start
    struct step outside;    // the selected work that is in no step
    row_id *work;
};

// Needs PARTS_HOST. Start one as `SCOPED(step_list_free) struct step_list list = {0};`.
void measure_steps(const struct selection *selection, struct step_list *list);
void step_list_free(struct step_list *list);

static inline bool mark_is_steady(enum mark mark) {
    return mark == MARK_NONE || mark == MARK_OUTLIER;
}

// Periods of the steps that are neither warm-up nor partial; of all, if that leaves none.
struct spread steady_durations(const struct step_list *list);
// Says that a step was inferred, and from what; NULL for a recorded one. The caller frees it.
char *step_basis_sentence(const struct profile *profile, row_id step);
void note_inferred_steps(struct result *result, const struct profile *profile, row_id step);

GROUP(process_steps, NUMBERS(rank), TEXTS(path), NUMBERS(pid), LIST(struct step, steps));

void reduce_steps(const struct selection *selection, struct aggregate *aggregate);
// Says how the steps were inferred, if they were.
void note_step_basis(struct aggregate *aggregate, struct result *result);
void conclude_steps(struct aggregate *aggregate, struct result *result);
