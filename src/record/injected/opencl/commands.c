// The wrappers of calls that enqueue work, wait for it or take long.
#include <string.h>

#include "record/injected/opencl/layer.h"

#define WAITS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define WAITS_PASSED wait_count, wait_list, call.event
#define UNPACK(...) __VA_ARGS__

#define BEGIN_COMMAND(name, blocks, bytes)                                                         \
    struct call call = {                                                                           \
        .record = {.function = OPENCL_##name, .is_blocking = !!(blocks), .detail = (bytes)},       \
        .queue = queue,                                                                            \
        .wait_count = wait_count,                                                                  \
        .wait_list = wait_list,                                                                    \
        .event = event};                                                                           \
    call_begin(&call)

// A function of a queue, `parameters`, a wait list and an event.
#define COMMAND(name, blocks, bytes, parameters, arguments)                                        \
    static cl_int wrap_##name(cl_command_queue queue, UNPACK parameters, WAITS) {                  \
        BEGIN_COMMAND(name, blocks, bytes);                                                        \
        return call_end(&call, next.name(queue, UNPACK arguments, WAITS_PASSED));                  \
    }

static uint64_t volume(const size_t *region) {
    return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

static uint64_t image_bytes(cl_mem image, const size_t *region) {
    size_t element = 0;
    next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
    return element * volume(region);
}

// clang-format off
COMMAND(clEnqueueReadBuffer, blocks, size,
        (cl_mem from, cl_bool blocks, size_t offset, size_t size, void *to),
        (from, blocks, offset, size, to))
COMMAND(clEnqueueWriteBuffer, blocks, size,
        (cl_mem to, cl_bool blocks, size_t offset, size_t size, const void *from),
        (to, blocks, offset, size, from))
COMMAND(clEnqueueCopyBuffer, false, size,
        (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size),
        (from, to, from_offset, to_offset, size))
COMMAND(clEnqueueReadBufferRect, blocks, volume(region),
        (cl_mem from, cl_bool blocks, const size_t *origin, const size_t *host_origin,
         const size_t *region, size_t row, size_t slice, size_t host_row, size_t host_slice,
         void *to),
        (from, blocks, origin, host_origin, region, row, slice, host_row, host_slice, to))
COMMAND(clEnqueueWriteBufferRect, blocks, volume(region),
        (cl_mem to, cl_bool blocks, const size_t *origin, const size_t *host_origin,
         const size_t *region, size_t row, size_t slice, size_t host_row, size_t host_slice,
         const void *from),
        (to, blocks, origin, host_origin, region, row, slice, host_row, host_slice, from))
COMMAND(clEnqueueCopyBufferRect, false, volume(region),
        (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin,
         const size_t *region, size_t from_row, size_t from_slice, size_t to_row, size_t to_slice),
        (from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice))
COMMAND(clEnqueueFillBuffer, false, size,
        (cl_mem to, const void *pattern, size_t pattern_size, size_t offset, size_t size),
        (to, pattern, pattern_size, offset, size))
COMMAND(clEnqueueReadImage, blocks, image_bytes(from, region),
        (cl_mem from, cl_bool blocks, const size_t *origin, const size_t *region, size_t row,
         size_t slice, void *to),
        (from, blocks, origin, region, row, slice, to))
COMMAND(clEnqueueWriteImage, blocks, image_bytes(to, region),
        (cl_mem to, cl_bool blocks, const size_t *origin, const size_t *region, size_t row,
         size_t slice, const void *from),
        (to, blocks, origin, region, row, slice, from))
COMMAND(clEnqueueCopyImage, false, image_bytes(from, region),
        (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin,
         const size_t *region),
        (from, to, from_origin, to_origin, region))
COMMAND(clEnqueueCopyImageToBuffer, false, image_bytes(from, region),
        (cl_mem from, cl_mem to, const size_t *origin, const size_t *region, size_t offset),
        (from, to, origin, region, offset))
COMMAND(clEnqueueCopyBufferToImage, false, image_bytes(to, region),
        (cl_mem from, cl_mem to, size_t offset, const size_t *origin, const size_t *region),
        (from, to, offset, origin, region))
COMMAND(clEnqueueFillImage, false, image_bytes(to, region),
        (cl_mem to, const void *colour, const size_t *origin, const size_t *region),
        (to, colour, origin, region))
COMMAND(clEnqueueUnmapMemObject, false, 0, (cl_mem memory, void *mapped), (memory, mapped))
COMMAND(clEnqueueMigrateMemObjects, false, 0,
        (cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags),
        (count, objects, flags))
COMMAND(clEnqueueSVMMemcpy, blocks, size,
        (cl_bool blocks, void *to, const void *from, size_t size), (blocks, to, from, size))
COMMAND(clEnqueueSVMMemFill, false, size,
        (void *to, const void *pattern, size_t pattern_size, size_t size),
        (to, pattern, pattern_size, size))
COMMAND(clEnqueueSVMMap, blocks, size,
        (cl_bool blocks, cl_map_flags flags, void *memory, size_t size),
        (blocks, flags, memory, size))
COMMAND(clEnqueueSVMUnmap, false, 0, (void *memory), (memory))
// clang-format on

static cl_int wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                                          cl_uint dimensions, const size_t *offset,
                                          const size_t *global, const size_t *local, WAITS) {
    BEGIN_COMMAND(clEnqueueNDRangeKernel, false, 0);
    cl_int status =
        next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, WAITS_PASSED);
    call.kernel = kernel;
    for (cl_uint i = 0; status == CL_SUCCESS && global && i < 3; i++) {
        call.record.global[i] = i < dimensions ? global[i] : 1;
        call.record.local[i] = !local ? 0 : i < dimensions ? (uint32_t)local[i] : 1;
    }
    return call_end(&call, status);
}

static cl_int wrap_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAITS) {
    BEGIN_COMMAND(clEnqueueTask, false, 0);
    call.kernel = kernel;
    for (int i = 0; i < 3; i++)
        call.record.global[i] = call.record.local[i] = 1;
    return call_end(&call, next.clEnqueueTask(queue, kernel, WAITS_PASSED));
}

// For functions that return an object, and their status through a pointer that may be NULL.
static void *end_with(struct call *call, void *object, cl_int status, cl_int *wanted_status) {
    call_end(call, status);
    if (wanted_status)
        *wanted_status = status;
    return object;
}

static void *wrap_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                     cl_map_flags flags, size_t offset, size_t size, WAITS,
                                     cl_int *wanted_status) {
    BEGIN_COMMAND(clEnqueueMapBuffer, blocks, size);
    cl_int status = CL_SUCCESS;
    void *mapped =
        next.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, WAITS_PASSED, &status);
    return end_with(&call, mapped, status, wanted_status);
}

static void *wrap_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                    cl_map_flags flags, const size_t *origin, const size_t *region,
                                    size_t *row, size_t *slice, WAITS, cl_int *wanted_status) {
    BEGIN_COMMAND(clEnqueueMapImage, blocks, image_bytes(image, region));
    cl_int status = CL_SUCCESS;
    void *mapped = next.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice,
                                          WAITS_PASSED, &status);
    return end_with(&call, mapped, status, wanted_status);
}

static cl_int wrap_clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS) {
    BEGIN_COMMAND(clEnqueueMarkerWithWaitList, false, 0);
    return call_end(&call, next.clEnqueueMarkerWithWaitList(queue, WAITS_PASSED));
}

static cl_int wrap_clEnqueueBarrierWithWaitList(cl_command_queue queue, WAITS) {
    BEGIN_COMMAND(clEnqueueBarrierWithWaitList, false, 0);
    return call_end(&call, next.clEnqueueBarrierWithWaitList(queue, WAITS_PASSED));
}

static cl_int wrap_clFinish(cl_command_queue queue) {
    struct call call = {{.function = OPENCL_clFinish, .is_blocking = true}, .queue = queue};
    call_begin(&call);
    return call_end(&call, next.clFinish(queue));
}

static cl_int wrap_clFlush(cl_command_queue queue) {
    struct call call = {{.function = OPENCL_clFlush}, .queue = queue};
    call_begin(&call);
    return call_end(&call, next.clFlush(queue));
}

static cl_int wrap_clWaitForEvents(cl_uint count, const cl_event *events) {
    struct call call = {{.function = OPENCL_clWaitForEvents, .is_blocking = true},
                        .wait_count = count,
                        .wait_list = events};
    call_begin(&call);
    return call_end(&call, next.clWaitForEvents(count, events));
}

static cl_int wrap_clBuildProgram(cl_program program, cl_uint device_count,
                                  const cl_device_id *devices, const char *options,
                                  void (*notify)(cl_program, void *), void *context) {
    struct call call = {{.function = OPENCL_clBuildProgram}};
    call_begin(&call);
    return call_end(&call,
                    next.clBuildProgram(program, device_count, devices, options, notify, context));
}

static cl_mem wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                                  cl_int *wanted_status) {
    struct call call = {{.function = OPENCL_clCreateBuffer, .detail = size}};
    call_begin(&call);
    cl_int status = CL_SUCCESS;
    cl_mem buffer = next.clCreateBuffer(context, flags, size, host, &status);
    return end_with(&call, buffer, status, wanted_status);
}

static void *queue_extension(cl_command_queue queue, const char *name) {
    cl_device_id device;
    if (next.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL))
        return NULL;
    return device_extension(device, name);
}

// The same for a function that each platform hands out by name.
#define EXTENSION_COMMAND(name, blocks, bytes, parameters, arguments)                              \
    static cl_int wrap_##name(cl_command_queue queue, UNPACK parameters, WAITS) {                  \
        __typeof__(wrap_##name) *driver = (__typeof__(driver))queue_extension(queue, #name);       \
        if (!driver)                                                                               \
            return CL_INVALID_COMMAND_QUEUE;                                                       \
        BEGIN_COMMAND(name, blocks, bytes);                                                        \
        return call_end(&call, driver(queue, UNPACK arguments, WAITS_PASSED));                     \
    }

// clang-format off
EXTENSION_COMMAND(clEnqueueMemcpyINTEL, blocks, size,
                  (cl_bool blocks, void *to, const void *from, size_t size),
                  (blocks, to, from, size))
EXTENSION_COMMAND(clEnqueueMemFillINTEL, false, size,
                  (void *to, const void *pattern, size_t pattern_size, size_t size),
                  (to, pattern, pattern_size, size))

void *wrapped_command_extension(const char *name) {
    if (strcmp(name, "clEnqueueMemcpyINTEL") == 0)
        return (void *)wrap_clEnqueueMemcpyINTEL;
    return strcmp(name, "clEnqueueMemFillINTEL") == 0 ? (void *)wrap_clEnqueueMemFillINTEL : NULL;
}
// clang-format on

void wrap_commands(cl_icd_dispatch *table) {
#define INSTALL(name, work, kind, direction) table->name = wrap_##name;
    OPENCL_CORE_CALLS(INSTALL)
}
