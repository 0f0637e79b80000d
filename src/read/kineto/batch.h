// What one thread makes of one piece of a trace, without touching the profile.
#pragma once

#include "model/profile.h"
#include "read/kineto/event.h"

enum category {
    CATEGORY_UNKNOWN,
    CATEGORY_IGNORED,
    CATEGORY_KERNEL,
    CATEGORY_COPY,
    CATEGORY_MEMSET,
    CATEGORY_GRAPH,
    CATEGORY_CALL,
    CATEGORY_OPERATOR,
    CATEGORY_ANNOTATION,
    CATEGORY_PYTHON,
    CATEGORY_SYNC,
    CATEGORY_OVERHEAD,
    CATEGORY_MEMORY,
    CATEGORY_COUNTERS, // of one launch, from CUPTI's range profiler
    CATEGORY_LABEL,    // a thread's or a process's name
    CATEGORY_PROCESS,  // stands for a host event that is not wanted; the id is that one's category
    CATEGORY_WINDOW,   // the time in which the profiler was on
    CATEGORY_COUNT,
};

// What a packed key describes. No JSON text starts with one of these bytes.
enum purpose {
    NAME_PURPOSE = 1,
    THREAD_PURPOSE,
    STREAM_PURPOSE,
    WORK_PURPOSE,
    LAUNCH_PURPOSE,
    INPUTS_PURPOSE,
    MEMORY_PURPOSE,
    SYNC_PURPOSE,
    LABEL_PURPOSE,
    PROCESS_PURPOSE,
};

// The ids are in the batch's `keys`: `name` is JSON text, and the others are packed fields.
struct record {
    int64_t start, duration;
    int64_t id; // a correlation id, a sequence number or an address
    int64_t bytes, allocated;
    union {
        int64_t reserved;
        int64_t awaited_id; // of the call that recorded a sync's event
    };
    string_id name, place, detail, arguments;
    string_id launched; // JSON text too: the kernel that a ROCm call names
    uint8_t category;
};

struct tally {
    int64_t mended, lost, unknown, like_gpu_work; // the last are among the unknown ones
    int64_t untimed[CATEGORY_COUNT];
    int64_t at_zero[CATEGORY_COUNT]; // with no length either; untimed unless the clock starts there
    int64_t first_start;             // of all other events, read or not
};

struct batch {
    VEC(struct record) records;
    struct tally tally;
    string_id unknown_category; // the first
    struct {
        char text[32];
        size_t length;
    } last_pid[2]; // of the unwanted ranges, and of the unwanted calls

    // These outlive a piece, so that a name is looked at only once.
    unsigned parts;
    struct event_scanner scanner;
    struct string_pool keys;
    size_t key_bytes;
    VEC(uint8_t) categories; // by key id, plus one
    VEC(uint64_t) meanings;  // by key id: the builder's own id and the category it is for, or 0
    struct text scratch, mended;
};

struct batch *batch_new(unsigned parts);
void batch_reset(struct batch *batch);
void batch_add(struct batch *batch, const struct event *event);
void batch_free(struct batch *batch);
// Whether a call gives its grid, and so its kernel's, in work-items instead of blocks.
bool counts_work_items(const struct event *call);

enum piece_end {
    PIECE_USED_UP,
    PIECE_INCOMPLETE, // an event goes on past the text
    PIECE_CLOSED,     // the array of events ends
    PIECE_REFUSED,    // a limit was passed
};

struct piece_result {
    enum piece_end end;
    size_t used;           // bytes; for PIECE_CLOSED, with the bracket
    enum json_fault fault; // for PIECE_REFUSED
};

// Refills the batch from padded text that starts between two events. With `is_final`, no more
// follows. How a trace is cut into pieces does not change the records.
struct piece_result parse_piece(struct batch *batch, const struct text *piece, bool is_final);
