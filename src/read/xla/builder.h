// What XLA's events mean, whether they come from an XPlane or from the JSON that is made of it.
#pragma once

#include "base/error.h"
#include "model/registry.h"
#include "read/unread.h"

// The stats of an event that are read.
// clang-format off
#define XLA_NUMBERS(X)                                                                             \
    X(CORRELATION, "correlation_id") X(STEP, "step_num") X(GRAPH, "cuda_graph_id")                 \
    X(ADDRESS, "addr") X(BYTES, "allocation_bytes") X(ALLOCATED, "bytes_allocated")
#define XLA_TEXTS(X)                                                                               \
    X(HLO_OP, "hlo_op") X(HLO_MODULE, "hlo_module") X(SCOPE, "name") X(TF_OP, "tf_op")             \
    X(LEVEL_0, "level 0") X(SHAPE, "kernel_details") X(COPY, "memcpy_details")                     \
    X(FILL, "memset_details") X(ALLOCATOR, "allocator_name")
#define XLA_STAT(name, key) XLA_##name,
enum { XLA_NUMBERS(XLA_STAT) XLA_NUMBER_COUNT };
enum { XLA_TEXTS(XLA_STAT) XLA_TEXT_COUNT };
// clang-format on

// Its texts are ids from xla_text.
struct xla_event {
    int64_t start, duration;
    int64_t numbers[XLA_NUMBER_COUNT];
    string_id name, texts[XLA_TEXT_COUNT];
};

// Where the events of a line go.
struct xla_line {
    enum { LINE_UNREAD, LINE_UNREAD_ON_GPU, LINE_DERIVED, LINE_HOST, LINE_STREAM } kind;
    row_id row;      // a thread or a stream
    string_id label; // for what is unread
};

// The operator that launched some work. These are the profile's strings.
struct xla_origin {
    string_id op, scope; // the scope is its name in the framework
    string_id range;     // what the host calls the range in which it runs
};

struct xla_builder {
    struct profile *profile;
    unsigned parts;
    struct registry registry;
    row_id process;
    struct string_pool texts;
    VEC(struct xla_meaning) meanings; // by text id
    struct string_pool origin_keys;
    VEC(struct xla_origin) origins; // 0 is none
    row_list origin_of_work;
    int_list dispatches; // by thread: how often the program handed over a computation
    int64_t first_start, untimed, marks;
    struct unread unread, unread_on_gpu;
    bool has_tpu_events;
};

void xla_builder_start(struct xla_builder *builder, struct profile *profile, unsigned parts);
// Fails for a profile of other accelerators.
bool xla_builder_finish(struct xla_builder *builder, struct error *error);
void xla_builder_free(struct xla_builder *builder);

// NO_STRING for an empty text.
string_id xla_text(struct xla_builder *builder, const char *bytes, size_t length);
// The N of "/device:GPU:N", or UNKNOWN for another plane.
int64_t xla_gpu_of(const char *plane);
struct xla_line xla_line(struct xla_builder *builder, string_id plane, string_id name, int64_t id);
void xla_add(struct xla_builder *builder, struct xla_line line, const struct xla_event *event);

// Gives the work its operators, once all events are in.
void xla_attribute(struct xla_builder *builder);
