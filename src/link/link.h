// Turns what readers recorded into a profile that can be asked questions.
#pragma once

#include "base/error.h"
#include "base/sort.h"
#include "model/profile.h"

// For a profile of one source, once: orders its rows, fills the links between them, and counts
// what looks wrong. `parts` are those that were read.
void profile_link(struct profile *profile, unsigned parts, unsigned threads);

// For a profile that was linked before: derives again all that needs no file on its own.
void profile_relink(struct profile *profile, unsigned parts, unsigned threads);

// After linking: fails if times that are each usable are impossible together.
bool check_limits(const struct profile *profile, struct error *error);

// After linking or absorbing: numbers the ranks, and rebuilds the `kernels` set.
void profile_index(struct profile *profile);

// The stages of those two, a file each.
void order_events(struct profile *profile, unsigned threads);
void nest_ranges(struct profile *profile);
void tie_backward_to_forward(struct profile *profile);
void shorten_crowded_stacks(struct profile *profile);
void place_in_ranges(struct profile *profile, unsigned threads);
void add_recorded_steps(struct profile *profile);
void link_steps(struct profile *profile, unsigned threads);
void adopt_devices(struct profile *profile);
void classify_calls(struct profile *profile);
void link_correlations(struct profile *profile, unsigned threads);
void check_health(struct profile *profile, unsigned parts);
void find_lost_work(struct profile *profile);
void assign_ranks(struct profile *profile, int64_t first_position);
void index_kernels(struct profile *profile);

// The number in a name such as "rank-3.json" or "worker3.pt.trace.json", or UNKNOWN.
int64_t rank_in_file_name(const char *path);
int64_t named_rank(const struct profile *profile, row_id source);
// In the order of their positions. The caller frees it.
row_list processes_with_work(const struct profile *profile);

// How the processes of one of a job's timelines get their ranks.
struct numbering {
    int64_t named_rank;  // or UNKNOWN
    int64_t position;    // how many processes with GPU work come before them
    bool is_by_position; // whatever they state
};

// For the `index`th of `count` processes with GPU work.
int64_t rank_by(struct numbering numbering, int64_t stated_rank, size_t index, size_t count);
// Gives them ranks that stay, whatever else is loaded.
void fix_ranks(struct profile *profile, struct numbering numbering);

// The first row of work on this device or a later one.
static inline row_id work_before_device(const struct profile *profile, row_id device) {
    return (row_id)PARTITION_POINT(i, 0, profile->work.count, work_device(profile, i) < device);
}
