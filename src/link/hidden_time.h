// How much of a copy or a collective ran while its device computed.
#pragma once

#include "base/busy_line.h"
#include "link/time_split.h"

// Start one as `SCOPED(hiding_free) struct hiding hiding = {selection};`.
struct hiding {
    const struct selection *selection;
    busy_line compute;    // of one device
    struct row_span rows; // that device's
    size_t cursor;
};

// All compute hides it, whether or not that passes the filters. Ask device by device.
static inline int64_t hidden_time(struct hiding *hiding, row_id row) {
    const struct profile *profile = hiding->selection->profile;
    const struct work *work = &profile->work;
    if (row < hiding->rows.first || row >= hiding->rows.end) {
        row_id device = work_device(profile, row);
        row_id next = PARTITION_POINT(i, 0, row, work_device(profile, i) < device);
        hiding->rows.first = next;
        hiding->compute.count = hiding->cursor = 0;
        for (; next < work->count && work_device(profile, next) == device; next++)
            if (work_class(hiding->selection, next) == CLASS_COMPUTE)
                busy_line_add(&hiding->compute, work->start[next], work->end[next]);
        hiding->rows.end = next;
    }
    return covered_between(&hiding->compute, &hiding->cursor, work->start[row], work->end[row]);
}

static inline void hiding_free(struct hiding *hiding) {
    vec_free(&hiding->compute);
}
