// What every answer that rests on the graph says about it.
#pragma once

#include "analysis/causes/path_costs.h"
#include "table/result.h"

// The parts of a capture that the graph and the naming of its host code use.
#define DAG_PARTS (PARTS_ORIGIN | PART_SYNCS | PART_STACKS)

// Of the run as it was recorded: what was assumed, and what of it the time leaves out or
// overstates.
void note_assumptions(struct result *result, const struct simulation *recorded);
// "of the 7 steps", or "from the first GPU work to the last". It lives in the arena.
const char *describe_time(const struct simulation *recorded, struct arena *arena);
// Says that Python stacks inflate host time, if the capture has them and the host matters.
void note_stack_overhead(struct result *result, const struct profile *profile,
                         const struct path *path);
// Adds "kernels (93.0% of the critical path), above all gemm (40.1%)".
void describe_limit(struct text *out, const struct path *path, const struct path_costs *costs);

static inline const char *cost_name(const struct path_cost *cost) {
    return cost->name
               ?: cost->part == PATH_HOST ? "untraced host code"
                                          : path_part_words(cost->part);
}
