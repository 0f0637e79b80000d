// Each step on each rank.
#pragma once

#include "analysis/job/matching.h"
#include "analysis/timeline/steps.h"

// Adds the tables "job_steps", with a row per step, and "steps", with one per rank and step.
void conclude_rank_steps(struct aggregate *aggregate, const struct matching *matching,
                         struct result *result);
