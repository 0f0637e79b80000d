// The text of source lines: from the capture, or else from folders that the user names.
#pragma once

#include "model/profile.h"

// Start one as `SCOPED(source_texts_free) struct source_texts texts = {profile, source, folders};`.
struct source_texts {
    const struct profile *profile;
    row_id source;
    word_list folders; // borrowed
    struct string_pool paths;
    VEC(struct source_text) files; // by id - 1
    size_t from_folders, missing;  // of the files that were asked for
    struct arena arena;
};

struct source_text {
    word_list lines;
};

// Without its line ending. NULL if the file or the line is not there.
const char *source_line(struct source_texts *texts, const char *path, int64_t line);
void source_texts_free(struct source_texts *texts);
