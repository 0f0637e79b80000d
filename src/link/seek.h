// Finding a moment among rows that are ordered by thread, then start: calls or ranges.
#pragma once

#include "base/sort.h"
#include "model/profile.h"

// The number of rows before `time` on a thread, those of earlier threads included. `hint` is a
// row near the answer.
#define rows_before(set, hint, on_thread, time)                                                    \
    ((row_id)PARTITION_POINT_NEAR(                                                                 \
        row_, hint, (set)->count,                                                                  \
        (set)->thread[row_] < (on_thread) ||                                                       \
            ((set)->thread[row_] == (on_thread) && (set)->start[row_] < (time))))
