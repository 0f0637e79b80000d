#include "analysis/kernel/occupancy_limits.h"

#include "base/number.h"

enum {
    WARP_THREADS = 32,
    MOST_BLOCK_THREADS = 1024,
    MOST_THREAD_REGISTERS = 256,
    FEWEST_USEFUL_REGISTERS = 24,
    REGISTER_STEP = 256,   // a warp's registers are allocated in these steps,
    REGISTER_QUARTERS = 4, // from the part of the register file that its scheduler owns
    REGISTER_FILE = 65536,
    KIB = 1024,
};

static const struct {
    int capability, warps, blocks, shared_kib;
} architectures[] = {
    {70, 64, 32, 96},   {72, 64, 32, 96},   {75, 32, 16, 64},   {80, 64, 32, 164},
    {86, 48, 16, 100},  {87, 48, 16, 164},  {88, 48, 16, 100},  {89, 48, 24, 100},
    {90, 64, 32, 228},  {100, 64, 32, 228}, {101, 48, 24, 228}, {103, 64, 32, 228},
    {110, 48, 24, 228}, {120, 48, 24, 100}, {121, 48, 24, 100},
};

static long capability_of(const char *architecture) {
    return architecture && starts_with(architecture, "sm_") ? strtol(architecture + 3, NULL, 10)
                                                            : 0;
}

bool multiprocessor_of_architecture(const char *architecture, struct multiprocessor *out) {
    long capability = capability_of(architecture);
    *out = (struct multiprocessor){.count = UNKNOWN,
                                   .registers = REGISTER_FILE,
                                   .shared_step = capability >= 80 ? 128 : 256,
                                   .reserved_shared_bytes = capability >= 80 ? KIB : 0};
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (architectures[i].capability == capability) {
            out->warps = architectures[i].warps;
            out->blocks = architectures[i].blocks;
            out->shared_bytes = (int64_t)architectures[i].shared_kib * KIB;
        }
    }
    return out->warps > 0;
}

static void prefer_stated(int64_t *value, int64_t stated) {
    if (stated > 0 && stated <= INT32_MAX)
        *value = stated;
}

bool multiprocessor_of(const struct profile *profile, row_id device, struct multiprocessor *out) {
    const struct devices *devices = &profile->devices;
    const char *architecture =
        device == NO_ROW ? NULL : text_of(profile, devices->architecture[device]);
    multiprocessor_of_architecture(architecture, out);
    if (capability_of(architecture) < 70)
        return false;
    prefer_stated(&out->count, devices->multiprocessors[device]);
    prefer_stated(&out->warps, devices->max_threads[device] / WARP_THREADS);
    prefer_stated(&out->blocks, devices->max_blocks[device]);
    prefer_stated(&out->registers, devices->registers[device]);
    prefer_stated(&out->shared_bytes, devices->shared_bytes[device]);
    return out->warps > 0 && out->blocks > 0 && out->shared_bytes > 0;
}

static int64_t steps_for(int64_t amount, int64_t step) {
    return (amount + step - 1) / step;
}

static int64_t blocks_by_registers(const struct multiprocessor *multiprocessor, int64_t registers,
                                   int64_t block_warps) {
    if (registers == 0)
        return INT64_MAX;
    if (registers > MOST_THREAD_REGISTERS)
        return 0;
    int64_t per_warp = steps_for(registers * WARP_THREADS, REGISTER_STEP) * REGISTER_STEP;
    return multiprocessor->registers / REGISTER_QUARTERS / per_warp * REGISTER_QUARTERS /
           block_warps;
}

static int64_t blocks_by_shared(const struct multiprocessor *multiprocessor, int64_t bytes) {
    int64_t step = multiprocessor->shared_step;
    int64_t per_block = steps_for(bytes + multiprocessor->reserved_shared_bytes, step) * step;
    return per_block ? multiprocessor->shared_bytes / per_block : INT64_MAX;
}

bool theoretical_occupancy(const struct multiprocessor *multiprocessor, const struct config *config,
                           struct occupancy *out) {
    int64_t threads = config_threads_per_block(config), grid = config_blocks(config);
    if (threads <= 0 || threads > INT32_MAX || config->registers < 0 || config->shared_bytes < 0 ||
        config->shared_bytes > INT32_MAX)
        return false;
    int64_t block_warps = steps_for(threads, WARP_THREADS);
    *out = (struct occupancy){
        {[LIMIT_WARPS] = threads > MOST_BLOCK_THREADS ? 0 : multiprocessor->warps / block_warps,
         [LIMIT_REGISTERS] = blocks_by_registers(multiprocessor, config->registers, block_warps),
         [LIMIT_SHARED_MEMORY] = blocks_by_shared(multiprocessor, config->shared_bytes),
         [LIMIT_BLOCKS] = multiprocessor->blocks}};
    for (int limit = 0; limit < OCCUPANCY_LIMITS; limit++)
        if (out->allowed[limit] < out->allowed[out->limit])
            out->limit = limit;
    out->blocks = out->allowed[out->limit];
    out->warps = out->blocks * block_warps;
    out->percent = percent_of(out->warps, multiprocessor->warps);
    out->waves = grid == UNKNOWN || multiprocessor->count == UNKNOWN || out->blocks == 0
                     ? NAN
                     : (double)grid / (double)(out->blocks * multiprocessor->count);
    return true;
}

const char *occupancy_limit_name(enum occupancy_limit limit) {
    static const char *const names[] = {"warps", "registers", "shared memory", "blocks"};
    return names[limit];
}

// Cuts the registers and the shared memory to what one more block allows.
static bool fit_one_more_block(const struct multiprocessor *multiprocessor,
                               const struct occupancy *now, struct config *config) {
    int64_t wanted = now->blocks + 1, step = multiprocessor->shared_step;
    int64_t block_warps = steps_for(config_threads_per_block(config), WARP_THREADS);
    if (now->allowed[LIMIT_WARPS] < wanted || now->allowed[LIMIT_BLOCKS] < wanted)
        return false;
    config->registers = min_i64(config->registers, MOST_THREAD_REGISTERS);
    while (blocks_by_registers(multiprocessor, config->registers, block_warps) < wanted)
        if (--config->registers < FEWEST_USEFUL_REGISTERS)
            return false;
    config->shared_bytes =
        min_i64(config->shared_bytes, multiprocessor->shared_bytes / wanted / step * step -
                                          multiprocessor->reserved_shared_bytes);
    return config->shared_bytes >= 0;
}

static bool find_block_size(const struct multiprocessor *multiprocessor,
                            const struct occupancy *now, struct config *config) {
    int64_t threads = config_threads_per_block(config), best = 0;
    config->block_y = config->block_z = 1;
    for (int64_t size = WARP_THREADS; size <= MOST_BLOCK_THREADS; size += WARP_THREADS) {
        struct occupancy then;
        config->block_x = size;
        if (theoretical_occupancy(multiprocessor, config, &then) && then.warps > now->warps &&
            (best == 0 || llabs(size - threads) < llabs(best - threads)))
            best = size;
    }
    config->block_x = best;
    return best > 0;
}

bool nearest_better_config(const struct multiprocessor *multiprocessor, const struct config *config,
                           struct config *after) {
    struct occupancy now;
    if (!theoretical_occupancy(multiprocessor, config, &now))
        return false;
    *after = *config;
    if (fit_one_more_block(multiprocessor, &now, after))
        return true;
    *after = *config;
    return find_block_size(multiprocessor, &now, after);
}

void describe_config_change(struct text *out, const struct config *before,
                            const struct config *after) {
    size_t start = out->length;
    if (after->registers != before->registers)
        text_format(out, "%lld registers, not %lld", (long long)after->registers,
                    (long long)before->registers);
    if (after->shared_bytes != before->shared_bytes)
        text_format(out, "%s%s less shared memory", out->length > start ? "; " : "",
                    show_bytes(before->shared_bytes - after->shared_bytes).text);
    if (config_threads_per_block(after) != config_threads_per_block(before))
        text_format(out, "blocks of %lld threads, not %lld",
                    (long long)config_threads_per_block(after),
                    (long long)config_threads_per_block(before));
}
