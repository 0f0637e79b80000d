// What does an inference engine's step cost, by phase and by the size of its batch?
#pragma once

#include "analysis/timeline/steps.h"

// Either one. Steps without a phase, and those that the recording cut short, are left out.
void reduce_phases(const struct selection *selection, struct aggregate *aggregate);
void reduce_phases_of(const struct step_list *list, struct aggregate *aggregate);
// These add the tables "phases" and "batches", which text leaves out if they are empty.
void conclude_phases(struct aggregate *aggregate, struct result *result);
void conclude_batches(struct aggregate *aggregate, struct result *result);
