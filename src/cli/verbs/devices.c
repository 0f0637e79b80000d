#include <unistd.h>

#include "engine/verb.h"
#include "live/recording.h"
#include "monitor/backends.h"

#define RATE_WINDOW (200 * NS_PER_MS)

static const struct column gpu_columns[] = {
    {"gpu", COLUMN_TEXT, NEVER_CUT},
    {"vendor", COLUMN_TEXT, DATA_ONLY},
    {"name", COLUMN_TEXT},
    {"util_pct", COLUMN_PERCENT},
    {"sm_active_pct", COLUMN_PERCENT, OPTIONAL | SPARSE, "SMs"},
    {"memory_used_bytes", COLUMN_BYTES, 0, "memory"},
    {"memory_total_bytes", COLUMN_BYTES, OPTIONAL | SPARSE, "of"},
    {"temperature_c", COLUMN_REAL, 0, "°C"},
    {"power_w", COLUMN_REAL, 0, "power", "W"},
    {"power_limit_w", COLUMN_REAL, OPTIONAL | SPARSE, "of", "W"},
    {"clock_mhz", COLUMN_REAL, OPTIONAL | SPARSE, "MHz"},
    {"tensor_active_pct", COLUMN_PERCENT, OPTIONAL | SPARSE, "tensor"},
    {"throttles", COLUMN_LIST, SPARSE | WRAPS},
    {"memory_util_pct", COLUMN_PERCENT, DATA_ONLY},
    {"memory_clock_mhz", COLUMN_REAL, DATA_ONLY},
    {"energy_j", COLUMN_REAL, DATA_ONLY},
    {"state", COLUMN_TEXT, DATA_ONLY},
    {"parent", COLUMN_TEXT, DATA_ONLY},
    {"uuid", COLUMN_TEXT, DATA_ONLY},
    {"pci_address", COLUMN_TEXT, DATA_ONLY},
    {"driver", COLUMN_TEXT, DATA_ONLY},
    {"shares_memory", COLUMN_BOOL, DATA_ONLY},
    {"instant_power_w", COLUMN_REAL, DATA_ONLY},
    {"pcie_tx_bytes_per_s", COLUMN_REAL, OPTIONAL | SPARSE, "PCIe out", "B/s"},
    {"pcie_rx_bytes_per_s", COLUMN_REAL, OPTIONAL | SPARSE, "PCIe in", "B/s"},
    {"nvlink_tx_bytes_per_s", COLUMN_REAL, OPTIONAL | SPARSE, "NVLink out", "B/s"},
    {"nvlink_rx_bytes_per_s", COLUMN_REAL, OPTIONAL | SPARSE, "NVLink in", "B/s"},
    {"ecc_corrected_errors", COLUMN_COUNT, DATA_ONLY},
    {"ecc_uncorrected_errors", COLUMN_COUNT, DATA_ONLY},
};

static void add_gpu(struct table *table, const struct gpuscope *scope,
                    const struct gpuscope_sample *sample) {
    const struct gpuscope_device *device = gpuscope_get_device(scope, (size_t)sample->device);
    const struct gpuscope_device *parent = gpuscope_get_device(scope, (size_t)device->parent);
    table_text(table, device->id);
    table_text(table, device->vendor);
    table_text(table, device->name);
    table_real(table, sample->util_pct);
    table_real(table, sample->sm_active_pct);
    table_int(table, sample->memory_used_bytes);
    table_int(table, sample->memory_total_bytes);
    table_real(table, sample->temperature_c);
    table_real(table, sample->power_w);
    table_real(table, sample->power_limit_w);
    table_real(table, sample->clock_mhz);
    table_real(table, sample->tensor_active_pct);
    table_throttles(table, sample->throttles);
    table_real(table, sample->memory_util_pct);
    table_real(table, sample->memory_clock_mhz);
    table_real(table, sample->energy_j);
    table_text(table, gpuscope_state_name(sample->state));
    table_text(table, parent ? parent->id : NULL);
    table_text(table, device->uuid);
    table_text(table, device->pci_address);
    table_text(table, device->driver);
    table_bool(table, device->shares_memory);
    table_real(table, sample->instant_power_w);
#define ADD_RATE(name) table_real(table, round(sample->name));
    TRAFFIC_READINGS(ADD_RATE)
    table_int(table, sample->ecc_corrected_errors);
    table_int(table, sample->ecc_uncorrected_errors);
}

static void explain_readings(const struct gpuscope_device *device,
                             const struct gpuscope_sample *sample, struct result *result) {
    if (device->shares_memory && device->parent < 0)
        result_note(result, "%s shares the system's memory, and its figures include that share.",
                    device->id);
    if (sample->ecc_uncorrected_errors > 0)
        result_warn(result, "ecc_errors", sample->ecc_uncorrected_errors,
                    "%s has had uncorrected ECC errors since its driver was loaded", device->id);
    if (sample->impossible_readings)
        result_warn(result, "impossible_readings", sample->impossible_readings,
                    "%s: readings far beyond its limits are left unknown", device->id);
}

static void explain_state(const struct gpuscope_device *device,
                          const struct gpuscope_sample *sample, struct result *result) {
    if (sample->state == GPUSCOPE_STATE_ASLEEP)
        result_note(result, "%s is asleep, and was not woken to be read.", device->id);
    else if (sample->state == GPUSCOPE_STATE_STALLED)
        result_warn(result, "gpu_stalled", 1, "%s: a call to its driver does not return",
                    device->id);
    else if (sample->state == GPUSCOPE_STATE_LOST)
        result_warn(result, "gpu_lost", 1, "%s is lost to its driver; see dmesg", device->id);
    else if (equals(device->vendor, "intel") && geteuid() != 0)
        result_note(result,
                    "Intel's utilization and memory count only the processes that you may see.");
}

static int by_falling_memory(const void *a, const void *b) {
    const struct gpuscope_process *one = a, *other = b;
    int order = compare_i64(other->memory_used_bytes, one->memory_used_bytes);
    return order ? order : compare_i64(one->pid, other->pid);
}

static void add_processes(struct table *table, struct gpuscope *scope, size_t device) {
    VEC(struct gpuscope_process) processes = {0};
    int count = 64;
    do {
        vec_reserve(&processes, (size_t)count);
        count = gpuscope_read_processes(scope, device, processes.items, sizeof *processes.items,
                                        processes.capacity);
    } while (count > (int)processes.capacity);
    processes.count = (size_t)max_i64(count, 0);
    vec_sort(&processes, by_falling_memory);
    VEC_EACH(process, &processes) {
        table_text(table, gpuscope_get_device(scope, device)->id);
        table_int(table, process->pid);
        table_text(table, process->name[0] ? process->name : NULL);
        table_int(table, process->memory_used_bytes);
    }
    vec_free(&processes);
}

static int read_snapshot(struct gpuscope *scope, struct gpuscope_sample *samples, size_t count) {
    int status = gpuscope_read(scope, samples, sizeof *samples, count);
    for (size_t i = 0; status > 0 && i < count; i++)
        if (gpuscope_get_device(scope, i)->has_rates) {
            wait_between_samples(scope, steady_now(), RATE_WINDOW);
            return gpuscope_read(scope, samples, sizeof *samples, count);
        }
    return status;
}

static bool run(const struct request *request, struct result *result, struct error *error) {
    static const struct column process_columns[] = {
        {"gpu", COLUMN_TEXT},
        {"pid", COLUMN_ID},
        {"name", COLUMN_TEXT},
        {"memory_used_bytes", COLUMN_BYTES, 0, "memory"}};
    (void)request;
    SCOPED(close_gpus) struct gpuscope *scope = open_gpus(error);
    if (!scope)
        return false;
    size_t count = gpuscope_device_count(scope);
    OWNED struct gpuscope_sample *samples = NEW(struct gpuscope_sample, count);
    int status = read_snapshot(scope, samples, count);
    if (status < 0)
        return error_set(error, "cannot read the GPUs: %s", gpuscope_status_text(status));
    struct table *gpus = result_table(result, "gpus", NULL, gpu_columns);
    struct table *processes = result_table(result, "processes", "Processes", process_columns);
    gpus->text_limit = 0;
    for (size_t i = 0; i < count; i++) {
        add_gpu(gpus, scope, &samples[i]);
        explain_state(gpuscope_get_device(scope, i), &samples[i], result);
        explain_readings(gpuscope_get_device(scope, i), &samples[i], result);
        if (samples[i].state != GPUSCOPE_STATE_ASLEEP)
            add_processes(processes, scope, i);
    }
    add_backends_table(scope, result);
    return true;
}

const struct verb devices_verb = {
    .name = "devices",
    .group = GROUP_LIVE,
    .brief = "this machine's GPUs, as they are now",
    .description = "Shows the utilization, memory, temperature, power, clock and throttles of each "
                   "NVIDIA, AMD and Intel GPU, and the processes that use it. With no GPU, it says "
                   "what it looked for and why each search failed.\n"
                   "GPUSCOPE_SYSFS and GPUSCOPE_PROCFS replace /sys and /proc.",
    .examples = "gpuscope devices\n"
                "gpuscope devices --table processes --format csv",
    .flags = VERB_NO_CAPTURE,
    .run = run,
};
