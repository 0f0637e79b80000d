#include "engine/load.h"

#include "analysis/totals/totals.h"
#include "engine/job.h"
#include "engine/job_files.h"
#include "engine/origins.h"
#include "engine/pass.h"
#include "engine/runs.h"
#include "engine/verb.h"
#include "link/link.h"
#include "model/schema.h"
#include "render/terminal.h"

static bool load_others(const struct capture_list *list, const struct request *request,
                        unsigned parts, struct profile *profile, struct error *error) {
    row_id folder_start = profile->sources.count;
    VEC_EACH(file, &list->files) {
        SCOPED(profile_free) struct profile one = {0};
        if (file->role != ROLE_RANK || list->ranks == 1) {
            if (!load_path(file->path, file->folder != NULL, request, parts, &one, error))
                return false;
            profile_absorb(profile, &one);
        }
        if (file != &vec_last(&list->files) && file[1].folder == file->folder)
            continue;
        if (file->folder && !check_one_run(profile, folder_start, file->folder, error))
            return false;
        folder_start = profile->sources.count;
    }
    return true;
}

static bool check_one_timeline_per_rank(const struct profile *profile, struct error *error) {
    const struct devices *devices = &profile->devices;
    const struct sources *sources = &profile->sources;
    for (row_id a = 0; a < devices->count; a++) {
        for (row_id b = 0; b < a; b++) {
            row_id one = devices->source[b], other = devices->source[a];
            if (one != other && sources->timing[one] == TIMING_TIMELINE &&
                sources->timing[other] == TIMING_TIMELINE && devices->rank[a] != UNKNOWN &&
                devices->rank[a] == devices->rank[b])
                return error_set(error,
                                 "%s and %s are both timelines of rank %lld; to compare two runs, "
                                 "use `gpuscope diff BEFORE AFTER`",
                                 text_of(profile, sources->path[one]),
                                 text_of(profile, sources->path[other]),
                                 (long long)devices->rank[a]);
        }
    }
    return true;
}

bool load_listed(const struct capture_list *list, const struct request *request, unsigned parts,
                 struct profile *profile, struct error *error) {
    SCOPED(aggregate_free) struct aggregate names = {0};
    bool done = (list->ranks < 2 || load_job(request, list, parts, profile, &names, error)) &&
                load_others(list, request, parts, profile, error);
    request->read.progress(NULL, 1);
    if (!done)
        return false;
    profile_index(profile);
    if (!add_origins(request, (word_list){0}, parts, profile, error))
        return false;
    if (request->filter.ranks.count && groups_as_added(&names, kernel_name).count) {
        reduce_kernel_names(profile, &names);
        shorten_kernel_names(&names);
        adopt_kernel_names(profile, sorted_groups(&names, kernel_name));
    }
    return check_one_timeline_per_rank(profile, error);
}

bool load_captures(const char *const *paths, size_t count, const struct request *request,
                   unsigned parts, struct profile *profile, struct error *error) {
    SCOPED(capture_list_free) struct capture_list list = {0};
    const char *when_none = request->verb ? request->verb->when_no_capture : NULL;
    return find_captures(paths, count, when_none, &list, error) &&
           load_listed(&list, request, parts, profile, error);
}
