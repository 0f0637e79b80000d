#include "link/unrecorded.h"

#include "base/number.h"
#include "link/link.h"
#include "link/steps.h"
#include "model/registry.h"
#include "model/schema.h"

struct rough {
    int64_t start, end;
    bool is_lost;
};

// `rough` is in start order. What reaches past the last work is kept too.
static void mark_gaps(struct profile *profile, row_id device, const struct rough *rough,
                      size_t count) {
    const struct work *work = &profile->work;
    row_id row = work_before_device(profile, device), end = work_before_device(profile, device + 1);
    int64_t reach = INT64_MIN, lost_until = INT64_MIN, paused_until = INT64_MIN;
    for (size_t next = 0; row < end; row++) {
        reach = max_i64(reach, work->end[row]);
        int64_t until = row + 1 < end ? work->start[row + 1] : INT64_MAX;
        for (; next < count && rough[next].start < until; next++) {
            int64_t *latest = rough[next].is_lost ? &lost_until : &paused_until;
            *latest = max_i64(*latest, rough[next].end);
        }
        int64_t latest = max_i64(lost_until, paused_until);
        if (latest > reach)
            add_unrecorded(profile, device, reach, row + 1 < end ? until : latest,
                           paused_until <= reach);
    }
}

void settle_unrecorded(struct profile *profile) {
    const struct unrecorded *set = &profile->unrecorded;
    size_t count = set->count;
    OWNED row_id *order =
        order_by_group(count, set->device, profile->devices.count, set->start, NULL);
    OWNED row_id *device = NEW(row_id, count);
    OWNED struct rough *rough = NEW(struct rough, count);
    for (size_t i = 0; i < count; i++) {
        device[i] = set->device[order[i]];
        rough[i] = (struct rough){set->start[order[i]], set->end[order[i]], set->is_lost[order[i]]};
    }
    set_clear(profile, SET_unrecorded);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && device[end] == device[first])
            end++;
        mark_gaps(profile, device[first], rough + first, end - first);
    }
}

bool pauses_between(const struct profile *profile, row_id process, int64_t start, int64_t end) {
    const struct unrecorded *gaps = &profile->unrecorded;
    for (row_id first = 0; first < gaps->count;
         first = unrecorded_after(profile, gaps->device[first], INT64_MAX)) {
        row_id device = gaps->device[first], row = unrecorded_after(profile, device, start);
        if (profile->devices.process[device] == process && row < gaps->count &&
            gaps->device[row] == device && gaps->start[row] < end && !gaps->is_lost[row])
            return true;
    }
    return false;
}

void note_windows(struct profile *profile) {
    const struct unrecorded *set = &profile->unrecorded;
    int64_t windows = profile->sources.windows[0], pauses = 0;
    for (row_id row = 0; row < set->count && set->device[row] == set->device[0]; row++)
        add_to(&pauses, set->is_lost[row] ? 0 : set->end[row] - set->start[row]);
    profile_loss(profile, LOSS_NOTE, 0, "windows", windows > 1 ? windows : 0,
                 "%s windows are one timeline. Nothing was recorded in the %s between them, which "
                 "is no part of the span or of idle time.",
                 show_count(windows).text, show_duration(pauses).text);
}

void end_steps_with_windows(struct profile *profile) {
    const struct unrecorded *set = &profile->unrecorded;
    struct steps *steps = &profile->steps;
    for (row_id row = 0; row < set->count; row++) {
        row_id process = profile->devices.process[set->device[row]];
        row_id step =
            step_at(profile, process, set->start[row] + (set->end[row] - set->start[row]) / 2);
        if (set->is_lost[row] || step == NO_ROW || steps->basis[step] == STEPS_RECORDED)
            continue;
        int64_t own_end = steps->range[step] == NO_ROW ? steps->start[step]
                                                       : profile->ranges.end[steps->range[step]];
        steps->end[step] = min_i64(steps->end[step], max_i64(own_end, set->start[row]));
    }
}
