// A capture format: how to recognise it by content, and how to read it into the model.
//
// engine/roles.h decides what a file is beside others from what its reader puts in the model. So
// fill in these wherever the file has them, whichever parts are asked for:
//   sources.timing       with no work and no TIMING_TIMELINE, it is a layer
//   sources.base_time    makes its times dates; runs at other times are refused
//   sources.host         see source_set_host; and world_size
//   processes.pid        the real one, or none; one pid at two times is two windows of a rank
//   processes.stated_rank
// A copy is known by the times of its first kernels on each GPU, by its totals, or by the durations
// of its measured launches. Of several, the one with the most GPU work is read; then one that is no
// `is_export`, the one with the most calls or metrics, and the first in format_table.h.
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
    bool is_export;        // it keeps less than the recorder's own format, which may lie beside it
    bool needs_conversion; // by a vendor's tool; it is not read if its export lies beside it
};

// What a file of some format is taken for, until it has been read.
enum format_role {
    ROLE_LAYER, // it adds to a timeline, or stands alone
    ROLE_BUILD, // it describes compiled kernels, not a run
    ROLE_RANK,  // a timeline: several are the ranks of a job
    ROLE_RUN,   // a timeline that may lie beside those of earlier runs
};

enum format_role format_role(const struct format *format);

// In the table of formats. NULL comes last.
size_t format_place(const struct format *format);

// For readers. Only a hash of the name is kept. Does nothing for NULL or "".
void source_set_host(struct profile *profile, const char *name);

#define UNKNOWN_FORMAT "not a capture that gpuscope knows"

// NULL for a file that we cannot read, with an error that says what it is instead.
const struct format *find_format(struct input *input, struct error *error);

// Reads one capture into an empty profile, which the caller frees even after a failure.
bool read_input(const struct format *format, struct input *input,
                const struct read_options *options, struct profile *profile, struct error *error);

// What a file is that no format claims, such as "a Git LFS pointer…", or NULL if that is unclear.
const char *describe_foreign(struct input *input);

// Its head holds that of its first member, which a format would take for its own.
bool is_tar_archive(const struct input *input);
// Whether such a file is an archive, another compression or a stand-in, and so may hold a capture.
bool may_hide_a_capture(struct input *input);
// Whether it is named as a recorder names its captures.
bool has_capture_name(const char *path);
// The length of a path without the suffix of any compression.
size_t unpacked_name_length(const char *path);
