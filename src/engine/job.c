#include "engine/job.h"

#include "analysis/totals/totals.h"
#include "engine/engine.h"
#include "engine/load.h"
#include "link/passes.h"
#include "link/windows.h"
#include "model/schema.h"

struct job {
    const struct request *request;
    struct capture_list *list;
    struct pass pass;
    struct profile *held; // by file, while they are loaded whole
};

static void job_free(struct job *job) {
    for (size_t i = 0; job->held && i < job->list->files.count; i++)
        profile_free(&job->held[i]);
    free(job->held);
    pass_free(&job->pass);
}

static size_t index_of(const struct job *job, const struct capture_file *file) {
    return (size_t)(file - job->list->files.items);
}

static int compare_sizes(const void *left, const void *right) {
    const struct pass_file *a = left, *b = right;
    return compare_i64(b->bytes, a->bytes)
               ?: compare_i64((int64_t)a->leader, (int64_t)b->leader)
                      ?: compare_i64((int64_t)a->index, (int64_t)b->index);
}

static void add_to_pass(struct job *job, const struct capture_file *file,
                        const struct capture_file *leader, int64_t bytes, bool wants_detail) {
    vec_push(&job->pass.files,
             (struct pass_file){file->path, index_of(job, file), index_of(job, leader), bytes,
                                leader->numbering, file->folder != NULL, wants_detail,
                                .is_guess = !file->contents});
}

static void run_pass(struct job *job, enum pass_purpose purpose) {
    job->pass.purpose = purpose;
    vec_sort(&job->pass.files, compare_sizes);
    if (job->pass.files.count > 0)
        (job->request->run_pass ?: pass_run)(job->request, &job->pass);
    job->pass.files.count = 0;
}

static bool is_unread(const struct capture_file *file) {
    return !file->contents && file->role <= FILE_WINDOW;
}

static bool is_wanted(const struct job *job, const struct timeline *timeline) {
    bool admits = job->request->filter.ranks.count == 0 || job->list->has_pipes ||
                  job->list->timelines.count == 1;
    VEC_EACH(process, &timeline->ranks)
        admits |= number_set_admits(&job->request->filter.ranks, process->rank);
    return admits;
}

// Where no file holds a wanted rank, one is read all the same, to give the empty answer.
static const struct timeline *stand_in(const struct job *job) {
    VEC_EACH(timeline, &job->list->timelines)
        if (is_wanted(job, timeline))
            return NULL;
    return job->list->timelines.items;
}

// --rank spares reading the other ranks, as long as the files are what they seem to be.
static bool trusts_unread_files(const struct job *job) {
    const struct capture_list *list = job->list;
    bool trusts = !list->has_replicas && !stand_in(job);
    VEC_EACH(timeline, &list->timelines)
        VEC_EACH(file, &timeline->files)
            trusts &=
                timeline->ranks.count == 1 && timeline->ranks.items[0].rank == (*file)->likely_rank;
    return trusts || job->request->filter.ranks.count == 0 || list->has_pipes ||
           list->files.count == 1;
}

// Decides the roles, and reads what the decision still lacks.
static bool settle(struct job *job, struct error *error) {
    for (;;) {
        take_contents(job->list, &job->pass.contents);
        bool done = decide_roles(job->list, job->request->is_one_run, error);
        bool trusts = !done || trusts_unread_files(job);
        VEC_EACH(file, &job->list->files)
            if (file->contents ? file->needs_detail && !file->contents->holds.has_detail
                               : is_unread(file) && !trusts)
                add_to_pass(job, file, file, file->bytes, file->needs_detail);
        if (job->pass.files.count == 0)
            return done;
        run_pass(job, PASS_CONTENTS);
    }
}

static size_t count_windows(const struct capture_list *list) {
    size_t count = 0;
    VEC_EACH(file, &list->files)
        count += file->role <= FILE_WINDOW;
    return count;
}

// What a pattern means depends on the names in all ranks, and in no copy of one.
static bool survey_names(struct job *job, struct error *error) {
    for (size_t surveyed = 0; surveyed != count_windows(job->list);) {
        surveyed = count_windows(job->list);
        aggregate_free(&job->pass.names);
        VEC_EACH(file, &job->list->files)
            if (file->role <= FILE_WINDOW)
                add_to_pass(job, file, file, file->bytes, !file->contents && file->needs_detail);
        run_pass(job, PASS_NAMES);
        if (!settle(job, error))
            return false;
    }
    return true;
}

// A bad pattern is the user's mistake, and must not be taken for damage in every rank. With --rank,
// a survey is only worth it for a short name that tells kernels apart, as "sort[int]" and "sort#2".
static bool start_job(struct job *job, struct error *error) {
    const struct request *request = job->request;
    const struct filter *filter = &request->filter;
    const word_list argument = {(const char **)&request->argument,
                                request->argument && request->verb->flags & VERB_KERNEL};
    const word_list *lists[] = {&filter->kernels, &filter->ignored, &filter->regions,
                                &filter->communication, &argument};
    bool needs_names = false;
    for (size_t i = 0; job->list->timelines.count > 1 && i < COUNT_OF(lists); i++) {
        VEC_EACH(pattern, lists[i]) {
            if (!pattern_match(*pattern, NULL, 0, NULL, error))
                return false;
            needs_names |= job->held ? filter->ranks.count && strpbrk(*pattern, "[#") : true;
        }
    }
    return needs_names && !job->list->has_pipes ? survey_names(job, error) : settle(job, error);
}

// What a pass did with a file.
struct use {
    bool is_reduced;
    const struct capture_file *leader;
    struct numbering numbering;
};

static void reduce_due_ranks(struct job *job, struct use *uses) {
    const struct timeline *only = stand_in(job);
    memset(uses, 0, job->list->files.count * sizeof *uses);
    aggregate_free(&job->pass.answer);
    VEC_EACH(path, &job->list->origins)
        group_at(&job->pass.names, origins_file, *path);
    VEC_EACH(timeline, &job->list->timelines) {
        const struct capture_file *leader = timeline->files.items[0];
        int64_t bytes = 0;
        VEC_EACH(file, &timeline->files)
            bytes += (*file)->bytes;
        for (size_t i = 0;
             (timeline == only || is_wanted(job, timeline)) && i < timeline->files.count; i++) {
            const struct capture_file *file = timeline->files.items[i];
            add_to_pass(job, file, leader, bytes, !file->contents && file->needs_detail);
            uses[index_of(job, file)] = (struct use){false, leader, leader->numbering};
        }
    }
    run_pass(job, PASS_ANSWER);
    FOR_EACH_GROUP(found, groups_as_added(&job->pass.contents, file_contents))
        uses[found->index].is_reduced = found->holds.was_reduced;
}

// Whether the pass reduced what is now known to be due, and nothing else, under the right ranks.
static bool was_right(struct job *job, const struct use *uses) {
    const struct timeline *only = stand_in(job);
    size_t surplus = 0;
    for (size_t i = 0; i < job->list->files.count; i++)
        surplus += uses[i].is_reduced;
    VEC_EACH(timeline, &job->list->timelines) {
        const struct capture_file *leader = timeline->files.items[0];
        if (timeline != only && !is_wanted(job, timeline))
            continue;
        VEC_EACH(file, &timeline->files)
            if (!uses[index_of(job, *file)].is_reduced ||
                uses[index_of(job, *file)].leader != leader)
                return false;
        for (size_t i = 0; i < timeline->ranks.count; i++)
            if (timeline->ranks.items[i].rank != rank_by(uses[index_of(job, leader)].numbering,
                                                         timeline->ranks.items[i].stated_rank, i,
                                                         timeline->ranks.count))
                return false;
        surplus -= timeline->files.count;
    }
    return surplus == 0 &&
           groups_as_added(&job->pass.names, origins_file).count >= job->list->origins.count;
}

bool reduce_job(const struct request *request, struct capture_list *list,
                struct aggregate *aggregate, struct error *error) {
    SCOPED(job_free) struct job job = {request, list};
    SCOPED(profile_free) struct profile report = {0};
    OWNED struct use *uses = NEW(struct use, list->files.count);
    bool done = start_job(&job, error);
    while (done && is_a_job(list) && !was_right(&job, uses)) {
        reduce_due_ranks(&job, uses);
        done = settle(&job, error);
    }
    if (!done || !is_a_job(list))
        return done;
    if (!report_roles(list, &request->filter.ranks, &report, error))
        return false;
    *aggregate = job.pass.answer;
    job.pass.answer = (struct aggregate){0};
    reduce_losses(&report, 0, aggregate);
    reduce_files(&report, &request->filter.ranks, aggregate);
    return true;
}

// Says whether it had to be read.
static bool hold(struct job *job, const struct capture_file *file, unsigned parts) {
    size_t index = index_of(job, file);
    if (job->held[index].sources.count > 0)
        return false;
    bool wants_detail = file->needs_detail || (job->list->has_pipes && job->list->files.count > 1);
    parts |= wants_detail && !file->contents ? DETAIL_PARTS : 0;
    struct error error;
    if (load_path(file->path, file->folder != NULL, job->request, parts, &job->held[index], &error))
        note_contents(&job->pass.contents, index, &job->held[index], parts);
    else
        group_at(&job->pass.contents, file_contents, (int64_t)index, error.message);
    return true;
}

static bool hold_due_files(struct job *job, unsigned parts) {
    const struct timeline *only = stand_in(job);
    bool has_read = false;
    VEC_EACH(timeline, &job->list->timelines)
        for (size_t i = 0;
             (timeline == only || is_wanted(job, timeline)) && i < timeline->files.count; i++)
            has_read |= hold(job, timeline->files.items[i], parts);
    VEC_EACH(file, &job->list->files)
        if (file->role == FILE_LAYER || file->role == FILE_PASS)
            has_read |= hold(job, file, parts);
    return has_read;
}

static void add_timeline(struct job *job, const struct timeline *timeline, unsigned parts,
                         struct profile *profile) {
    OWNED struct profile *windows = NEW(struct profile, timeline->files.count);
    for (size_t i = 0; i < timeline->files.count; i++) {
        struct profile *held = &job->held[index_of(job, timeline->files.items[i])];
        windows[i] = *held;
        *held = (struct profile){0};
    }
    join_windows(windows, timeline->files.count, parts, job->request->read.threads);
    if (job->list->files.count > 1)
        fix_ranks(windows, timeline->files.items[0]->numbering);
    profile_absorb(profile, windows);
}

bool load_job(const struct request *request, struct capture_list *list, unsigned parts,
              struct profile *profile, struct aggregate *names, struct error *error) {
    SCOPED(job_free)
    struct job job = {request, list, .held = NEW(struct profile, list->files.count)};
    bool done = start_job(&job, error);
    while (done && hold_due_files(&job, parts))
        done = settle(&job, error);
    if (!done)
        return false;
    VEC_EACH(file, &list->files)
        if (file->role == FILE_PASS && job.held[index_of(&job, file->owner)].sources.count > 0)
            join_counter_pass(&job.held[index_of(&job, file->owner)],
                              &job.held[index_of(&job, file)]);
    const struct timeline *only = stand_in(&job);
    VEC_EACH(timeline, &list->timelines)
        if (timeline == only || is_wanted(&job, timeline))
            add_timeline(&job, timeline, parts, profile);
    VEC_EACH(file, &list->files)
        if (file->role == FILE_LAYER)
            profile_absorb(profile, &job.held[index_of(&job, file)]);
    aggregate_merge(names, &job.pass.names);
    // A saved profile on its own tells of the files that it was made from.
    if (list->files.count == 1 && profile->files.count > 0)
        return true;
    set_clear(profile, SET_files);
    return report_roles(list, &request->filter.ranks, profile, error);
}
