// ROCm's records into the model, whichever of AMD's tools wrote them, and in whichever format.
// Any number in a record may be UNKNOWN.
#pragma once

#include "base/map.h"
#include "model/registry.h"

struct agent {
    int64_t number;
    bool is_gpu;
    string_id name, architecture;
    int64_t compute_units, wavefront_size, waves_per_unit, lds_kib, clock_mhz;
};

// Where work ran. Some files name only the thread, whose process the API calls tell later.
struct lane {
    int64_t pid, tid, agent, stream;
};

struct interval {
    int64_t start, end, correlation;
};

// A launch as ROCm states it: the grid counts work-items.
struct dispatch_shape {
    int64_t grid[3], workgroup[3];
    int64_t vgprs, agprs, sgprs, lds_bytes, scratch_bytes;
};

struct counter_value {
    row_id launch;
    string_id name;
    double value;
};

struct rocm_builder {
    struct profile *profile;
    unsigned parts;
    struct registry registry;
    VEC(struct agent) agents;
    // Until the end, `work.stream` and `measured.stream` hold the number of a lane.
    struct string_pool lanes;
    struct lane last_lane;
    row_id last_lane_number;
    struct string_pool shapes;
    row_list config_of_shape;
    struct {
        int64_t pid, tid;
        row_id row;
    } last_thread;
    struct map known_inputs, live_allocations;
    row_list lane_of_allocation;
    struct string_pool measured_keys;
    VEC(struct counter_value) values;
    int64_t untimed, host_copies, other_events;
};

struct rocm_builder rocm_builder_start(struct profile *profile, unsigned parts);
// Call it after the last record, and before rocm_builder_free.
void rocm_builder_finish(struct rocm_builder *builder);
void rocm_builder_free(struct rocm_builder *builder);

row_id rocm_lane(struct rocm_builder *builder, const struct lane *lane);
row_id rocm_config(struct rocm_builder *builder, const struct dispatch_shape *shape);
// Counts the event as untimed if not.
bool rocm_is_timed(struct rocm_builder *builder, struct interval when);

// Returns the row of work, or NO_ROW if it has no usable time.
row_id rocm_add_kernel(struct rocm_builder *builder, struct interval when, string_id name,
                       row_id lane, row_id config);
// `direction` is MEMORY_COPY_HOST_TO_DEVICE, FillBuffer or the like. The lane's agent is the
// source. Returns the row of work, or NO_ROW.
row_id rocm_add_copy(struct rocm_builder *builder, struct interval when, const char *direction,
                     struct lane lane, int64_t destination, int64_t bytes);

enum host_event { HOST_CALL, HOST_MARKER, HOST_OTHER };
// From a domain such as HIP_RUNTIME_API or MARKER_CORE_RANGE_API.
enum host_event rocm_host_event_of(const char *domain);
void rocm_add_host_event(struct rocm_builder *builder, enum host_event kind, struct interval when,
                         const char *name, int64_t pid, int64_t tid);
// `operation` is MEMORY_ALLOCATION_ALLOCATE, FREE or the like.
void rocm_add_allocation(struct rocm_builder *builder, struct interval when, const char *operation,
                         const struct lane *lane, int64_t address, int64_t bytes);

// The row of `measured` for a dispatch. Where `*is_new`, the caller names it and gives its shape.
row_id rocm_measured(struct rocm_builder *builder, const struct lane *lane, int64_t dispatch,
                     struct interval when, bool *is_new);
// Values come in any order, and those of one counter and launch add up.
void rocm_add_counter(struct rocm_builder *builder, row_id launch, string_id name, double value);
// Turns the values into rows of `counters`, with what can be derived from them.
void rocm_finish_counters(struct rocm_builder *builder);
