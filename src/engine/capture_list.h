// From the paths on a command line to the files that will be read.
#pragma once

#include "read/format.h"

struct capture_file {
    const char *path;
    const char *folder; // the one that the user named, or NULL if they named the file
    enum format_role role;
    int64_t bytes;
    int64_t likely_rank; // from its head or its name, or UNKNOWN; only reading it makes sure
    const char *problem; // why it cannot be read, for a rank that is not even recognised
};

// A zeroed one is empty.
struct capture_list {
    VEC(struct capture_file) files;
    size_t ranks; // how many of them have ROLE_RANK; two or more are a job
    struct arena arena;
};

// In a folder, files that are no captures are passed over; a file named by the user must be one.
// Either way, one that is named like the ranks beside it is listed as a rank with a problem.
// `when_none` words the error for a folder without a capture, and may be NULL.
bool find_captures(const char *const *paths, size_t count, const char *when_none,
                   struct capture_list *list, struct error *error);
void capture_list_free(struct capture_list *list);
