#include "engine/job.h"

#include "analysis/totals/totals.h"
#include "engine/engine.h"
#include "engine/job_files.h"
#include "engine/load.h"
#include "engine/pass.h"
#include "link/link.h"
#include "model/schema.h"

static int compare_sizes(const void *left, const void *right) {
    const struct pass_file *a = left, *b = right;
    return a->bytes != b->bytes ? compare_i64(b->bytes, a->bytes)
                                : compare_i64((int64_t)a->index, (int64_t)b->index);
}

static void run_pass(const struct request *request, const struct job_files *job,
                     struct pass *pass) {
    vec_free(&pass->files);
    pass->is_survey = job->is_surveying;
    aggregate_free(pass->is_survey ? &pass->names : &pass->answer);
    for (size_t i = 0; i < job->files.count; i++) {
        const struct rank_file *file = &job->files.items[i];
        if (is_due(file))
            vec_push(&pass->files,
                     (struct pass_file){file->capture->path, i, file->position,
                                        file->capture->bytes, file->capture->folder != NULL});
    }
    vec_sort(&pass->files, compare_sizes);
    (request->run_pass ?: pass_run)(request, pass);
}

// A bad pattern is the user's mistake, and must not be taken for damage in every rank. What a
// pattern means depends on the names in all files, so they are surveyed first. With --rank, that is
// only worth it for a short name that tells kernels apart, as "sort[int]" and "sort#2" do.
static bool start_job(const struct request *request, const struct capture_list *list,
                      bool is_loaded_whole, struct job_files *job, struct error *error) {
    const struct filter *filter = &request->filter;
    const word_list argument = {(const char **)&request->argument,
                                request->argument && request->verb->flags & VERB_KERNEL};
    const word_list *lists[] = {&filter->kernels, &filter->ignored, &filter->regions,
                                &filter->communication, &argument};
    bool needs_names = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        VEC_EACH(pattern, lists[i]) {
            if (!pattern_match(*pattern, NULL, 0, NULL, error))
                return false;
            needs_names |= is_loaded_whole ? filter->ranks.count && strpbrk(*pattern, "[#") : true;
        }
    }
    job_files_make(job, list, &filter->ranks, needs_names);
    return true;
}

bool reduce_job(const struct request *request, const struct capture_list *list,
                struct aggregate *aggregate, struct error *error) {
    SCOPED(job_files_free) struct job_files job = {0};
    SCOPED(pass_free) struct pass pass = {0};
    SCOPED(profile_free) struct profile of_losses = {0};
    if (!start_job(request, list, false, &job, error))
        return false;
    do
        run_pass(request, &job, &pass);
    while (!job_files_settle(&job, &pass.contents));
    *aggregate = pass.answer;
    pass.answer = (struct aggregate){0};
    if (!job_files_report(&job, &of_losses, error))
        return false;
    reduce_losses(&of_losses, 0, aggregate);
    return true;
}

static void load_due_ranks(const struct request *request, const struct job_files *job,
                           unsigned parts, struct aggregate *contents, struct profile *ranks) {
    VEC_EACH(file, &job->files) {
        if (!is_due(file))
            continue;
        SCOPED(profile_free) struct profile one = {0};
        struct error error;
        bool done = load_path(file->capture->path, file->capture->folder != NULL, request, parts,
                              &one, &error);
        if (done)
            assign_ranks(&one, file->position);
        note_contents(contents, file - job->files.items, done ? &one : NULL, &error);
        // Its ranks must stay as they are, though the files before it may not be loaded.
        for (row_id row = 0; done && row < one.processes.count; row++)
            one.processes.stated_rank[row] = one.processes.rank[row];
        if (done)
            profile_absorb(ranks, &one);
    }
}

bool load_job(const struct request *request, const struct capture_list *list, unsigned parts,
              struct profile *profile, struct aggregate *names, struct error *error) {
    SCOPED(job_files_free) struct job_files job = {0};
    SCOPED(pass_free) struct pass pass = {0};
    SCOPED(profile_free) struct profile ranks = {0};
    if (!start_job(request, list, true, &job, error))
        return false;
    do {
        profile_free(&ranks);
        if (job.is_surveying)
            run_pass(request, &job, &pass);
        else
            load_due_ranks(request, &job, parts, &pass.contents, &ranks);
    } while (!job_files_settle(&job, &pass.contents));
    if (!job_files_report(&job, &ranks, error))
        return false;
    aggregate_merge(names, &pass.names);
    profile_absorb(profile, &ranks);
    return true;
}
