// Compiles only if what the recorder assumes of CUPTI agrees with NVIDIA's headers.
#include "../standins/cupti/driver.h"
#include "record/injected/cupti/api.h"

#define SIZE_OF(type, member) sizeof(((type *)0)->member)
#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define AT(ours, member, theirs, their_member)                                                     \
    SAME(offsetof(struct activity_##ours, member), offsetof(theirs, their_member));                \
    SAME(SIZE_OF(struct activity_##ours, member), SIZE_OF(theirs, their_member))

AT(kernel, registers, kernel_record, registersPerThread);
AT(kernel, start, kernel_record, start);
AT(kernel, end, kernel_record, end);
AT(kernel, device, kernel_record, deviceId);
AT(kernel, context, kernel_record, contextId);
AT(kernel, stream, kernel_record, streamId);
AT(kernel, grid[0], kernel_record, gridX);
AT(kernel, grid[1], kernel_record, gridY);
AT(kernel, grid[2], kernel_record, gridZ);
AT(kernel, block[0], kernel_record, blockX);
AT(kernel, block[1], kernel_record, blockY);
AT(kernel, block[2], kernel_record, blockZ);
AT(kernel, static_shared_bytes, kernel_record, staticSharedMemory);
AT(kernel, dynamic_shared_bytes, kernel_record, dynamicSharedMemory);
AT(kernel, local_bytes, kernel_record, localMemoryPerThread);
AT(kernel, correlation, kernel_record, correlationId);
AT(kernel, name, kernel_record, name);
AT(kernel, node, kernel_record, graphNodeId);

AT(transfer, copy_kind, copy_record, copyKind);
AT(transfer, source_memory, copy_record, srcKind);
AT(transfer, target_memory, copy_record, dstKind);
AT(transfer, bytes, copy_record, bytes);
AT(transfer, start, copy_record, start);
AT(transfer, end, copy_record, end);
AT(transfer, device, copy_record, deviceId);
AT(transfer, context, copy_record, contextId);
AT(transfer, stream, copy_record, streamId);
AT(transfer, correlation, copy_record, correlationId);
AT(transfer, node, copy_record, graphNodeId);

AT(transfer, bytes, CUpti_ActivityMemset4, bytes);
AT(transfer, start, CUpti_ActivityMemset4, start);
AT(transfer, end, CUpti_ActivityMemset4, end);
AT(transfer, device, CUpti_ActivityMemset4, deviceId);
AT(transfer, context, CUpti_ActivityMemset4, contextId);
AT(transfer, stream, CUpti_ActivityMemset4, streamId);
AT(transfer, correlation, CUpti_ActivityMemset4, correlationId);
AT(transfer, node, CUpti_ActivityMemset4, graphNodeId);

AT(transfer, copy_kind, CUpti_ActivityMemcpyPtoP4, copyKind);
AT(transfer, source_memory, CUpti_ActivityMemcpyPtoP4, srcKind);
AT(transfer, target_memory, CUpti_ActivityMemcpyPtoP4, dstKind);
AT(transfer, bytes, CUpti_ActivityMemcpyPtoP4, bytes);
AT(transfer, start, CUpti_ActivityMemcpyPtoP4, start);
AT(transfer, end, CUpti_ActivityMemcpyPtoP4, end);
AT(transfer, device, CUpti_ActivityMemcpyPtoP4, deviceId);
AT(transfer, context, CUpti_ActivityMemcpyPtoP4, contextId);
AT(transfer, stream, CUpti_ActivityMemcpyPtoP4, streamId);
AT(transfer, peer_correlation, CUpti_ActivityMemcpyPtoP4, correlationId);
AT(transfer, peer_node, CUpti_ActivityMemcpyPtoP4, graphNodeId);

AT(call, id, CUpti_ActivityAPI, cbid);
AT(call, start, CUpti_ActivityAPI, start);
AT(call, end, CUpti_ActivityAPI, end);
AT(call, thread, CUpti_ActivityAPI, threadId);
AT(call, correlation, CUpti_ActivityAPI, correlationId);

AT(sync, type, sync_record, type);
AT(sync, start, sync_record, start);
AT(sync, end, sync_record, end);
AT(sync, correlation, sync_record, correlationId);
AT(sync, context, sync_record, contextId);
AT(sync, stream, sync_record, streamId);
AT(sync, event, sync_record, cudaEventId);

AT(event, correlation, event_record, correlationId);
AT(event, context, event_record, contextId);
AT(event, stream, event_record, streamId);
AT(event, event, event_record, eventId);

AT(allocation, operation, memory_record, memoryOperationType);
AT(allocation, memory, memory_record, memoryKind);
AT(allocation, correlation, memory_record, correlationId);
AT(allocation, address, memory_record, address);
AT(allocation, bytes, memory_record, bytes);
AT(allocation, time, memory_record, timestamp);
AT(allocation, device, memory_record, deviceId);

AT(overhead, type, overhead_record, overheadKind);
AT(overhead, object, overhead_record, objectKind);
AT(overhead, thread, overhead_record, objectId.pt.threadId);
AT(overhead, start, overhead_record, start);
AT(overhead, end, overhead_record, end);

AT(device, kilobytes_a_second, device_record, globalMemoryBandwidth);
AT(device, memory_bytes, device_record, globalMemorySize);
AT(device, warp_size, device_record, numThreadsPerWarp);
AT(device, clock_khz, device_record, coreClockRate);
AT(device, multiprocessors, device_record, numMultiprocessors);
AT(device, max_warps, device_record, maxWarpsPerMultiprocessor);
AT(device, max_blocks, device_record, maxBlocksPerMultiprocessor);
AT(device, shared_bytes, device_record, maxSharedMemoryPerMultiprocessor);
AT(device, registers, device_record, maxRegistersPerMultiprocessor);
AT(device, major, device_record, computeCapabilityMajor);
AT(device, minor, device_record, computeCapabilityMinor);
AT(device, device, device_record, id);
AT(device, name, device_record, name);

SAME(KIND_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(KIND_DRIVER_CALL, CUPTI_ACTIVITY_KIND_DRIVER);
SAME(KIND_RUNTIME_CALL, CUPTI_ACTIVITY_KIND_RUNTIME);
SAME(KIND_DEVICE, CUPTI_ACTIVITY_KIND_DEVICE);
SAME(KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_OVERHEAD);
SAME(KIND_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(KIND_EVENT, CUPTI_ACTIVITY_KIND_CUDA_EVENT);
SAME(KIND_SYNC, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
SAME(KIND_ALLOCATION, CUPTI_ACTIVITY_KIND_MEMORY2);
SAME(RESULT_END_OF_BUFFER, CUPTI_ERROR_MAX_LIMIT_REACHED);
SAME(RESULT_HAS_A_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(DOMAIN_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API);
SAME(SYSTEM_THREAD_IDS, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
SAME(FORCED_FLUSH, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(OBJECT_THREAD, CUPTI_ACTIVITY_OBJECT_THREAD);
SAME(OPERATION_RELEASE, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
SAME(OVERHEAD_FLUSH, CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH);
SAME(OVERHEAD_INSTRUMENTATION, CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
SAME(OVERHEAD_RESOURCE, CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE);
#if CUDA_VERSION >= 13000
SAME(OVERHEAD_BUFFER_REQUEST, CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST);
#endif
_Static_assert(CUPTI_API_VERSION >= OLDEST_CUPTI && CUPTI_API_VERSION <= NEWEST_CUPTI, "version");

#define IS_DECLARED(name, ...) _Static_assert(sizeof &cupti##name, #name);
CUPTI_FUNCTIONS(IS_DECLARED)
#if CUDA_VERSION >= 13000
CUPTI_OPTIONAL_FUNCTIONS(IS_DECLARED)
#endif
