// A graph's replay names no operators. They come from where its kernels were first launched: into
// the graph's capture, or in an eager run of the same code.
#pragma once

#include "link/selection.h"

struct origin_tally {
    int64_t kernels, time; // of the replays that had no origins
    int64_t matched, matched_time;
    int64_t without_shapes; // of those: the first launch may have had another batch size
};

// Gives origins to the replays in `profile` that have none, by copying ranges from `source`. That
// may be the profile itself, whose eager launches must then match exactly. Both must be indexed.
struct origin_tally find_graph_origins(struct profile *profile, const struct profile *source);
// Whether any work may be a graph's node that has no origin.
bool lacks_graph_origins(const struct profile *profile);

// Whether such kernels take a tenth of the selected kernel time or more.
bool selection_lacks_origins(const struct selection *selection);

#define MISSING_ORIGINS                                                                            \
    "Graph replays name no operators. Add `--origins CAPTURE`, with a torch.profiler trace "       \
    "(record_shapes=True) of the graphs' capture, or of an eager run at the same batch size "      \
    "(vLLM: --enforce-eager; SGLang: --disable-cuda-graph)."
