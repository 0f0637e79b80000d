// One pass over a job's files: each is read, reduced to an aggregate and freed.
#pragma once

#include "analysis/aggregate/shared.h"
#include "engine/request.h"

struct pass_file {
    const char *path;
    size_t index; // among the job's files
    int64_t position, bytes;
    bool in_folder;
};

struct pass {
    VEC(struct pass_file) files; // largest first, so that no worker is left with a long tail
    bool is_survey;              // it fills `names`, which any other pass goes by
    struct aggregate contents, names, answer;
};

// Reads the files on this machine's cores.
void pass_run(const struct request *request, struct pass *pass);
void pass_free(struct pass *pass);

// The verb's own `reduce`, with the losses.
void reduce_selection(const struct request *request, const struct selection *selection,
                      struct aggregate *aggregate);
// Gives an indexed profile the job's kernels and short names, as if all ranks were loaded.
// shorten_kernel_names comes first.
void adopt_kernel_names(struct profile *profile, kernel_name_list names);
