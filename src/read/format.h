// A capture format: how to recognise it by content, and how to read it into the model.
#pragma once

#include "model/profile.h"
#include "read/input.h"

struct read_options {
    unsigned parts;     // enum part; a reader may skip the others
    unsigned threads;   // at least 1
    const char *nsys;   // the program that converts .nsys-rep files, or NULL to look for one
    size_t chunk_bytes; // how much text a thread takes at a time, or 0 for the tuned size
    // Called now and then with the share done, or a negative one if that is unknown, and at the end
    // with no path. May be NULL.
    void (*progress)(const char *path, double done);
};

struct format {
    const char *name; // for people: "PyTorch trace"
    // Looks at the head, or at a database's tables. Must not read from the stream.
    bool (*recognize)(struct input *input);
    // Fills an otherwise empty profile, in which row 0 of `sources` has the path and the format.
    // It sets that row's timing. Linking follows, and the path is put before any error.
    bool (*read)(struct input *input, const struct read_options *options, struct profile *profile,
                 struct error *error);
    // Optional, where `read` takes in a whole set of files given any one: a name that all files
    // of the set share, so that the set is read once. The caller frees it.
    char *(*set_name)(struct input *input);
    // Optional: the rank that the head states, or UNKNOWN. It spares reading a job's other ranks.
    int64_t (*stated_rank)(const struct input *input);
};

// What a file of some format is, beside other files.
enum format_role {
    ROLE_LAYER, // it adds to a timeline, or stands alone
    ROLE_BUILD, // it describes compiled kernels, not a run
    ROLE_RANK,  // a timeline: several are the ranks of a job
    ROLE_RUN,   // a timeline that may lie beside those of earlier runs
};

enum format_role format_role(const struct format *format);

#define UNKNOWN_FORMAT "not a capture that gpuscope knows"

// NULL for a file that we cannot read, with an error that says what it is instead.
const struct format *find_format(struct input *input, struct error *error);

// Reads one capture into an empty profile, which the caller frees even after a failure.
bool read_input(const struct format *format, struct input *input,
                const struct read_options *options, struct profile *profile, struct error *error);

// What a file is that no format claims, such as "a Git LFS pointer…", or NULL if that is unclear.
const char *describe_foreign(struct input *input);
