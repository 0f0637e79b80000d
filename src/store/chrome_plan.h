// What a Chrome export holds, and where: its host events, one clock, and ids for the tracks.
#pragma once

#include "base/map.h"
#include "link/selection.h"

// A track of one stream. Viewers can only nest slices, so work that overlaps takes another lane.
struct lane {
    row_id stream;
    size_t position; // among the stream's lanes
    int64_t tid, busy_until;
};

// A frame can start outside an annotation and end inside it, as that of `__enter__` does. Viewers
// would drop one of the two, so the frame is cut there.
struct frame_cut {
    row_id frame;
    int64_t time;
};

struct chrome_plan {
    bool *has_call, *has_range, *has_allocation, *has_thread; // by row

    int64_t *shift;    // by source: added to its times; UNKNOWN for telemetry on another clock
    int64_t base_time; // of the export's time 0, since 1970; UNKNOWN unless all sources share it

    int64_t *pid;    // by process; UNKNOWN for one that has no events here
    int64_t *tid;    // by thread
    int64_t *number; // by device: distinct in the file; UNKNOWN for one that has no events here
    bool renumbers_devices;

    VEC(struct frame_cut) cuts; // by frame, then time

    VEC(struct lane) lanes;
    uint32_t *lane_of; // by position in the selection
};

void chrome_plan_make(struct chrome_plan *plan, const struct selection *selection);
void chrome_plan_free(struct chrome_plan *plan);

// Above any pid of Linux.
static inline int64_t device_pid(row_id device) {
    return INT64_C(9000000) + device;
}
