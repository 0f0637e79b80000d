// Intel GPUs, through the files of the i915 and xe drivers.
#include <stdlib.h>

#include "base/text.h"
#include "live/drm/cards.h"
#include "live/intel/busy.h"

#define SHORTEST_RATE (20 * NS_PER_MS) // a reading that comes sooner repeats the last rate

static const struct {
    const char *name;
    enum gpuscope_throttle throttle;
} reasons[] = {
    {"pl1", GPUSCOPE_THROTTLE_SW_POWER_CAP},
    {"pl2", GPUSCOPE_THROTTLE_SW_POWER_CAP},
    {"pl4", GPUSCOPE_THROTTLE_CURRENT_LIMIT},
    {"vr_tdc", GPUSCOPE_THROTTLE_CURRENT_LIMIT},
    {"thermal", GPUSCOPE_THROTTLE_SW_THERMAL_SLOWDOWN},
    {"ratl", GPUSCOPE_THROTTLE_SW_THERMAL_SLOWDOWN},
    {"prochot", GPUSCOPE_THROTTLE_HW_THERMAL_SLOWDOWN},
    {"vr_thermalert", GPUSCOPE_THROTTLE_HW_THERMAL_SLOWDOWN},
};

enum intel_file {
    TEMPERATURE,
    ENERGY,
    POWER_LIMIT,
    CLOCK,
    MEMORY_TOTAL,
    IS_THROTTLED,
    FIRST_REASON,
    FILE_COUNT = FIRST_REASON + COUNT_OF(reasons)
};

struct rate {
    int64_t since; // 0 before the first reading
    double value;
};

struct intel_gpu {
    struct card card;
    struct attribute files[FILE_COUNT];
    struct rate utilization, power;
    struct client_list clients, spare_clients;
    double energy_j;
};

// Neither driver has a file for it. A buffer that clients share counts once for each.
static int64_t memory_of_clients(const struct client_list *clients) {
    int64_t total = UNKNOWN;
    for (size_t i = 0; i < clients->count; i++)
        if (clients->items[i].memory_bytes != UNKNOWN)
            total = add_capped(max_i64(total, 0), clients->items[i].memory_bytes);
    return total;
}

static void read_clients(void *state, struct findings *found) {
    struct intel_gpu *gpu = state;
    struct rate *rate = &gpu->utilization;
    if (!rate->since || steady_now() - rate->since >= SHORTEST_RATE) {
        struct client_list later = gpu->spare_clients;
        drm_list_clients(gpu->card.search->shared, gpu->card.pci_address, &later);
        int64_t now = steady_now();
        *rate = (struct rate){
            now, rate->since ? busiest_engine_pct(&gpu->clients, &later, now - rate->since) : NAN};
        gpu->spare_clients = gpu->clients;
        gpu->clients = later;
    }
    found->sample.util_pct = rate->value;
    found->sample.memory_used_bytes = memory_of_clients(&gpu->clients);
}

static void read_energy(void *state, struct findings *found) {
    struct intel_gpu *gpu = state;
    struct rate *rate = &gpu->power;
    double energy = found->sample.energy_j = attribute_real(&gpu->files[ENERGY], 1e6);
    int64_t now = steady_now();
    if (isnan(energy))
        return;
    // No GPU runs on nothing: a counter that stands still has just not been updated.
    if (rate->since && energy == gpu->energy_j) {
        rate->value = now - rate->since < SHORTEST_RATE ? rate->value : NAN;
    } else if (!rate->since || now - rate->since >= SHORTEST_RATE) {
        double watts = (energy - gpu->energy_j) / ((double)(now - rate->since) / 1e9);
        *rate = (struct rate){now, rate->since && watts > 0 ? watts : NAN};
        gpu->energy_j = energy;
    }
    found->sample.power_w = rate->value;
}

static void read_temperature(void *state, struct findings *found) {
    struct intel_gpu *gpu = state;
    found->sample.temperature_c = attribute_real(&gpu->files[TEMPERATURE], 1e3);
}

static void read_limits(void *state, struct findings *found) {
    struct intel_gpu *gpu = state;
    double watts = attribute_real(&gpu->files[POWER_LIMIT], 1e6);
    int64_t bytes = attribute_integer(&gpu->files[MEMORY_TOTAL]);
    found->sample.power_limit_w = watts > 0 ? watts : NAN;
    found->sample.memory_total_bytes = bytes > 0 ? bytes : UNKNOWN;
}

static void read_clock(void *state, struct findings *found) {
    struct intel_gpu *gpu = state;
    found->sample.clock_mhz = attribute_real(&gpu->files[CLOCK], 1);
}

static void read_throttles(void *state, struct findings *found) {
    struct intel_gpu *gpu = state;
    int64_t status = attribute_integer(&gpu->files[IS_THROTTLED]);
    found->sample.throttles = status == UNKNOWN ? UNKNOWN : 0;
    for (size_t i = 0; status > 0 && i < COUNT_OF(reasons); i++)
        if (attribute_integer(&gpu->files[FIRST_REASON + i]) > 0)
            found->sample.throttles |= reasons[i].throttle;
}

static void find_hwmon_files(struct attribute *files, const char *hwmon, bool is_xe) {
    // xe has a channel for the whole card and one for the chip; i915 has one, without a label.
    find_labelled(&files[TEMPERATURE], hwmon, "temp", "pkg", "input");
    attribute_find(&files[TEMPERATURE], hwmon, is_xe ? "temp2_input" : "temp1_input");
    attribute_find(&files[ENERGY], hwmon, "energy1_input");
    attribute_find(&files[ENERGY], hwmon, "energy2_input");
    attribute_find(&files[POWER_LIMIT], hwmon, "power1_max");
    attribute_find(&files[POWER_LIMIT], hwmon, "power2_max");
    attribute_find(&files[POWER_LIMIT], hwmon, "power1_cap");
}

static void prepare(const struct card_folders *folders, struct live_device *device) {
    static live_probe *const probes[] = {read_energy, read_temperature, read_clock, read_throttles,
                                         read_clients};
    struct attribute *files = ((struct intel_gpu *)device->state)->files;
    bool is_xe = equals(folders->driver, "xe");
    const char *folder = is_xe ? folders->device : folders->card;
    const char *throttle = is_xe ? "tile0/gt0/freq0/throttle/" : "gt/gt0/throttle_";
    find_hwmon_files(files, folders->hwmon, is_xe);
    attribute_find(&files[CLOCK], folder, is_xe ? "tile0/gt0/freq0/act_freq" : "gt_act_freq_mhz");
    attribute_find(&files[CLOCK], folder, "gt/gt0/rps_act_freq_mhz");
    attribute_find(&files[MEMORY_TOTAL], folder,
                   is_xe ? "tile0/physical_vram_size_bytes" : "lmem_total_bytes");
    attribute_find(&files[IS_THROTTLED], folder, "%s%sstatus", throttle, is_xe ? "" : "reason_");
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        attribute_find(&files[FIRST_REASON + i], folder, "%sreason_%s", throttle, reasons[i].name);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        device->probes[i] = probes[i];
    device->seldom = read_limits;
    device->seldom_period_ns = NS_PER_S;
    device->has_rates = true;
}

static void search_intel(struct search *search) {
    static const char *const drivers[] = {"i915", "xe", NULL};
    static const struct card_kind kind = {drivers, "intel", "Intel", sizeof(struct intel_gpu),
                                          prepare};
    search_cards(search, &kind);
}

static void release(void *state) {
    struct intel_gpu *gpu = state;
    for (size_t i = 0; i < FILE_COUNT; i++)
        attribute_free(&gpu->files[i]);
    card_release(&gpu->card);
    free(gpu->clients.items);
    free(gpu->spare_clients.items);
    free(gpu);
}

const struct backend intel_backend = {"intel", "a card of the i915 or xe driver, in sysfs",
                                      search_intel, release, drm_clients_free};
