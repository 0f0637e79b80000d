// The blocks of kernels that repeat inside a pass, with what each of their parts takes. A pass is a
// step's work on one device, or all of a device's work if there are no steps.
#pragma once

#include "base/map.h"
#include "link/selection.h"

// One place in a block, or one kernel that runs during it without having a place.
struct block_part {
    row_id kernel;
    size_t place; // its own, or the one before which it was first seen
    row_list work;
    int_list gaps; // since the kernel before it in the block ended
    int64_t time, exposed;
};

struct block {
    enum phase phase;
    size_t repeats, length;
    VEC(struct block_part) parts; // `length` in order, then those without a place
    struct map placeless;         // from a kernel to its part
    int_list tokens;              // by pass
    // By pass and then repeat: from the end of the repeat before, and its own stream's kernel time.
    int_list periods, kernel_times;
    int64_t *time_at;   // by repeat and then place, over all passes
    row_id *first_pass; // likewise: rows of work, or NO_ROW
    int64_t time, gap;  // of all parts, and between those with a place
    int64_t communication, exposed;
};

struct block_list {
    VEC(struct block) blocks; // by falling time
    int64_t kernel_time;      // of the whole selection
};

// Needs PARTS_HOST. Start one as `SCOPED(block_list_free) struct block_list list = {0};`.
void find_blocks(const struct selection *selection, struct block_list *list);
void block_list_free(struct block_list *list);
