#include "engine/pass.h"

#include <pthread.h>

#include "analysis/totals/totals.h"
#include "base/map.h"
#include "base/parallel.h"
#include "engine/engine.h"
#include "engine/job_files.h"
#include "engine/load.h"
#include "engine/origins.h"
#include "link/link.h"
#include "render/terminal.h"

// A --region pattern that is a region's full name.
GROUP(region_name, TEXTS(name));

struct running_pass {
    struct request request; // with the threads that each file may use
    struct pass *pass;
    kernel_name_list kernel_names;
    void (*progress)(const char *path, double done);
    pthread_mutex_t lock;
    size_t files_done;
};

void reduce_selection(const struct request *request, const struct selection *selection,
                      struct aggregate *aggregate) {
    request->verb->reduce(request, selection, aggregate);
    reduce_losses(selection->profile, request_parts(request), aggregate);
    reduce_filtering(selection, aggregate);
}

void adopt_kernel_names(struct profile *profile, kernel_name_list names) {
    SCOPED(map_free) struct map rows = {0};
    for (row_id row = 0; row < profile->kernels.count; row++)
        *map_at(&rows, profile->kernels.name[row]) = row;
    FOR_EACH_GROUP(name, names) {
        string_id whole = profile_string(profile, name->whole);
        row_id row = map_get(&rows, whole);
        row = row == NO_ROW ? add_row(profile, kernels) : row;
        profile->kernels.name[row] = whole;
        profile->kernels.short_name[row] = profile_string(profile, name->shortened);
    }
}

static void reduce_names(const struct profile *profile, const struct filter *filter,
                         struct aggregate *names) {
    reduce_kernel_names(profile, names);
    VEC_EACH(pattern, &filter->regions) {
        OWNED struct candidate *regions = range_candidates(profile, 1U << RANGE_REGION);
        if (regions[pool_find(&profile->strings, *pattern, strlen(*pattern))].name)
            group_at(names, region_name, *pattern);
    }
}

static void take_file(void *context, size_t index) {
    struct running_pass *running = context;
    struct pass *pass = running->pass;
    const struct request *request = &running->request;
    const struct pass_file *file = &pass->files.items[index];
    unsigned parts =
        pass->is_survey ? PART_CALLS | filter_parts(&request->filter) : request_parts(request);
    SCOPED(profile_free) struct profile profile = {0};
    SCOPED(selection_free) struct selection selection = {0};
    struct aggregate contents = {0}, answer = {0};
    struct error error;
    bool done = load_path(file->path, file->in_folder, request, parts, &profile, &error);
    if (done) {
        assign_ranks(&profile, file->position);
        index_kernels(&profile);
        adopt_kernel_names(&profile, running->kernel_names);
        done = pass->is_survey || (add_origins(request, (word_list){0}, parts, &profile, &error) &&
                                   selection_make(&selection, &profile, &request->filter, &error));
    }
    note_contents(&contents, file->index, done ? &profile : NULL, &error);
    selection.is_rank_of_job = true;
    if (done && pass->is_survey)
        reduce_names(&profile, &request->filter, &answer);
    else if (done)
        reduce_selection(request, &selection, &answer);
    pthread_mutex_lock(&running->lock);
    aggregate_merge(&pass->contents, &contents);
    aggregate_merge(pass->is_survey ? &pass->names : &pass->answer, &answer);
    running->progress("the ranks", (double)++running->files_done / (double)pass->files.count);
    pthread_mutex_unlock(&running->lock);
}

void pass_run(const struct request *request, struct pass *pass) {
    shorten_kernel_names(&pass->names);
    struct running_pass running = {*request, pass, sorted_groups(&pass->names, kernel_name),
                                   request->read.progress, PTHREAD_MUTEX_INITIALIZER};
    word_list *regions = &running.request.filter.regions_of_job;
    FOR_EACH_GROUP(region, groups_as_added(&pass->names, region_name))
        vec_push(regions, region->name);
    unsigned threads = request->read.threads;
    running.request.read.threads = (unsigned)max_size(threads / max_size(pass->files.count, 1), 1);
    running.request.read.progress = NULL;
    running.progress("the ranks", 0);
    parallel_for(pass->files.count, threads, take_file, &running);
    running.progress(NULL, 1);
    vec_free(regions);
}

void pass_free(struct pass *pass) {
    vec_free(&pass->files);
    aggregate_free(&pass->contents);
    aggregate_free(&pass->names);
    aggregate_free(&pass->answer);
}
