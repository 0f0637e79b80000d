// Turns what readers recorded into a profile that can be asked questions.
#pragma once

#include "base/error.h"
#include "model/profile.h"

// For a profile of one source, once: orders its rows, fills the links between them, and counts
// what looks wrong. `parts` are those that were read.
void profile_link(struct profile *profile, unsigned parts, unsigned threads);

// After linking: fails if times that are each usable are impossible together.
bool check_limits(const struct profile *profile, struct error *error);

// After linking or absorbing: numbers the ranks, and rebuilds the `kernels` set.
void profile_index(struct profile *profile);

// The stages of those two, a file each.
void link_ranges(struct profile *profile, unsigned threads);
void link_steps(struct profile *profile, unsigned parts);
void adopt_devices(struct profile *profile);
void classify_calls(struct profile *profile);
void link_correlations(struct profile *profile);
void check_health(struct profile *profile, unsigned parts);
// `first_position` counts the processes with GPU work in a job's earlier files.
void assign_ranks(struct profile *profile, int64_t first_position);
void index_kernels(struct profile *profile);

// The number in a name such as "rank-3.json" or "worker3.pt.trace.json", or UNKNOWN.
int64_t rank_in_file_name(const char *path);
// By process, once ranks are assigned. The caller frees it.
bool *processes_with_work(const struct profile *profile);
// Whether neither its metadata nor its file's name gives the rank of a process.
bool rank_is_a_position(const struct profile *profile, row_id process, const bool *has_work);
