// Stands in for NVML, compiled against NVIDIA's header. OLD_DRIVER leaves out what old ones lack.
// The environment sets it up when it starts:
//   STANDIN_GPUS     how many (2)
//   STANDIN_UTIL     GPU 0's utilization, call by call, the last for ever: "0,10,90"
//   STANDIN_REASONS  its clock event reasons, likewise
//   STANDIN_POWER    its power in W, likewise
//   STANDIN_XIDS     its XID events, likewise; 0 is none
//   STANDIN_ECC      its uncorrected ECC errors, likewise; thrice as many are corrected
//   STANDIN_SMS      the SM activity, if there is GPM
//   STANDIN_MIG      the GPU that is split in two
//   STANDIN_FAULT    "FUNCTION GPU WHAT [AFTER]": WHAT is hang, slow or a status; * is any
//                    function. It begins once the GPU's utilization was read AFTER times.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "live/nvidia/nvml.h"

#define SAME_PLACE(ours, member, theirs, their_member)                                             \
    _Static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member), #ours)
#define SAME_SIZE(ours, theirs) _Static_assert(sizeof(struct ours) == sizeof(theirs), #ours)
SAME_SIZE(nvml_utilization, nvmlUtilization_t);
SAME_SIZE(nvml_memory, nvmlMemory_t);
SAME_SIZE(nvml_memory_v2, nvmlMemory_v2_t);
SAME_SIZE(nvml_temperature, nvmlTemperature_t);
SAME_SIZE(nvml_pci, nvmlPciInfo_t);
SAME_SIZE(nvml_process, nvmlProcessInfo_v2_t);
SAME_SIZE(nvml_gpm_metric, nvmlGpmMetric_t);
SAME_SIZE(nvml_field, nvmlFieldValue_t);
SAME_SIZE(nvml_event, nvmlEventData_t);
SAME_PLACE(nvml_gpm_query, metrics, nvmlGpmMetricsGet_t, metrics);
_Static_assert(sizeof(struct nvml_gpm_query) >= sizeof(nvmlGpmMetricsGet_t), "room for metrics");

enum { MOST_GPUS = 64, LONGEST_SERIES = 64, PROCESS_COUNT = 70 };
#define GIB (1ULL << 30)

struct series {
    long values[LONGEST_SERIES];
    size_t count;
    atomic_size_t next;
};

struct nvmlDevice_st {
    unsigned index, instance_id; // the latter is 0 for a whole GPU
    atomic_int reads;
};

struct nvmlGpmSample_st {
    double seconds;
    unsigned instance_id;
};

static struct nvmlDevice_st gpus[MOST_GPUS], instances[2];
static struct series utilization, reasons, power, xids, ecc_errors;
static long gpu_count, sm_activity, split_gpu;
static char faulty_function[64], fault[16];
static unsigned faulty_gpu;
static int fault_after;
atomic_int standin_hanging; // calls that hang now; they return once standin_release is set
atomic_bool standin_release;
atomic_int standin_sessions; // started and not yet shut down

static long setting(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 0) : otherwise;
}

static void read_series(struct series *series, const char *name, const char *otherwise) {
    const char *text = getenv(name);
    series->count = 0;
    series->next = 0;
    for (text = text ? text : otherwise; *text && series->count < LONGEST_SERIES;) {
        char *end;
        series->values[series->count++] = strtol(text, &end, 0);
        text = end + (*end != '\0');
    }
}

static long next_of(struct series *series) {
    size_t place = series->next++;
    return series->values[place < series->count ? place : series->count - 1];
}

static nvmlReturn_t fault_of(const char *function, nvmlDevice_t gpu) {
    if ((strcmp(function, faulty_function) != 0 && *faulty_function != '*') ||
        gpu->index != faulty_gpu || gpu->reads < fault_after)
        return NVML_SUCCESS;
    if (strcmp(fault, "slow") == 0)
        usleep(130000);
    if (strcmp(fault, "hang") == 0) {
        standin_hanging++;
        while (!standin_release)
            usleep(20000);
        standin_hanging--;
    }
    return (nvmlReturn_t)strtol(fault, NULL, 10);
}

#define MAY_FAIL(gpu)                                                                              \
    do {                                                                                           \
        nvmlReturn_t status = fault_of(__func__, gpu);                                             \
        if (status != NVML_SUCCESS)                                                                \
            return status;                                                                         \
    } while (0)

#define GIVE(gpu, ...)                                                                             \
    MAY_FAIL(gpu);                                                                                 \
    __VA_ARGS__;                                                                                   \
    return NVML_SUCCESS

nvmlReturn_t nvmlInit_v2(void) {
    const char *planted = getenv("STANDIN_FAULT");
    char gpu[16] = "0", after[16] = "0";
    standin_sessions++;
    faulty_function[0] = '\0';
    sscanf(planted ? planted : "", "%63s %15s %15s %15s", faulty_function, gpu, fault, after);
    faulty_gpu = (unsigned)strtol(gpu, NULL, 10);
    fault_after = (int)strtol(after, NULL, 10);
    gpu_count = setting("STANDIN_GPUS", 2);
    sm_activity = setting("STANDIN_SMS", -1);
    split_gpu = setting("STANDIN_MIG", -1);
    read_series(&utilization, "STANDIN_UTIL", "93");
    read_series(&reasons, "STANDIN_REASONS", "0");
    read_series(&power, "STANDIN_POWER", "0");
    read_series(&xids, "STANDIN_XIDS", "0");
    read_series(&ecc_errors, "STANDIN_ECC", "0");
    for (unsigned i = 0; i < MOST_GPUS; i++)
        gpus[i] = (struct nvmlDevice_st){i};
    for (unsigned i = 0; i < 2; i++)
        instances[i] = (struct nvmlDevice_st){(unsigned)split_gpu, 5 + i};
    return *faulty_function == '*' ? NVML_SUCCESS : fault_of(__func__, &gpus[0]);
}

nvmlReturn_t nvmlShutdown(void) {
    standin_sessions--;
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t status) {
    return status == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length) {
    snprintf(version, length, "590.48.01");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    *count = (unsigned)gpu_count;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *gpu) {
    GIVE(&gpus[index], *gpu = &gpus[index]);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t gpu, char *name, unsigned length) {
    GIVE(gpu, snprintf(name, length, "Stand-in H100%s", gpu->instance_id ? " MIG 1g.10gb" : ""));
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t gpu, char *uuid, unsigned length) {
    GIVE(gpu, snprintf(uuid, length, "GPU-%u-%u", gpu->index, gpu->instance_id));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t gpu, nvmlPciInfo_t *pci) {
    GIVE(gpu, *pci = (nvmlPciInfo_t){.domain = 1, .bus = 0x8A + gpu->index, .device = 2});
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t gpu, nvmlUtilization_t *rates) {
    if (gpu->index == split_gpu)
        return NVML_ERROR_NOT_SUPPORTED;
    MAY_FAIL(gpu);
    gpu->reads++;
    *rates = (nvmlUtilization_t){gpu->index ? 5 : (unsigned)next_of(&utilization), 41};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t gpu, nvmlMemory_t *memory) {
    GIVE(gpu, *memory = (nvmlMemory_t){.total = 80 * GIB, .used = 31 * GIB, .free = 49 * GIB});
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t gpu, unsigned *milliwatts) {
    long watts = gpu->index ? 0 : next_of(&power);
    GIVE(gpu, *milliwatts = watts ? (unsigned)watts * 1000 : 312500);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t gpu, unsigned *milliwatts) {
    GIVE(gpu, *milliwatts = 700000);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t gpu, nvmlClockType_t type, unsigned *megahertz) {
    GIVE(gpu, *megahertz = type == NVML_CLOCK_SM ? 1980 : type == NVML_CLOCK_MEM ? 2619 : 1);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t gpu, unsigned *count,
                                                     nvmlProcessInfo_v2_t *processes) {
    MAY_FAIL(gpu);
    unsigned room = *count;
    *count = gpu->index == 0 ? PROCESS_COUNT : 0;
    for (unsigned i = 0; room >= *count && i < *count; i++)
        processes[i] = (nvmlProcessInfo_v2_t){4000000 + i, (i + 1ULL) << 20};
    return room >= *count ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t gpu, unsigned *count,
                                                      nvmlProcessInfo_v2_t *processes) {
    GIVE(gpu, *count = gpu->index == 0 ? 2 : 0,
         processes[0] = (nvmlProcessInfo_v2_t){4000000, 1 << 20},
         processes[1] = (nvmlProcessInfo_v2_t){3999999, NVML_VALUE_NOT_AVAILABLE});
}

#ifdef OLD_DRIVER

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t gpu, nvmlTemperatureSensors_t sensor,
                                      unsigned *celsius) {
    GIVE(gpu, *celsius = sensor == NVML_TEMPERATURE_GPU ? 61 : 0);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t gpu, unsigned long long *bits) {
    GIVE(gpu, *bits = gpu->index ? 0 : (unsigned long long)next_of(&reasons));
}

#else

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t gpu, nvmlTemperature_t *temperature) {
    if (temperature->version != nvmlTemperature_v1)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    GIVE(gpu, temperature->temperature = temperature->sensorType == NVML_TEMPERATURE_GPU ? 61 : 0);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t gpu, unsigned long long *bits) {
    GIVE(gpu, *bits = gpu->index ? nvmlClocksEventReasonGpuIdle : next_of(&reasons));
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t gpu, nvmlMemory_v2_t *memory) {
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    GIVE(gpu, memory->total = (gpu->instance_id ? 10 : 80) * GIB, memory->reserved = GIB,
         memory->used = (gpu->instance_id ? gpu->instance_id : 30) * GIB,
         memory->free = memory->total - memory->used - GIB);
}

// It counts 400 W, so that it cannot be mistaken for the power reading.
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t gpu,
                                                 unsigned long long *millijoules) {
    GIVE(gpu, *millijoules = (unsigned long long)(seconds_now() * 400e3));
}

// PCIe sends 3 GB/s and receives 24, in counters of 32 bits. NVLink sends 100 and receives 50.
static void fill_field(nvmlFieldValue_t *field) {
    unsigned id = field->fieldId;
    double now = seconds_now();
    field->nvmlReturn = NVML_SUCCESS;
    field->value.ullVal = ~0ULL;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    if (id == NVML_FI_DEV_POWER_INSTANT && field->scopeId == NVML_POWER_SCOPE_GPU) {
        field->value.uiVal = 450250;
    } else if (id == NVML_FI_DEV_PCIE_COUNT_TX_BYTES || id == NVML_FI_DEV_PCIE_COUNT_RX_BYTES) {
        field->value.uiVal =
            (unsigned)(unsigned long long)(now *
                                           (id == NVML_FI_DEV_PCIE_COUNT_TX_BYTES ? 3e9 : 24e9));
    } else if ((id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ||
                id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX) &&
               field->scopeId == ~0U) {
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        field->value.ullVal =
            (unsigned long long)(now *
                                 (id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ? 100e9 : 50e9) /
                                 1024);
    } else {
        field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
    }
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t gpu, int count, nvmlFieldValue_t *fields) {
    GIVE(gpu, for (int i = 0; i < count; i++) fill_field(&fields[i]));
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t gpu, unsigned *generation) {
    GIVE(gpu, *generation = 4);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t gpu, unsigned *lanes) {
    GIVE(gpu, *lanes = 16);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t gpu, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, unsigned long long *count) {
    static _Thread_local long newest __attribute__((tls_model("initial-exec"))); // never allocated
    if (gpu->index > 0 || counter != NVML_VOLATILE_ECC) // the others have ECC off
        return NVML_ERROR_NOT_SUPPORTED;
    bool is_corrected = type == NVML_MEMORY_ERROR_TYPE_CORRECTED;
    newest = is_corrected ? next_of(&ecc_errors) : newest;
    GIVE(gpu, *count = (unsigned long long)(is_corrected ? 3 * newest : newest));
}

struct nvmlEventSet_st {
    nvmlDevice_t gpu;
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
    return (*set = calloc(1, sizeof **set)) ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
    free(set);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t gpu, unsigned long long types,
                                      nvmlEventSet_t set) {
    if (types != nvmlEventTypeXidCriticalError)
        return NVML_ERROR_NOT_SUPPORTED;
    GIVE(gpu, set->gpu = gpu);
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned timeout_ms) {
    MAY_FAIL(set->gpu);
    long code = set->gpu->index ? 0 : next_of(&xids);
    if (!code && timeout_ms)
        usleep(timeout_ms * 1000);
    *event = (nvmlEventData_t){set->gpu, nvmlEventTypeXidCriticalError, (unsigned long long)code};
    return code ? NVML_SUCCESS : NVML_ERROR_TIMEOUT;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t gpu, unsigned *mode, unsigned *pending) {
    GIVE(gpu, *pending = NVML_DEVICE_MIG_ENABLE,
         *mode = gpu->index == split_gpu ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t gpu, unsigned *count) {
    GIVE(gpu, *count = 7);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t gpu, unsigned index,
                                                 nvmlDevice_t *instance) {
    if (index != 0 && index != 2)
        return NVML_ERROR_NOT_FOUND;
    GIVE(gpu, *instance = &instances[index / 2]);
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t gpu, unsigned *id) {
    GIVE(gpu, *id = gpu->instance_id);
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t gpu, nvmlGpmSupport_t *support) {
    GIVE(gpu, support->isSupportedDevice =
                  sm_activity >= 0 && support->version == NVML_GPM_SUPPORT_VERSION);
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample) {
    return (*sample = calloc(1, sizeof **sample)) ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
    free(sample);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t gpu, nvmlGpmSample_t sample) {
    GIVE(gpu, *sample = (struct nvmlGpmSample_st){seconds_now()});
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t gpu, unsigned instance_id, nvmlGpmSample_t sample) {
    GIVE(gpu, *sample = (struct nvmlGpmSample_st){seconds_now(), instance_id});
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *query) {
    if (query->version != NVML_GPM_METRICS_GET_VERSION || query->sample1->seconds == 0 ||
        query->sample2->seconds - query->sample1->seconds <= 0.1)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (nvmlGpmMetric_t *metric = query->metrics; metric < query->metrics + query->numMetrics;
         metric++) {
        unsigned id = metric->metricId;
        metric->nvmlReturn = NVML_SUCCESS;
        metric->value = id == NVML_GPM_METRIC_SM_UTIL                   ? (double)sm_activity
                        : id == NVML_GPM_METRIC_ANY_TENSOR_UTIL         ? 7.5
                        : id == NVML_GPM_METRIC_PCIE_TX_PER_SEC         ? 100
                        : id == NVML_GPM_METRIC_PCIE_RX_PER_SEC         ? 200
                        : id == NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC ? 3000
                        : id == NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC ? 4000
                        : id == NVML_GPM_METRIC_GRAPHICS_UTIL ? 80.0 + query->sample2->instance_id
                                                              : -1;
    }
    return NVML_SUCCESS;
}

#endif
