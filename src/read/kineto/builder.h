// Puts batches of records into the profile.
#pragma once

#include "model/registry.h"
#include "read/kineto/batch.h"

// What a packed key or a name turned out to mean. Each purpose uses some of these.
struct meaning {
    string_id name;
    row_id row;   // a thread, stream, device, config or set of inputs
    row_id other; // a collective; for a sync, the stream that is waited for
    row_id device;
    int64_t graph;
    uint8_t kind, host_memory;
};

// What a ROCm call says about the work that it starts.
struct call_detail {
    int64_t correlation, bytes;
    row_id config, thread;
    bool counts_work_items;
};

struct label {
    int64_t pid, tid; // the tid is UNKNOWN for a process
    string_id name;
};

// A rank of a merged trace, whose pids all start with a label such as "[TP01-DP00]".
struct merged_rank {
    row_id process;
    int64_t pid;      // the host's
    int64_t order[3]; // its pipeline stage, its own number and its replica
};

struct window {
    row_id process;
    int64_t start, end;
};

struct builder {
    struct profile *profile;
    struct registry registry;
    struct tally tally;
    string_id unknown_category;

    struct string_pool keys;      // of all batches
    VEC(struct meaning) meanings; // by key id - 1
    struct string_pool input_keys, collective_keys;
    VEC(struct call_detail) call_details;
    VEC(struct label) labels;
    VEC(struct merged_rank) merged_ranks;
    VEC(struct window) windows;
    row_id caller; // the process whose calls were not read, plus one
    bool has_several_callers;
    struct text key, scratch;
};

void builder_start(struct builder *builder, struct profile *profile);
// `context` is the builder.
void builder_take(void *context, struct batch *batch);
// Settles what only the whole trace can tell, and counts the losses.
void builder_finish(struct builder *builder);
void builder_free(struct builder *builder);

// A pid or tid that is text gets a number below this while the trace is read.
#define LOWEST_REAL_ID (-(INT64_C(1) << 40))

// Decodes a key from batch.c, by the purpose in its first byte, or else a name.
struct meaning decode_key(struct builder *builder, const char *key, size_t length,
                          enum category category);

// Gives the ranks of a merged trace their pids, numbers and windows.
void finish_merged_ranks(struct builder *builder);
