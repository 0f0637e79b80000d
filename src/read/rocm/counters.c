// ROCm's counters, and the rates and the loads of units that follow from them.
#include <strings.h>

#include "base/sort.h"
#include "model/readings.h"
#include "read/rocm/builder.h"

row_id rocm_measured(struct rocm_builder *builder, const struct lane *lane, int64_t dispatch,
                     struct interval when, bool *is_new) {
    struct measured *measured = &builder->profile->measured;
    const int64_t key[] = {lane->pid, lane->agent, dispatch, when.start};
    row_id row = pool_intern(&builder->measured_keys, key, sizeof key) - 1;
    if (!(*is_new = row == measured->count))
        return row;
    add_row(builder->profile, measured);
    measured->source[row] = 0;
    measured->stream[row] = rocm_lane(builder, lane);
    if (when.start >= 0 && when.end > 0 && is_usable_time(when.start, when.end - when.start))
        measured->duration[row] = when.end - when.start;
    return row;
}

void rocm_add_counter(struct rocm_builder *builder, row_id launch, string_id name, double value) {
    vec_push(&builder->values, (struct counter_value){launch, name, value});
}

// The counters that derived figures use, by their part in the formulas.
enum input {
    OTHER_COUNTER,
    HITS,
    MISSES,
    BYTES_READ,
    BYTES_WRITTEN,
    READS,
    READS_OF_32,
    READS_OF_64,
    READS_OF_128,
    WRITES,
    WRITES_OF_64,
    L2_REQUESTS,
    L1_ACCESSES,
    L1_READS_OF_L2,
    L1_WRITES_TO_L2,
    CYCLES, // added up over the dies
    DIES,
    L2_CHANNELS,
    VECTOR_CYCLES,
    VECTOR_THREAD_CYCLES,
    VECTOR_PERCENT,
    THREADS_PERCENT,
    MATRIX_CYCLES,
    MATRIX_PERCENT,
    LDS_CYCLES,
    LDS_CONFLICT_CYCLES,
    INPUT_COUNT,
};

// The L2 cache is TCC on CDNA and GL2C on RDNA. A name may end in _sum.
static const struct known_counter {
    const char *name;
    enum input input;
    const char *unit;
} known_counters[] = {
    {"TCC_HIT", HITS},
    {"GL2C_HIT", HITS},
    {"TCC_MISS", MISSES},
    {"GL2C_MISS", MISSES},
    {"FETCH_SIZE", BYTES_READ, "byte"},
    {"FetchSize", BYTES_READ, "byte"},
    {"WRITE_SIZE", BYTES_WRITTEN, "byte"},
    {"WriteSize", BYTES_WRITTEN, "byte"},
    {"TCC_EA_RDREQ", READS},
    {"TCC_EA_RDREQ_32B", READS_OF_32},
    {"TCC_EA0_RDREQ", READS},
    {"TCC_EA0_RDREQ_32B", READS_OF_32},
    {"TCC_EA0_RDREQ_64B", READS_OF_64},
    {"TCC_EA0_RDREQ_128B", READS_OF_128},
    {"TCC_BUBBLE", READS_OF_128},
    {"TCC_EA_WRREQ", WRITES},
    {"TCC_EA_WRREQ_64B", WRITES_OF_64},
    {"TCC_EA0_WRREQ", WRITES},
    {"TCC_EA0_WRREQ_64B", WRITES_OF_64},
    {"TCC_REQ", L2_REQUESTS},
    {"TCP_TOTAL_CACHE_ACCESSES", L1_ACCESSES},
    {"TCP_TCC_READ_REQ", L1_READS_OF_L2},
    {"TCP_TCC_WRITE_REQ", L1_WRITES_TO_L2},
    {"GRBM_GUI_ACTIVE", CYCLES},
    {"device__num_xcd", DIES},
    {"device__total_l2_chan", L2_CHANNELS},
    {"SQ_ACTIVE_INST_VALU", VECTOR_CYCLES},
    {"SQ_THREAD_CYCLES_VALU", VECTOR_THREAD_CYCLES},
    {"SQ_VALU_MFMA_BUSY_CYCLES", MATRIX_CYCLES},
    {"SQ_LDS_IDX_ACTIVE", LDS_CYCLES},
    {"SQ_LDS_BANK_CONFLICT", LDS_CONFLICT_CYCLES},
    {"L2CacheHit", OTHER_COUNTER, "%"},
    {"GPUBusy", OTHER_COUNTER, "%"},
    {"VALUBusy", VECTOR_PERCENT, "%"},
    {"SALUBusy", OTHER_COUNTER, "%"},
    {"VALUUtilization", THREADS_PERCENT, "%"},
    {"MfmaUtil", MATRIX_PERCENT, "%"},
    {"MemUnitBusy", OTHER_COUNTER, "%"},
    {"MemUnitStalled", OTHER_COUNTER, "%"},
    {"LDSBankConflict", OTHER_COUNTER, "%"},
    {"OccupancyPercent", OTHER_COUNTER, "%"},
    {"", OTHER_COUNTER},
};

// Of a counter's name.
struct name_facts {
    const struct known_counter *known;
    string_id unit;
    row_id launch_plus_one; // the last launch that had it, and
    size_t position;        // where its sum stands
};

struct counter_writer {
    struct profile *profile;
    struct name_facts *names; // by string id
    VEC(struct counter_value) sums;
};

static struct name_facts *facts_of(struct counter_writer *writer, string_id id) {
    struct name_facts *facts = &writer->names[id];
    if (facts->known)
        return facts;
    const char *name = text_of(writer->profile, id);
    size_t length = strlen(name);
    length -= length > 4 && strcasecmp(name + length - 4, "_sum") == 0 ? 4 : 0;
    const struct known_counter *known = known_counters;
    while (*known->name &&
           (strlen(known->name) != length || strncasecmp(known->name, name, length) != 0))
        known++;
    facts->known = known;
    facts->unit = profile_string(writer->profile, known->unit);
    return facts;
}

static row_id add_counter_row(struct profile *profile, row_id launch, string_id name, double value,
                              string_id unit) {
    row_id row = add_row(profile, counters);
    profile->counters.measured[row] = launch;
    profile->counters.metric[row] = name;
    profile->counters.real[row] = isfinite(value) ? value : NAN;
    profile->counters.unit[row] = unit;
    return row;
}

static void add_derived(struct profile *profile, row_id launch, const char *name, const char *label,
                        double value, const char *unit) {
    if (!isfinite(value) || value < 0)
        return;
    row_id row = add_counter_row(profile, launch, profile_string(profile, name), value,
                                 profile_string(profile, unit));
    profile->counters.label[row] = profile_string(profile, label);
}

// A request is for 64 bytes unless it is counted among the smaller or, from gfx940 on, the larger.
static double bytes_read(const double *inputs, bool has_large_reads) {
    double large = has_large_reads ? inputs[READS_OF_128] : 0, small = inputs[READS_OF_32];
    double medium =
        isnan(inputs[READS_OF_64]) ? inputs[READS] - small - large : inputs[READS_OF_64];
    double requested = 32 * small + 64 * medium + 128 * large;
    return isnan(requested) ? inputs[BYTES_READ] : requested;
}

// An input that was not collected is NAN, and so is all that depends on it.
static void derive(struct profile *profile, row_id launch, const double *inputs,
                   bool has_large_reads) {
    int64_t duration = profile->measured.duration[launch];
    double seconds = duration > 0 ? (double)duration / 1e9 : NAN;
    double read = bytes_read(inputs, has_large_reads);
    double written = isnan(inputs[BYTES_WRITTEN]) ? 32 * (inputs[WRITES] + inputs[WRITES_OF_64])
                                                  : inputs[BYTES_WRITTEN];
    add_derived(profile, launch, "derived_l2_hit_rate", "L2 hit rate (derived)",
                100 * inputs[HITS] / (inputs[HITS] + inputs[MISSES]), "%");
    add_derived(profile, launch, "derived_bandwidth", "Memory bandwidth (derived)",
                (read + written) / seconds, "byte/s");
    add_derived(profile, launch, "derived_read_bandwidth", "Read bandwidth (derived)",
                read / seconds, "byte/s");
    add_derived(profile, launch, "derived_write_bandwidth", "Write bandwidth (derived)",
                written / seconds, "byte/s");
}

// From gfx940 on a GPU is several dies, whose number its compute units tell.
static double count_dies(const char *architecture, int64_t units) {
    static const int units_of_a_die[] = {38, 32, 20};
    if (starts_with(architecture, "gfx90"))
        return 1;
    for (size_t i = 0; i < COUNT_OF(units_of_a_die); i++)
        if (units > 0 && units % units_of_a_die[i] == 0)
            return (double)units / units_of_a_die[i];
    return NAN;
}

// AMD's formulas for its gfx9 GPUs. Others have only the shares that the tool worked out.
static void derive_loads(struct profile *profile, row_id launch, const double *inputs) {
    enum { SIMDS = 4, WAVE_THREADS = 64 };
    const struct devices *devices = &profile->devices;
    row_id device = profile->measured.device[launch];
    const char *architecture = text_of(profile, devices->architecture[device]) ?: "";
    double applies = starts_with(architecture, "gfx9") ? 1 : NAN;
    bool is_one_die = starts_with(architecture, "gfx90");
    double dies = either(inputs[DIES], count_dies(architecture, devices->multiprocessors[device]));
    double unit_cycles =
        applies * number_of(devices->multiprocessors[device], NAN) * inputs[CYCLES] / dies;
    double seconds = number_of(profile->measured.duration[launch], NAN) / 1e9;
    double channel_cycles = applies * seconds * number_of(devices->clock_hz[device], NAN) *
                            either(inputs[L2_CHANNELS], is_one_die ? 32 : 16 * dies);
    double threads = applies * inputs[VECTOR_THREAD_CYCLES] / inputs[VECTOR_CYCLES] / WAVE_THREADS;
    const struct {
        const char *name, *label;
        double share;
    } shares[] = {
        {"derived_valu_busy", "Vector ALU busy (derived)",
         either(inputs[VECTOR_CYCLES] / unit_cycles, inputs[VECTOR_PERCENT] / 100)},
        {"derived_mfma_busy", "Matrix cores busy (derived)",
         either(inputs[MATRIX_CYCLES] / SIMDS / unit_cycles, inputs[MATRIX_PERCENT] / 100)},
        {"derived_lds_busy", "LDS busy (derived)", inputs[LDS_CYCLES] / unit_cycles},
        {"derived_l2_busy", "L2 busy (derived)", inputs[L2_REQUESTS] / channel_cycles},
        {"derived_lds_conflicts", "LDS cycles lost to bank conflicts (derived)",
         inputs[LDS_CONFLICT_CYCLES] / inputs[LDS_CYCLES]},
        {"derived_active_threads", "Active threads of a wave (derived)",
         either(threads, inputs[THREADS_PERCENT] / 100)},
        {"derived_l1_hit_rate", "L1 hit rate (derived)",
         1 - (inputs[L1_READS_OF_L2] + inputs[L1_WRITES_TO_L2]) / inputs[L1_ACCESSES]},
    };
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        add_derived(profile, launch, shares[i].name, shares[i].label, 100 * shares[i].share, "%");
    double line_rate = applies * 128 / seconds;
    add_derived(profile, launch, "derived_l1_bandwidth", "L1 bandwidth (derived)",
                inputs[L1_ACCESSES] * line_rate / (is_one_die ? 2 : 1), "byte/s");
    add_derived(profile, launch, "derived_l2_bandwidth", "L2 bandwidth (derived)",
                inputs[L2_REQUESTS] * line_rate, "byte/s");
}

static void add_value(struct counter_writer *writer, const struct counter_value *value) {
    struct name_facts *facts = facts_of(writer, value->name);
    if (writer->sums.count == 0 || facts->launch_plus_one != value->launch + 1) {
        facts->launch_plus_one = value->launch + 1;
        facts->position = writer->sums.count;
        vec_push(&writer->sums, (struct counter_value){value->launch, value->name, 0});
    }
    bool is_kib = facts->known->input == BYTES_READ || facts->known->input == BYTES_WRITTEN;
    writer->sums.items[facts->position].value += value->value * (is_kib ? 1024 : 1);
}

static void write_launch(struct counter_writer *writer, row_id launch) {
    double inputs[INPUT_COUNT];
    bool has_large_reads = false;
    for (size_t i = 0; i < INPUT_COUNT; i++)
        inputs[i] = NAN;
    VEC_EACH(sum, &writer->sums) {
        const struct known_counter *known = writer->names[sum->name].known;
        // Where TCC_EA0_RDREQ_128B exists, TCC_BUBBLE stays 0.
        inputs[known->input] = fmax(inputs[known->input], sum->value);
        has_large_reads |= known->input != OTHER_COUNTER && starts_with(known->name, "TCC_EA0_");
    }
    derive(writer->profile, launch, inputs, has_large_reads);
    derive_loads(writer->profile, launch, inputs);
    VEC_EACH(sum, &writer->sums)
        add_counter_row(writer->profile, launch, sum->name, sum->value,
                        writer->names[sum->name].unit);
    writer->sums.count = 0;
}

void rocm_finish_counters(struct rocm_builder *builder) {
    struct profile *profile = builder->profile;
    size_t count = builder->values.count;
    OWNED row_id *launches = allocate(count, sizeof *launches);
    for (size_t i = 0; i < count; i++)
        launches[i] = builder->values.items[i].launch;
    OWNED row_id *order = order_by_group(count, launches, profile->measured.count, NULL, NULL);
    struct counter_writer writer = {profile,
                                    NEW(struct name_facts, pool_id_limit(&profile->strings))};
    for (size_t i = 0; i < count; i++) {
        add_value(&writer, &builder->values.items[order[i]]);
        if (i + 1 == count || launches[order[i + 1]] != launches[order[i]])
            write_launch(&writer, launches[order[i]]);
    }
    free(writer.names);
    vec_free(&writer.sums);
}
