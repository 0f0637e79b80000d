#include "live/nvidia/probes.h"

#include <stdlib.h>

#define GPM_REFRESH (100 * NS_PER_MS) // NVML wants its samples further apart than this

bool read_fields(const struct nvidia_gpu *gpu, struct nvml_field *fields, int count,
                 struct findings *found) {
    if (!ASK(DeviceGetFieldValues, count, fields))
        return false;
    for (struct nvml_field *field = fields; field < fields + count; field++) {
        if (!succeeds(field->status, found) || field->type < NVML_U32 || field->type > NVML_I32)
            return false;
        uint32_t narrow = field->value.u32;
        if (field->type == NVML_U32 || field->type == NVML_I32)
            field->value.u64 = narrow;
    }
    return true;
}

static void read_utilization(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    struct nvml_utilization rates;
    if (ASK(DeviceGetUtilizationRates, &rates)) {
        found->sample.util_pct = rates.gpu;
        found->sample.memory_util_pct = rates.memory;
    }
}

// The first version counts what the driver reserves as used.
static void read_memory_use(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    struct nvml_memory_v2 newer = {NVML_VERSION_OF(newer, 2U)};
    struct nvml_memory memory;
    if (ASK(DeviceGetMemoryInfo_v2, &newer))
        memory = (struct nvml_memory){newer.total, newer.free, newer.used};
    else if (!ASK(DeviceGetMemoryInfo, &memory))
        return;
    if (memory.total > 0 && memory.total <= INT64_MAX && memory.used <= memory.total) {
        found->sample.memory_used_bytes = (int64_t)memory.used;
        found->sample.memory_total_bytes = (int64_t)memory.total;
    }
}

static void read_temperature(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    struct nvml_temperature newer = {NVML_VERSION_OF(newer, 1U), NVML_CORE_SENSOR};
    unsigned celsius;
    if (ASK(DeviceGetTemperatureV, &newer))
        found->sample.temperature_c = newer.celsius;
    else if (ASK(DeviceGetTemperature, NVML_CORE_SENSOR, &celsius))
        found->sample.temperature_c = celsius;
}

static void read_power(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    unsigned milliwatts;
    if (ASK(DeviceGetPowerUsage, &milliwatts))
        found->sample.power_w = milliwatts / 1e3;
}

static void read_instant_power(void *state, struct findings *found) {
    struct nvml_field milliwatts = {NVML_INSTANT_POWER};
    if (read_fields(state, &milliwatts, 1, found))
        found->sample.instant_power_w = (double)milliwatts.value.u64 / 1e3;
}

static void read_power_limit(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    unsigned milliwatts;
    if (ASK(DeviceGetEnforcedPowerLimit, &milliwatts))
        found->sample.power_limit_w = milliwatts / 1e3;
}

static void read_energy(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    uint64_t millijoules;
    if (ASK(DeviceGetTotalEnergyConsumption, &millijoules))
        found->sample.energy_j = (double)millijoules / 1e3;
}

static void read_clocks(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    unsigned megahertz;
    if (ASK(DeviceGetClockInfo, NVML_SM_CLOCK, &megahertz))
        found->sample.clock_mhz = megahertz;
    if (ASK(DeviceGetClockInfo, NVML_MEMORY_CLOCK, &megahertz))
        found->sample.memory_clock_mhz = megahertz;
}

static void read_throttles(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    uint64_t reasons;
    if (ASK(DeviceGetCurrentClocksEventReasons, &reasons) ||
        ASK(DeviceGetCurrentClocksThrottleReasons, &reasons))
        found->sample.throttles = throttles_of_nvml(reasons);
}

static void read_ecc_errors(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    uint64_t count;
    if (ASK(DeviceGetTotalEccErrors, NVML_CORRECTED, NVML_SINCE_DRIVER_LOAD, &count) &&
        count <= INT64_MAX)
        found->sample.ecc_corrected_errors = (int64_t)count;
    if (ASK(DeviceGetTotalEccErrors, NVML_UNCORRECTED, NVML_SINCE_DRIVER_LOAD, &count) &&
        count <= INT64_MAX)
        found->sample.ecc_uncorrected_errors = (int64_t)count;
}

// Takes the events that are waiting, and waits for none.
static void read_xids(void *state, struct findings *found) {
    enum { MOST_AT_ONCE = 256 };
    struct nvidia_gpu *gpu = state;
    struct nvml_event event;
    int status = NVML_OK;
    for (int taken = 0; taken < MOST_AT_ONCE; taken++) {
        if (!succeeds(status = NVML_CALL(gpu->nvml, EventSetWait_v2, gpu->events, &event, 0),
                      found))
            break;
        gpu->xid_errors++;
        xids_add(found->sample.xids, event.data > 0 && event.data <= UINT16_MAX
                                         ? (uint16_t)event.data
                                         : NVML_UNKNOWN_XID);
    }
    if (status == NVML_NO_EVENT || gpu->xid_errors > 0)
        found->sample.xid_errors = gpu->xid_errors;
}

static double bytes_per_s_in(const struct nvml_gpm_metric *metric) {
    return metric->status == NVML_OK && metric->value >= 0 ? metric->value * 0x1p20 : NAN;
}

static double percent_in(const struct nvml_gpm_metric *metric) {
    return metric->status == NVML_OK && metric->value >= 0 ? fmin(metric->value, 100) : NAN;
}

static void measure_activity(struct nvidia_gpu *gpu, struct findings *found) {
    int status = gpu->parent ? NVML_CALL(gpu->nvml, GpmMigSampleGet, gpu->parent, gpu->instance_id,
                                         gpu->later)
                             : NVML_CALL(gpu->nvml, GpmSampleGet, gpu->handle, gpu->later);
    gpu->activity = blank_sample();
    if (!succeeds(status, found))
        return;
    struct nvml_gpm_query query = {1,
                                   gpu->parent ? 3 : 7,
                                   gpu->earlier,
                                   gpu->later,
                                   {{NVML_GPM_ANY_WORK},
                                    {NVML_GPM_SMS},
                                    {NVML_GPM_TENSOR},
                                    {NVML_GPM_PCIE_TX},
                                    {NVML_GPM_PCIE_RX},
                                    {NVML_GPM_NVLINK_TX},
                                    {NVML_GPM_NVLINK_RX}}};
    if (gpu->earlier_time && NVML_CALL(gpu->nvml, GpmMetricsGet, &query) == NVML_OK) {
        gpu->activity.util_pct = gpu->uses_mig ? percent_in(&query.metrics[0]) : NAN;
        gpu->activity.sm_active_pct = percent_in(&query.metrics[1]);
        gpu->activity.tensor_active_pct = percent_in(&query.metrics[2]);
        if (!gpu->parent) { // an instance has no links of its own
            gpu->activity.pcie_tx_bytes_per_s = bytes_per_s_in(&query.metrics[3]);
            gpu->activity.pcie_rx_bytes_per_s = bytes_per_s_in(&query.metrics[4]);
            gpu->activity.nvlink_tx_bytes_per_s = bytes_per_s_in(&query.metrics[5]);
            gpu->activity.nvlink_rx_bytes_per_s = bytes_per_s_in(&query.metrics[6]);
        }
    }
    nvml_gpm_sample spare = gpu->earlier;
    gpu->earlier = gpu->later;
    gpu->later = spare;
    gpu->earlier_time = steady_now();
}

static void read_activity(void *state, struct findings *found) {
    struct nvidia_gpu *gpu = state;
    if (!gpu->earlier_time || steady_now() - gpu->earlier_time > GPM_REFRESH)
        measure_activity(gpu, found);
    sample_merge(&found->sample, &gpu->activity);
}

static void add_processes(const struct nvidia_gpu *gpu,
                          int (*list)(nvml_device, unsigned *, struct nvml_process *),
                          struct process_list *processes) {
    enum { SPARE = 32, ATTEMPTS = 3 }; // more may start between two calls
    unsigned count = 0;
    int status = list ? NVML_TOO_SMALL : NVML_NOT_IN_LIBRARY;
    for (int attempt = 0; status == NVML_TOO_SMALL && attempt < ATTEMPTS; attempt++) {
        struct nvml_process *listed = calloc(count += SPARE, sizeof *listed);
        if (!listed) {
            processes->is_starved = true;
            return;
        }
        status = list(gpu->handle, &count, listed);
        for (unsigned i = 0; status == NVML_OK && i < count; i++) {
            // One that computes and draws is in both lists, with the same memory.
            struct gpuscope_process *process = process_entry(processes, listed[i].pid);
            if (process && listed[i].memory <= INT64_MAX)
                process->memory_used_bytes = (int64_t)listed[i].memory;
        }
        free(listed);
    }
    processes->is_known |= status == NVML_OK;
}

static void read_processes(void *state, struct findings *found) {
    const struct nvidia_gpu *gpu = state;
    add_processes(gpu, gpu->nvml->DeviceGetComputeRunningProcesses_v2, &found->processes);
    add_processes(gpu, gpu->nvml->DeviceGetGraphicsRunningProcesses_v2, &found->processes);
}

static bool prepare_activity(struct nvidia_gpu *gpu) {
    struct nvml_gpm_support support = {1};
    return NVML_CALL(gpu->nvml, GpmQueryDeviceSupport, gpu->parent ? gpu->parent : gpu->handle,
                     &support) == NVML_OK &&
           support.is_supported && NVML_CALL(gpu->nvml, GpmSampleAlloc, &gpu->earlier) == NVML_OK &&
           NVML_CALL(gpu->nvml, GpmSampleAlloc, &gpu->later) == NVML_OK;
}

static bool prepare_xids(struct nvidia_gpu *gpu) {
    nvml_event_set events;
    if (NVML_CALL(gpu->nvml, EventSetCreate, &events) != NVML_OK)
        return false;
    gpu->events = events;
    return NVML_CALL(gpu->nvml, DeviceRegisterEvents, gpu->handle, NVML_XID_EVENTS, events) ==
           NVML_OK;
}

void nvidia_add_probes(struct live_device *device) {
    static live_probe *const of_whole_gpus[] = {read_utilization,   read_temperature, read_power,
                                                read_instant_power, read_power_limit, read_energy,
                                                read_clocks,        read_throttles};
    struct nvidia_gpu *gpu = device->state;
    size_t count = 0;
    for (size_t i = 0; !gpu->parent && i < COUNT_OF(of_whole_gpus); i++)
        device->probes[count++] = of_whole_gpus[i];
    device->probes[count++] = read_memory_use;
    if (!gpu->parent && prepare_xids(gpu))
        device->probes[count++] = read_xids;
    device->probes[count] = prepare_activity(gpu) ? read_activity
                            : gpu->parent         ? NULL
                                                  : nvidia_prepare_traffic(device);
    device->has_rates = device->probes[count] || device->upkeep;
    device->seldom = gpu->parent ? NULL : read_ecc_errors;
    device->seldom_period_ns = NS_PER_S;
    // With MIG, each process is listed under its instance.
    device->processes = gpu->uses_mig && !gpu->parent ? NULL : read_processes;
}

void nvidia_release(void *state) {
    struct nvidia_gpu *gpu = state;
    if (gpu->earlier)
        (void)NVML_CALL(gpu->nvml, GpmSampleFree, gpu->earlier);
    if (gpu->later)
        (void)NVML_CALL(gpu->nvml, GpmSampleFree, gpu->later);
    if (gpu->events)
        (void)NVML_CALL(gpu->nvml, EventSetFree, gpu->events);
    free(gpu);
}
