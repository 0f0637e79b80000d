// What the ICD loader sees of the layer (the extension cl_loader_layers).
#include "record/injected/opencl/layer.h"

#include <string.h>

// Older headers have no CL/cl_layer.h.
enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241 };
EXPORTED cl_int clGetLayerInfo(cl_uint what, size_t room, void *value, size_t *size);
EXPORTED cl_int clInitLayer(cl_uint entry_count, const cl_icd_dispatch *target,
                            cl_uint *own_entry_count, const cl_icd_dispatch **own);

cl_icd_dispatch next;

cl_int clGetLayerInfo(cl_uint what, size_t room, void *value, size_t *size) {
    static const cl_uint version = 100;
    static const char name[] = "gpuscope";
    size_t needed = what == LAYER_NAME ? sizeof name : sizeof version;
    if ((what != LAYER_NAME && what != LAYER_API_VERSION) || (value && room < needed))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, what == LAYER_NAME ? (const void *)name : &version, needed);
    if (size)
        *size = needed;
    return CL_SUCCESS;
}

void *device_extension(cl_device_id device, const char *name) {
    cl_platform_id platform;
    if (next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL))
        return NULL;
    return next.clGetExtensionFunctionAddressForPlatform(platform, name);
}

static void *wrap_extension(void *function, const char *name) {
    void *wrapper = function ? wrapped_queue_extension(name) : NULL;
    if (function && !wrapper)
        wrapper = wrapped_command_extension(name);
    return wrapper ? wrapper : function;
}

static void *find_extension(const char *name) {
    return wrap_extension(next.clGetExtensionFunctionAddress(name), name);
}

static void *find_platform_extension(cl_platform_id platform, const char *name) {
    return wrap_extension(next.clGetExtensionFunctionAddressForPlatform(platform, name), name);
}

cl_int clInitLayer(cl_uint entry_count, const cl_icd_dispatch *target, cl_uint *own_entry_count,
                   const cl_icd_dispatch **own) {
    static cl_icd_dispatch table;
    const cl_uint known = sizeof table / sizeof(void *);
    // Named twice, it would call itself for ever.
    if (!target || !own_entry_count || !own || next.clFinish)
        return CL_INVALID_VALUE;
    *own_entry_count = entry_count < known ? entry_count : known;
    *own = &table;
    memcpy(&next, target, *own_entry_count * sizeof(void *));
    table = next;
    if (tracker_start()) {
        wrap_queues(&table);
        wrap_commands(&table);
        table.clGetExtensionFunctionAddress = find_extension;
        table.clGetExtensionFunctionAddressForPlatform = find_platform_extension;
    }
    return CL_SUCCESS;
}
