// The critical path: the chain of host code and GPU work that decides when a run ends.
#pragma once

#include "analysis/causes/scenario.h"

enum path_part {
    PATH_HOST,
    PATH_LAUNCH, // launch latency, and the gaps between queued work
    PATH_KERNEL,
    PATH_COPY,
    PATH_COMMUNICATION,
    PATH_SYNC,          // from the end of work until the host that waited for it returns
    PATH_UNEXPLAINED,   // work started late, and nothing in the capture says why
    PATH_OTHER_PROCESS, // work waited while another process had the GPU
    PATH_PARTS,
};

// Times are on the host's clock. To draw work on its device's, use the times of its row.
struct path_piece {
    int64_t start, end;
    enum path_part part;
    row_id work;   // the work that runs, or that is about to start; else NO_ROW
    row_id thread; // for PATH_HOST and PATH_SYNC; else NO_ROW
};

// The pieces are in time order, and fill [start, end) but for unrecorded gaps. A zeroed path is
// empty.
struct path {
    VEC(struct path_piece) pieces;
    int64_t start, end;
    int64_t length, totals[PATH_PARTS];
};

// The path through the selected work as it was recorded, of the process that took longest.
void find_critical_path(const struct selection *selection, struct path *path);
// The part within [from, to) of the chain that leads to the end of the work `last`. Time before
// the chain begins or after it ends is its thread's.
void trace_path(const struct simulation *simulation, node_id last, int64_t from, int64_t to,
                struct path *path);
// The same, over a replay's whole run.
void trace_run(const struct simulation *simulation, struct path *path);
void path_free(struct path *path);

// "host", "launch_latency" and so on. They are public.
const char *path_part_name(enum path_part part);
// "host code", "launch latency" and so on.
const char *path_part_words(enum path_part part);
enum path_part largest_part(const struct path *path);
