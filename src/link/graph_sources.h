// The launches that graphs may have come from, and how a replay is laid against them.
#pragma once

#include "link/graph_replays.h"

// A launch of a source, or a node of a replay.
struct launch_record {
    row_id row;       // of calls in a source; of work in a replay
    string_id kernel; // its whole name in the replaying profile; NO_STRING if that has none such
    row_id config;    // in its own profile
    uint32_t waits;   // in a capture: how often a stream waited before it
    uint32_t before;  // for a copy or a memset: the index of the next kernel
};
typedef VEC(struct launch_record) launch_records;

// Copies and memsets are kept apart, since ROCm may run them as kernels.
struct launch_order {
    launch_records kernels, transfers;
};

// One captured graph, or all eager launches of one device.
struct stretch {
    uint32_t first, end; // indexes of kernels
    bool is_captured, is_named;
    int64_t size;    // the tokens that a graph was captured for, or UNKNOWN
    uint64_t shapes; // a hash of its operators' shapes
    int64_t rank;
};

struct graph_sources {
    const struct profile *profile;
    struct launch_order order;
    VEC(struct stretch) stretches; // captured ones first, in the order of capture
};

void read_graph_sources(struct graph_sources *sources, const struct profile *source,
                        const struct profile *replaying);
void graph_sources_free(struct graph_sources *sources);
// Empties `order` first.
void read_replay(struct launch_order *order, const struct profile *profile,
                 const struct replay *replay);

// Their indexes, by falling name and then rising. The caller frees them.
row_id *order_by_kernel(const struct launch_record *records, size_t count);

// Both fill `matches` with the index in `sources` of each of the replay's kernels, or NO_ROW, and
// return how many they matched. The second starts from a kernel `node` that is taken for `launch`.
size_t match_capture(const struct graph_sources *sources, const struct stretch *stretch,
                     const struct profile *profile, const launch_records *nodes, row_id *matches);
size_t match_around(const struct graph_sources *sources, const struct stretch *stretch,
                    const launch_records *nodes, size_t node, size_t launch, row_id *matches);

// What is to become a row of work's origin.
struct origin_choice {
    row_id call; // in the source, or NO_ROW
    bool has_shapes;
};

// `choices` is by row of work.
void copy_origins(struct profile *profile, const struct profile *source,
                  const struct origin_choice *choices);
