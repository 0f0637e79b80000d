// One pass over a job's files: each is read, reduced to an aggregate and freed.
#pragma once

#include "analysis/aggregate/shared.h"
#include "engine/request.h"
#include "link/link.h"

struct pass_file {
    const char *path;
    size_t index, leader; // among the job's files: its own, and that of its timeline's first
    int64_t bytes;        // of that timeline
    struct numbering numbering;
    bool in_folder, wants_detail;
    bool is_guess; // it has not been read before, so it may be no window or rank at all
};

// In a pass's `names`: the list's `origins`.
GROUP(origins_file, TEXTS(path));

enum pass_purpose {
    PASS_CONTENTS, // every pass notes those
    PASS_NAMES,    // it fills `names`, which PASS_ANSWER goes by
    PASS_ANSWER,
};

struct pass {
    // The windows of a timeline stand together. The largest come first, so that no worker is left
    // with a long tail.
    VEC(struct pass_file) files;
    enum pass_purpose purpose;
    struct aggregate contents, names, answer;
};

static inline struct aggregate *pass_result(struct pass *pass) {
    return pass->purpose == PASS_NAMES ? &pass->names : &pass->answer;
}

// Reads the files on this machine's cores.
void pass_run(const struct request *request, struct pass *pass);
void pass_free(struct pass *pass);

// The verb's own `reduce`, with the losses.
void reduce_selection(const struct request *request, const struct selection *selection,
                      struct aggregate *aggregate);
// Gives an indexed profile the job's kernels and short names, as if all ranks were loaded.
// shorten_kernel_names comes first.
void adopt_kernel_names(struct profile *profile, kernel_name_list names);
