// Commands get their times without a wait: each keeps an event, and later calls look at the oldest.
// The driver is never called under the lock, since its callbacks may call us from any thread.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "record/injected/opencl/layer.h"

enum { MOST_PENDING = 1 << 20, MOST_DEVICES = 256, REMEMBERED = 4096, NO_CALL = UINT32_MAX };

struct command {
    cl_event event;
    uint32_t call;
};

// Never freed, so a pointer outlasts the lock. One that is released and empty is used again.
struct queue {
    struct queue *older;
    cl_command_queue handle;
    int references;  // the program's
    uint32_t number; // 0 until the log has it
    struct queue_wish wish;
    struct command *pending; // a ring whose capacity is a power of two
    size_t first, count, capacity;
};

static __thread uint32_t thread_id;

static struct {
    struct queue *newest;
    uint32_t queue_count, call_count, device_count;
    cl_device_id devices[MOST_DEVICES];
    // A cache, in which a newcomer takes the place of whatever has the same hash.
    struct command program_events[REMEMBERED];
} seen;

static void start_afresh(void) {
    for (struct queue *queue = seen.newest; queue; queue = queue->older)
        queue->count = queue->number = 0;
    seen.queue_count = seen.call_count = thread_id = 0;
    memset(seen.program_events, 0, sizeof seen.program_events);
}

bool tracker_start(void) {
    // That is the clock which drivers count on too, where they use the host's.
    static const struct log_kind kind = {"opencl", "GPUSCOPE_RECORD_OPENCL", OPENCL_LOG_MAGIC,
                                         CLOCK_MONOTONIC_RAW, start_afresh};
    return log_configure(&kind);
}

static struct queue *find_queue(cl_command_queue handle) {
    struct queue *queue = seen.newest;
    while (queue && queue->handle != handle)
        queue = queue->older;
    return queue;
}

static struct queue *add_queue(cl_command_queue handle, const struct queue_wish *wish) {
    struct queue *queue = find_queue(handle); // the driver may use an address again
    for (struct queue *other = seen.newest; !queue && other; other = other->older)
        if (other->references <= 0 && other->count == 0)
            queue = other;
    if (!queue && (queue = calloc(1, sizeof *queue))) {
        queue->older = seen.newest;
        __atomic_store_n(&seen.newest, queue, __ATOMIC_RELEASE);
    }
    if (queue) {
        queue->handle = handle;
        queue->references = 1;
        queue->number = 0;
        queue->wish = *wish;
    }
    return queue;
}

static bool keep(struct queue *queue, struct command command, bool as_oldest) {
    if (queue->count == queue->capacity) {
        size_t capacity = queue->capacity ? 2 * queue->capacity : 64;
        struct command *ring =
            capacity <= MOST_PENDING ? realloc(queue->pending, capacity * sizeof *ring) : NULL;
        if (!ring)
            return false;
        memcpy(ring + queue->capacity, ring, queue->first * sizeof *ring);
        queue->pending = ring;
        queue->capacity = capacity;
    }
    size_t mask = queue->capacity - 1;
    queue->first = (queue->first - as_oldest) & mask;
    queue->pending[(queue->first + (as_oldest ? 0 : queue->count)) & mask] = command;
    queue->count++;
    return true;
}

static bool read_time(cl_event event, cl_profiling_info which, uint64_t *time) {
    return next.clGetEventProfilingInfo(event, which, sizeof *time, time, NULL) == CL_SUCCESS;
}

static bool is_over(cl_event event, struct opencl_done *done) {
    cl_int state = -1;
    next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (state == CL_COMPLETE && read_time(event, CL_PROFILING_COMMAND_START, &done->start) &&
        read_time(event, CL_PROFILING_COMMAND_END, &done->end))
        read_time(event, CL_PROFILING_COMMAND_QUEUED, &done->queued);
    else
        done->start = done->end = 0;
    return state <= CL_COMPLETE;
}

// Logs up to `most` of the oldest commands. It stops at one that still runs, unless `is_thorough`.
static void collect(struct queue *queue, size_t most, bool is_thorough) {
    log_take_turn();
    for (most = min_size(most, queue->count); most > 0 && queue->count > 0; most--) {
        struct command oldest = queue->pending[queue->first];
        queue->first = (queue->first + 1) & (queue->capacity - 1);
        queue->count--;
        log_end_turn();
        struct opencl_done done = {.call = oldest.call};
        bool has_ended = is_over(oldest.event, &done);
        if (has_ended)
            next.clReleaseEvent(oldest.event);
        log_take_turn();
        if (has_ended)
            log_append(OPENCL_DONE, &done.record, sizeof done, NULL);
        else if (!keep(queue, oldest, !is_thorough) || !is_thorough)
            break;
    }
    log_end_turn();
}

static void collect_all(bool is_thorough) {
    struct queue *queue = __atomic_load_n(&seen.newest, __ATOMIC_ACQUIRE);
    for (; queue; queue = queue->older)
        collect(queue, SIZE_MAX, is_thorough);
}

static void collect_at_exit(void) {
    collect_all(true);
}

// Registered once the driver is up, it runs before the driver's own handlers take it down.
static void plan_for_exit(void) {
    atexit(collect_at_exit);
}

void queue_created(cl_command_queue queue, const struct queue_wish *wish) {
    log_take_turn();
    add_queue(queue, wish);
    log_end_turn();
}

void queue_referenced(cl_command_queue handle, int change) {
    log_take_turn();
    struct queue *queue = find_queue(handle);
    bool is_last = queue && (queue->references += change) == 0;
    log_end_turn();
    if (is_last) // our events would keep it alive
        collect(queue, SIZE_MAX, true);
}

struct queue_wish queue_wish(cl_command_queue handle) {
    log_take_turn();
    const struct queue *queue = find_queue(handle);
    struct queue_wish wish = queue ? queue->wish : (struct queue_wish){0};
    log_end_turn();
    return wish;
}

void queue_wish_profiling(cl_command_queue handle, bool wants_profiling) {
    log_take_turn();
    struct queue *queue = find_queue(handle);
    if (queue)
        queue->wish.wants_profiling = wants_profiling;
    log_end_turn();
}

static uint32_t device_number(cl_device_id device) {
    uint32_t number = 0;
    while (number < seen.device_count && seen.devices[number] != device)
        number++;
    if (number == seen.device_count && number < MOST_DEVICES)
        seen.devices[seen.device_count++] = device;
    return number;
}

// Called in a turn, which it interrupts if the queue is new to the log. NULL if memory is short.
static struct queue *logged_queue(cl_command_queue handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct queue *queue = find_queue(handle);
    if (!queue)
        queue = add_queue(handle, &(struct queue_wish){0});
    if (!queue || queue->number)
        return queue;
    log_end_turn();
    pthread_once(&once, plan_for_exit);
    struct opencl_queue about = {0};
    char name[256] = "";
    cl_device_id device = NULL;
    next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    next.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, 4, &about.compute_units, NULL);
    next.clGetDeviceInfo(device, CL_DEVICE_MAX_CLOCK_FREQUENCY, 4, &about.clock_mhz, NULL);
    next.clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, 8, &about.memory_bytes, NULL);
    log_take_turn();
    if (!queue->number) {
        about.queue = queue->number = ++seen.queue_count;
        about.device = device_number(device);
        log_append(OPENCL_QUEUE, &about.record, sizeof about, name);
    }
    return queue;
}

// In `buffer` if it fits, else in memory that the caller frees. NULL if there is none.
static char *kernel_name(cl_kernel kernel, char *buffer, size_t room) {
    size_t size = 0;
    if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, room, buffer, NULL) == CL_SUCCESS)
        return buffer;
    next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    char *name = size ? calloc(size + 1, 1) : NULL;
    if (name)
        next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL);
    return name;
}

static struct command *remembered(cl_event event) {
    return &seen.program_events[hash_mix((uintptr_t)event, 0) % REMEMBERED];
}

// Returns its number, or NO_CALL if the log is full.
static uint32_t log_call(struct call *call, const char *name) {
    if (name)
        call->record.detail = log_name(name);
    size_t size = call->kernel ? sizeof call->record : offsetof(struct opencl_call, global);
    if (!log_append(OPENCL_CALL, &call->record.record, size, NULL))
        return NO_CALL;
    uint32_t number = seen.call_count++;
    for (cl_uint i = 0; !call->record.has_failed && i < call->wait_count; i++) {
        const struct command *awaited = remembered(call->wait_list[i]);
        struct opencl_await record = {.call = number, .awaited = awaited->call};
        if (awaited->event == call->wait_list[i])
            log_append(OPENCL_AWAIT, &record.record, sizeof record, NULL);
    }
    return number;
}

static bool enqueues_work(const struct call *call) {
#define HAS_WORK(function, work, kind, direction) work,
    static const char *const work_names[] = {OPENCL_CALLS(HAS_WORK)};
    return work_names[call->record.function];
}

void call_begin(struct call *call) {
    if (call->record.is_blocking) // the device is busy, so this costs least now
        collect_all(false);
    call->record.start = log_time();
    call->is_recorded = log_window(call->record.start) == WINDOW_OPEN;
    if (call->is_recorded && !call->event && enqueues_work(call))
        call->event = &call->own_event;
}

// Returns the call's queue, or NULL.
static struct queue *record_call(struct call *call) {
    bool has_failed = call->record.has_failed;
    cl_event event = !has_failed && call->event ? *call->event : NULL;
    bool is_programs = event && call->event != &call->own_event;
    bool is_followed = event && enqueues_work(call);
    if (is_followed && is_programs)
        next.clRetainEvent(event);
    char buffer[256];
    char *name =
        call->kernel && !has_failed ? kernel_name(call->kernel, buffer, sizeof buffer) : NULL;
    if (!thread_id)
        thread_id = (uint32_t)syscall(SYS_gettid);
    call->record.thread = thread_id;

    log_take_turn();
    struct queue *queue = call->queue && !has_failed ? logged_queue(call->queue) : NULL;
    call->record.queue = queue ? queue->number : 0;
    struct command command = {event, log_call(call, name)};
    bool is_logged = queue && command.call != NO_CALL;
    if (is_logged && is_programs)
        *remembered(event) = command;
    bool is_kept = is_logged && is_followed && keep(queue, command, false);
    log_end_turn();

    if (is_followed && !is_kept)
        next.clReleaseEvent(event);
    if (name != buffer)
        free(name);
    return queue;
}

cl_int call_end(struct call *call, cl_int status) {
    call->record.end = log_time();
    call->record.has_failed = status != CL_SUCCESS;
    struct queue *queue = call->is_recorded ? record_call(call) : NULL;
    if (call->record.is_blocking)
        collect_all(false);
    else if (queue) // two for each new one, so that a backlog shrinks
        collect(queue, 2, false);
    return status;
}
