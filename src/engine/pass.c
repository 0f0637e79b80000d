#include "engine/pass.h"

#include <pthread.h>

#include "analysis/totals/totals.h"
#include "base/map.h"
#include "base/parallel.h"
#include "engine/contents.h"
#include "engine/engine.h"
#include "engine/load.h"
#include "engine/origins.h"
#include "link/windows.h"
#include "model/schema.h"
#include "render/terminal.h"

// A --region pattern that is a region's full name.
GROUP(region_name, TEXTS(name));

struct running_pass {
    struct request request; // with the threads that each file may use
    struct pass *pass;
    kernel_name_list kernel_names;
    word_list origins;
    void (*progress)(const char *path, double done);
    pthread_mutex_t lock;
    size_t files_done;
    VEC(size_t) starts; // of each timeline among the files, and their end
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

// What one worker makes of one timeline.
struct task {
    const struct request *request;
    VEC(struct profile) windows;
    VEC(struct file_contents *) noted;
    bool is_wrong; // the files are not the windows that they were taken for
    struct aggregate contents, answer;
};

static void drop_windows(struct task *task) {
    VEC_EACH(window, &task->windows)
        profile_free(window);
    task->windows.count = task->noted.count = 0;
}

static void read_window(struct task *task, const struct pass_file *file, unsigned parts) {
    struct profile profile = {0};
    struct error error;
    parts |= file->wants_detail ? DETAIL_PARTS : 0;
    if (!load_path(file->path, file->in_folder, task->request, parts, &profile, &error)) {
        group_at(&task->contents, file_contents, (int64_t)file->index, error.message);
        profile_free(&profile);
        return;
    }
    set_clear(&profile, SET_files);
    struct file_contents *noted = note_contents(&task->contents, file->index, &profile, parts);
    if (file->is_guess && task->noted.count > 0)
        task->is_wrong |= !are_windows(vec_last(&task->noted), noted);
    if (task->is_wrong)
        drop_windows(task);
    vec_push(&task->windows, profile);
    vec_push(&task->noted, noted);
}

static void reduce_timeline(struct task *task, const struct running_pass *running,
                            const struct pass_file *first) {
    const struct request *request = task->request;
    struct profile *profile = task->windows.items;
    SCOPED(selection_free) struct selection selection = {0};
    struct error error;
    if (task->is_wrong || (first->is_guess && profile->work.count == 0))
        return;
    join_windows(profile, task->windows.count, request_parts(request), request->read.threads);
    fix_ranks(profile, first->numbering);
    index_kernels(profile);
    adopt_kernel_names(profile, running->kernel_names);
    if (!add_origins(request, running->origins, request_parts(request), profile, &error) ||
        !selection_make(&selection, profile, &request->filter, &error)) {
        group_at(&task->contents, file_contents, (int64_t)first->index, error.message);
        return;
    }
    selection.is_rank_of_job = true;
    selection.threads = request->read.threads;
    reduce_selection(request, &selection, &task->answer);
    VEC_EACH(noted, &task->noted)
        (*noted)->holds.was_reduced = true;
}

static void take_timeline(void *context, size_t index) {
    struct running_pass *running = context;
    struct pass *pass = running->pass;
    struct task task = {&running->request};
    const struct filter *filter = &task.request->filter;
    size_t first = running->starts.items[index], end = running->starts.items[index + 1];
    for (size_t i = first; i < end; i++)
        read_window(&task, &pass->files.items[i],
                    pass->purpose == PASS_ANSWER ? request_parts(task.request)
                                                 : PART_CALLS | filter_parts(filter));
    if (task.windows.count > 0 && pass->purpose == PASS_ANSWER) {
        reduce_timeline(&task, running, &pass->files.items[first]);
    } else if (task.windows.count > 0 && pass->purpose == PASS_NAMES) {
        index_kernels(task.windows.items);
        reduce_names(task.windows.items, filter, &task.answer);
    }
    drop_windows(&task);
    vec_free(&task.windows);
    vec_free(&task.noted);
    pthread_mutex_lock(&running->lock);
    aggregate_merge(&pass->contents, &task.contents);
    aggregate_merge(pass_result(pass), &task.answer);
    running->files_done += end - first;
    running->progress("the ranks", (double)running->files_done / (double)pass->files.count);
    pthread_mutex_unlock(&running->lock);
}

void pass_run(const struct request *request, struct pass *pass) {
    shorten_kernel_names(&pass->names);
    struct running_pass running = {*request, pass, sorted_groups(&pass->names, kernel_name),
                                   .progress = request->read.progress, PTHREAD_MUTEX_INITIALIZER};
    FOR_EACH_GROUP(file, sorted_groups(&pass->names, origins_file))
        vec_push(&running.origins, file->path);
    word_list *regions = &running.request.filter.regions_of_job;
    FOR_EACH_GROUP(region, groups_as_added(&pass->names, region_name))
        vec_push(regions, region->name);
    for (size_t i = 0; i < pass->files.count; i++)
        if (i == 0 || pass->files.items[i].leader != pass->files.items[i - 1].leader)
            vec_push(&running.starts, i);
    size_t count = running.starts.count;
    vec_push(&running.starts, pass->files.count);
    unsigned threads = request->read.threads;
    running.request.read.threads = (unsigned)max_size(threads / max_size(count, 1), 1);
    running.request.read.progress = NULL;
    running.progress("the ranks", 0);
    parallel_for(count, threads, take_timeline, &running);
    running.progress(NULL, 1);
    vec_free(regions);
    vec_free(&running.starts);
    vec_free(&running.origins);
}

void pass_free(struct pass *pass) {
    vec_free(&pass->files);
    aggregate_free(&pass->contents);
    aggregate_free(&pass->names);
    aggregate_free(&pass->answer);
}
