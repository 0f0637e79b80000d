// The replays of CUDA and HIP graphs, and which graph each is a replay of.
#pragma once

#include "link/selection.h"

struct replay {
    const row_id *work; // the selected part of it, in start order
    size_t work_count;
    row_id device, call; // the call is NO_ROW if it came before the capture
    size_t nodes;        // all of its work, whatever the filters
    uint32_t graph;      // from 1, in the order of first replay; filters do not change it
    bool is_opaque;      // recorded as one block
};

struct replay_list {
    VEC(struct replay) replays; // those with selected work: by device, then start
    uint32_t graph_count;
    row_id *work;
};

// Needs PART_CALLS. Start one as `SCOPED(replay_list_free) struct replay_list list = {0};`.
void find_replays(const struct selection *selection, struct replay_list *list);
void replay_list_free(struct replay_list *list);
