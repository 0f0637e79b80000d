// How do a job's ranks differ, and which of them do the others wait for?
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "link/selection.h"
#include "table/result.h"

// Needs PARTS_ORIGIN.
void reduce_ranks(const struct selection *selection, struct aggregate *aggregate);
// Adds the tables "ranks", "job_steps", "steps", "collectives" and "causes".
void conclude_ranks(struct aggregate *aggregate, struct result *result);
