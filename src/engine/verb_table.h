// The verbs that the engine answers. Each is defined in verbs/NAME.c, as NAME_verb.
#pragma once

#include "engine/verb.h"

// clang-format off
#define ENGINE_VERBS(X)                                                                            \
    X(summary) X(kernels) X(ops) X(trace) X(callers) X(regions) X(stages) X(layers)                \
    X(steps) X(gaps) X(launches) X(calls) X(transfers) X(streams) X(graphs) X(memory) X(timeline)  \
    X(ranks)                                                                                       \
    X(inspect) X(source) X(roofline) X(occupancy) X(flops) X(metrics) X(pm) X(resources)           \
    X(advise) X(critical_path) X(whatif) X(diff)                                                   \
    X(sql) X(export) X(save)
// clang-format on

#define DECLARE_VERB(name) extern const struct verb name##_verb;
ENGINE_VERBS(DECLARE_VERB)
