#include "read/stated_totals.h"

#include "model/schema.h"

static int64_t if_usable(int64_t duration) {
    return is_usable_time(0, duration) ? duration : UNKNOWN;
}

// They are laid end to end, which keeps their order.
row_id add_stated_total(struct profile *profile, row_id stream, struct stated_total stated) {
    struct work *work = &profile->work;
    struct work_spreads *spreads = &profile->work_spreads;
    int64_t now = work->count ? work->end[work->count - 1] : 0;
    if (stated.count <= 0 || stated.count >= LONGEST_DURATION || !is_usable_time(now, stated.total))
        return NO_ROW;
    row_id row = add_row(profile, work);
    work->start[row] = now;
    work->end[row] = now + stated.total;
    work->stream[row] = stream;
    set_rare(profile, work, repeats, row, stated.count);
    if (if_usable(stated.shortest) != UNKNOWN && if_usable(stated.longest) != UNKNOWN) {
        row_id spread = add_row(profile, work_spreads);
        spreads->work[spread] = row;
        spreads->shortest[spread] = stated.shortest;
        spreads->median[spread] = if_usable(stated.median);
        spreads->longest[spread] = stated.longest;
    }
    return row;
}

void settle_timing(struct profile *profile) {
    OWNED row_id *timed = allocate(profile->work.count, sizeof *timed);
    size_t count = 0;
    for (row_id row = 0; row < profile->work.count; row++)
        if (rare_at(profile->work.repeats, row) == UNKNOWN)
            timed[count++] = row;
    bool has_only_totals = count == 0 && profile->work.count > 0;
    profile->sources.timing[0] = has_only_totals ? TIMING_TOTALS : TIMING_TIMELINE;
    if (!has_only_totals && count < profile->work.count) {
        set_clear(profile, SET_work_spreads);
        set_keep(profile, SET_work, timed, count, 1);
    }
}
