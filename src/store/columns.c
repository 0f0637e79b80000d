#include "store/columns.h"

#include <pthread.h>

#include "catalog/family.h"

// clang-format off
#define AS_ITEM(value, name) [value] = name,
#define AS_CASE(value, name) case value:
// The switch makes the compiler ask for a name when an enum gains a value.
#define NAME_VALUES(type, VALUES)                                                                  \
    static const char *const type##_names[] = {VALUES(AS_ITEM)};                                   \
    __attribute__((unused)) static void type##_is_covered(enum type value) {                       \
        switch (value) { VALUES(AS_CASE) break; }                                                  \
    }

// A value 0 that means "not known" has no name, and is null.
#define TIMING_VALUES(X)                                                                           \
    X(TIMING_NONE, "none") X(TIMING_TOTALS, "totals") X(TIMING_DURATIONS, "durations")             \
    X(TIMING_TIMELINE, "timeline")
NAME_VALUES(timing, TIMING_VALUES)

#define LOSS_LEVEL_VALUES(X)                                                                       \
    X(LOSS_NOTE, "note") X(LOSS_WARNING, "warning") X(LOSS_DAMAGE, "damage")
NAME_VALUES(loss_level, LOSS_LEVEL_VALUES)

#define WORK_KIND_VALUES(X)                                                                        \
    X(WORK_KERNEL, "kernel") X(WORK_COPY, "copy") X(WORK_MEMSET, "memset") X(WORK_GRAPH, "graph")
NAME_VALUES(work_kind, WORK_KIND_VALUES)

#define DIRECTION_VALUES(X)                                                                        \
    X(COPY_OTHER, NULL) X(COPY_HTOD, "HtoD") X(COPY_DTOH, "DtoH") X(COPY_DTOD, "DtoD")             \
    X(COPY_HTOH, "HtoH") X(COPY_PTOP, "PtoP")
NAME_VALUES(direction, DIRECTION_VALUES)

#define HOST_MEMORY_VALUES(X)                                                                      \
    X(HOST_MEMORY_UNKNOWN, NULL) X(HOST_MEMORY_PAGEABLE, "pageable")                               \
    X(HOST_MEMORY_PINNED, "pinned") X(HOST_MEMORY_FAULTED, "faulted")
NAME_VALUES(host_memory, HOST_MEMORY_VALUES)

#define RANGE_KIND_VALUES(X)                                                                       \
    X(RANGE_OPERATOR, "operator") X(RANGE_MODULE, "module") X(RANGE_FRAME, "frame")                \
    X(RANGE_REGION, "region") X(RANGE_STEP, "step")
NAME_VALUES(range_kind, RANGE_KIND_VALUES)

#define STEP_BASIS_VALUES(X)                                                                       \
    X(STEPS_RECORDED, "recorded") X(STEPS_FROM_REGION, "region") X(STEPS_FROM_KERNELS, "kernels")
NAME_VALUES(step_basis, STEP_BASIS_VALUES)
#define PHASE_VALUES(X)                                                                            \
    X(PHASE_UNKNOWN, NULL) X(PHASE_PREFILL, "prefill") X(PHASE_DECODE, "decode")                   \
    X(PHASE_MIXED, "mixed")
NAME_VALUES(phase, PHASE_VALUES)
#define SYNC_KIND_VALUES(X)                                                                        \
    X(SYNC_OTHER, "other") X(SYNC_EVENT, "event") X(SYNC_STREAM_WAIT, "stream_wait")               \
    X(SYNC_STREAM, "stream") X(SYNC_DEVICE, "device")
NAME_VALUES(sync_kind, SYNC_KIND_VALUES)

#define CALL_KIND_VALUES(X)                                                                        \
    X(CALL_OTHER, "other") X(CALL_LAUNCH, "launch") X(CALL_GRAPH_LAUNCH, "graph_launch")           \
    X(CALL_CAPTURED, "captured") X(CALL_COPY_ASYNC, "copy_async")                                  \
    X(CALL_COPY_BLOCKING, "copy_blocking") X(CALL_MEMSET, "memset")                                \
    X(CALL_SYNC_DEVICE, "sync_device") X(CALL_SYNC_STREAM, "sync_stream")                          \
    X(CALL_SYNC_EVENT, "sync_event") X(CALL_EVENT_RECORD, "event_record")                          \
    X(CALL_STREAM_WAIT, "stream_wait") X(CALL_ALLOCATE, "allocate") X(CALL_FREE, "free")           \
    X(CALL_BEGIN_CAPTURE, "begin_capture") X(CALL_END_CAPTURE, "end_capture") X(CALL_POLL, "poll")
NAME_VALUES(call_kind, CALL_KIND_VALUES)

#define MEASURED_KIND_VALUES(X)                                                                    \
    X(MEASURED_KERNEL, "kernel") X(MEASURED_RANGE, "range")                                        \
    X(MEASURED_COMMAND_LIST, "command_list") X(MEASURED_GRAPH, "graph")
NAME_VALUES(measured_kind, MEASURED_KIND_VALUES)

#define JOIN_KIND_VALUES(X)                                                                        \
    X(JOIN_ALONE, "alone") X(JOIN_EXACT, "exact") X(JOIN_BY_NAME, "by_name")                       \
    X(JOIN_AMBIGUOUS, "ambiguous") X(JOIN_UNMATCHED, "unmatched")
NAME_VALUES(join_kind, JOIN_KIND_VALUES)

#define RULE_LEVEL_VALUES(X)                                                                       \
    X(RULE_INFO, "info") X(RULE_ADVICE, "advice") X(RULE_WARNING, "warning")                       \
    X(RULE_FAILED, "failed")
NAME_VALUES(rule_level, RULE_LEVEL_VALUES)

#define GAIN_SCOPE_VALUES(X)                                                                       \
    X(GAIN_UNKNOWN, NULL) X(GAIN_OF_UNIT, "unit") X(GAIN_OF_KERNEL, "kernel")
NAME_VALUES(gain_scope, GAIN_SCOPE_VALUES)

#define SERIALIZING_VALUES(X)                                                                      \
    X(SERIALIZING_UNSTATED, NULL) X(SERIALIZING_NO, "no") X(SERIALIZING_YES, "yes")
NAME_VALUES(serializing, SERIALIZING_VALUES)

static const char *families[FAMILY_COUNT];

#define NAMED(names) {names, COUNT_OF(names)}
#define FLAG {NULL, 2}
// clang-format on

static const struct {
    enum set_id set;
    const char *column;
    struct enum_names values;
} enums[] = {
    {SET_sources, "timing", NAMED(timing_names)},
    {SET_sources, "ids_are_per_process", FLAG},
    {SET_sources, "stands_beside_runs", FLAG},
    {SET_unrecorded, "is_lost", FLAG},
    {SET_losses, "level", NAMED(loss_level_names)},
    {SET_kernels, "family", NAMED(families)},
    {SET_work, "kind", NAMED(work_kind_names)},
    {SET_work, "direction", NAMED(direction_names)},
    {SET_work, "host_memory", NAMED(host_memory_names)},
    {SET_calls, "kind", NAMED(call_kind_names)},
    {SET_ranges, "kind", NAMED(range_kind_names)},
    {SET_ranges, "is_of_library", FLAG},
    {SET_threads, "is_process_wide", FLAG},
    {SET_threads, "is_origin", FLAG},
    {SET_steps, "basis", NAMED(step_basis_names)},
    {SET_steps, "phase", NAMED(phase_names)},
    {SET_syncs, "kind", NAMED(sync_kind_names)},
    {SET_measured, "kind", NAMED(measured_kind_names)},
    {SET_measured, "join", NAMED(join_kind_names)},
    {SET_counters, "is_series", FLAG},
    {SET_segments, "is_expandable", FLAG},
    {SET_segments, "is_refused", FLAG},
    {SET_rule_results, "level", NAMED(rule_level_names)},
    {SET_rule_results, "scope", NAMED(gain_scope_names)},
    {SET_launch_setups, "serializing", NAMED(serializing_names)},
};

static void name_families(void) {
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        families[family] = family_name(family);
}

struct enum_names enum_names_of(enum set_id set, size_t column) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_families);
    for (size_t i = 0; i < COUNT_OF(enums); i++)
        if (enums[i].set == set &&
            equals(enums[i].column, profile_schema[set].columns[column].name))
            return enums[i].values;
    return (struct enum_names){0};
}

int find_column(enum set_id set, const char *name, size_t length) {
    for (size_t i = 0; i < profile_schema[set].column_count; i++) {
        const char *known = profile_schema[set].columns[i].name;
        if (strlen(known) == length && memcmp(known, name, length) == 0)
            return (int)i;
    }
    return -1;
}

unsigned part_of_set(enum set_id set) {
    static const unsigned parts[SET_COUNT] = {
        [SET_calls] = PART_CALLS,           [SET_ranges] = PART_RANGES,
        [SET_steps] = PARTS_HOST,           [SET_inputs] = PART_INPUTS,
        [SET_syncs] = PART_SYNCS,           [SET_allocations] = PART_MEMORY,
        [SET_counters] = PART_COUNTERS,     [SET_counter_instances] = PART_COUNTERS,
        [SET_rule_results] = PART_COUNTERS, [SET_event_arguments] = PART_ARGUMENTS,
        [SET_sampled_series] = PART_SERIES, [SET_series_samples] = PART_SERIES,
        [SET_stack_samples] = PART_STACKS,  [SET_graph_nodes] = PART_GRAPH_NODES,
        [SET_overheads] = PART_SYNCS,       [SET_os_calls] = PART_STACKS,
        [SET_held_blocks] = PART_MEMORY,    [SET_segments] = PART_MEMORY,
    };
    return parts[set];
}
