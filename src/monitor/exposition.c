// Names are in base units, as Prometheus asks. The library's strings need no escaping.
#include "monitor/exposition.h"

#include "live/sample.h"

#define AT(member) offsetof(struct gpuscope_sample, member)

static const struct metric {
    const char *name, *help;
    size_t offset;
    double scale; // 0 for an integer
} metrics[] = {
    {"utilization_ratio", "Share of time in which anything ran.", AT(util_pct), 0.01},
    {"memory_utilization_ratio", "Share of time in which memory was read or written.",
     AT(memory_util_pct), 0.01},
    {"sm_active_ratio", "Share of SMs that had work.", AT(sm_active_pct), 0.01},
    {"tensor_active_ratio", "Share of time in which tensor cores worked.", AT(tensor_active_pct),
     0.01},
    {"memory_used_bytes", "Memory in use.", AT(memory_used_bytes)},
    {"memory_total_bytes", "Size of the memory.", AT(memory_total_bytes)},
    {"temperature_celsius", "Temperature of the core.", AT(temperature_c), 1},
    {"power_watts", "Power drawn.", AT(power_w), 1},
    {"power_limit_watts", "The most power that may be drawn.", AT(power_limit_w), 1},
    {"energy_joules_total", "Energy used, by the device's own counter.", AT(energy_j), 1},
    {"clock_hertz", "Clock of the cores.", AT(clock_mhz), 1e6},
    {"memory_clock_hertz", "Clock of the memory.", AT(memory_clock_mhz), 1e6},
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
    const void *place = (const char *)sample + metric->offset;
    if (metric->scale != 0)
        return *(const double *)place * metric->scale;
    return *(const int64_t *)place == UNKNOWN ? NAN : (double)*(const int64_t *)place;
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
