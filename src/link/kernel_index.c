// Builds the `kernels` set from the names that work and measured launches carry.
#include "base/map.h"
#include "catalog/family.h"
#include "link/kernel_name.h"
#include "link/link.h"
#include "link/measured.h"
#include "link/resources.h"
#include "model/schema.h"

struct indexer {
    struct profile *profile;
    row_id *by_recorded_name;
    struct map by_whole_name;
};

static row_id add_kernel(struct indexer *indexer, string_id recorded) {
    struct profile *profile = indexer->profile;
    SCOPED(text_free) struct text whole = {0};
    kernel_whole_name(&whole, recorded ? text_of(profile, recorded) : "(unnamed)");
    string_id name = profile_bytes(profile, text_string(&whole), whole.length);
    row_id *row = map_at(&indexer->by_whole_name, name);
    if (*row == NO_ROW) {
        *row = add_row(profile, kernels);
        profile->kernels.name[*row] = name;
    }
    return *row;
}

static row_id kernel_named(struct indexer *indexer, string_id recorded) {
    row_id *row = &indexer->by_recorded_name[recorded];
    return *row != NO_ROW ? *row : (*row = add_kernel(indexer, recorded));
}

static void describe_kernels(struct profile *profile) {
    struct kernels *kernels = &profile->kernels;
    OWNED const char **names = NEW(const char *, kernels->count);
    OWNED struct text *labels = NEW(struct text, kernels->count);
    for (row_id row = 0; row < kernels->count; row++) {
        names[row] = text_of(profile, kernels->name[row]);
        kernel_label(&labels[row], names[row]);
        kernels->family[row] = family_of(names[row], text_string(&labels[row]));
    }
    make_short_names(names, labels, kernels->count);
    for (row_id row = 0; row < kernels->count; row++) {
        kernels->short_name[row] = profile_string(profile, text_string(&labels[row]));
        text_free(&labels[row]);
    }
}

static void name_work(struct indexer *indexer) {
    struct work *work = &indexer->profile->work;
    for (row_id row = 0; row < work->count; row++)
        if (work->kind[row] == WORK_KERNEL)
            work->kernel[row] = kernel_named(indexer, work->name[row]);
}

// Where nothing ran, the compiled kernels are all that there is to ask about.
static void name_resources(struct indexer *indexer) {
    struct profile *profile = indexer->profile;
    struct resources *resources = &profile->resources;
    join_resources(profile);
    if (profile->kernels.count > 0)
        return;
    OWNED bool *repeated = find_repeated_resources(profile);
    for (row_id row = 0; row < resources->count; row++)
        if (!repeated[row])
            resources->kernel[row] = kernel_named(indexer, resources->name[row]);
}

void index_kernels(struct profile *profile) {
    size_t name_count = pool_id_limit(&profile->strings);
    struct indexer indexer = {profile, allocate(name_count, sizeof(row_id)), {0}};
    struct measured *measured = &profile->measured;
    memset(indexer.by_recorded_name, 0xFF, name_count * sizeof(row_id));
    demote_measured(profile);
    set_clear(profile, SET_kernels);
    name_work(&indexer);
    join_measured(profile);
    promote_measured(profile);
    for (row_id row = 0; row < measured->count; row++) {
        if (measured->kernel[row] == NO_ROW)
            measured->kernel[row] = kernel_named(&indexer, measured->name[row]);
        if (measured->work[row] != NO_ROW)
            profile->work.kernel[measured->work[row]] = measured->kernel[row];
    }
    name_resources(&indexer);
    free(indexer.by_recorded_name);
    map_free(&indexer.by_whole_name);
    describe_kernels(profile);
}
