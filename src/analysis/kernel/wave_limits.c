#include "analysis/kernel/wave_limits.h"

enum { KIB = 1024, SIMDS_PER_UNIT = 4, BARRIERS_PER_CU = 16, LARGEST_WORKGROUP = 1024 };

// A unit is a compute unit on CDNA, and a pair of them on RDNA, whose figures are for wave32.
static const struct chip {
    const char *name;
    bool is_rdna;
    int64_t slots, registers, register_step; // per SIMD
    int64_t lds_bytes;                       // per unit
} chips[] = {
    {"gfx90a", false, 8, 512, 8, 64 * KIB},     {"gfx940", false, 8, 512, 8, 64 * KIB},
    {"gfx941", false, 8, 512, 8, 64 * KIB},     {"gfx942", false, 8, 512, 8, 64 * KIB},
    {"gfx950", false, 8, 512, 8, 160 * KIB},    {"gfx1030", true, 16, 1024, 16, 128 * KIB},
    {"gfx1100", true, 16, 1536, 24, 128 * KIB}, {"gfx1101", true, 16, 1536, 24, 128 * KIB},
    {"gfx1102", true, 16, 1024, 16, 128 * KIB}, {"gfx1103", true, 16, 1024, 16, 128 * KIB},
    {"gfx1150", true, 16, 1024, 16, 128 * KIB}, {"gfx1151", true, 16, 1536, 24, 128 * KIB},
    {"gfx1200", true, 16, 1536, 24, 128 * KIB}, {"gfx1201", true, 16, 1536, 24, 128 * KIB},
};

static const struct chip *find_chip(const char *architecture) {
    for (size_t i = 0; architecture && i < COUNT_OF(chips); i++)
        if (equals(chips[i].name, architecture))
            return &chips[i];
    return NULL;
}

static int64_t divide_up(int64_t amount, int64_t divisor) {
    return amount / divisor + (amount % divisor != 0);
}

static int64_t waves_by_vgprs(const struct chip *chip, int64_t wavefront, int64_t registers) {
    int64_t step = chip->register_step / (chip->is_rdna && wavefront == 64 ? 2 : 1);
    return chip->registers / chip->register_step / max_i64(1, divide_up(registers, step));
}

// A workgroup of several waves needs a barrier; the fullest SIMD gives the figure.
static int64_t waves_by_groups(const struct chip *chip, const struct wave_demand *demand,
                               int64_t wavefront, int64_t lds_bytes) {
    int64_t share = chip->is_rdna && demand->keeps_to_one_cu ? 2 : 1;
    int64_t simds = SIMDS_PER_UNIT / share, waves = divide_up(demand->workgroup_size, wavefront);
    int64_t groups = chip->slots * simds / waves;
    if (waves > 1)
        groups = min_i64(groups, BARRIERS_PER_CU * (chip->is_rdna ? 2 : 1) / share);
    if (lds_bytes > 0)
        groups = min_i64(groups, chip->lds_bytes / share / lds_bytes);
    return divide_up(groups * waves, simds);
}

bool predict_waves(const struct wave_demand *demand, struct waves *out) {
    enum { SGPRS_FOR_ALL_SLOTS = 100 };
    const struct chip *chip = find_chip(demand->architecture);
    if (!chip || demand->vector_registers < 0 || demand->lds_bytes < 0 ||
        demand->workgroup_size <= 0 || demand->workgroup_size > LARGEST_WORKGROUP)
        return false;
    int64_t wavefront = chip->is_rdna && demand->wavefront_size != 64 ? 32 : 64;
    bool scalars_limit = !chip->is_rdna && demand->scalar_registers > SGPRS_FOR_ALL_SLOTS;
    const int64_t allowed[WAVE_LIMITS] = {
        [WAVES_BY_SLOTS] = waves_by_groups(chip, demand, wavefront, 0),
        [WAVES_BY_VGPRS] = waves_by_vgprs(chip, wavefront, demand->vector_registers),
        [WAVES_BY_SGPRS] = chip->slots - scalars_limit,
        [WAVES_BY_LDS] = waves_by_groups(chip, demand, wavefront, demand->lds_bytes)};
    *out = (struct waves){INT64_MAX, chip->slots, WAVES_BY_SLOTS};
    for (enum wave_limit limit = 0; limit < WAVE_LIMITS; limit++)
        if (allowed[limit] < out->per_simd)
            *out = (struct waves){allowed[limit], chip->slots, limit};
    return true;
}

int64_t next_wave_budget(const struct wave_demand *demand, struct waves *then) {
    struct waves now;
    if (!predict_waves(demand, &now) || now.limit == WAVES_BY_SLOTS)
        return UNKNOWN;
    struct wave_demand less = *demand;
    int64_t *amount = now.limit == WAVES_BY_VGPRS   ? &less.vector_registers
                      : now.limit == WAVES_BY_SGPRS ? &less.scalar_registers
                                                    : &less.lds_bytes;
    int64_t enough = 0, too_much = *amount;
    while (too_much - enough > 1) {
        *amount = enough + (too_much - enough) / 2;
        predict_waves(&less, then);
        *(then->per_simd > now.per_simd ? &enough : &too_much) = *amount;
    }
    *amount = enough;
    predict_waves(&less, then);
    return then->per_simd > now.per_simd ? enough : UNKNOWN; // else a second limit ties
}

const char *wave_limit_name(enum wave_limit limit) {
    static const char *const names[WAVE_LIMITS] = {"wave slots", "VGPRs", "SGPRs", "LDS"};
    return names[limit];
}

static void prefer(int64_t *value, int64_t better) {
    if (better != UNKNOWN)
        *value = better;
}

struct wave_demand wave_demand_of(const struct profile *profile, row_id resource, row_id config,
                                  row_id device) {
    const struct resources *resources = &profile->resources;
    struct config launch = config_at(profile, config);
    struct wave_demand demand = {
        .architecture =
            device == NO_ROW ? NULL : text_of(profile, profile->devices.architecture[device]),
        .wavefront_size = UNKNOWN,
        .vector_registers = launch.registers,
        .scalar_registers = launch.scalar_registers,
        .lds_bytes = launch.shared_bytes,
        .workgroup_size = config_threads_per_block(&launch)};
    if (resource == NO_ROW)
        return demand;
    if (!demand.architecture)
        demand.architecture = text_of(profile, resources->architecture[resource]);
    demand.wavefront_size = resources->wavefront_size[resource];
    demand.keeps_to_one_cu = resources->workgroup_processor_mode[resource] == 0;
    prefer(&demand.vector_registers, resources->vgpr_count[resource]);
    prefer(&demand.scalar_registers, resources->sgpr_count[resource]);
    demand.lds_bytes = max_i64(demand.lds_bytes, resources->group_segment_fixed_size[resource]);
    if (demand.workgroup_size == UNKNOWN)
        demand.workgroup_size = resources->max_flat_workgroup_size[resource];
    return demand;
}
