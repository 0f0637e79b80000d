#include "engine/job_files.h"

#include "base/file.h"
#include "base/map.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/link.h"

GROUP(file_contents, NUMBERS(index), TEXTS(problem),
      KEPT(int64_t, working_processes, world_size, goes_by_position), LIST(int64_t, ranks));

static int compare_names(const void *left, const void *right) {
    const struct capture_file *a = ((const struct rank_file *)left)->capture;
    const struct capture_file *b = ((const struct rank_file *)right)->capture;
    int order = strverscmp(path_name(a->path), path_name(b->path));
    return order ? order : (a > b) - (a < b);
}

static void start_survey(struct job_files *job) {
    job->is_surveying = true;
    VEC_EACH(file, &job->files)
        file->is_wanted = !file->was_read;
}

void job_files_make(struct job_files *job, const struct capture_list *list,
                    const number_set *wanted_ranks, bool must_survey) {
    *job = (struct job_files){.wanted_ranks = wanted_ranks};
    VEC_EACH(capture, &list->files)
        if (capture->role == ROLE_RANK)
            vec_push(&job->files, (struct rank_file){capture, .problem = capture->problem});
    vec_sort(&job->files, compare_names);
    bool all_are_likely = true, any_is_due = false;
    VEC_EACH(file, &job->files) {
        file->position = file - job->files.items;
        file->is_wanted = number_set_admits(wanted_ranks, file->capture->likely_rank);
        all_are_likely &= file->capture->likely_rank != UNKNOWN;
        any_is_due |= is_due(file);
    }
    if (must_survey || (wanted_ranks->count && !(all_are_likely && any_is_due)))
        start_survey(job);
}

void job_files_free(struct job_files *job) {
    VEC_EACH(file, &job->files)
        vec_free(&file->ranks);
    vec_free(&job->files);
    arena_free(&job->arena);
}

void note_contents(struct aggregate *contents, size_t index, const struct profile *profile,
                   const struct error *failure) {
    struct file_contents *file =
        group_at(contents, file_contents, index, profile ? NULL : failure->message);
    if (!profile)
        return;
    OWNED bool *has_work = processes_with_work(profile);
    for (row_id row = 0; row < profile->processes.count; row++)
        file->working_processes += has_work[row];
    for (row_id row = 0; row < profile->processes.count; row++) {
        int64_t rank = profile->processes.rank[row];
        if (rank != UNKNOWN && (has_work[row] || file->working_processes == 0)) {
            vec_push(&file->ranks, rank);
            file->goes_by_position = rank_is_a_position(profile, row, has_work);
        }
    }
    file->world_size = profile->sources.world_size[0];
}

static void take_contents(struct job_files *job, struct aggregate *contents) {
    FOR_EACH_GROUP(found, groups_as_added(contents, file_contents)) {
        struct rank_file *file = &job->files.items[found->index];
        file->was_read = true;
        file->problem = arena_string(&job->arena, found->problem);
        file->working_processes = found->working_processes;
        file->world_size = found->world_size;
        file->goes_by_position = found->goes_by_position;
        file->ranks.count = 0;
        VEC_EACH(rank, &found->ranks)
            vec_push(&file->ranks, *rank);
    }
}

static bool belies_its_likely_rank(const struct rank_file *file) {
    VEC_EACH(rank, &file->ranks)
        if (*rank != file->capture->likely_rank)
            return true;
    return false;
}

// A file that was not read is taken for one process, so that damage does not renumber the rest.
static bool correct_positions(struct job_files *job) {
    bool were_right = true;
    int64_t position = 0;
    VEC_EACH(file, &job->files) {
        if (file->goes_by_position && file->position != position) {
            were_right = false;
            VEC_EACH(rank, &file->ranks)
                *rank += position - file->position;
        }
        file->position = position;
        position += file->was_read && !file->problem ? file->working_processes : 1;
    }
    return were_right;
}

// Only GPU work can be counted twice, so a file without any repeats nothing.
static bool leave_out_repeats(struct job_files *job) {
    SCOPED(map_free) struct map holder = {0};
    bool none_is_new = true;
    VEC_EACH(file, &job->files) {
        const struct rank_file *earlier = NULL;
        size_t count = file->working_processes ? file->ranks.count : 0;
        for (size_t i = 0; !earlier && i < count; i++) {
            uint32_t index = map_get(&holder, (uint64_t)file->ranks.items[i]);
            earlier = index == MAP_ABSENT ? NULL : &job->files.items[index];
        }
        none_is_new &= earlier == file->repeats;
        file->repeats = earlier;
        for (size_t i = 0; !earlier && i < count; i++)
            *map_at(&holder, (uint64_t)file->ranks.items[i]) = (uint32_t)(file - job->files.items);
    }
    return none_is_new;
}

// Where no file holds a wanted rank, one is read all the same, to give the empty answer.
static void end_survey(struct job_files *job) {
    bool any_is_due = false;
    job->is_surveying = false;
    VEC_EACH(file, &job->files) {
        file->is_wanted = file->problem != NULL;
        VEC_EACH(rank, &file->ranks)
            file->is_wanted |= number_set_admits(job->wanted_ranks, *rank);
        any_is_due |= is_due(file);
    }
    for (size_t i = 0; !any_is_due && i < job->files.count; i++) {
        job->files.items[i].is_wanted = true;
        any_is_due = is_due(&job->files.items[i]);
    }
}

bool job_files_settle(struct job_files *job, struct aggregate *contents) {
    take_contents(job, contents);
    aggregate_free(contents);
    bool any_is_unread = false, any_surprises = false;
    VEC_EACH(file, &job->files) {
        any_is_unread |= !file->was_read && !file->problem;
        any_surprises |= belies_its_likely_rank(file);
    }
    if (any_is_unread && any_surprises) {
        start_survey(job);
        return false;
    }
    bool was_right = correct_positions(job);
    was_right &= leave_out_repeats(job);
    if (!job->is_surveying)
        return was_right;
    end_survey(job);
    return false;
}

static void add_job_loss(struct profile *profile, enum loss_level level, const char *code,
                         int64_t amount, const char *message) {
    profile_loss(profile, level, 0, code, amount, "%s", message);
    profile->losses.source[profile->losses.count - 1] = NO_ROW;
}

// Adds "3, 5-9" for the numbers below `limit` that are not in `present`, and counts them.
static int64_t list_absent(int_list *present, int64_t limit, struct text *out) {
    enum { MOST_SPANS = 12 };
    int64_t absent = 0, next = 0, spans = 0;
    vec_push(present, limit);
    sort_integers(present->items, present->count);
    VEC_EACH(rank, present) {
        if (*rank > next && spans++ < MOST_SPANS) {
            text_format(out, "%s%lld", out->length ? ", " : "", (long long)next);
            if (*rank - 1 > next)
                text_format(out, "-%lld", (long long)*rank - 1);
        }
        absent += max_i64(*rank - next, 0);
        next = add_capped(*rank, 1);
    }
    text_add(out, spans > MOST_SPANS ? ", …" : "");
    return absent;
}

static void report_missing(const struct job_files *job, struct profile *profile) {
    int_list present = {0};
    int64_t world_size = 0;
    VEC_EACH(file, &job->files) {
        int64_t likely = file->capture->likely_rank;
        if (file->ranks.count == 0 && (likely != UNKNOWN || file->problem))
            vec_push(&present, likely != UNKNOWN ? likely : file->position);
        VEC_EACH(rank, &file->ranks)
            vec_push(&present, *rank);
        world_size = max_i64(world_size, file->world_size);
    }
    bool lacks_a_wanted_one = job->wanted_ranks->count == 0;
    VEC_EACH(span, job->wanted_ranks) {
        int64_t held = 0;
        VEC_EACH(rank, &present)
            held += *rank >= span->first && *rank <= span->last;
        lacks_a_wanted_one |= held <= span->last - span->first;
    }
    VEC_EACH(rank, &present)
        world_size = max_i64(world_size, add_capped(*rank, 1));
    SCOPED(text_free) struct text numbers = {0};
    int64_t absent = list_absent(&present, world_size, &numbers);
    vec_free(&present);
    OWNED char *message = format_string("%s of the job's %s ranks %s no capture here: %s",
                                        show_count(absent).text, show_count(world_size).text,
                                        plural(absent, "has", "have"), text_string(&numbers));
    if (absent > 0 && lacks_a_wanted_one)
        add_job_loss(profile, LOSS_WARNING, "missing_ranks", absent, message);
}

bool job_files_report(const struct job_files *job, struct profile *profile, struct error *error) {
    const struct rank_file *damaged = NULL, *repeat = NULL;
    size_t due = 0, others = 0;
    VEC_EACH(file, &job->files) {
        damaged = damaged || !file->problem || !file->is_wanted ? damaged : file;
        repeat = repeat || !file->repeats ? repeat : file;
        due += is_due(file);
        others += !file->repeats;
    }
    if (due == 0 && damaged)
        return error_set(error, "%s", damaged->problem);
    if (repeat && others == 1)
        return error_set(error,
                         "%s and %s are both timelines of rank %lld; to compare two runs, use "
                         "`gpuscope diff BEFORE AFTER`",
                         repeat->repeats->capture->path, repeat->capture->path,
                         (long long)repeat->ranks.items[0]);
    VEC_EACH(file, &job->files) {
        if (!file->is_wanted || is_due(file))
            continue;
        OWNED char *message =
            file->problem
                ? format_string("%s, so this rank is left out", file->problem)
                : format_string("%s is left out, since %s already holds rank %lld",
                                file->capture->path, path_name(file->repeats->capture->path),
                                (long long)file->ranks.items[0]);
        add_job_loss(profile, LOSS_DAMAGE, file->problem ? "damaged_ranks" : "repeated_ranks", 1,
                     message);
    }
    report_missing(job, profile);
    return true;
}
