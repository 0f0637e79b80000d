// Which of a job's files holds which rank, and which of them are to be read.
//
// Only reading a file tells its ranks. So a pass over the files starts from what is likely, notes
// what it meets, and is repeated in the rare case that this was wrong:
//
//     do { read each file that is_due(), calling note_contents() } while (!job_files_settle(...));
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "engine/capture_list.h"
#include "link/selection.h"

struct rank_file {
    const struct capture_file *capture;
    int64_t position; // how many processes with GPU work the files before it hold
    bool is_wanted, was_read;
    const char *problem;             // why it cannot be read
    const struct rank_file *repeats; // an earlier file that holds one of its ranks
    int_list ranks;
    int64_t working_processes, world_size;
    bool goes_by_position; // a rank is stated neither in it nor in its name
};

struct job_files {
    VEC(struct rank_file) files; // by name
    const number_set *wanted_ranks;
    bool is_surveying; // this pass only serves to learn the ranks and the names
    struct arena arena;
};

void job_files_make(struct job_files *job, const struct capture_list *list,
                    const number_set *wanted_ranks, bool must_survey);
void job_files_free(struct job_files *job);

static inline bool is_due(const struct rank_file *file) {
    return file->is_wanted && !file->problem && !file->repeats;
}

// Notes what the file with this index holds, or with no `profile` why it could not be read.
void note_contents(struct aggregate *contents, size_t index, const struct profile *profile,
                   const struct error *failure);
// Takes in, and empties, the contents of a pass. Returns whether that pass read the right files
// with the right positions; if not, they are ready for another.
bool job_files_settle(struct job_files *job, struct aggregate *contents);

// Of settled files: adds a loss for each rank that is damaged, repeated or missing.
// Fails if the files are no job, or if none can be read.
bool job_files_report(const struct job_files *job, struct profile *profile, struct error *error);
