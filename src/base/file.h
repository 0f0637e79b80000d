// Paths, folders, and output that appears whole or not at all.
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

bool path_exists(const char *path);
bool path_is_folder(const char *path);
// UNKNOWN unless it is a regular file.
int64_t written_bytes(const char *path);
// The part after the last slash.
const char *path_name(const char *path);
// The part before the last slash, or ".". The caller frees it.
char *path_folder(const char *path);
// Absolute and without links, or NULL if it does not exist. The caller frees it.
char *path_resolve(const char *path);
// The length of a path without a final ".gz" or ".zst".
size_t plain_name_length(const char *path);
// Whether that much of the path ends with `suffix`, in any letter case.
bool plain_name_ends_with(const char *path, const char *suffix);
// Adds the paths of a folder's entries, sorted by name, without the hidden ones.
bool list_folder(const char *path, struct arena *arena, word_list *paths, struct error *error);
// The same for those whose paths start with `prefix`. Asking for each rank of a large folder in
// turn lists it only once.
bool list_with_prefix(const char *prefix, struct arena *arena, word_list *paths,
                      struct error *error);
// Creates $XDG_CACHE_HOME/gpuscope/`name`, private to the user. The caller frees the path.
char *cache_folder(const char *name, struct error *error);
// Writes all of it, or fails with errno set.
bool write_all(int descriptor, const void *bytes, size_t length);

// Fails with errno set if this or any earlier write to the stream failed. Call it right after the
// writing, while errno still holds the cause. A reader of standard output may leave, as `head`
// does.
bool flush_all(FILE *stream);

// A file that is written under a temporary name and renamed once it is complete.
// A target that is no regular file, such as /dev/stdout or a pipe, is written directly.
struct output_file {
    FILE *stream;         // write here, or
    char *temporary_path; // let a library or a child write here (NULL if written directly)
    char *path;
};

bool output_open(struct output_file *file, const char *path, struct error *error);
// Puts the file in place. Whether or not that works, the file is closed.
bool output_commit(struct output_file *file, struct error *error);
// Removes a file that was not committed. Harmless after output_commit, and on a zeroed struct.
void output_discard(struct output_file *file);
