// The part of NVML's ABI that we use, so that building needs no SDK. The tests compile a stand-in
// against NVIDIA's own header, which checks these layouts and numbers.
#pragma once

#include "base/common.h"

typedef void *nvml_device;
typedef void *nvml_gpm_sample;
typedef void *nvml_event_set;

enum {
    NVML_OK = 0,
    NVML_TOO_SMALL = 7,
    NVML_NO_EVENT = 10,
    NVML_NOT_IN_LIBRARY = 13,
    NVML_LOST = 15,
};
enum { NVML_CORE_SENSOR = 0, NVML_SM_CLOCK = 1, NVML_MEMORY_CLOCK = 2, NVML_MIG_ON = 1 };
enum { NVML_GPM_ANY_WORK = 1, NVML_GPM_SMS = 2, NVML_GPM_TENSOR = 5 };
enum { NVML_GPM_PCIE_TX = 20, NVML_GPM_PCIE_RX, NVML_GPM_NVLINK_RX = 60, NVML_GPM_NVLINK_TX };
enum {
    NVML_NVLINK_TX_KIB = 138,
    NVML_NVLINK_RX_KIB,
    NVML_INSTANT_POWER = 186,
    NVML_PCIE_TX_BYTES = 197,
    NVML_PCIE_RX_BYTES
};
enum { NVML_U32 = 1, NVML_ULONG, NVML_U64, NVML_I64, NVML_I32 };
enum { NVML_CORRECTED = 0, NVML_UNCORRECTED = 1, NVML_SINCE_DRIVER_LOAD = 0 };
enum { NVML_XID_EVENTS = 8, NVML_UNKNOWN_XID = 999 };
#define NVML_ALL_LINKS UINT32_MAX
#define NVML_VERSION_OF(type, number) ((unsigned)sizeof(type) | (number) << 24)

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    uint64_t total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};

struct nvml_temperature {
    unsigned version;
    int sensor, celsius;
};

struct nvml_pci {
    char old_address[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char address[32];
};

struct nvml_process {
    unsigned pid;
    uint64_t memory; // all ones if unknown
    unsigned gpu_instance, compute_instance;
};

struct nvml_field {
    unsigned id, scope;
    int64_t time_us, latency_us;
    int type, status;
    union {
        uint32_t u32;
        uint64_t u64;
    } value;
};

struct nvml_event {
    nvml_device device;
    uint64_t type, data;
    unsigned gpu_instance, compute_instance;
};

struct nvml_gpm_support {
    unsigned version, is_supported;
};

struct nvml_gpm_metric {
    unsigned id;
    int status;
    double value;
    const char *names[3];
};

struct nvml_gpm_query {
    unsigned version, count;
    nvml_gpm_sample earlier, later;
    struct nvml_gpm_metric metrics[512]; // the header's number grows with each release
};

// Each returns a status.
#define NVML_FUNCTIONS(X)                                                                          \
    X(Init_v2, void)                                                                               \
    X(Shutdown, void)                                                                              \
    X(SystemGetDriverVersion, char *, unsigned)                                                    \
    X(DeviceGetCount_v2, unsigned *)                                                               \
    X(DeviceGetHandleByIndex_v2, unsigned, nvml_device *)                                          \
    X(DeviceGetName, nvml_device, char *, unsigned)                                                \
    X(DeviceGetUUID, nvml_device, char *, unsigned)                                                \
    X(DeviceGetPciInfo_v3, nvml_device, struct nvml_pci *)                                         \
    X(DeviceGetUtilizationRates, nvml_device, struct nvml_utilization *)                           \
    X(DeviceGetMemoryInfo, nvml_device, struct nvml_memory *)                                      \
    X(DeviceGetMemoryInfo_v2, nvml_device, struct nvml_memory_v2 *)                                \
    X(DeviceGetTemperature, nvml_device, int, unsigned *)                                          \
    X(DeviceGetTemperatureV, nvml_device, struct nvml_temperature *)                               \
    X(DeviceGetPowerUsage, nvml_device, unsigned *)                                                \
    X(DeviceGetEnforcedPowerLimit, nvml_device, unsigned *)                                        \
    X(DeviceGetTotalEnergyConsumption, nvml_device, uint64_t *)                                    \
    X(DeviceGetClockInfo, nvml_device, int, unsigned *)                                            \
    X(DeviceGetCurrentClocksEventReasons, nvml_device, uint64_t *)                                 \
    X(DeviceGetCurrentClocksThrottleReasons, nvml_device, uint64_t *)                              \
    X(DeviceGetComputeRunningProcesses_v2, nvml_device, unsigned *, struct nvml_process *)         \
    X(DeviceGetGraphicsRunningProcesses_v2, nvml_device, unsigned *, struct nvml_process *)        \
    X(DeviceGetFieldValues, nvml_device, int, struct nvml_field *)                                 \
    X(DeviceGetMaxPcieLinkGeneration, nvml_device, unsigned *)                                     \
    X(DeviceGetMaxPcieLinkWidth, nvml_device, unsigned *)                                          \
    X(DeviceGetTotalEccErrors, nvml_device, int, int, uint64_t *)                                  \
    X(EventSetCreate, nvml_event_set *)                                                            \
    X(DeviceRegisterEvents, nvml_device, uint64_t, nvml_event_set)                                 \
    X(EventSetWait_v2, nvml_event_set, struct nvml_event *, unsigned)                              \
    X(EventSetFree, nvml_event_set)                                                                \
    X(DeviceGetMigMode, nvml_device, unsigned *, unsigned *)                                       \
    X(DeviceGetMaxMigDeviceCount, nvml_device, unsigned *)                                         \
    X(DeviceGetMigDeviceHandleByIndex, nvml_device, unsigned, nvml_device *)                       \
    X(DeviceGetGpuInstanceId, nvml_device, unsigned *)                                             \
    X(GpmQueryDeviceSupport, nvml_device, struct nvml_gpm_support *)                               \
    X(GpmSampleAlloc, nvml_gpm_sample *)                                                           \
    X(GpmSampleFree, nvml_gpm_sample)                                                              \
    X(GpmSampleGet, nvml_device, nvml_gpm_sample)                                                  \
    X(GpmMigSampleGet, nvml_device, unsigned, nvml_gpm_sample)                                     \
    X(GpmMetricsGet, struct nvml_gpm_query *)

// A function that the library lacks is NULL.
#define NVML_MEMBER(name, ...) int (*name)(__VA_ARGS__);
struct nvml {
    NVML_FUNCTIONS(NVML_MEMBER)
    const char *(*ErrorString)(int);
};

#define NVML_CALL(nvml, name, ...) ((nvml)->name ? (nvml)->name(__VA_ARGS__) : NVML_NOT_IN_LIBRARY)
