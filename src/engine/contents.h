// What a file holds, in brief: all that is needed to tell what it is beside other files.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "model/profile.h"

// What else is read of a file that is not plainly a rank of its own.
#define DETAIL_PARTS (PARTS_HOST | PART_COUNTERS)

enum { SAMPLED_LAUNCHES = 12, MARKED_LAUNCHES = 48 };

// The work of one process on one GPU.
struct track {
    int64_t process; // its place among the file's processes with GPU work
    int64_t pid, stated_rank, gpu;
    int64_t epoch; // add it to a time here to compare that with another file's
    int64_t start, end, work, kernels, kernel_time;
    struct {
        int64_t start, duration;
    } samples[SAMPLED_LAUNCHES]; // its first kernels
    // The least hashes of its kernels' times, rising. Any part of it has those that it can.
    uint64_t marks[MARKED_LAUNCHES];
};

// The launches that ran under a counter collector.
struct measured_run {
    int64_t launches, pid;
    uint64_t program; // a hash of which kernels ran on which GPU
    struct {
        int64_t blocks, duration;
    } samples[SAMPLED_LAUNCHES];
};

struct int_range {
    int64_t first, last; // UNKNOWN if there are none
};

struct holdings {
    enum timing timing;
    bool has_detail, was_reduced, stands_beside_runs;
    int64_t sources, windows, processes, host, recording, world_size, named_rank;
    int64_t work, kernels, kernel_time;
    struct int_range work_time, lifetime; // with the epoch
    struct measured_run measured;
    // With detail only.
    int64_t calls, captured_launches, replays;
    struct int_range ids, steps;
};

// `problem` says why it cannot be read. The loss is what may have cost it all of its GPU work.
GROUP(file_contents, NUMBERS(index), TEXTS(problem, loss_code, loss), KEPT(struct holdings, holds),
      LIST(struct track, tracks), LIST(uint64_t, metrics));

// For a linked profile that was read with `parts`.
struct file_contents *note_contents(struct aggregate *contents, size_t index,
                                    const struct profile *profile, unsigned parts);

// Whether its times are dates, and so can be compared with those of another machine.
static inline bool is_dated(const struct holdings *holds) {
    const int64_t year_2001 = INT64_C(1000000000000000000);
    return holds->work_time.first > year_2001;
}

// Whether two facts, either of which may be UNKNOWN, can be the same.
static inline bool may_equal(int64_t a, int64_t b) {
    return a == b || a == UNKNOWN || b == UNKNOWN;
}

struct mark_counts {
    int shared;
    int lacking; // marks of `part` whose kernels `whole` surely has not
};
struct mark_counts compare_marks(const struct track *part, const struct track *whole);
// Whether they hold one process on one GPU, at different times.
bool are_windows(const struct file_contents *a, const struct file_contents *b);
