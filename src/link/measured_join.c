// Finds the timeline's kernel for each measured launch: by the closest spelling that any kernel
// has, and among several of those by the launch shape. What is still unclear then joins nothing.
#include "base/map.h"
#include "link/kernel_name.h"
#include "link/measured.h"

enum closeness { SAME_NAME, SAME_SPELLING, SAME_FUNCTION, CLOSENESS_COUNT };

// Keys are ids in the joiner's pool.
struct spellings {
    string_id keys[CLOSENESS_COUNT], namespaces;
    bool is_bare; // a function's name alone
};

struct joiner {
    struct profile *profile;
    struct string_pool keys;
    struct spellings *of_kernel;
    struct map newest_with_key[CLOSENESS_COUNT]; // a chain of kernels starts here,
    row_id (*older_with_key)[CLOSENESS_COUNT];   // and continues here
    struct string_pool shapes_seen;
};

static struct spellings spell(struct joiner *joiner, const char *whole_name) {
    SCOPED(text_free) struct text key = {0};
    SCOPED(text_free) struct text function = {0};
    SCOPED(text_free) struct text namespaces = {0};
    kernel_spelling_key(&key, whole_name);
    kernel_namespaces(&namespaces, whole_name);
    bool is_bare = kernel_function_name(&function, whole_name);
    return (struct spellings){
        {pool_intern(&joiner->keys, whole_name, strlen(whole_name)),
         pool_intern(&joiner->keys, text_string(&key), key.length),
         pool_intern(&joiner->keys, text_string(&function), function.length)},
        pool_intern(&joiner->keys, text_string(&namespaces), namespaces.length),
        is_bare};
}

static struct spellings spell_recorded(struct joiner *joiner, string_id recorded) {
    SCOPED(text_free) struct text whole = {0};
    kernel_whole_name(&whole, recorded ? text_of(joiner->profile, recorded) : "(unnamed)");
    return spell(joiner, text_string(&whole));
}

struct shape {
    int64_t kernel, sizes[6];
};

static struct shape shape_of(const struct profile *profile, row_id kernel, row_id config) {
    struct config is = config_at(profile, config);
    return (struct shape){kernel,
                          {is.grid_x, is.grid_y, is.grid_z, is.block_x, is.block_y, is.block_z}};
}

// The counts of blocks and of their threads, which no whole shape equals.
static struct shape volumes_of(const struct profile *profile, row_id kernel, row_id config) {
    struct config is = config_at(profile, config);
    return (struct shape){kernel, {config_blocks(&is), -1, -1, config_threads_per_block(&is)}};
}

// ROCm's counter files, known by their scalar registers, state only the dimensions' products.
static struct shape measured_shape(const struct profile *profile, row_id kernel, row_id config) {
    struct config is = config_at(profile, config);
    bool is_flat = is.grid_y == 1 && is.grid_z == 1 && is.block_y == 1 && is.block_z == 1;
    return (is_flat && is.scalar_registers != UNKNOWN ? volumes_of : shape_of)(profile, kernel,
                                                                               config);
}

static void index_timeline(struct joiner *joiner) {
    const struct profile *profile = joiner->profile;
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++) {
        joiner->of_kernel[kernel] = spell(joiner, text_of(profile, profile->kernels.name[kernel]));
        for (int closeness = 0; closeness < CLOSENESS_COUNT; closeness++) {
            row_id *newest = map_at(&joiner->newest_with_key[closeness],
                                    joiner->of_kernel[kernel].keys[closeness]);
            joiner->older_with_key[kernel][closeness] = *newest;
            *newest = kernel;
        }
    }
    for (row_id row = 0; row < profile->work.count; row++) {
        struct shape shape =
            shape_of(profile, profile->work.kernel[row], profile->work.config[row]);
        size_t known = joiner->shapes_seen.entries.count;
        if (shape.kernel == NO_ROW || shape.sizes[0] == UNKNOWN ||
            pool_intern(&joiner->shapes_seen, &shape, sizeof shape) <= known)
            continue;
        shape = volumes_of(profile, profile->work.kernel[row], profile->work.config[row]);
        pool_intern(&joiner->shapes_seen, &shape, sizeof shape);
    }
}

static bool may_be_one_kernel(const struct joiner *joiner, const struct spellings *measured,
                              const struct spellings *timed, enum closeness closeness) {
    if (timed->is_bare)
        return true;
    // Where both names have arguments, and those differ, they are two kernels.
    if (closeness == SAME_FUNCTION && !measured->is_bare)
        return false;
    // ncu leaves out some namespaces, but adds none.
    return namespaces_are_among(pool_string(&joiner->keys, measured->namespaces),
                                pool_string(&joiner->keys, timed->namespaces));
}

// Says whether the name has any candidates at this closeness, and if so settles the join.
static bool try_join(struct joiner *joiner, row_id launch, const struct spellings *name,
                     enum closeness closeness) {
    struct measured *measured = &joiner->profile->measured;
    size_t named = 0, shaped = 0;
    row_id last_named = NO_ROW, last_shaped = NO_ROW;
    for (row_id kernel = map_get(&joiner->newest_with_key[closeness], name->keys[closeness]);
         kernel != NO_ROW; kernel = joiner->older_with_key[kernel][closeness]) {
        if (!may_be_one_kernel(joiner, name, &joiner->of_kernel[kernel], closeness))
            continue;
        struct shape shape = measured_shape(joiner->profile, kernel, measured->config[launch]);
        named++;
        last_named = kernel;
        if (pool_find(&joiner->shapes_seen, &shape, sizeof shape)) {
            shaped++;
            last_shaped = kernel;
        }
    }
    if (named == 0)
        return false;
    measured->kernel[launch] = shaped == 1 ? last_shaped : named == 1 ? last_named : NO_ROW;
    measured->join[launch] = shaped == 1 ? JOIN_EXACT : named == 1 ? JOIN_BY_NAME : JOIN_AMBIGUOUS;
    return true;
}

static void join_launch(struct joiner *joiner, row_id launch) {
    struct measured *measured = &joiner->profile->measured;
    struct spellings name = spell_recorded(joiner, measured->name[launch]);
    struct spellings symbol =
        measured->symbol[launch] ? spell_recorded(joiner, measured->symbol[launch]) : name;
    if (!symbol.is_bare) // the symbol has them all
        name.namespaces = symbol.namespaces;
    for (int closeness = 0; closeness < CLOSENESS_COUNT; closeness++)
        if (try_join(joiner, launch, &symbol, closeness) ||
            try_join(joiner, launch, &name, closeness))
            return;
}

static void join_all(struct joiner *joiner) {
    struct measured *measured = &joiner->profile->measured;
    struct string_pool cases = {0};
    OWNED row_id *first_of_case = NEW(row_id, (size_t)measured->count + 1);
    for (row_id launch = 0; launch < measured->count; launch++) {
        if (measured->kind[launch] != MEASURED_KERNEL)
            continue;
        const uint32_t key[] = {measured->name[launch], measured->symbol[launch],
                                measured->config[launch]};
        size_t known = cases.entries.count;
        string_id id = pool_intern(&cases, key, sizeof key);
        if (id > known)
            join_launch(joiner, first_of_case[id] = launch);
        measured->kernel[launch] = measured->kernel[first_of_case[id]];
        measured->join[launch] = measured->join[first_of_case[id]];
    }
    pool_free(&cases);
}

void join_measured(struct profile *profile) {
    struct measured *measured = &profile->measured;
    size_t count = profile->kernels.count;
    for (row_id launch = 0; launch < measured->count; launch++) {
        measured->kernel[launch] = NO_ROW;
        measured->join[launch] = count ? JOIN_UNMATCHED : JOIN_ALONE;
    }
    if (count == 0 || measured->count == 0)
        return;
    struct joiner joiner = {profile, .of_kernel = NEW(struct spellings, count),
                            .older_with_key = allocate(count, sizeof *joiner.older_with_key)};
    index_timeline(&joiner);
    join_all(&joiner);
    for (int closeness = 0; closeness < CLOSENESS_COUNT; closeness++)
        map_free(&joiner.newest_with_key[closeness]);
    pool_free(&joiner.keys);
    pool_free(&joiner.shapes_seen);
    free(joiner.of_kernel);
    free(joiner.older_with_key);
}
