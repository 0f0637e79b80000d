#include "link/time_split.h"

#include "link/unrecorded.h"

struct time_split split_time(const struct selection *selection, const row_id *rows, size_t count) {
    const struct work *work = &selection->profile->work;
    if (count == 0)
        return (struct time_split){0};
    // Each covers its own class of work and those before it.
    struct coverage up_to[] = {NO_COVERAGE, NO_COVERAGE, NO_COVERAGE};
    for (size_t i = 0; i < count; i++)
        for (size_t level = work_class(selection, rows[i]); level < COUNT_OF(up_to); level++)
            coverage_add(&up_to[level], work->start[rows[i]], work->end[rows[i]]);
    struct time_split split = {.start = work->start[rows[0]],
                               .busy = up_to[CLASS_TRANSFER].total,
                               .compute = up_to[CLASS_COMPUTE].total};
    const struct profile *profile = selection->profile;
    int64_t end = up_to[CLASS_TRANSFER].reach;
    split.span = end - split.start -
                 unrecorded_time(profile, work_device(profile, rows[0]), split.start, end);
    split.idle = split.span - split.busy;
    split.exposed_comm = up_to[CLASS_COMMUNICATION].total - split.compute;
    split.exposed_transfer = split.busy - up_to[CLASS_COMMUNICATION].total;
    return split;
}

struct time_split split_device(const struct selection *selection, row_id device) {
    size_t first = selection->device_start[device];
    size_t count = selection->device_start[device + 1] - first;
    return split_time(selection, count ? selection->work.items + first : NULL, count);
}
