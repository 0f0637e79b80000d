// One trace event as the text of its fields, and the scanner that finds them.
#pragma once

#include "codec/json_scan.h"

// clang-format off
#define EVENT_KEYS(X)                                                                              \
    X(PHASE, "ph") X(CATEGORY, "cat") X(NAME, "name") X(PID, "pid") X(TID, "tid")                  \
    X(START, "ts") X(DURATION, "dur")

#define ARGUMENT_KEYS(X)                                                                           \
    X(LABEL, "name") X(CORRELATION, "correlation") X(SEQUENCE, "Sequence number")                  \
    X(DEVICE, "device") X(STREAM, "stream") X(QUEUE, "sycl queue") X(GRAPH, "graph id")            \
    X(GRID, "grid") X(BLOCK, "block") X(REGISTERS, "registers per thread")                         \
    X(SHARED, "shared memory") X(BYTES, "bytes") X(SIZE, "size") X(KERNEL, "kernel")                                   \
    X(SHAPES, "Input Dims") X(OLD_SHAPES, "Input dims") X(TYPES, "Input type")                     \
    X(STRIDES, "Input Strides") X(VALUES, "Concrete Inputs") X(STACK, "Call stack")                \
    X(COLLECTIVE, "Collective name") X(GROUP, "Process Group Name")                                \
    X(GROUP_RANKS, "Process Group Ranks") X(GROUP_SIZE, "Group size")                              \
    X(ELEMENTS_IN, "In msg nelems") X(ELEMENTS_OUT, "Out msg nelems") X(DTYPE, "dtype")            \
    X(GROUP_SEQUENCE, "Seq") X(SYNC_KIND, "cuda_sync_kind") X(WAIT_STREAM, "wait_on_stream")                                \
    X(WAIT_RECORD, "wait_on_cuda_event_record_corr_id")                                            \
    X(MEMORY_KIND, "Device Type") X(MEMORY_DEVICE, "Device Id") X(ADDRESS, "Addr")                 \
    X(MEMORY_BYTES, "Bytes") X(ALLOCATED, "Total Allocated") X(RESERVED, "Total Reserved")

#define FIELD_NAME(name, key) FIELD_##name,
enum field { FIELD_OTHER, EVENT_KEYS(FIELD_NAME) ARGUMENT_KEYS(FIELD_NAME) FIELD_COUNT };
// clang-format on

#define BIT(name) (UINT64_C(1) << FIELD_##name)

struct event {
    uint64_t present; // a bit per field
    const char *start;
    struct json_span fields[FIELD_COUNT];
};

// A trace repeats a few layouts millions of times. The scanner learns them as a tree whose edges
// are the exact text between two values, so a key and its punctuation cost one comparison.
enum { LAYOUT_EDGES = 512, LONGEST_EDGE = 2 * VECTOR_BYTES };

struct layout_edge {
    char text[LONGEST_EDGE];
    uint64_t mask; // a bit per byte of the text
    uint16_t first_child, next_sibling;
    uint8_t length, field;
    uint8_t depth; // afterwards: 0 past the event, 1 inside it, 2 inside its arguments
};

// A zeroed one is ready.
struct event_scanner {
    struct layout_edge edges[LAYOUT_EDGES];
    uint16_t edge_count;
    enum isa isa;
};

// Strict. `at` is the opening brace. Returns the position after the event, or NULL with a fault.
const char *scan_event(struct event_scanner *scanner, const char *at, struct event *event,
                       enum json_fault *fault);

// A number, quoted or not, times 10^`scale`. UNKNOWN if the field is absent or something else.
int64_t event_number(const struct event *event, enum field field, int scale);

// Replaces `object` with the arguments that are no field, nor the tracer's own numbering.
void event_other_arguments(const struct event *event, struct text *object);
// Replaces `key` with some of an event's fields, so that equal ones are decoded only once.
void event_pack(const struct event *event, uint64_t fields, char purpose, struct text *key);
// The event refers to `key`.
void event_unpack(const char *key, size_t length, struct event *event);
