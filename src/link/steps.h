// Steps: as recorded, or else inferred from what repeats. Linking finds them, so a step has the
// same number in every verb, whatever the filters.
#pragma once

#include "model/profile.h"

// The step of a process that is under way at `time`, or NO_ROW.
row_id step_at(const struct profile *profile, row_id process, int64_t time);
// Whether a range is a step's own, which says nothing about what the host was doing.
bool is_step_range(const struct profile *profile, row_id range);
// The name of the region or kernel that starts the inferred steps of a step's source, or NULL.
const char *step_marker(const struct profile *profile, row_id step);

static inline row_id step_source(const struct profile *profile, row_id step) {
    return profile->processes.source[profile->steps.process[step]];
}

// Whether an inference engine's annotation marks it, and not the profiler.
static inline bool is_engine_step(const struct profile *profile, row_id step) {
    const struct steps *steps = &profile->steps;
    return steps->annotation[step] != NO_ROW &&
           profile->ranges.kind[steps->range[step]] == RANGE_REGION;
}

// Where the step before it ended; for a first step, where the work that was left over did.
static inline int64_t period_start(const struct profile *profile, row_id step) {
    return profile->steps.period_end[step] - profile->steps.period[step];
}

// Whether its period begins where that of the step before ends.
static inline bool follows_a_step(const struct profile *profile, row_id step) {
    const struct steps *steps = &profile->steps;
    return step > 0 && steps->process[step - 1] == steps->process[step] &&
           steps->period_end[step - 1] == period_start(profile, step);
}

// For linking. Each way to infer steps looks at the processes that are `wanted`.
row_id add_step(struct profile *profile, enum step_basis basis, row_id process, int64_t number,
                int64_t start, int64_t end);
void add_engine_steps(struct profile *profile, const bool *wanted);
void infer_steps_from_regions(struct profile *profile, const bool *wanted);
void infer_steps_from_kernels(struct profile *profile, const bool *wanted);
// These two need the steps in order, and the second the work assigned to them.
void describe_profiler_steps(struct profile *profile);
void find_periods(struct profile *profile);
