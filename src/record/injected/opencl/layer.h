// The OpenCL layer: a library that the ICD loader puts between a program and its driver.
// It lives in the user's process, so it needs only libc, never prints and never waits.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>

#include "read/opencl/records.h"
#include "record/injected/log.h"

// The next layer, or the driver.
extern cl_icd_dispatch next;

// Each puts its wrappers in the table that the loader gets.
void wrap_queues(cl_icd_dispatch *table);
void wrap_commands(cl_icd_dispatch *table);
// The wrapper of an extension's function, or NULL.
void *wrapped_queue_extension(const char *name);
void *wrapped_command_extension(const char *name);
// The driver's own function of an extension, or NULL.
void *device_extension(cl_device_id device, const char *name);

// What a program asked of a queue, so that it is told the same when it asks back.
struct queue_wish {
    bool is_known, wants_profiling;
    size_t property_count; // with the final 0
    cl_queue_properties properties[32];
};

// tracker.c follows queues, and their commands until those have times.
bool tracker_start(void); // false if nothing asks for a recording
void queue_created(cl_command_queue queue, const struct queue_wish *wish);
void queue_referenced(cl_command_queue handle, int change);
struct queue_wish queue_wish(cl_command_queue handle);
void queue_wish_profiling(cl_command_queue handle, bool wants_profiling);

// One call into the driver, between call_begin and call_end.
struct call {
    struct opencl_call record; // the wrapper adds what is special to its function
    bool is_recorded;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event; // what to give the driver: the program's, or else `own_event`
    cl_event own_event;
};

// The caller has set the function, and what it has of queue, wait list and event.
void call_begin(struct call *call);
// Returns `status`.
cl_int call_end(struct call *call, cl_int status);
