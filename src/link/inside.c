#include "link/inside.h"

static row_id later_of(const struct ranges *ranges, row_id known, row_id row) {
    return known == NO_ROW || ranges->end[row] > ranges->end[known] ? row : known;
}

struct chosen_ranges *choose_ranges(const struct profile *profile, unsigned kinds,
                                    const bool *names) {
    const struct ranges *ranges = &profile->ranges;
    struct chosen_ranges *chosen = NEW(struct chosen_ranges, ranges->count);
    for (row_id row = 0; row < ranges->count; row++) {
        bool goes_on = row > 0 && ranges->thread[row] == ranges->thread[row - 1];
        chosen[row] = goes_on ? chosen[row - 1] : (struct chosen_ranges){NO_ROW, NO_ROW};
        if (!(kinds >> ranges->kind[row] & 1) || !names[ranges->name[row]])
            continue;
        chosen[row].any = later_of(ranges, chosen[row].any, row);
        if (ranges->kind[row] == RANGE_REGION)
            chosen[row].region = later_of(ranges, chosen[row].region, row);
    }
    return chosen;
}

bool is_inside(const struct profile *profile, struct place place,
               const struct chosen_ranges *chosen) {
    for (bool is_own = true; place.thread != NO_ROW; is_own = false) {
        row_id range = place.range == NO_ROW ? NO_ROW
                       : is_own              ? chosen[place.range].any
                                             : chosen[place.range].region;
        if (range != NO_ROW && profile->ranges.end[range] > place.time)
            return true;
        place = outer_place(profile, place);
    }
    return false;
}
