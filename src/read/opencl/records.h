// The records in the log of the OpenCL layer.
#pragma once

#include "read/recorder_records.h"

#define OPENCL_LOG_MAGIC "GPUSCOCL"

// X(function, the name of its device work or NULL, enum call_kind, enum direction)
#define OPENCL_CORE_CALLS(X)                                                                       \
    X(clEnqueueNDRangeKernel, "kernel", CALL_LAUNCH, COPY_OTHER)                                   \
    X(clEnqueueTask, "kernel", CALL_LAUNCH, COPY_OTHER)                                            \
    X(clEnqueueReadBuffer, "Read buffer", CALL_COPY_ASYNC, COPY_DTOH)                              \
    X(clEnqueueWriteBuffer, "Write buffer", CALL_COPY_ASYNC, COPY_HTOD)                            \
    X(clEnqueueCopyBuffer, "Copy buffer", CALL_COPY_ASYNC, COPY_DTOD)                              \
    X(clEnqueueReadBufferRect, "Read buffer", CALL_COPY_ASYNC, COPY_DTOH)                          \
    X(clEnqueueWriteBufferRect, "Write buffer", CALL_COPY_ASYNC, COPY_HTOD)                        \
    X(clEnqueueCopyBufferRect, "Copy buffer", CALL_COPY_ASYNC, COPY_DTOD)                          \
    X(clEnqueueFillBuffer, "Fill buffer", CALL_MEMSET, COPY_OTHER)                                 \
    X(clEnqueueReadImage, "Read image", CALL_COPY_ASYNC, COPY_DTOH)                                \
    X(clEnqueueWriteImage, "Write image", CALL_COPY_ASYNC, COPY_HTOD)                              \
    X(clEnqueueCopyImage, "Copy image", CALL_COPY_ASYNC, COPY_DTOD)                                \
    X(clEnqueueCopyImageToBuffer, "Copy image", CALL_COPY_ASYNC, COPY_DTOD)                        \
    X(clEnqueueCopyBufferToImage, "Copy image", CALL_COPY_ASYNC, COPY_DTOD)                        \
    X(clEnqueueFillImage, "Fill image", CALL_MEMSET, COPY_OTHER)                                   \
    X(clEnqueueMapBuffer, "Map", CALL_COPY_ASYNC, COPY_OTHER)                                      \
    X(clEnqueueMapImage, "Map", CALL_COPY_ASYNC, COPY_OTHER)                                       \
    X(clEnqueueUnmapMemObject, "Unmap", CALL_COPY_ASYNC, COPY_OTHER)                               \
    X(clEnqueueMigrateMemObjects, "Migrate", CALL_COPY_ASYNC, COPY_OTHER)                          \
    X(clEnqueueSVMMemcpy, "Copy shared memory", CALL_COPY_ASYNC, COPY_OTHER)                       \
    X(clEnqueueSVMMemFill, "Fill shared memory", CALL_MEMSET, COPY_OTHER)                          \
    X(clEnqueueSVMMap, "Map", CALL_COPY_ASYNC, COPY_OTHER)                                         \
    X(clEnqueueSVMUnmap, "Unmap", CALL_COPY_ASYNC, COPY_OTHER)                                     \
    X(clEnqueueMarkerWithWaitList, NULL, CALL_EVENT_RECORD, COPY_OTHER)                            \
    X(clEnqueueBarrierWithWaitList, NULL, CALL_STREAM_WAIT, COPY_OTHER)                            \
    X(clFinish, NULL, CALL_SYNC_STREAM, COPY_OTHER)                                                \
    X(clWaitForEvents, NULL, CALL_SYNC_EVENT, COPY_OTHER)                                          \
    X(clFlush, NULL, CALL_OTHER, COPY_OTHER)                                                       \
    X(clBuildProgram, NULL, CALL_OTHER, COPY_OTHER)                                                \
    X(clCreateBuffer, NULL, CALL_ALLOCATE, COPY_OTHER)

// Logs store positions in this list, so new rows go last.
#define OPENCL_CALLS(X)                                                                            \
    OPENCL_CORE_CALLS(X)                                                                           \
    X(clEnqueueMemcpyINTEL, "Copy shared memory", CALL_COPY_ASYNC, COPY_OTHER)                     \
    X(clEnqueueMemFillINTEL, "Fill shared memory", CALL_MEMSET, COPY_OTHER)

#define OPENCL_CALL_NUMBER(function, work, kind, direction) OPENCL_##function,
enum opencl_function { OPENCL_CALLS(OPENCL_CALL_NUMBER) OPENCL_FUNCTION_COUNT };

enum opencl_record_type { OPENCL_QUEUE = 1, OPENCL_CALL = LOG_NAME + 1, OPENCL_AWAIT, OPENCL_DONE };

// Followed by the device's name. A property that the driver does not give is 0.
struct opencl_queue {
    struct log_record record;
    uint32_t queue; // from 1
    uint32_t device, compute_units, clock_mhz, unused;
    uint64_t memory_bytes;
};

// Calls are numbered from 0, in the order of their records.
struct opencl_call {
    struct log_record record;
    uint8_t function, is_blocking, has_failed, unused;
    uint32_t thread, queue; // the queue is 0 where there is none
    int64_t start, end;     // on the host's clock
    uint64_t detail;        // the key of a kernel's name, or the bytes moved (0 if unknown)
    // Only a launch's record goes on. Sizes are in work-items; `local` is 0 if the driver chose.
    uint64_t global[3];
    uint32_t local[3], padding;
};

// A call, or the command that it enqueued, waits for the command of an earlier call.
struct opencl_await {
    struct log_record record;
    uint32_t call, awaited, unused;
};

// A call's command is over. Times are on the device's clock, and all 0 if it failed or has none.
struct opencl_done {
    struct log_record record;
    uint32_t call;
    uint64_t queued, start, end;
};
