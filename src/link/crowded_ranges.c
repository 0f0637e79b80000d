// A program that never closes its ranges, or opens one for each request, has thousands open at each
// launch. So that no walk over them costs ranges times launches, `below` then leads past the middle
// of the stack. `parent` stays whole.
#include "base/number.h"
#include "link/link.h"
#include "link/seek.h"

// What is kept at each end of a stack. Python's frames nest deeper than regions do.
enum { KEPT = 256, REGION_WEIGHT = 8 };

static int32_t weight_of(const struct ranges *ranges, row_id row) {
    return ranges->kind[row] == RANGE_REGION ? REGION_WEIGHT : 1;
}

// By range: the weight of those that are open at its start, with its own. The caller frees it.
static int64_t *weigh_open_ranges(const struct ranges *ranges) {
    int64_t *open = NEW(int64_t, ranges->count + 1UL);
    for (row_id row = 0; row < ranges->count; row++) {
        row_id after = rows_before(ranges, row, ranges->thread[row], ranges->end[row]);
        open[row] += (row ? open[row - 1] : 0) + weight_of(ranges, row);
        open[after > row ? after : row + 1] -= weight_of(ranges, row);
    }
    return open;
}

void shorten_crowded_stacks(struct profile *profile) {
    struct ranges *ranges = &profile->ranges;
    OWNED uint16_t *above = NEW(uint16_t, ranges->count); // the heaviest stack on it, up to a limit
    bool may_be_crowded = false;
    for (row_id row = ranges->count; row-- > 0;) {
        int32_t height = (int32_t)min_i64(above[row] + weight_of(ranges, row), 2 * KEPT + 1);
        if (ranges->below[row] != NO_ROW && above[ranges->below[row]] < height)
            above[ranges->below[row]] = (uint16_t)height;
        may_be_crowded |= height > 2 * KEPT;
    }
    if (!may_be_crowded)
        return;
    OWNED int64_t *open = weigh_open_ranges(ranges);
    OWNED row_id *outer = NEW(row_id, ranges->count); // the nearest around it that is kept
    int64_t passed = 0;
    for (row_id row = 0; row < ranges->count; row++) {
        row_id parent = ranges->parent[row];
        outer[row] = parent == NO_ROW || open[parent] <= KEPT ? parent : outer[parent];
        if (open[row] > KEPT && above[row] > KEPT && ranges->below[row] != outer[row]) {
            ranges->below[row] = outer[row];
            passed++;
        }
    }
    if (!profile_has_loss(profile, "crowded_ranges"))
        profile_loss(profile, LOSS_WARNING, PARTS_HOST, "crowded_ranges", passed,
                     "%s %s while dozens stay open, as when they are never closed: there, stacks "
                     "and paths keep only the outermost and the innermost (`regions` and --region "
                     "count all)",
                     show_count(passed).text, plural(passed, "range starts", "ranges start"));
}
