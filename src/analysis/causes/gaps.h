// Each stretch in which a device ran nothing, and why, as the dependency graph has it.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "analysis/causes/dag.h"
#include "link/selection.h"

enum gap_cause {
    GAP_HOST,          // the host had not launched the next work yet
    GAP_SYNC,          // the same, as far as it had lost that time by waiting for the GPU
    GAP_STREAM_WAIT,   // it was launched, but waited on another stream
    GAP_LATENCY,       // it was launched, and on its way
    GAP_UNKNOWN,       // its launch call is not in the capture, or does not explain the delay
    GAP_PROFILER,      // the profiler held the host up
    GAP_OTHER_PROCESS, // another process had the GPU
    GAP_FILTERED, // no gap of its own: the time of, and before, work that the filters leave out
    GAP_CAUSES,
};

// A gap has up to three parts, which add up to its length: `sync`, `host`, and the rest.
struct gap {
    int64_t start, end; // on the device's clock
    int64_t sync, host;
    row_id before, after; // the work that ended last, and the work that ends the gap
    row_id awaited;       // the work on another stream, or the overhead, that `after` waited for
    // The blocking call in which the host lost most time, and its last one before the gap.
    row_id sync_call, last_sync_call;
    uint8_t rest_cause; // any other
};

struct gap_list {
    VEC(struct gap) gaps;         // those that selected work ends: by device, then start
    int64_t by_cause[GAP_CAUSES]; // these add up to `idle`
    int64_t idle, span;           // the sums of split_device's over all devices
};

void find_gaps(const struct dag *dag, struct gap_list *list);
void gap_list_free(struct gap_list *list);

static inline int64_t gap_part(const struct gap *gap, enum gap_cause cause) {
    if (cause == GAP_HOST || cause == GAP_SYNC)
        return cause == GAP_HOST ? gap->host : gap->sync;
    return cause == gap->rest_cause ? gap->end - gap->start - gap->host - gap->sync : 0;
}

// The cause with the largest part.
enum gap_cause gap_main_cause(const struct gap *gap);
// "host", "sync", "stream_wait" and so on. They are public.
const char *gap_cause_name(enum gap_cause cause);

enum culprit_kind {
    CULPRIT_NONE,
    CULPRIT_CALL,
    CULPRIT_OPERATOR,
    CULPRIT_MODULE,
    CULPRIT_FRAME,
    CULPRIT_REGION,
    CULPRIT_UNTRACED, // code outside any range; named after the operator or work that follows it
    CULPRIT_WORK,     // the work on another stream that was waited for
    CULPRIT_LAUNCH,   // the way from a launch call to the device
    CULPRIT_QUEUE,    // the changeover to work that was already queued
    CULPRIT_GRAPH,    // the same inside a graph replay
    CULPRIT_OVERHEAD, // the profiler's
    CULPRIT_OS_CALL,  // a read, a lock, a sleep
    CULPRIT_FUNCTION, // where the CPU sampler found the thread
};

// Who is behind one part of a gap.
struct culprit {
    enum gap_cause cause;
    enum culprit_kind kind;
    string_id name;
    string_id within;    // for a call, its operator or else the range around it
    uint32_t has_region; // the last of those names is a region's
};

// Start one as `SCOPED(blamer_free) struct blamer blamer = {profile, {profile}};`.
struct blamer {
    const struct profile *profile;
    struct origins origins;
    uint8_t *frame_owners; // by string id
    row_id range_hint;
    struct place place; // where the host was, for the last culprit; nowhere if that is not on it
};

struct culprit gap_culprit(struct blamer *blamer, const struct gap *gap, enum gap_cause cause);
void blamer_free(struct blamer *blamer);
// "cudaStreamSynchronize in aten::_local_scalar_dense". Adds nothing for CULPRIT_NONE.
void add_culprit(struct text *out, const struct profile *profile, struct culprit culprit);
// "call", "operator" and so on; NULL for CULPRIT_NONE.
const char *culprit_kind_name(enum culprit_kind kind);

// An example is an index into the gaps.
GROUP(named_culprit, NUMBERS(cause, kind), TEXTS(name), KEPT(struct tally, idle));

// Adds up the parts of all gaps, and ranks them.
named_culprit_list rank_culprits(const struct selection *selection, const struct gap_list *list,
                                 struct aggregate *aggregate);
// The name of the operator that launched some work, or else its label.
string_id op_or_label(const struct profile *profile, row_id work);
