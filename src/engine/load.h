// From the paths on a command line to one profile.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "engine/capture_list.h"
#include "engine/request.h"

// Reads files and folders, which must be of one run, into `profile`. That may hold earlier layers,
// and the caller frees it even after a failure.
bool load_captures(const char *const *paths, size_t count, const struct request *request,
                   unsigned parts, struct profile *profile, struct error *error);
// The same, for captures that were found already.
bool load_listed(struct capture_list *list, const struct request *request, unsigned parts,
                 struct profile *profile, struct error *error);

// Reads and links one opened file into an empty profile.
bool load_file(struct input *input, const struct request *request, unsigned parts,
               struct profile *profile, struct error *error);
// Opens it first. `in_folder` says that the user named its folder, not the file.
bool load_path(const char *path, bool in_folder, const struct request *request, unsigned parts,
               struct profile *profile, struct error *error);

// Recognises, reads, links and indexes a capture in memory: the entry for tests and fuzzers.
bool read_memory(const void *bytes, size_t length, const struct read_options *options,
                 struct profile *profile, struct error *error);
