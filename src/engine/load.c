#include "engine/load.h"

#include "engine/job.h"
#include "engine/origins.h"
#include "engine/verb.h"
#include "model/schema.h"

bool load_listed(struct capture_list *list, const struct request *request, unsigned parts,
                 struct profile *profile, struct error *error) {
    SCOPED(aggregate_free) struct aggregate names = {0};
    SCOPED(profile_free) struct profile loaded = {0};
    bool done = load_job(request, list, parts, &loaded, &names, error);
    request->read.progress(NULL, 1);
    if (!done)
        return false;
    profile_absorb(profile, &loaded);
    profile_index(profile);
    if (!add_origins(request, list->origins, parts, profile, error))
        return false;
    if (request->filter.ranks.count && groups_as_added(&names, kernel_name).count) {
        reduce_kernel_names(profile, &names);
        shorten_kernel_names(&names);
        adopt_kernel_names(profile, sorted_groups(&names, kernel_name));
    }
    return true;
}

bool load_captures(const char *const *paths, size_t count, const struct request *request,
                   unsigned parts, struct profile *profile, struct error *error) {
    SCOPED(capture_list_free) struct capture_list list = {0};
    const char *when_none = request->verb ? request->verb->when_no_capture : NULL;
    return find_captures(paths, count, when_none, &list, error) &&
           load_listed(&list, request, parts, profile, error);
}
