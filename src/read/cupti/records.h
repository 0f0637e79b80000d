// The records in the log of the CUPTI recorder. They come in no order of time. Times are
// nanoseconds since 1970, and 0 where CUPTI has none. Kinds and ids are numbered as CUPTI does.
#pragma once

#include "read/recorder_records.h"

#define CUPTI_LOG_MAGIC "GPUSCOCU"

enum cupti_record_type {
    CUPTI_PROCESS = 1,
    CUPTI_DEVICE = LOG_NAME + 1,
    CUPTI_KERNEL,
    CUPTI_COPY,
    CUPTI_MEMSET,
    CUPTI_RUNTIME_CALL,
    CUPTI_DRIVER_CALL,
    CUPTI_SYNC,
    CUPTI_EVENT,
    CUPTI_ALLOCATION,
    CUPTI_OVERHEAD,
    CUPTI_PUSH,
    CUPTI_POP,
    CUPTI_START,
    CUPTI_END,
    CUPTI_RECORD_TYPES,
};

// The first record. It is changed in place, so that it holds even after a kill or in a full log.
struct cupti_process {
    struct log_record record;
    uint32_t cupti_version;   // 0 until one is loaded
    int32_t rank, world_size; // as the launcher's variables say, or -1
    uint64_t host;            // a hash of its name
    int64_t recording;        // when `gpuscope record` started the program, or 0
    uint64_t buffers_out;     // those that CUPTI has not handed back
    uint64_t dropped;         // records that CUPTI lost
    char trouble[256];        // why the recorder stood down, if it did
};

// Limits are per multiprocessor.
struct cupti_device {
    struct log_record record;
    uint32_t device, major, minor, multiprocessors, warp_size;
    uint32_t max_warps, max_blocks, registers, shared_bytes;
    uint64_t memory_bytes, kilobytes_a_second, clock_khz, name;
};

// How the records of kernels, copies and memsets begin.
struct cupti_work {
    struct log_record record;
    uint32_t correlation;
    int64_t start, end;
    uint64_t node; // 0 outside graphs
    uint32_t device, context, stream, unused;
};

struct cupti_kernel {
    struct cupti_work work;
    uint64_t name;
    uint32_t grid[3], block[3];
    uint32_t registers, static_shared_bytes, dynamic_shared_bytes, local_bytes;
};

struct cupti_transfer {
    struct cupti_work work;
    uint64_t bytes;
    uint8_t copy_kind, source_memory, target_memory, unused[5];
};

// An API call, or some work of CUPTI's own.
struct cupti_call {
    struct log_record record;
    uint32_t correlation;
    int64_t start, end;
    uint64_t name;
    uint32_t thread, unused;
};

// A wait. Without its times and type, the recording of an event.
struct cupti_sync {
    struct log_record record;
    uint32_t correlation;
    int64_t start, end;
    uint32_t type, context, stream, event;
};

struct cupti_allocation {
    struct log_record record;
    uint32_t correlation;
    int64_t time;
    uint64_t address, bytes;
    uint32_t device;
    uint8_t is_release, memory, unused[2];
};

// One end of an NVTX range. A push pairs with a pop by thread and domain, and a start with an end
// by id. These are in the order in which each thread made them.
struct cupti_range {
    struct log_record record;
    uint32_t thread;
    int64_t time;
    uint64_t domain, id, name;
};
