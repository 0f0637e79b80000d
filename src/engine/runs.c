#include "engine/runs.h"

#include "base/map.h"
#include "link/link.h"

struct extent {
    bool has_work;
    int64_t start, end;
};

static struct extent *find_extents(const struct profile *profile, row_id first, bool *share_a_gpu) {
    struct extent *extents = NEW(struct extent, profile->sources.count);
    SCOPED(map_free) struct map user_of_gpu = {0};
    for (row_id row = 0; row < profile->work.count; row++) {
        row_id device = work_device(profile, row), source = profile->devices.source[device];
        if (source < first || !profile->sources.stands_beside_runs[source] ||
            profile->work.kind[row] != WORK_KERNEL)
            continue;
        struct extent *extent = &extents[source];
        int64_t start = profile->work.start[row], end = profile->work.end[row];
        *extent = (struct extent){true, extent->has_work ? min_i64(extent->start, start) : start,
                                  extent->has_work ? max_i64(extent->end, end) : end};
        row_id *user = map_at(&user_of_gpu, (uint64_t)profile->devices.number[device]);
        *share_a_gpu |= *user != NO_ROW && *user != source;
        *user = source;
    }
    return extents;
}

bool check_one_run(const struct profile *profile, row_id first, const char *folder,
                   struct error *error) {
    enum { MOST_LISTED = 8 };
    if (profile->sources.count - first < 2)
        return true;
    bool share_a_gpu = false, all_name_ranks = true;
    OWNED struct extent *extents = find_extents(profile, first, &share_a_gpu);
    SCOPED(text_free) struct text names = {0};
    int64_t runs = 0, last_start = INT64_MIN, first_end = INT64_MAX;
    for (row_id source = first; source < profile->sources.count; source++) {
        const char *path = text_of(profile, profile->sources.path[source]);
        if (!extents[source].has_work)
            continue;
        last_start = max_i64(last_start, extents[source].start);
        first_end = min_i64(first_end, extents[source].end);
        all_name_ranks &= rank_in_file_name(path) != UNKNOWN;
        path += starts_with(path, folder) ? strlen(folder) : 0;
        if (runs++ < MOST_LISTED)
            text_format(&names, "%s%s", runs > 1 ? ", " : "", path + (*path == '/'));
    }
    if (runs < 2 || all_name_ranks || (!share_a_gpu && last_start < first_end))
        return true;
    return error_set(error,
                     "%s holds %lld runs; name one of them (or all, if they are the ranks of one "
                     "job): %s%s",
                     folder, (long long)runs, text_string(&names), runs > MOST_LISTED ? ", …" : "");
}
