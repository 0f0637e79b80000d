#include "analysis/timeline/timeline.h"
#include "engine/verb.h"

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    int64_t graph = UNKNOWN;
    if (!request_count(request, "--graph", &graph, error))
        return false;
    analyze_graphs(selection, graph, result);
    return true;
}

static const struct option_spec options[] = {
    {"--graph", "N", "only this graph, with each of its replays"},
    {0},
};

const struct verb graphs_verb = {
    .name = "graphs",
    .group = GROUP_TIMELINE,
    .brief = "graph replays: their kernels and inner gaps",
    .description = "Lists each CUDA or HIP graph with its replays, then what they spend their time "
                   "on: by family, by kernel, and in the gaps between nodes. A replay lasts from "
                   "its first node's start to its last one's end.\n"
                   "Graphs are told apart by their id or, where the capture gives none, by the "
                   "kernels and shapes that they hold.",
    .examples = "gpuscope graphs decode.json.gz\n"
                "gpuscope graphs run.sqlite --graph 1",
    .options = options,
    .flags = VERB_FILTERS | VERB_TIMELINE,
    .parts = PARTS_HOST,
    .answer = answer,
};
