// Turns profiling on for every queue, and keeps that from the program.
#include <string.h>

#include "record/injected/opencl/layer.h"

typedef cl_command_queue create_function(cl_context, cl_device_id, const cl_queue_properties *,
                                         cl_int *);

static cl_command_queue create(cl_context context, cl_device_id device,
                               cl_command_queue_properties flags, cl_int *status) {
    cl_command_queue queue =
        next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
    if (!queue)
        queue = next.clCreateCommandQueue(context, device, flags, status);
    if (queue)
        queue_created(queue, &(struct queue_wish){true, flags & CL_QUEUE_PROFILING_ENABLE});
    return queue;
}

static cl_command_queue create_through(create_function *driver, cl_context context,
                                       cl_device_id device, const cl_queue_properties *given,
                                       cl_int *status) {
    struct queue_wish wish = {.is_known = true};
    enum { MOST = sizeof wish.properties / sizeof *given };
    cl_queue_properties changed[MOST + 2] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    size_t count = 0;
    for (size_t kept = 2; given && given[count]; count += 2) {
        if (count + 2 >= MOST)
            return driver(context, device, given, status);
        if (given[count] == CL_QUEUE_PROPERTIES) {
            changed[1] |= given[count + 1];
            wish.wants_profiling = given[count + 1] & CL_QUEUE_PROFILING_ENABLE;
        } else {
            changed[kept++] = given[count];
            changed[kept++] = given[count + 1];
        }
    }
    if (given) {
        wish.property_count = count + 1;
        memcpy(wish.properties, given, wish.property_count * sizeof *given);
    }
    cl_command_queue queue = driver(context, device, changed, status);
    if (!queue)
        queue = driver(context, device, given, status);
    if (queue)
        queue_created(queue, &wish);
    return queue;
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *given, cl_int *status) {
    return create_through(next.clCreateCommandQueueWithProperties, context, device, given, status);
}

static const char create_extension[] = "clCreateCommandQueueWithPropertiesKHR";

static cl_command_queue create_by_extension(cl_context context, cl_device_id device,
                                            const cl_queue_properties *given, cl_int *status) {
    create_function *driver = (create_function *)device_extension(device, create_extension);
    if (!driver && status)
        *status = CL_INVALID_DEVICE;
    return driver ? create_through(driver, context, device, given, status) : NULL;
}

static cl_int describe(cl_command_queue queue, cl_command_queue_info what, size_t room, void *value,
                       size_t *size) {
    if (what != CL_QUEUE_PROPERTIES && what != CL_QUEUE_PROPERTIES_ARRAY)
        return next.clGetCommandQueueInfo(queue, what, room, value, size);
    struct queue_wish wish = queue_wish(queue);
    if (what == CL_QUEUE_PROPERTIES_ARRAY && wish.is_known) {
        size_t needed = wish.property_count * sizeof *wish.properties, drivers;
        cl_int status = next.clGetCommandQueueInfo(queue, what, 0, NULL, &drivers);
        if (status != CL_SUCCESS || (value && room < needed))
            return status != CL_SUCCESS ? status : CL_INVALID_VALUE;
        if (value)
            memcpy(value, wish.properties, needed);
        if (size)
            *size = needed;
        return CL_SUCCESS;
    }
    cl_int status = next.clGetCommandQueueInfo(queue, what, room, value, size);
    if (status == CL_SUCCESS && value && wish.is_known && !wish.wants_profiling)
        *(cl_command_queue_properties *)value &= ~(cl_bitfield)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

static cl_int set_property(cl_command_queue queue, cl_command_queue_properties flags,
                           cl_bool turns_on, cl_command_queue_properties *earlier) {
    const cl_command_queue_properties profiling = CL_QUEUE_PROFILING_ENABLE;
    struct queue_wish wish = queue_wish(queue);
    cl_int status = next.clSetCommandQueueProperty(queue, turns_on ? flags : flags & ~profiling,
                                                   turns_on, earlier);
    if (status == CL_SUCCESS && earlier && wish.is_known && !wish.wants_profiling)
        *earlier &= ~profiling;
    if (status == CL_SUCCESS && flags & profiling)
        queue_wish_profiling(queue, turns_on);
    return status;
}

static cl_int retain(cl_command_queue queue) {
    queue_referenced(queue, +1);
    return next.clRetainCommandQueue(queue);
}

static cl_int release(cl_command_queue queue) {
    queue_referenced(queue, -1);
    return next.clReleaseCommandQueue(queue);
}

void *wrapped_queue_extension(const char *name) {
    return strcmp(name, create_extension) == 0 ? (void *)create_by_extension : NULL;
}

void wrap_queues(cl_icd_dispatch *table) {
    table->clCreateCommandQueue = create;
    table->clCreateCommandQueueWithProperties = create_with_properties;
    table->clGetCommandQueueInfo = describe;
    table->clSetCommandQueueProperty = set_property;
    table->clRetainCommandQueue = retain;
    table->clReleaseCommandQueue = release;
}
