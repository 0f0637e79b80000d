// Saved profiles: all layers of a profile as one versioned SQLite file.
// docs/sql.md describes the file.
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "model/profile.h"

// Saves a profile that was loaded with PARTS_ALL. An earlier file at `path` is replaced only once
// the new one is complete.
bool save_profile(const struct profile *profile, const char *path, struct error *error);

// Whether a file that starts with these bytes is a saved profile, of any version.
bool is_saved_profile(const char *head, size_t length);
// Reads `parts` into an empty profile, which the caller frees even after a failure.
// It comes out linked; profile_index is still to be called.
bool read_saved_profile(sqlite3 *database, unsigned parts, unsigned threads,
                        struct profile *profile, struct error *error);
// Its last stage, for columns that have passed check_recorded_columns.
void relink_saved_profile(struct profile *profile, unsigned parts, unsigned threads);
