// The readings of one NVML device.
#pragma once

#include "live/backend.h"
#include "live/nvidia/nvml.h"

enum { TX, RX };

// Turns a link's two counters into rates.
struct link_meter {
    int64_t longest_step_ns; // between two readings, or the counters might wrap twice
    uint64_t counts[2];
    int64_t call_start, call_end; // of the call that gave them; 0 before the first
    double amounts[2];            // since the last sample,
    int64_t covered_ns;           // within this much time
};

struct nvidia_gpu {
    const struct nvml *nvml;
    nvml_device handle;
    nvml_device parent; // of a MIG instance, else NULL
    unsigned instance_id;
    bool uses_mig; // NVML then has no utilization, and GPM stands in

    // Performance monitoring gives the activity between two samples.
    nvml_gpm_sample earlier, later;
    int64_t earlier_time; // 0 without one
    struct gpuscope_sample activity;

    struct link_meter pcie, nvlink;
    nvml_event_set events;
    int64_t xid_errors;
};

static inline bool succeeds(int status, struct findings *found) {
    if (status == NVML_LOST)
        found->sample.state = GPUSCOPE_STATE_LOST;
    return status == NVML_OK;
}

// For use in a probe.
#define ASK(name, ...) succeeds(NVML_CALL(gpu->nvml, name, gpu->handle, __VA_ARGS__), found)

// Whether all of them have an integer value, which is then in `value.u64`.
bool read_fields(const struct nvidia_gpu *gpu, struct nvml_field *fields, int count,
                 struct findings *found);

// Chooses the probes of `device`, whose state is a struct nvidia_gpu.
void nvidia_add_probes(struct live_device *device);
// For a GPU without GPM. Gives `device` an upkeep probe for PCIe, and returns one for NVLink or
// NULL.
live_probe *nvidia_prepare_traffic(struct live_device *device);
void nvidia_release(void *state);
