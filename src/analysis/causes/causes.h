// The questions that the dependency graph answers.
#pragma once

#include "analysis/causes/changes.h"
#include "analysis/causes/gaps.h"
#include "analysis/causes/wording.h"
#include "table/result.h"

// When was the device idle, and why?
// Patterns for the work on either side of a gap: its kernel, or an operator, module or region that
// launched it. With both, all gaps from the one to the next of the other count. Either may be NULL.
struct gap_bounds {
    const char *after, *before;
};

// Fails only on a bad pattern.
bool analyze_gaps(const struct selection *selection, struct gap_bounds bounds,
                  struct result *result, struct error *error);

// Which chain of host code and GPU work sets the time?
// Needs DAG_PARTS. With `lists_chain`, every piece of the path is listed too.
void analyze_critical_path(const struct selection *selection, bool lists_chain,
                           struct result *result);

// How long would the run take after a change, and what would limit it then?
// Needs DAG_PARTS. Fails if a pattern is invalid, or names nothing.
bool analyze_whatif(const struct selection *selection, const struct change *changes, size_t count,
                    struct result *result, struct error *error);
