// Changes to how long things take, and the replay that turns them into a prediction.
#pragma once

#include "analysis/causes/dag.h"

// The lag of an edge that no longer holds.
#define DROPPED INT64_MIN

// Starts as recorded.
struct scenario scenario_make(const struct dag *dag);
struct scenario scenario_copy(const struct scenario *scenario);
// Makes all the changes of some scenarios in `joint`, which may be zeroed, or be one of them.
void scenario_join(struct scenario *joint, const struct scenario *const *parts, size_t count);
void scenario_free(struct scenario *scenario);

void scale_work(struct scenario *scenario, row_id work, double factor);
// The work takes no time, and leaves no gap. Its launch still does.
void remove_work(struct scenario *scenario, row_id work);
// Takes away `share` of the recorded host time in an interval; a negative share adds to it.
// Time spent waiting for the GPU is not host time.
void cut_host_time(struct scenario *scenario, row_id thread, int64_t from, int64_t to,
                   double share);
// Gives the recorded host time of an interval back, where it was cut.
void keep_host_time(struct scenario *scenario, row_id thread, int64_t from, int64_t to);
// The call no longer waits for the GPU. Returns whether it could before.
bool drop_wait(struct scenario *scenario, row_id call);
// It takes no time either.
void remove_call(struct scenario *scenario, row_id call);

// Where the measured steps or the selected work of one process, or one device, begin and end.
struct extent {
    int64_t start, end;
    node_id last;  // the work that ends last; NO_NODE if there is none
    node_id final; // the node that decides `end`: that work, or the end of a step
    int64_t unrecorded;
};

static inline int64_t extent_length(const struct extent *extent) {
    return extent->last == NO_NODE ? 0 : extent->end - extent->start - extent->unrecorded;
}

// See link/unrecorded.h.
struct unrecorded_gap {
    row_id device;
    bool is_lost;
    int64_t start, end;
    node_id before; // the one that ends at its start
};

// A zeroed one is empty, and one may be run again with another scenario of the same graph.
struct simulation {
    const struct scenario *scenario;
    int64_t *start;                  // by node
    struct extent *devices;          // by device
    struct extent *steps;            // by step: its period
    struct extent run;               // of the process that takes longest
    int64_t time;                    // its length, less the steps in it that do not count
    VEC(struct unrecorded_gap) gaps; // by device, then start
};

// Returns the predicted time. The scenario must outlive any use of the replay.
int64_t simulate(struct simulation *simulation, const struct scenario *scenario);
void simulation_free(struct simulation *simulation);
// The edge that decided when a node starts, or NO_EDGE.
edge_id binding_edge(const struct simulation *simulation, node_id node);

// For simulate, once the nodes have their starts.
void place_unrecorded_gaps(struct simulation *simulation);
void leave_out_unrecorded(const struct simulation *simulation, struct extent *extent);
// The last that reaches into an interval on the device of a node of work, or NULL.
const struct unrecorded_gap *unrecorded_gap_in(const struct simulation *simulation, node_id work,
                                               int64_t start, int64_t end);
