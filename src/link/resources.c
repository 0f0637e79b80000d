#include "link/resources.h"

#include "base/map.h"
#include "link/kernel_name.h"
#include "link/measured.h"

enum { AMBIGUOUS = NO_ROW - 1 };

bool *find_repeated_resources(const struct profile *profile) {
    const struct resources *resources = &profile->resources;
    SCOPED(pool_free) struct string_pool seen = {0};
    bool *repeated = NEW(bool, resources->count);
    for (row_id row = 0; row < resources->count; row++) {
#define KEY_FIELD(name) resources->name[row],
        const int64_t key[] = {resources->name[row], resources->architecture[row],
                               RESOURCE_FIELDS(KEY_FIELD) CUBIN_FIELDS(KEY_FIELD)};
        size_t known = seen.entries.count;
        repeated[row] = pool_intern(&seen, key, sizeof key) <= known;
    }
    return repeated;
}

struct footprint resource_footprint(const struct profile *profile, row_id row) {
    const struct resources *is = &profile->resources;
    return (struct footprint){max_i64(is->registers[row], is->vgpr_count[row]),
                              max_i64(is->shared_bytes[row], is->group_segment_fixed_size[row]),
                              max_i64(is->local_bytes[row], is->private_segment_fixed_size[row])};
}

// Kernels by each way of spelling them.
struct name_index {
    struct string_pool keys;
    struct map by_name, by_spelling, by_bare_name;
    struct text scratch;
};

static string_id spelling_of(struct name_index *index, const char *name) {
    text_truncate(&index->scratch, 0);
    kernel_spelling_key(&index->scratch, name);
    return pool_intern(&index->keys, text_string(&index->scratch), index->scratch.length);
}

static string_id function_of(struct name_index *index, const char *name, bool *is_bare) {
    text_truncate(&index->scratch, 0);
    *is_bare = kernel_function_name(&index->scratch, name);
    return pool_intern(&index->keys, text_string(&index->scratch), index->scratch.length);
}

static void offer(struct map *map, string_id key, row_id kernel) {
    row_id *place = map_at(map, key);
    *place = *place == NO_ROW ? kernel : AMBIGUOUS;
}

static void index_kernel(struct name_index *index, const char *name, row_id kernel) {
    bool is_bare;
    string_id function = function_of(index, name, &is_bare);
    offer(&index->by_name, pool_intern(&index->keys, name, strlen(name)), kernel);
    offer(&index->by_spelling, spelling_of(index, name), kernel);
    if (is_bare)
        offer(&index->by_bare_name, function, kernel);
}

// The spelling drops namespaces, so it serves only kernels that no row names exactly.
static row_id find_kernel(struct name_index *index, const char *name, bool exactly) {
    bool is_bare;
    if (exactly)
        return map_get(&index->by_name, pool_find(&index->keys, name, strlen(name)));
    row_id kernel = map_get(&index->by_spelling, spelling_of(index, name));
    if (kernel == NO_ROW)
        kernel = map_get(&index->by_bare_name, function_of(index, name, &is_bare));
    return kernel == AMBIGUOUS ? NO_ROW : kernel;
}

// A logged kernel that was translated at run time only shares its name with a compiled one.
static bool *find_translated_kernels(const struct profile *profile) {
    const struct launch_samples *samples = &profile->launch_samples;
    bool *translated = NEW(bool, profile->kernels.count);
    for (int has_symbol = 0; has_symbol <= 1; has_symbol++)
        for (row_id row = 0; row < samples->count; row++)
            if ((profile->launch_setups.symbol[samples->setup[row]] != NO_STRING) == has_symbol)
                translated[profile->work.kernel[samples->work[row]]] = !has_symbol;
    return translated;
}

// From 1, and higher the closer. A cubin also runs on later chips of its generation.
static long fit_to_device(const char *built_for, const char *device) {
    if (!starts_with(built_for, "sm_") || !starts_with(device, "sm_"))
        return equals(built_for, device);
    long built = strtol(built_for + 3, NULL, 10), has = strtol(device + 3, NULL, 10);
    bool is_for_one_chip = ends_with(built_for, "a");
    return built / 10 == has / 10 && (is_for_one_chip ? built == has : built <= has)
               ? 1 + 2 * (built % 10) + is_for_one_chip
               : 0;
}

// 0 if no device of the capture could run it.
static long fit_to_devices(const struct profile *profile, row_id resource) {
    const char *architecture = text_of(profile, profile->resources.architecture[resource]);
    bool any_is_known = false;
    long best = 0;
    for (row_id row = 0; architecture && row < profile->devices.count; row++) {
        const char *device = text_of(profile, profile->devices.architecture[row]);
        best = max_i64(best, device ? fit_to_device(architecture, device) : 0);
        any_is_known |= device != NULL;
    }
    return best ?: !any_is_known || ends_with(architecture, "generic");
}

// Of a kernel's builds, the driver takes the closest.
static void keep_closest_builds(struct profile *profile) {
    struct resources *resources = &profile->resources;
    OWNED int64_t *best = NEW(int64_t, profile->kernels.count);
    for (row_id row = 0; row < resources->count; row++)
        if (resources->kernel[row] != NO_ROW)
            best[resources->kernel[row]] =
                max_i64(best[resources->kernel[row]], fit_to_devices(profile, row));
    for (row_id row = 0; row < resources->count; row++)
        if (resources->kernel[row] != NO_ROW &&
            fit_to_devices(profile, row) < best[resources->kernel[row]])
            resources->kernel[row] = NO_ROW;
}

void join_resources(struct profile *profile) {
    struct resources *resources = &profile->resources;
    for (row_id row = 0; row < resources->count; row++)
        resources->kernel[row] = NO_ROW;
    if (resources->count == 0 || profile->kernels.count == 0)
        return;
    struct name_index index = {0};
    OWNED bool *repeated = find_repeated_resources(profile);
    OWNED bool *translated = find_translated_kernels(profile);
    OWNED bool *has_exact_row = NEW(bool, profile->kernels.count);
    SCOPED(text_free) struct text name = {0};
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++)
        if (!translated[kernel])
            index_kernel(&index, text_of(profile, profile->kernels.name[kernel]), kernel);
    for (int exactly = 1; exactly >= 0; exactly--) {
        for (row_id row = 0; row < resources->count; row++) {
            if (repeated[row] || resources->kernel[row] != NO_ROW || !fit_to_devices(profile, row))
                continue;
            text_truncate(&name, 0);
            kernel_whole_name(&name, text_of(profile, resources->name[row]));
            row_id kernel = find_kernel(&index, text_string(&name), exactly);
            if (kernel == NO_ROW || (!exactly && has_exact_row[kernel]))
                continue;
            resources->kernel[row] = kernel;
            has_exact_row[kernel] = exactly;
        }
    }
    keep_closest_builds(profile);
    pool_free(&index.keys);
    map_free(&index.by_name);
    map_free(&index.by_spelling);
    map_free(&index.by_bare_name);
    text_free(&index.scratch);
}
