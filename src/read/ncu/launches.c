#include "read/ncu/launches.h"

#include "base/map.h"
#include "base/number.h"
#include "base/sort.h"
#include "model/readings.h"
#include "model/schema.h"

row_id add_launch(struct launches *launches, enum measured_kind kind) {
    struct profile *profile = launches->profile;
    row_id launch = add_row(profile, measured);
    profile->measured.source[launch] = 0;
    profile->measured.kind[launch] = (uint8_t)kind;
    vec_push(&launches->facts, (struct launch_facts){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                                                     .config = config_at(profile, NO_ROW)});
    return launch;
}

void launches_free(struct launches *launches) {
    vec_free(&launches->facts);
}

bool describes_launch(const char *metric) {
    return starts_with(metric, "launch__") || starts_with(metric, "device__") ||
           starts_with(metric, "gpu__time_duration");
}

static void order_by_launch(struct profile *profile, enum set_id set, const row_id *launch) {
    size_t count = set_rows(profile, set), row = 1;
    while (row < count && launch[row - 1] <= launch[row])
        row++;
    if (row >= count)
        return;
    OWNED row_id *order = order_by_group(count, launch, profile->measured.count, NULL, NULL);
    set_keep(profile, set, order, count, 1);
}

static void drop_orphaned_instances(struct profile *profile) {
    const struct counter_instances *instances = &profile->counter_instances;
    OWNED row_id *kept = allocate(instances->count, sizeof *kept);
    size_t count = 0;
    for (row_id row = 0; row < instances->count; row++)
        if (instances->counter[row] != NO_ROW)
            kept[count++] = row;
    if (count < instances->count)
        set_keep(profile, SET_counter_instances, kept, count, 1);
}

static void drop_repeated_counters(struct profile *profile) {
    const struct counters *counters = &profile->counters;
    OWNED row_id *seen_in = NEW(row_id, pool_id_limit(&profile->strings)); // the launch, plus 1
    OWNED row_id *kept = allocate(counters->count, sizeof *kept);
    size_t first = counters->count;
    for (row_id row = counters->count; row-- > 0;) {
        string_id metric = counters->metric[row];
        if (metric != NO_STRING && seen_in[metric] != counters->measured[row] + 1)
            kept[--first] = row;
        seen_in[metric] = counters->measured[row] + 1;
    }
    if (first == 0)
        return;
    set_keep(profile, SET_counters, kept + first, counters->count - first, 1);
    drop_orphaned_instances(profile);
}

// Numbers the things that launches ran on, in the order of first sight.
struct places {
    struct profile *profile;
    struct string_pool processes, threads, devices, streams;
};

// True if `key` is new; either way `*row` is its row.
static bool is_new_place(struct string_pool *seen, const int64_t key[3], row_id *row) {
    size_t known = seen->entries.count;
    *row = pool_intern(seen, key, 3 * sizeof *key) - 1;
    return *row == known;
}

static row_id find_process(struct places *places, const struct launch_facts *facts) {
    struct profile *profile = places->profile;
    row_id row;
    if (is_new_place(&places->processes, (int64_t[3]){facts->pid}, &row)) {
        add_row(profile, processes);
        profile->processes.source[row] = 0;
        profile->processes.pid[row] = facts->pid;
    }
    if (facts->process_name)
        profile->processes.name[row] = facts->process_name;
    return row;
}

static row_id find_thread(struct places *places, row_id process, int64_t tid) {
    struct profile *profile = places->profile;
    row_id row;
    if (is_new_place(&places->threads, (int64_t[3]){process, tid}, &row)) {
        add_row(profile, threads);
        profile->threads.process[row] = process;
        profile->threads.tid[row] = tid;
    }
    return row;
}

static row_id find_stream(struct places *places, row_id device, int64_t number) {
    struct profile *profile = places->profile;
    row_id row;
    if (is_new_place(&places->streams, (int64_t[3]){device, number}, &row)) {
        add_row(profile, streams);
        profile->streams.device[row] = device;
        profile->streams.number[row] = number;
    }
    return row;
}

static int64_t first_known(int64_t value, int64_t otherwise) {
    return value == UNKNOWN ? otherwise : value;
}

static int64_t whole_or_unknown(double value) {
    return value > 0 && value < 0x1p62 ? llround(value) : UNKNOWN;
}

static void describe_device(struct profile *profile, row_id row, const struct readings *readings) {
    struct devices *devices = &profile->devices;
    const struct {
        int64_t *column;
        const char *metric;
    } limits[] = {
        {devices->multiprocessors, "device__attribute_multiprocessor_count"},
        {devices->multiprocessors, "launch__sm_count"},
        {devices->warp_size, "device__attribute_warp_size"},
        {devices->max_threads, "device__attribute_max_threads_per_multiprocessor"},
        {devices->max_blocks, "device__attribute_limits_max_cta_per_sm"},
        {devices->registers, "device__attribute_max_registers_per_multiprocessor"},
        {devices->shared_bytes, "device__attribute_max_shared_memory_per_multiprocessor"},
        {devices->max_block_shared_bytes, "device__attribute_max_shared_memory_per_block_optin"},
        {devices->memory_bytes, "device__attribute_total_memory"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].column[row] == UNKNOWN)
            limits[i].column[row] = whole_reading(readings, limits[i].metric);
    int64_t major = whole_reading(readings, "device__attribute_compute_capability_major");
    int64_t minor = whole_reading(readings, "device__attribute_compute_capability_minor");
    if (major != UNKNOWN && minor != UNKNOWN) {
        OWNED char *name = format_string("sm_%lld%lld", (long long)major, (long long)minor);
        devices->architecture[row] = profile_string(profile, name);
    }
    // Clocks are in kHz, and memory moves a word on both edges of its clock.
    devices->clock_hz[row] =
        whole_or_unknown(1e3 * reading(readings, "device__attribute_clock_rate"));
    devices->memory_bandwidth[row] =
        whole_or_unknown(2e3 * reading(readings, "device__attribute_memory_clock_rate") *
                         reading(readings, "device__attribute_global_memory_bus_width") / 8);
}

static row_id find_device(struct places *places, row_id process, const struct launch_facts *facts,
                          const struct readings *readings) {
    struct profile *profile = places->profile;
    struct devices *devices = &profile->devices;
    row_id named = find_counter(readings, "device__attribute_display_name"), row;
    string_id name = named == NO_ROW ? NO_STRING : profile->counters.text[named];
    int64_t number = first_known(whole_reading(readings, "device__attribute_device_index"),
                                 whole_reading(readings, "launch__device_id"));
    number = first_known(facts->device, number);
    if (is_new_place(&places->devices, (int64_t[3]){process, number, name}, &row)) {
        add_row(profile, devices);
        devices->source[row] = 0;
        devices->process[row] = process;
        devices->number[row] = number;
        devices->name[row] = name;
        devices->architecture[row] = facts->architecture;
        describe_device(profile, row, readings);
    }
    return row;
}

static row_id find_config(struct profile *profile, const struct launch_facts *facts,
                          const struct readings *readings) {
    struct config config = facts->config;
    if (config.block_x == 0) // a launch that failed
        config = config_at(profile, NO_ROW);
    config.registers = whole_reading(readings, "launch__registers_per_thread");
    config.dynamic_shared_bytes = whole_reading(readings, "launch__shared_mem_per_block_dynamic");
    int64_t fixed = whole_reading(readings, "launch__shared_mem_per_block_static");
    if (fixed != UNKNOWN && config.dynamic_shared_bytes != UNKNOWN)
        config.shared_bytes = add_capped(fixed, config.dynamic_shared_bytes);
    return profile_config(profile, &config);
}

static void describe_launch(struct places *places, row_id launch,
                            const struct launch_facts *facts) {
    struct profile *profile = places->profile;
    struct measured *measured = &profile->measured;
    struct readings readings = readings_of(profile, launch);
    row_id process = find_process(places, facts);
    measured->thread[launch] = find_thread(places, process, facts->tid);
    measured->device[launch] = find_device(places, process, facts, &readings);
    measured->stream[launch] =
        find_stream(places, measured->device[launch],
                    first_known(facts->stream, whole_reading(&readings, "launch__stream_id")));
    measured->config[launch] = find_config(profile, facts, &readings);
    int64_t duration = first_known(whole_reading(&readings, "gpu__time_duration.sum"),
                                   whole_reading(&readings, "gpu__time_duration.avg"));
    if (is_usable_time(0, duration))
        measured->duration[launch] = duration;
}

static void count_limitations(struct profile *profile) {
    const struct measured *measured = &profile->measured;
    int64_t untimed = 0, compound = 0;
    for (row_id launch = 0; launch < measured->count; launch++) {
        untimed += measured->duration[launch] == UNKNOWN;
        compound += measured->kind[launch] != MEASURED_KERNEL;
    }
    if (untimed == measured->count)
        profile_loss(profile, LOSS_NOTE, 0, "untimed", untimed,
                     "No launch has a duration; add gpu__time_duration.sum to ncu's --metrics.");
    else
        profile_loss(profile, LOSS_WARNING, 0, "untimed", untimed,
                     "%s %s no duration, as happens when one of ncu's passes fails",
                     show_count(untimed).text, plural(untimed, "launch has", "launches have"));
    profile_loss(profile, LOSS_NOTE, 0, "compound_results", compound,
                 "%s %s a whole range or graph; each is listed as one launch.",
                 show_count(compound).text, plural(compound, "result covers", "results cover"));
}

void finish_launches(struct launches *launches, unsigned parts) {
    struct profile *profile = launches->profile;
    order_by_launch(profile, SET_counters, profile->counters.measured);
    order_by_launch(profile, SET_rule_results, profile->rule_results.measured);
    drop_repeated_counters(profile);
    struct places places = {profile};
    for (row_id launch = 0; launch < profile->measured.count; launch++)
        describe_launch(&places, launch, &launches->facts.items[launch]);
    pool_free(&places.processes);
    pool_free(&places.threads);
    pool_free(&places.devices);
    pool_free(&places.streams);
    count_limitations(profile);
    profile->sources.timing[0] = TIMING_NONE;
    if (!(parts & PART_COUNTERS)) {
        set_clear(profile, SET_counter_instances);
        set_clear(profile, SET_counters);
        set_clear(profile, SET_rule_results);
    }
}
