// What each file is beside the others. Contents decide, and names are hints.
//
// A file that has not been read is taken for what its head and its name suggest, so an ordinary
// job is read only once. job.c reads what a decision calls for, and asks for a new one.
#pragma once

#include "engine/capture_list.h"
#include "link/selection.h"

// Sets the files' roles and the list's timelines. It marks a file `needs_detail` where more of it
// could change the decision. Fails if the files are of separate runs, unless `is_one_run`.
bool decide_roles(struct capture_list *list, bool is_one_run, struct error *error);

// Of decided roles: lists them in the profile's `files`, and adds a loss for what is left out or
// missing among the `wanted` ranks. Fails if what cannot be read leaves no answer.
bool report_roles(const struct capture_list *list, const number_set *wanted,
                  struct profile *profile, struct error *error);

// Whether they are the timelines of several ranks, and nothing else.
static inline bool is_a_job(const struct capture_list *list) {
    return list->timelines.count > 1 && !list->has_layers && !list->has_pipes;
}

// The stages of decide_roles, a file each.
bool find_copies(struct capture_list *list, struct error *error);
bool find_passes(struct capture_list *list, struct error *error);
void find_timelines(struct capture_list *list);
bool check_one_run(struct capture_list *list, bool is_one_run, struct error *error);
bool number_ranks(struct capture_list *list, struct error *error);

// For them.
typedef VEC(struct capture_file *) file_list;
// Fails with the command that compares the first two. `runs` has one file of each.
bool refuse_runs(const struct capture_list *list, const file_list *runs, const char *evidence,
                 struct error *error);
// How many of the metrics of the one with fewer are in both, from 0 to 1.
double shared_metrics(const struct file_contents *a, const struct file_contents *b);
// The rank that its metadata or its file's name gives a process, or UNKNOWN.
int64_t given_rank_of(const struct timeline *timeline, const struct job_rank *process);
// A number that is equal for the files, all read, that may hold one process. Few others share it.
struct process_keys {
    bool by_rank, by_pid;
    bool by_start; // among many files with no pids, only whole copies are looked for
};
struct process_keys choose_process_keys(const file_list *files);
static inline uint64_t process_key(struct process_keys keys, const struct track *track) {
    return (uint64_t)(keys.by_rank    ? track->stated_rank
                      : keys.by_pid   ? track->pid
                      : keys.by_start ? track->epoch + track->start
                                      : 0);
}

static inline void give_role(struct capture_file *file, enum file_role role,
                             struct capture_file *owner) {
    file->role = role;
    file->owner = owner;
    file->needs_detail = true;
    if (owner)
        owner->needs_detail = true;
}
