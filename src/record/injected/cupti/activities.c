// Which activities CUPTI records, and how its records become the log's.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "record/injected/cupti/recorder.h"

enum { MOST_CALL_IDS = 2048, FIRST_THAT_TIMES_EVENTS = 26 };

static struct {
    uint32_t own_thread;
    int64_t clock_offset;
    int enabled[16];
    size_t enabled_count;
    struct call_name {
        const char *text;
        bool is_trivial;
    } calls[DOMAIN_RUNTIME + 1][MOST_CALL_IDS];
    atomic_bool has_work, has_devices;
} seen;

// These only read or set a thread's state, and frameworks make ten of them for each launch.
static bool is_trivial(const char *name) {
    static const char *const trivial[] = {"cudaGetDevice",
                                          "cudaGetDeviceCount",
                                          "cudaDeviceGetAttribute",
                                          "cudaGetLastError",
                                          "cudaPeekAtLastError",
                                          "cudaStreamIsCapturing",
                                          "cudaStreamGetCaptureInfo",
                                          "__cudaPushCallConfiguration",
                                          "__cudaPopCallConfiguration",
                                          "cuCtxGetCurrent",
                                          "cuCtxSetCurrent",
                                          "cuCtxPushCurrent",
                                          "cuCtxPopCurrent",
                                          "cuCtxGetDevice",
                                          "cuDeviceGetAttribute",
                                          "cuDevicePrimaryCtxGetState",
                                          "cuGetProcAddress",
                                          "cuPointerGetAttribute",
                                          "cuStreamIsCapturing",
                                          "cuStreamGetCaptureInfo"};
    for (size_t i = 0; i < COUNT_OF(trivial); i++) {
        size_t length = strlen(trivial[i]);
        if (strncmp(name, trivial[i], length) == 0 && (!name[length] || name[length] == '_'))
            return true;
    }
    return false;
}

static void name_calls(int domain) {
    for (uint32_t id = 1; id < MOST_CALL_IDS; id++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(domain, id, &name) == 0 && name)
            seen.calls[domain][id] = (struct call_name){name, is_trivial(name)};
    }
}

static void spare_trivial_calls(int domain, int (*enable)(uint32_t id, uint8_t is_on)) {
    for (uint32_t id = 1; enable && id < MOST_CALL_IDS; id++)
        if (seen.calls[domain][id].is_trivial)
            enable(id, false);
}

// CUPTI's clock is the log's, except on WSL.
static int64_t clock_offset(void) {
    uint64_t theirs = 0;
    int64_t before = log_time();
    if (cupti.GetTimestamp(&theirs) != 0)
        return 0;
    int64_t offset = (before + log_time()) / 2 - (int64_t)theirs;
    return llabs(offset) > INT64_C(3600) * 1000000000 ? offset : 0;
}

static int enable(int kind) {
    int result = cupti.ActivityEnable(kind);
    if (result == 0)
        seen.enabled[seen.enabled_count++] = kind;
    return result;
}

bool activities_enable(uint32_t version, uint32_t own_thread) {
    // Work comes before calls here and after them at the end, so that no launch lacks its work.
    static const int needed[] = {KIND_KERNEL, KIND_COPY, KIND_MEMSET, KIND_DRIVER_CALL,
                                 KIND_RUNTIME_CALL};
    seen.own_thread = own_thread;
    seen.clock_offset = clock_offset();
    name_calls(DOMAIN_DRIVER);
    name_calls(DOMAIN_RUNTIME);
    enable(KIND_DEVICE);
    enable(KIND_PEER_COPY);
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        int result = enable(needed[i]);
        if (result != 0) {
            activities_disable();
            return stand_down_for(result, "cuptiActivityEnable");
        }
    }
    spare_trivial_calls(DOMAIN_DRIVER, cupti.ActivityEnableDriverApi);
    spare_trivial_calls(DOMAIN_RUNTIME, cupti.ActivityEnableRuntimeApi);
    enable(KIND_SYNC);
    enable(KIND_OVERHEAD);
    // Timing events on the GPU ties streams together, and CUDA 12.8 cannot be told not to.
    if (version < FIRST_THAT_TIMES_EVENTS || cupti.ActivityEnableCudaEventDeviceTimestamps)
        enable(KIND_EVENT);
    if (log_setting("GPUSCOPE_RECORD_MEMORY", 0))
        enable(KIND_ALLOCATION);
    return true;
}

void activities_disable(void) {
    while (seen.enabled_count > 0)
        cupti.ActivityDisable(seen.enabled[--seen.enabled_count]);
}

bool activities_ask_for_devices(void) {
    if (!seen.has_work || !cupti.ActivityEnableAndDump || atomic_exchange(&seen.has_devices, true))
        return false;
    return cupti.ActivityEnableAndDump(KIND_DEVICE) == 0;
}

static int64_t on_our_clock(uint64_t time) {
    return time ? (int64_t)(time + (uint64_t)seen.clock_offset) : 0;
}

#define WORK_OF(from)                                                                              \
    {                                                                                              \
        .correlation = (from)->correlation, .start = on_our_clock((from)->start),                  \
        .end = on_our_clock((from)->end), .node = (from)->node, .device = (from)->device,          \
        .context = (from)->context, .stream = (from)->stream                                       \
    }

static void log_kernel(const struct activity_kernel *from) {
    struct cupti_kernel to = {WORK_OF(from), .registers = from->registers,
                              .static_shared_bytes = from->static_shared_bytes,
                              .dynamic_shared_bytes = from->dynamic_shared_bytes,
                              .local_bytes = from->local_bytes};
    memcpy(to.grid, from->grid, sizeof to.grid);
    memcpy(to.block, from->block, sizeof to.block);
    process_append(CUPTI_KERNEL, &to.work.record, sizeof to, &to.name, from->name);
    atomic_store_explicit(&seen.has_work, true, memory_order_relaxed);
}

static void log_transfer(const struct activity_transfer *from) {
    struct cupti_transfer to = {WORK_OF(from), from->bytes};
    if (from->kind == KIND_PEER_COPY) {
        to.work.correlation = from->peer_correlation;
        to.work.node = from->peer_node;
    }
    if (from->kind != KIND_MEMSET) {
        to.copy_kind = from->copy_kind;
        to.source_memory = from->source_memory;
        to.target_memory = from->target_memory;
    }
    process_append(from->kind == KIND_MEMSET ? CUPTI_MEMSET : CUPTI_COPY, &to.work.record,
                   sizeof to, NULL, NULL);
    atomic_store_explicit(&seen.has_work, true, memory_order_relaxed);
}

static void log_call(const struct activity_call *from) {
    bool is_drivers = from->kind == KIND_DRIVER_CALL;
    const struct call_name *name = &seen.calls[is_drivers ? DOMAIN_DRIVER : DOMAIN_RUNTIME]
                                              [from->id < MOST_CALL_IDS ? from->id : 0];
    if (name->is_trivial || from->thread == seen.own_thread)
        return;
    struct cupti_call to = {.correlation = from->correlation,
                            .start = on_our_clock(from->start),
                            .end = on_our_clock(from->end),
                            .thread = from->thread};
    process_append(is_drivers ? CUPTI_DRIVER_CALL : CUPTI_RUNTIME_CALL, &to.record, sizeof to,
                   &to.name, name->text);
}

static void log_sync(const struct activity_sync *from) {
    struct cupti_sync to = {{0},
                            from->correlation,
                            on_our_clock(from->start),
                            on_our_clock(from->end),
                            from->type,
                            from->context,
                            from->stream,
                            from->event};
    process_append(CUPTI_SYNC, &to.record, sizeof to, NULL, NULL);
}

static void log_event(const struct activity_event *from) {
    struct cupti_sync to = {.correlation = from->correlation,
                            .context = from->context,
                            .stream = from->stream,
                            .event = from->event};
    process_append(CUPTI_EVENT, &to.record, sizeof to, NULL, NULL);
}

static void log_allocation(const struct activity_allocation *from) {
    struct cupti_allocation to = {{0},
                                  from->correlation,
                                  on_our_clock(from->time),
                                  from->address,
                                  from->bytes,
                                  from->device,
                                  from->operation == OPERATION_RELEASE,
                                  (uint8_t)from->memory};
    process_append(CUPTI_ALLOCATION, &to.record, sizeof to, NULL, NULL);
}

// The other types are the driver's doing, which would happen without a profiler too.
static void log_overhead(const struct activity_overhead *from) {
    const char *name = from->type == OVERHEAD_FLUSH             ? "Buffer Flush"
                       : from->type == OVERHEAD_INSTRUMENTATION ? "Instrumentation"
                       : from->type == OVERHEAD_RESOURCE        ? "Resource"
                       : from->type == OVERHEAD_BUFFER_REQUEST  ? "Activity Buffer Request"
                                                                : NULL;
    struct cupti_call to = {
        .start = on_our_clock(from->start), .end = on_our_clock(from->end), .thread = from->thread};
    if (name && from->object == OBJECT_THREAD && from->thread != seen.own_thread)
        process_append(CUPTI_OVERHEAD, &to.record, sizeof to, &to.name, name);
}

static void log_device(const struct activity_device *from) {
    struct cupti_device to = {{0},
                              from->device,
                              from->major,
                              from->minor,
                              from->multiprocessors,
                              from->warp_size,
                              from->max_warps,
                              from->max_blocks,
                              from->registers,
                              from->shared_bytes,
                              from->memory_bytes,
                              from->kilobytes_a_second,
                              from->clock_khz};
    process_append(CUPTI_DEVICE, &to.record, sizeof to, &to.name, from->name);
    seen.has_devices = true;
}

static void log_activity(const void *record) {
    switch (*(const uint32_t *)record) {
    case KIND_KERNEL:
        return log_kernel(record);
    case KIND_COPY:
    case KIND_PEER_COPY:
    case KIND_MEMSET:
        return log_transfer(record);
    case KIND_DRIVER_CALL:
    case KIND_RUNTIME_CALL:
        return log_call(record);
    case KIND_SYNC:
        return log_sync(record);
    case KIND_EVENT:
        return log_event(record);
    case KIND_ALLOCATION:
        return log_allocation(record);
    case KIND_OVERHEAD:
        return log_overhead(record);
    case KIND_DEVICE:
        return log_device(record);
    default: // another profiler has enabled it
        return;
    }
}

bool activities_log(uint8_t *buffer, size_t used) {
    void *record = NULL;
    int result = RESULT_END_OF_BUFFER;
    while (used > 0 && (result = cupti.ActivityGetNextRecord(buffer, used, &record)) == 0)
        log_activity(record);
    return result == RESULT_END_OF_BUFFER;
}
