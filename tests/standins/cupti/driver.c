// Stands in for CUDA's driver and runtime, with a GPU that computes nothing and does one thing at
// a time: a kernel takes STANDIN_KERNEL_NS (20 µs), and a transfer 1 ns for every ten bytes.
#include "driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/common.h"

record_observer *_Atomic standin_observer;

struct launch {
    const char *name;
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};

static _Atomic uint64_t gpu_is_free;
static uint64_t kernel_ns;
static struct {
    const void *function;
    const char *name;
} kernels[64];
static struct {
    struct launch nodes[1024];
    size_t count;
    bool is_capturing;
} graph;
static __thread struct launch configuration;

static uint64_t now(void) {
    return (uint64_t)clock_ns(CLOCK_REALTIME);
}

static void report(const void *record, size_t size, uint64_t end) {
    record_observer *observer = standin_observer;
    if (observer)
        observer(record, size, end);
}

#define REPORT(type, done, ...) report(&(type){__VA_ARGS__}, sizeof(type), done)

static void start_cuda(void) {
    kernel_ns = strtoull(getenv("STANDIN_KERNEL_NS") ?: "20000", NULL, 10);
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (initialize && initialize() != 1)
        abort();
}

static CUpti_ActivityAPI new_call(CUpti_ActivityKind kind, uint32_t id) {
    static _Atomic uint32_t last;
    return (CUpti_ActivityAPI){.kind = kind,
                               .cbid = id,
                               .start = now(),
                               .processId = getpid(),
                               .threadId = gettid(),
                               .correlationId = ++last};
}

static void end_call(CUpti_ActivityAPI *call) {
    call->end = now();
    report(call, sizeof *call, 0);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
#define TRACED(name)                                                                               \
    pthread_once(&once, start_cuda);                                                               \
    SCOPED(end_call)                                                                               \
    CUpti_ActivityAPI call = new_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_##name)

static uint32_t stream_id(cudaStream_t stream) {
    return 7 + (uint32_t)(uintptr_t)stream;
}

// Returns when the work starts.
static uint64_t enqueue(uint64_t duration) {
    uint64_t free_at = gpu_is_free, start;
    do
        start = (uint64_t)max_i64((int64_t)free_at + 1000, (int64_t)now() + 3000);
    while (!atomic_compare_exchange_weak(&gpu_is_free, &free_at, start + duration));
    return start;
}

static void wait_for_the_gpu(void) {
    for (uint64_t end = gpu_is_free; now() < end;)
        if (now() + 1000000 < end)
            usleep(500);
}

#define WORK(duration, stream)                                                                     \
    .start = start, .end = start + (duration), .contextId = 1, .streamId = stream_id(stream),      \
    .correlationId = call->correlationId

static void run_kernel(const CUpti_ActivityAPI *call, const struct launch *launch, uint64_t node) {
    uint64_t start = enqueue(kernel_ns);
    REPORT(kernel_record, start + kernel_ns, .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
           WORK(kernel_ns, launch->stream), .name = launch->name, .graphNodeId = node,
           .gridX = launch->grid.x, .gridY = launch->grid.y, .gridZ = launch->grid.z,
           .blockX = launch->block.x, .blockY = launch->block.y, .blockZ = launch->block.z,
           .registersPerThread = 40, .staticSharedMemory = 1024,
           .dynamicSharedMemory = launch->shared_bytes);
}

CUresult cuDriverGetVersion(int *version) {
    SCOPED(end_call)
    CUpti_ActivityAPI call =
        new_call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion);
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    TRACED(cudaLaunchKernel_v7000);
    SCOPED(end_call)
    CUpti_ActivityAPI inner =
        new_call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    inner.correlationId = call.correlationId;
    size_t i = 0;
    while (kernels[i].function != function)
        i++;
    struct launch launch = {kernels[i].name, grid, block, shared_bytes, stream};
    if (graph.is_capturing)
        graph.nodes[graph.count++] = launch;
    else
        run_kernel(&call, &launch, 0);
    return cudaSuccess;
}

static void copy(const CUpti_ActivityAPI *call, size_t bytes, enum cudaMemcpyKind kind,
                 cudaStream_t stream) {
    uint64_t start = enqueue(bytes / 10 + 1);
    bool is_upload = kind == cudaMemcpyHostToDevice;
    REPORT(copy_record, start + bytes / 10 + 1, .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
           WORK(bytes / 10 + 1, stream), .bytes = bytes,
           .copyKind =
               is_upload ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
           .srcKind =
               is_upload ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
           .dstKind =
               is_upload ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    TRACED(cudaMemcpyAsync_v3020);
    copy(&call, bytes, kind, stream);
    return cudaSuccess;
}

static void copy_to_peer(const CUpti_ActivityAPI *call, size_t bytes, cudaStream_t stream) {
    uint64_t start = enqueue(bytes / 10 + 1);
    REPORT(CUpti_ActivityMemcpyPtoP4, start + bytes / 10 + 1, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
           WORK(bytes / 10 + 1, stream), .bytes = bytes, .dstDeviceId = 1,
           .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t bytes, cudaStream_t stream) {
    TRACED(cudaMemcpyPeerAsync_v4000);
    copy_to_peer(&call, bytes, stream);
    return cudaSuccess;
}

static void fill(const CUpti_ActivityAPI *call, int value, size_t bytes, cudaStream_t stream) {
    uint64_t start = enqueue(bytes / 10 + 1);
    REPORT(CUpti_ActivityMemset4, start + bytes / 10 + 1, .kind = CUPTI_ACTIVITY_KIND_MEMSET,
           WORK(bytes / 10 + 1, stream), .bytes = bytes, .value = value);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    TRACED(cudaMemsetAsync_v3020);
    fill(&call, value, bytes, stream);
    return cudaSuccess;
}

static void report_wait(const CUpti_ActivityAPI *call, CUpti_ActivitySynchronizationType type,
                        uint32_t stream, uint32_t event) {
    REPORT(sync_record, 0, .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, .type = type,
           .start = call->start, .end = now(), .correlationId = call->correlationId, .contextId = 1,
           .streamId = stream, .cudaEventId = event);
}

cudaError_t cudaDeviceSynchronize(void) {
    TRACED(cudaDeviceSynchronize_v3020);
    wait_for_the_gpu();
    report_wait(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, UINT32_MAX,
                UINT32_MAX);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    TRACED(cudaStreamSynchronize_v3020);
    wait_for_the_gpu();
    report_wait(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, stream_id(stream),
                UINT32_MAX);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    TRACED(cudaStreamWaitEvent_v3020);
    report_wait(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, stream_id(stream), 1);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    TRACED(cudaEventRecord_v3020);
    REPORT(event_record, 0, .kind = CUPTI_ACTIVITY_KIND_CUDA_EVENT, .contextId = 1, .eventId = 1,
           .correlationId = call.correlationId, .streamId = stream_id(stream));
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    static _Atomic uintptr_t last;
    TRACED(cudaStreamCreate_v3020);
    *stream = (cudaStream_t)++last; // NOLINT(performance-no-int-to-ptr)
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    TRACED(cudaMalloc_v3020);
    *memory = &graph;
    REPORT(memory_record, 0, .kind = CUPTI_ACTIVITY_KIND_MEMORY2, .timestamp = now(),
           .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
           .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, .correlationId = call.correlationId,
           .address = (uintptr_t)*memory, .bytes = bytes);
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    TRACED(cudaFree_v3020);
    wait_for_the_gpu();
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    TRACED(cudaMallocHost_v3020);
    *memory = malloc(bytes);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    TRACED(cudaStreamBeginCapture_v10000);
    graph.count = 0;
    graph.is_capturing = true;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *captured) {
    TRACED(cudaStreamEndCapture_v10000);
    graph.is_capturing = false;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    TRACED(cudaGraphLaunch_v10000);
    for (size_t i = 0; i < graph.count; i++)
        run_kernel(&call, &graph.nodes[i], UINT64_C(3) << 32 | i);
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void) {
    TRACED(cudaGetLastError_v3020);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t captured,
                                          unsigned long long flags) {
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return cudaSuccess;
}

const char *cudaGetErrorName(cudaError_t error) {
    return "an error";
}

// The disk is full once a file has STANDIN_DISK_BYTES.
int posix_fallocate(int file, off_t offset, off_t length) {
    const char *room = getenv("STANDIN_DISK_BYTES");
    if (room && offset + length > strtol(room, NULL, 10))
        return ENOSPC;
    return ((__typeof__(&posix_fallocate))dlsym(RTLD_NEXT, "posix_fallocate"))(file, offset,
                                                                               length);
}

// The rest is what nvcc's generated code calls.

void __cudaRegisterFunction(void **module, const char *function, char *stub, const char *name) {
    static size_t count;
    kernels[count].function = function;
    kernels[count++].name = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes, cudaStream_t stream) {
    configuration = (struct launch){NULL, grid, block, bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *bytes,
                                       cudaStream_t *stream) {
    *grid = configuration.grid;
    *block = configuration.block;
    *bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *function) {
    *kernel = function;
    return cudaSuccess;
}

__typeof__(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

void *__cudaRegisterFatBinary(void *code) {
    return code;
}

void __cudaRegisterFatBinaryEnd(void **module) {
}
void __cudaUnregisterFatBinary(void **module) {
}
void __cudaInitModule(void **module) {
}
