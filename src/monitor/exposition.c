// Our names are in base units, as Prometheus asks. The library's strings need no escaping.
#include "monitor/exposition.h"

#include <ctype.h>
#include <unistd.h>

#include "live/sample.h"

#define REAL_READER(name)                                                                          \
    static double name(const struct gpuscope_sample *sample) {                                     \
        return sample->name;                                                                       \
    }
#define INT_READER(name)                                                                           \
    static double name(const struct gpuscope_sample *sample) {                                     \
        return sample->name == UNKNOWN ? NAN : (double)sample->name;                               \
    }
SAMPLE_READINGS(REAL_READER, INT_READER)

static double memory_free_bytes(const struct gpuscope_sample *sample) {
    return memory_total_bytes(sample) - memory_used_bytes(sample);
}

static double last_xid(const struct gpuscope_sample *sample) {
    size_t count = xid_count(sample->xids);
    return count ? (double)sample->xids[count - 1] : sample->xid_errors == UNKNOWN ? NAN : 0;
}

struct metric {
    const char *name, *help;
    double (*read)(const struct gpuscope_sample *);
    double scale;
};

static const struct metric metrics[] = {
    {"utilization_ratio", "Share of time in which anything ran.", util_pct, 0.01},
    {"memory_utilization_ratio", "Share of time in which memory was read or written.",
     memory_util_pct, 0.01},
    {"sm_active_ratio", "Share of SMs that had work.", sm_active_pct, 0.01},
    {"tensor_active_ratio", "Share of time in which tensor cores worked.", tensor_active_pct, 0.01},
    {"memory_used_bytes", "Memory in use.", memory_used_bytes, 1},
    {"memory_total_bytes", "Size of the memory.", memory_total_bytes, 1},
    {"temperature_celsius", "Temperature of the core.", temperature_c, 1},
    {"power_watts", "Power drawn.", power_w, 1},
    {"instant_power_watts", "Power drawn at the moment of the sample.", instant_power_w, 1},
    {"power_limit_watts", "The most power that may be drawn.", power_limit_w, 1},
    {"energy_joules_total", "Energy used, by the device's own counter.", energy_j, 1},
    {"clock_hertz", "Clock of the cores.", clock_mhz, 1e6},
    {"memory_clock_hertz", "Clock of the memory.", memory_clock_mhz, 1e6},
    {"pcie_tx_bytes_per_second", "Sent over PCIe.", pcie_tx_bytes_per_s, 1},
    {"pcie_rx_bytes_per_second", "Received over PCIe.", pcie_rx_bytes_per_s, 1},
    {"nvlink_tx_bytes_per_second", "Sent over all NVLinks.", nvlink_tx_bytes_per_s, 1},
    {"nvlink_rx_bytes_per_second", "Received over all NVLinks.", nvlink_rx_bytes_per_s, 1},
    {"ecc_corrected_errors_total", "Memory errors that ECC corrected.", ecc_corrected_errors, 1},
    {"ecc_uncorrected_errors_total", "Memory errors that it could not.", ecc_uncorrected_errors, 1},
    {"xid_errors_total", "Errors that the driver reported.", xid_errors, 1},
    {"last_xid", "The code of the last of those, or 0.", last_xid, 1},
};

// Names follow DCGM_FI_, and the help gives the unit.
static const struct metric dcgm_metrics[] = {
    {"DEV_GPU_UTIL", "%", util_pct, 1},
    {"DEV_MEM_COPY_UTIL", "%", memory_util_pct, 1},
    {"PROF_GR_ENGINE_ACTIVE", "ratio", util_pct, 0.01},
    {"PROF_SM_ACTIVE", "ratio", sm_active_pct, 0.01},
    {"PROF_PIPE_TENSOR_ACTIVE", "ratio", tensor_active_pct, 0.01},
    {"DEV_FB_USED", "MiB", memory_used_bytes, 0x1p-20},
    {"DEV_FB_FREE", "MiB", memory_free_bytes, 0x1p-20},
    {"DEV_FB_TOTAL", "MiB", memory_total_bytes, 0x1p-20},
    {"DEV_GPU_TEMP", "C", temperature_c, 1},
    {"DEV_POWER_USAGE", "W", power_w, 1},
    {"DEV_POWER_USAGE_INSTANT", "W", instant_power_w, 1},
    {"DEV_ENFORCED_POWER_LIMIT", "W", power_limit_w, 1},
    {"DEV_TOTAL_ENERGY_CONSUMPTION", "mJ", energy_j, 1e3},
    {"DEV_SM_CLOCK", "MHz", clock_mhz, 1},
    {"DEV_MEM_CLOCK", "MHz", memory_clock_mhz, 1},
    {"PROF_PCIE_TX_BYTES", "bytes/s", pcie_tx_bytes_per_s, 1},
    {"PROF_PCIE_RX_BYTES", "bytes/s", pcie_rx_bytes_per_s, 1},
    {"PROF_NVLINK_TX_BYTES", "bytes/s", nvlink_tx_bytes_per_s, 1},
    {"PROF_NVLINK_RX_BYTES", "bytes/s", nvlink_rx_bytes_per_s, 1},
    {"DEV_ECC_SBE_VOL_TOTAL", "errors", ecc_corrected_errors, 1},
    {"DEV_ECC_DBE_VOL_TOTAL", "errors", ecc_uncorrected_errors, 1},
    {"DEV_XID_ERRORS", "the last code", last_xid, 1},
};

static void add_family(struct text *out, const char *name, const char *help) {
    text_format(out, "# HELP gpuscope_%s %s\n# TYPE gpuscope_%s %s\n", name, help, name,
                ends_with(name, "_total") ? "counter" : "gauge");
}

// Leaves the labels open.
static void start_series(struct text *out, const char *name, const struct gpuscope *scope,
                         size_t device) {
    text_format(out, "gpuscope_%s{gpu=\"%s\"", name, gpuscope_get_device(scope, device)->id);
}

static void add_label(struct text *out, const char *name, const char *value) {
    if (value)
        text_format(out, ",%s=\"%s\"", name, value);
}

static double value_of(const struct metric *metric, const struct gpuscope_sample *sample) {
    return metric->read(sample) * metric->scale;
}

static void add_identities(struct text *out, const struct gpuscope *scope) {
    add_family(out, "gpu_info", "What each GPU is.");
    for (size_t i = 0; i < gpuscope_device_count(scope); i++) {
        const struct gpuscope_device *device = gpuscope_get_device(scope, i);
        start_series(out, "gpu_info", scope, i);
        add_label(out, "vendor", device->vendor);
        add_label(out, "name", device->name);
        add_label(out, "uuid", device->uuid);
        add_label(out, "pci_address", device->pci_address);
        add_label(out, "driver", device->driver);
        text_add(out, "} 1\n");
    }
}

void add_exposition(struct text *out, const struct gpuscope *scope,
                    const struct gpuscope_sample *samples) {
    size_t count = gpuscope_device_count(scope);
    add_identities(out, scope);
    add_family(out, "gpu_state", "1 for the state that the GPU is in.");
    for (size_t i = 0; i < count; i++)
        for (int state = 0; gpuscope_state_name(state); state++) {
            start_series(out, "gpu_state", scope, i);
            add_label(out, "state", gpuscope_state_name(state));
            text_format(out, "} %d\n", samples[i].state == state);
        }
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        add_family(out, metric->name, metric->help);
        for (size_t i = 0; i < count; i++)
            if (!isnan(value_of(metric, &samples[i]))) {
                start_series(out, metric->name, scope, i);
                text_format(out, "} %.15g\n", value_of(metric, &samples[i]));
            }
    }
    add_family(out, "throttled", "1 while this reason holds the clocks down.");
    for (size_t i = 0; i < count; i++)
        for (int bit = 0; samples[i].throttles != UNKNOWN && gpuscope_throttle_name(bit); bit++) {
            start_series(out, "throttled", scope, i);
            add_label(out, "reason", gpuscope_throttle_name(bit));
            text_format(out, "} %d\n", (int)(samples[i].throttles >> bit & 1));
        }
}

// An instance has its GPU's labels, and two of its own. Only NVIDIA's GPUs go by a bare number, so
// that another vendor's cannot be taken for them.
static void add_dcgm_labels(struct text *out, const struct gpuscope *scope, size_t index,
                            const char *host) {
    const struct gpuscope_device *device = gpuscope_get_device(scope, index);
    const struct gpuscope_device *whole =
        device->parent < 0 ? device : gpuscope_get_device(scope, (size_t)device->parent);
    bool is_nvidia = equals(whole->vendor, "nvidia");
    const char *gpu = whole->id + (is_nvidia ? strlen("nv") : 0);
    text_format(out, "gpu=\"%s\"", gpu);
    add_label(out, "UUID", whole->uuid);
    if (whole->pci_address) {
        text_add(out, ",pci_bus_id=\"");
        text_repeat(out, "0", 8 - min_size(strcspn(whole->pci_address, ":"), 8));
        for (const char *letter = whole->pci_address; *letter; letter++)
            text_format(out, "%c", toupper((unsigned char)*letter));
        text_add(out, "\"");
    }
    text_format(out, ",device=\"%s%s\"", is_nvidia ? "nvidia" : "", gpu);
    add_label(out, "modelName", whole->name);
    if (device != whole) {
        const char *profile = device->name ? strrchr(device->name, ' ') : NULL;
        add_label(out, "GPU_I_PROFILE", profile ? profile + 1 : NULL);
        text_format(out, ",GPU_I_ID=\"%d\"", device->instance_id);
    }
    add_label(out, "Hostname", host);
    add_label(out, "hostname", host); // as its later releases spell it
    if (is_nvidia && whole->driver && strchr(whole->driver, ' '))
        add_label(out, "DCGM_FI_DRIVER_VERSION", strchr(whole->driver, ' ') + 1);
}

// Dashboards add series up, so a GPU leaves to its instances what they measure, and the compute
// instances of one GPU instance count once. A GPU's instances come right after it.
static bool is_covered(const struct metric *metric, const struct gpuscope *scope,
                       const struct gpuscope_sample *samples, size_t index) {
    const struct gpuscope_device *device = gpuscope_get_device(scope, index), *other;
    int32_t whole = device->parent < 0 ? (int32_t)index : device->parent;
    for (size_t i = (size_t)whole + 1;
         i != index && (other = gpuscope_get_device(scope, i)) && other->parent == whole; i++)
        if (!isnan(metric->read(&samples[i])) &&
            (device->parent < 0 || other->instance_id == device->instance_id))
            return true;
    return false;
}

void add_dcgm_exposition(struct text *out, const struct gpuscope *scope,
                         const struct gpuscope_sample *samples) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "\"\\\n")] = '\0';
    for (const struct metric *metric = dcgm_metrics; metric < dcgm_metrics + COUNT_OF(dcgm_metrics);
         metric++) {
        bool is_counter = metric->read == energy_j || ends_with(metric->name, "_VOL_TOTAL");
        text_format(out, "# HELP DCGM_FI_%s As dcgm-exporter has it (%s).\n# TYPE DCGM_FI_%s %s\n",
                    metric->name, metric->help, metric->name, is_counter ? "counter" : "gauge");
        for (size_t i = 0; i < gpuscope_device_count(scope); i++)
            if (!isnan(value_of(metric, &samples[i])) && !is_covered(metric, scope, samples, i)) {
                text_format(out, "DCGM_FI_%s{", metric->name);
                add_dcgm_labels(out, scope, i, host);
                text_format(out, "} %.15g\n", value_of(metric, &samples[i]));
            }
    }
}
