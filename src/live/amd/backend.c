// AMD GPUs, through the amdgpu driver's files. Where both give a reading, hwmon's documented units
// win over gpu_metrics.
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "live/amd/kfd.h"
#include "live/drm/cards.h"

enum { LONGEST_METRICS = 4096 };

enum amd_file {
    METRICS,
    BUSY,
    MEMORY_BUSY,
    MEMORY_USED,
    MEMORY_TOTAL,
    SHARED_USED,
    SHARED_TOTAL,
    EDGE,
    JUNCTION,
    MEAN_POWER,
    POWER,
    POWER_LIMIT,
    ENERGY,
    CLOCK,
    MEMORY_CLOCK,
    FILE_COUNT
};

// Or a partition of one.
struct amd_gpu {
    struct card card;
    struct attribute files[FILE_COUNT];
    struct residencies residencies;
    struct kfd_node node;
    char partition_mode[16]; // DPX, TPX, QPX or CPX; empty unless it is split
};

// The driver passes on the firmware's 16 bits, so "unknown" may arrive scaled: as 65535 of a unit,
// or of hundredths.
static double number_in(void *state, enum amd_file file, double divisor) {
    double value = attribute_real(&((struct amd_gpu *)state)->files[file], divisor);
    return value == UINT16_MAX || value == UINT16_MAX / 100.0 ? NAN : value;
}

static size_t load_metrics(struct amd_gpu *gpu, uint8_t bytes[LONGEST_METRICS]) {
    return (size_t)max_i64(attribute_read(&gpu->files[METRICS], bytes, LONGEST_METRICS), 0);
}

static void read_metrics(void *state, struct findings *found) {
    struct amd_gpu *gpu = state;
    uint8_t bytes[LONGEST_METRICS];
    decode_gpu_metrics(bytes, load_metrics(gpu, bytes), &gpu->residencies, &found->sample);
}

static void read_utilization(void *state, struct findings *found) {
    found->sample.util_pct = number_in(state, BUSY, 1);
}

static void read_memory_utilization(void *state, struct findings *found) {
    found->sample.memory_util_pct = number_in(state, MEMORY_BUSY, 1);
}

// An APU's own memory is a carve-out, often small or none, and it takes the rest from the system's.
static int64_t memory_in(struct amd_gpu *gpu, enum amd_file own, enum amd_file shared) {
    int64_t bytes = attribute_integer(&gpu->files[own]);
    int64_t more = gpu->card.shares_memory ? attribute_integer(&gpu->files[shared]) : 0;
    return bytes < 0 || more < 0 ? UNKNOWN : add_capped(bytes, more);
}

static void read_memory_use(void *state, struct findings *found) {
    found->sample.memory_used_bytes = memory_in(state, MEMORY_USED, SHARED_USED);
}

static void read_temperature(void *state, struct findings *found) {
    double edge = number_in(state, EDGE, 1e3);
    found->sample.temperature_c = isnan(edge) ? number_in(state, JUNCTION, 1e3) : edge;
}

static void read_power(void *state, struct findings *found) {
    double mean = number_in(state, MEAN_POWER, 1e6);
    found->sample.instant_power_w = number_in(state, POWER, 1e6);
    found->sample.power_w = isnan(mean) ? found->sample.instant_power_w : mean;
}

static void read_limits(void *state, struct findings *found) {
    double watts = number_in(state, POWER_LIMIT, 1e6);
    int64_t bytes = memory_in(state, MEMORY_TOTAL, SHARED_TOTAL);
    found->sample.power_limit_w = watts > 0 ? watts : NAN;
    found->sample.memory_total_bytes = bytes > 0 ? bytes : UNKNOWN;
}

static void read_energy(void *state, struct findings *found) {
    found->sample.energy_j = attribute_real(&((struct amd_gpu *)state)->files[ENERGY], 1e6);
}

static void read_clocks(void *state, struct findings *found) {
    found->sample.clock_mhz = number_in(state, CLOCK, 1e6);
    found->sample.memory_clock_mhz = number_in(state, MEMORY_CLOCK, 1e6);
}

static void read_compute_processes(void *state, struct findings *found) {
    const struct amd_gpu *gpu = state;
    kfd_list_processes(gpu->card.search->sysfs, &gpu->node, &found->processes);
}

// A container knows a process by another pid than KFD does, so it would be listed twice.
static void read_processes(void *state, struct findings *found) {
    const struct amd_gpu *gpu = state;
    bool is_contained = has_own_pids(gpu->card.search->procfs);
    if (is_contained)
        read_compute_processes(state, found);
    if (found->processes.count == 0)
        read_drm_processes(state, found);
    if (!is_contained)
        read_compute_processes(state, found);
}

static void read_partition_metrics(void *state, struct findings *found) {
    struct amd_gpu *gpu = state;
    uint8_t bytes[LONGEST_METRICS];
    decode_partition_metrics(bytes, load_metrics(gpu, bytes), gpu->node.partition, &found->sample);
}

// There is no file for it.
static void read_partition_memory(void *state, struct findings *found) {
    const struct amd_gpu *gpu = state;
    struct process_list processes = {0};
    int64_t used = 0;
    kfd_list_processes(gpu->card.search->sysfs, &gpu->node, &processes);
    for (size_t i = 0; i < processes.count; i++)
        add_to(&used, processes.items[i].memory_used_bytes);
    free(processes.items);
    found->sample.memory_used_bytes = processes.is_known && !processes.is_starved ? used : UNKNOWN;
    found->sample.memory_total_bytes =
        gpu->node.memory_bytes > 0 ? gpu->node.memory_bytes : UNKNOWN;
}

static void find_files(struct attribute *files, const struct card_folders *folders) {
    attribute_find(&files[METRICS], folders->device, "gpu_metrics");
    attribute_find(&files[BUSY], folders->device, "gpu_busy_percent");
    attribute_find(&files[MEMORY_BUSY], folders->device, "mem_busy_percent");
    attribute_find(&files[MEMORY_USED], folders->device, "mem_info_vram_used");
    attribute_find(&files[MEMORY_TOTAL], folders->device, "mem_info_vram_total");
    attribute_find(&files[SHARED_USED], folders->device, "mem_info_gtt_used");
    attribute_find(&files[SHARED_TOTAL], folders->device, "mem_info_gtt_total");
    bool has_junction =
        find_labelled(&files[JUNCTION], folders->hwmon, "temp", "junction", "input");
    if (!find_labelled(&files[EDGE], folders->hwmon, "temp", "edge", "input") && !has_junction)
        attribute_find(&files[EDGE], folders->hwmon, "temp1_input");
    attribute_find(&files[MEAN_POWER], folders->hwmon, "power1_average");
    attribute_find(&files[POWER], folders->hwmon, "power1_input");
    attribute_find(&files[POWER_LIMIT], folders->hwmon, "power1_cap");
    attribute_find(&files[ENERGY], folders->hwmon, "energy1_input");
    attribute_find(&files[CLOCK], folders->hwmon, "freq1_input");
    attribute_find(&files[MEMORY_CLOCK], folders->hwmon, "freq2_input");
}

// No file says so. Only APUs have a northbridge's voltage, but for MI300A, which has no carve-out.
static bool is_apu(struct amd_gpu *gpu, const struct card_folders *folders) {
    char label[16];
    uint8_t bytes[LONGEST_METRICS];
    read_small_file(folders->hwmon, "in1_label", label, sizeof label);
    return equals(label, "vddnb") || attribute_integer(&gpu->files[MEMORY_TOTAL]) == 0 ||
           is_apu_metrics(bytes, load_metrics(gpu, bytes));
}

static void describe(const struct card_folders *folders, struct live_device *device) {
    struct amd_gpu *gpu = device->state;
    read_small_file(folders->device, "product_name", device->name, sizeof device->name);
    read_small_file(folders->device, "unique_id", device->uuid, sizeof device->uuid);
    read_small_file(folders->device, "current_compute_partition", gpu->partition_mode,
                    sizeof gpu->partition_mode);
    if (equals(gpu->partition_mode, "SPX") || !strstr(gpu->partition_mode, "PX"))
        gpu->partition_mode[0] = '\0';
    device->shares_memory = gpu->card.shares_memory =
        gpu->files[SHARED_USED].path && is_apu(gpu, folders);
}

static void prepare(const struct card_folders *folders, struct live_device *device) {
    static live_probe *const probes[] = {read_metrics,    read_utilization, read_memory_utilization,
                                         read_memory_use, read_temperature, read_power,
                                         read_energy,     read_clocks};
    struct amd_gpu *gpu = device->state;
    find_files(gpu->files, folders);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        device->probes[i] = probes[i];
    device->seldom = read_limits;
    device->seldom_period_ns = NS_PER_S;
    device->has_rates = gpu->files[METRICS].path != NULL;

    struct findings found = {blank_sample()};
    device->gate(gpu, &found);
    if (found.sample.state == GPUSCOPE_STATE_OK)
        describe(folders, device);
    struct kfd_node nodes[MOST_XCCS];
    bool has_nodes = kfd_find_nodes(gpu->card.search->sysfs, folders->pci_address,
                                    gpu->partition_mode[0], nodes) > 0;
    if (has_nodes)
        gpu->node = nodes[0];
    // As with MIG, each process is listed under its partition.
    device->processes = has_nodes && gpu->partition_mode[0] ? NULL : read_processes;
}

static void add_partitions(struct search *search, const struct card_folders *folders,
                           const struct live_device *whole) {
    const char *mode = ((const struct amd_gpu *)whole->state)->partition_mode;
    struct kfd_node nodes[MOST_XCCS];
    size_t count = *mode ? kfd_find_nodes(search->sysfs, folders->pci_address, true, nodes) : 0;
    for (const struct kfd_node *node = nodes; node < nodes + count; node++) {
        struct amd_gpu *gpu = card_new(search, folders, sizeof *gpu);
        if (!gpu)
            return;
        gpu->node = *node;
        attribute_find(&gpu->files[METRICS], folders->device, "gpu_metrics");
        // Each partition's memory costs a file for every process.
        struct live_device device = {.is_instance = true,
                                     .instance_id = (int32_t)node->partition.number,
                                     .shares_memory = whole->shares_memory,
                                     .state = gpu,
                                     .gate = whole->gate,
                                     .probes = {read_partition_metrics},
                                     .processes = read_compute_processes,
                                     .seldom = read_partition_memory,
                                     .seldom_period_ns = (int64_t)count * NS_PER_S / 2};
        snprintf(device.id, sizeof device.id, "%.16s.xcp%d", whole->id, device.instance_id);
        snprintf(device.name, sizeof device.name, "%.100s %s", whole->name, mode);
        memcpy(device.pci_address, whole->pci_address, sizeof device.pci_address);
        memcpy(device.driver, whole->driver, sizeof device.driver);
        search_add(search, &device);
    }
}

static void search_amd(struct search *search) {
    static const char *const drivers[] = {"amdgpu", NULL};
    static const struct card_kind kind = {drivers, "amd",         "AMD", sizeof(struct amd_gpu),
                                          prepare, add_partitions};
    search_cards(search, &kind);
}

static void release(void *state) {
    struct amd_gpu *gpu = state;
    for (size_t i = 0; i < FILE_COUNT; i++)
        attribute_free(&gpu->files[i]);
    card_release(&gpu->card);
    free(gpu);
}

const struct backend amd_backend = {"amd", "a card of the amdgpu driver, in sysfs", search_amd,
                                    release, drm_clients_free};
