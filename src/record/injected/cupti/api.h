// As much of CUPTI's interface as the recorder uses, so that it builds without the SDK.
// Later versions only append to a record. tests/oracles/cupti_layouts.c holds all this to the
// headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { OLDEST_CUPTI = 18, NEWEST_CUPTI = 139999 }; // CUDA 11.8, and the last of CUDA 13
enum { RESULT_END_OF_BUFFER = 12, RESULT_HAS_A_SUBSCRIBER = 39 };
enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME, SYSTEM_THREAD_IDS = 1, FORCED_FLUSH = 1 };
enum { OBJECT_THREAD = 2, OPERATION_RELEASE = 2 };
enum {
    OVERHEAD_FLUSH = 1 << 16,
    OVERHEAD_INSTRUMENTATION = 2 << 16,
    OVERHEAD_RESOURCE = 3 << 16,
    OVERHEAD_BUFFER_REQUEST = 7 << 16
};

enum activity_kind {
    KIND_COPY = 1,
    KIND_MEMSET = 2,
    KIND_DRIVER_CALL = 4,
    KIND_RUNTIME_CALL = 5,
    KIND_DEVICE = 8,
    KIND_KERNEL = 10, // the kind that lets kernels overlap
    KIND_OVERHEAD = 17,
    KIND_PEER_COPY = 22,
    KIND_EVENT = 36,
    KIND_SYNC = 38,
    KIND_ALLOCATION = 49,
};

struct activity_kernel {
    uint32_t kind;
    uint16_t skipped_1, registers;
    uint64_t skipped_2, start, end, skipped_3;
    uint32_t device, context, stream, grid[3], block[3];
    uint32_t static_shared_bytes, dynamic_shared_bytes, local_bytes, skipped_4, correlation;
    uint64_t skipped_5;
    const char *name;
    uint64_t skipped_6[4], node;
};

// A memset has its value where a copy has its kinds.
struct activity_transfer {
    uint32_t kind;
    uint8_t copy_kind, source_memory, target_memory, skipped_1;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation;
    uint32_t skipped_2[3], peer_correlation;
    uint64_t node, peer_node;
};

struct activity_call {
    uint32_t kind, id;
    uint64_t start, end;
    uint32_t process, thread, correlation;
};

struct activity_sync {
    uint32_t kind, type;
    uint64_t start, end;
    uint32_t correlation, context, stream, event;
};

struct activity_event {
    uint32_t kind, correlation, context, stream, event;
};

struct activity_allocation {
    uint32_t kind, operation, memory, correlation;
    uint64_t address, bytes, time, skipped;
    uint32_t process, device;
};

struct activity_overhead {
    uint32_t kind, type, object, process, thread, skipped;
    uint64_t start, end;
};

struct activity_device {
    uint64_t kind_and_flags, kilobytes_a_second, memory_bytes;
    uint32_t skipped_1[2], warp_size, clock_khz, skipped_2, multiprocessors, skipped_3;
    uint32_t max_warps, max_blocks, shared_bytes, registers, skipped_4[9];
    uint32_t major, minor, device, skipped_5[5];
    const char *name;
};

typedef void buffer_lender(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void buffer_taker(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                          size_t used);
typedef void api_callback(void *data, int domain, uint32_t id, const void *details);

// X(name without "cupti", parameters). Each returns 0 or an error.
#define CUPTI_FUNCTIONS(X)                                                                         \
    X(GetVersion, uint32_t *version)                                                               \
    X(GetResultString, int result, const char **text)                                              \
    X(GetTimestamp, uint64_t *time)                                                                \
    X(GetCallbackName, int domain, uint32_t id, const char **name)                                 \
    X(Subscribe, void **subscriber, api_callback *callback, void *data)                            \
    X(Unsubscribe, void *subscriber)                                                               \
    X(SetThreadIdType, int type)                                                                   \
    X(ActivityRegisterCallbacks, buffer_lender *lend, buffer_taker *take)                          \
    X(ActivityEnable, int kind)                                                                    \
    X(ActivityDisable, int kind)                                                                   \
    X(ActivityFlushAll, uint32_t flags)                                                            \
    X(ActivityGetNextRecord, uint8_t *buffer, size_t used, void **record)                          \
    X(ActivityGetNumDroppedRecords, void *context, uint32_t stream, size_t *count)

// Those that a version may lack.
#define CUPTI_OPTIONAL_FUNCTIONS(X)                                                                \
    X(ActivityEnableAndDump, int kind)                                                             \
    X(ActivityEnableDriverApi, uint32_t id, uint8_t is_on)                                         \
    X(ActivityEnableRuntimeApi, uint32_t id, uint8_t is_on)                                        \
    X(ActivityEnableCudaEventDeviceTimestamps, uint8_t is_on)

#define CUPTI_FUNCTION_MEMBER(name, ...) int (*name)(__VA_ARGS__);
struct cupti_api {
    CUPTI_FUNCTIONS(CUPTI_FUNCTION_MEMBER)
    CUPTI_OPTIONAL_FUNCTIONS(CUPTI_FUNCTION_MEMBER)
};
