// Stands in for the part of CUPTI that needs a driver. The real library walks the buffers, and
// names calls and errors. Settings:
//   STANDIN_HELD     another profiler has subscribed    STANDIN_VERSION  what to claim
//   STANDIN_DROP     drop every Nth kernel              STANDIN_REFUSE   a kind that cannot be
//   enabled STANDIN_TIMED    at exit, print the CPU time of the callbacks, and the number of
//   records
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"

enum { MOST_KINDS = 128, MOST_BUFFERS = 1024 };

struct buffer {
    uint8_t *bytes;
    size_t size, used;
    uint64_t end; // when its last record is complete
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer buffers[MOST_BUFFERS]; // the last is being filled
static size_t buffer_count;
static CUpti_BuffersCallbackRequestFunc lend;
static CUpti_BuffersCallbackCompleteFunc take;
static atomic_bool is_enabled[MOST_KINDS], has_subscriber, is_torn_down;
static atomic_size_t dropped;
static long drop_every, kernels, records;
static _Atomic int64_t callback_ns;
static pid_t owner;
static void *real;

#define REAL(name) ((__typeof__(&name))dlsym(real, #name))

static long setting(const char *name) {
    return strtol(getenv(name) ?: "0", NULL, 10);
}

static void append(const void *record, size_t size, uint64_t end) {
    struct buffer *last = buffer_count ? &buffers[buffer_count - 1] : NULL;
    if (!last || last->used + size > last->size) {
        size_t most_records;
        last = &buffers[buffer_count];
        *last = (struct buffer){0};
        lend(&last->bytes, &last->size, &most_records);
        if (!last->bytes) {
            dropped++;
            return;
        }
        buffer_count++;
    }
    memcpy(last->bytes + last->used, record, size);
    last->used += size;
    last->end = end > last->end ? end : last->end;
    records++;
}

static void observe(const void *record, size_t size, uint64_t end) {
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    if (!is_enabled[kind] || getpid() != owner)
        return;
    pthread_mutex_lock(&lock);
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && drop_every && ++kernels % drop_every == 0)
        dropped++;
    else
        append(record, size, end);
    pthread_mutex_unlock(&lock);
}

// As any library in C++, it is gone once the handler that it registered when loaded has run.
static void tear_down(void) {
    is_torn_down = true;
    if (setting("STANDIN_TIMED"))
        printf("%lld %ld\n", (long long)callback_ns, records);
}

__attribute__((constructor)) static void load(void) {
    if (!(real = dlopen(REAL_CUPTI, RTLD_NOW)))
        abort();
    owner = getpid();
    has_subscriber = setting("STANDIN_HELD");
    drop_every = setting("STANDIN_DROP");
    standin_observer = observe;
    atexit(tear_down);
}

static void forget_running_kernels(const struct buffer *buffer, uint64_t now) {
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer->bytes, buffer->used, &record) == CUPTI_SUCCESS)
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
            ((kernel_record *)record)->end > now)
            ((kernel_record *)record)->end = 0;
}

// The latest comes first, since the real order is not that of time either.
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (is_torn_down)
        abort();
    while (getpid() != owner)
        pause();
    struct buffer ready[MOST_BUFFERS];
    size_t count = 0, kept = 0;
    pthread_mutex_lock(&lock);
    uint64_t now = (uint64_t)clock_ns(CLOCK_REALTIME);
    for (size_t i = 0; i < buffer_count; i++)
        *(flags || buffers[i].end <= now ? &ready[count++] : &buffers[kept++]) = buffers[i];
    buffer_count = kept;
    pthread_mutex_unlock(&lock);
    while (count-- > 0) {
        if (ready[count].end > now)
            forget_running_kernels(&ready[count], now);
        callback_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
        take(NULL, 0, ready[count].bytes, ready[count].size, ready[count].used);
        callback_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lender,
                                           CUpti_BuffersCallbackCompleteFunc taker) {
    pthread_mutex_lock(&lock);
    lend = lender;
    take = taker;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    // These serialise kernels, or hide those of graphs.
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE || !lend)
        abort();
    is_enabled[kind] = kind != setting("STANDIN_REFUSE");
    return is_enabled[kind] ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
    const device_record device = {.kind = kind,
                                  .name = "Stand-in H100",
                                  .numMultiprocessors = 132,
                                  .computeCapabilityMajor = 9,
                                  .numThreadsPerWarp = 32,
                                  .maxWarpsPerMultiprocessor = 64,
                                  .maxBlocksPerMultiprocessor = 32,
                                  .maxRegistersPerMultiprocessor = 65536,
                                  .maxSharedMemoryPerMultiprocessor = 233472,
                                  .globalMemorySize = UINT64_C(80) << 30};
    observe(&device, sizeof device, 0);
    return CUPTI_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t is_on) {
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    is_enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
    return atomic_exchange(&has_subscriber, true) ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                                  : CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    has_subscriber = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    return type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = (uint32_t)setting("STANDIN_VERSION");
    return *version ? CUPTI_SUCCESS : REAL(cuptiGetVersion)(version);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
    static __typeof__(&cuptiActivityGetNextRecord) _Atomic next;
    if (!next)
        next = REAL(cuptiActivityGetNextRecord);
    return next(buffer, used, record);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    return REAL(cuptiGetCallbackName)(domain, id, name);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    return REAL(cuptiGetResultString)(result, text);
}

CUptiResult cuptiGetTimestamp(uint64_t *time) {
    return REAL(cuptiGetTimestamp)(time);
}
