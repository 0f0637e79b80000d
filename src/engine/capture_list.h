// From the paths on a command line to the files that may be read. roles.h decides what each is.
#pragma once

#include "engine/contents.h"
#include "link/link.h"
#include "read/format.h"

enum file_role {
    FILE_RANK,      // the first file, by name, of one or more ranks' timeline
    FILE_WINDOW,    // another time of the ranks of its `owner`
    FILE_LAYER,     // it adds to the timelines, or stands alone
    FILE_PASS,      // more counters for the launches of its `owner`
    FILE_ORIGINS,   // the capture of graphs that other files replay
    FILE_COPY,      // its `owner` holds all that it does
    FILE_BYSTANDER, // no GPU work, beside files that have some
    FILE_REPEAT,    // other work for the rank and the time of its `owner`
    FILE_UNREAD,
};

struct capture_file {
    const char *path;
    const char *folder; // the one that the user named, or NULL if they named the file
    int64_t bytes;

    // What its head and its name say.
    const struct format *format; // NULL for a saved profile, and where that is not known yet
    bool may_be_timeline, is_pipe;
    bool is_passed_over;   // it lies below a folder that has timelines of its own
    bool is_graph_capture; // by the name of its folder
    int64_t named_rank;    // from its path, or UNKNOWN
    int64_t likely_rank;   // from its head, or else that; only reading it makes sure
    const char *problem;   // why it cannot be read
    const char *original;  // the path of a file that makes reading this one needless

    const struct file_contents *contents; // NULL until it has been read

    // What decide_roles makes of all that.
    enum file_role role;
    const struct capture_file *owner;
    struct numbering numbering; // of a FILE_RANK
    bool needs_detail;
};

// A process with GPU work, in all of its windows.
struct job_rank {
    int64_t rank, stated_rank, pid;
};

// One FILE_RANK, with its windows.
struct timeline {
    VEC(struct capture_file *) files;
    VEC(struct job_rank) ranks;
    struct int_range lifetime;
};

// A zeroed one is empty.
struct capture_list {
    VEC(struct capture_file) files;
    VEC(struct timeline) timelines; // by name
    word_list origins;              // the paths of the FILE_ORIGINS
    bool has_layers, has_pipes, has_replicas;
    VEC(struct aggregate *) readings; // which own the contents
    struct arena arena;
};

// In a folder, files that do not look like captures are left out; a file named by the user must be
// one, or be named like the ranks beside it. The roles that it gives are guesses.
// `when_none` words the error for a folder without a capture, and may be NULL.
bool find_captures(const char *const *paths, size_t count, const char *when_none,
                   struct capture_list *list, struct error *error);
void capture_list_free(struct capture_list *list);

// Moves what was noted of some of its files into the list.
void take_contents(struct capture_list *list, struct aggregate *contents);
void forget_timelines(struct capture_list *list);
// As the user would say it: without the folder that they named.
const char *short_path(const struct capture_file *file);
