// Finds NVIDIA GPUs and their MIG instances through NVML.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "live/nvidia/probes.h"

// The name without a version can be the toolkit's stub, which prints on standard output.
#define LIBRARY "libnvidia-ml.so.1"

static const char *explain(const struct nvml *nvml, int status) {
    const char *text = nvml->ErrorString ? nvml->ErrorString(status) : NULL;
    return text ? text : "an unknown error";
}

static void read_text(int (*get)(nvml_device, char *, unsigned), nvml_device handle, char *text,
                      unsigned size) {
    bool done = get && get(handle, text, size) == NVML_OK;
    text[done ? size - 1 : 0] = '\0';
}

// `device` has its id, and what an instance shares with its GPU.
static bool add_gpu(struct search *search, struct live_device device,
                    const struct nvidia_gpu *gpu) {
    struct nvidia_gpu *state = malloc(sizeof *state);
    if (!state) {
        search_fail(search, "out of memory");
        return false;
    }
    *state = *gpu;
    device.state = state;
    read_text(gpu->nvml->DeviceGetName, gpu->handle, device.name, sizeof device.name);
    read_text(gpu->nvml->DeviceGetUUID, gpu->handle, device.uuid, sizeof device.uuid);
    nvidia_add_probes(&device);
    return search_add(search, &device);
}

static void add_instances(struct search *search, struct live_device device, unsigned index,
                          const struct nvidia_gpu *whole) {
    const struct nvml *nvml = whole->nvml;
    unsigned places = 0;
    (void)NVML_CALL(nvml, DeviceGetMaxMigDeviceCount, whole->handle, &places);
    device.is_instance = true;
    for (unsigned place = 0; place < places; place++) {
        struct nvidia_gpu gpu = {nvml, .parent = whole->handle, .instance_id = UINT32_MAX,
                                 .uses_mig = true};
        if (NVML_CALL(nvml, DeviceGetMigDeviceHandleByIndex, whole->handle, place, &gpu.handle))
            continue; // an empty place
        (void)NVML_CALL(nvml, DeviceGetGpuInstanceId, gpu.handle, &gpu.instance_id);
        device.instance_id = (int32_t)gpu.instance_id;
        snprintf(device.id, sizeof device.id, "nv%u.mig%u", index, place);
        add_gpu(search, device, &gpu);
    }
}

static void add_whole_gpu(struct search *search, const struct nvml *nvml, unsigned index,
                          const char *version) {
    struct nvidia_gpu gpu = {nvml};
    int status = NVML_CALL(nvml, DeviceGetHandleByIndex_v2, index, &gpu.handle);
    if (status != NVML_OK) {
        search_fail(search, "nv%u cannot be opened: %s", index, explain(nvml, status));
        return;
    }
    struct live_device device = {0};
    struct nvml_pci pci;
    unsigned mode, pending_mode;
    snprintf(device.id, sizeof device.id, "nv%u", index);
    snprintf(device.driver, sizeof device.driver, "nvidia %s", version);
    if (NVML_CALL(nvml, DeviceGetPciInfo_v3, gpu.handle, &pci) == NVML_OK)
        snprintf(device.pci_address, sizeof device.pci_address, "%04x:%02x:%02x.0", pci.domain,
                 pci.bus, pci.device);
    gpu.uses_mig = NVML_CALL(nvml, DeviceGetMigMode, gpu.handle, &mode, &pending_mode) == NVML_OK &&
                   mode == NVML_MIG_ON;
    if (add_gpu(search, device, &gpu) && gpu.uses_mig)
        add_instances(search, device, index, &gpu);
}

// The library stays loaded for good: it may have threads and exit handlers.
static struct nvml *start_nvml(struct search *search) {
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    struct nvml *nvml = library ? malloc(sizeof *nvml) : NULL;
    if (!nvml) {
        search_fail(search, "%s", library ? "out of memory" : dlerror());
        return NULL;
    }
#define LOOK_UP(name, ...) nvml->name = (__typeof__(nvml->name))dlsym(library, "nvml" #name);
    NVML_FUNCTIONS(LOOK_UP)
    LOOK_UP(ErrorString, int)
    int status = nvml->Init_v2 ? nvml->Init_v2() : NVML_NOT_IN_LIBRARY;
    if (status == NVML_OK)
        return nvml;
    search_fail(search, "NVML does not start: %s", explain(nvml, status));
    free(nvml);
    return NULL;
}

static void search_nvidia(struct search *search) {
    const struct nvml *nvml = search->shared = start_nvml(search);
    if (!nvml)
        return;
    char version[80] = "";
    unsigned count = 0;
    (void)NVML_CALL(nvml, SystemGetDriverVersion, version, sizeof version - 1);
    int status = NVML_CALL(nvml, DeviceGetCount_v2, &count);
    if (status != NVML_OK)
        search_fail(search, "NVML cannot count its GPUs: %s", explain(nvml, status));
    else if (count == 0)
        search_fail(search, "NVML sees no GPU");
    for (unsigned index = 0; status == NVML_OK && index < count; index++)
        add_whole_gpu(search, nvml, index, version);
}

static void stop_nvml(void *shared) {
    struct nvml *nvml = shared;
    if (nvml->Shutdown)
        nvml->Shutdown();
    free(nvml);
}

const struct backend nvidia_backend = {"nvidia", "NVML, in the driver's " LIBRARY, search_nvidia,
                                       nvidia_release, stop_nvml};
