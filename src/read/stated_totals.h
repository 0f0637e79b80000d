// Tables that state a kernel's launches only as a count and a total.
#pragma once

#include "model/profile.h"

// Any but the first two may be UNKNOWN.
struct stated_total {
    int64_t count, total, shortest, median, longest;
};

// Adds a row of work that stands for them, or gives NO_ROW if the figures are of no use.
// The totals of one device must come together.
row_id add_stated_total(struct profile *profile, row_id stream, struct stated_total stated);

// Sets the source's timing. Where the file lists its launches too, the totals are dropped.
void settle_timing(struct profile *profile);
