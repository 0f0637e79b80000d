#include "analysis/source/source_text.h"

#include "base/file.h"
#include "base/utf8.h"
#include "codec/lines.h"
#include "codec/stream_layer.h"

static void split_lines(struct source_texts *texts, struct byte_stream *stream, word_list *out) {
    SCOPED(lines_free) struct lines lines = {.stream = stream};
    SCOPED(text_free) struct text mended = {0};
    while (lines_next(&lines)) {
        text_truncate(&mended, 0);
        utf8_add_mended(&mended, lines.text, lines.length);
        vec_push(out, arena_string(&texts->arena, text_string(&mended)));
    }
}

static struct byte_stream *open_embedded(const struct source_texts *texts, const char *path) {
    const struct profile *profile = texts->profile;
    const struct source_files *files = &profile->source_files;
    for (row_id row = 0; row < files->count; row++)
        if (files->source[row] == texts->source && files->text[row] &&
            same_text(text_of(profile, files->path[row]), path))
            return stream_from_memory(text_of(profile, files->text[row]),
                                      pool_length(&profile->strings, files->text[row]));
    return NULL;
}

// The longest end of the path that is a file in one of the folders. A capture chooses the path, so
// it may not lead out of them.
static struct byte_stream *open_in_folders(const struct source_texts *texts, const char *path) {
    OWNED char *slashed = format_string("/%s", path);
    for (char *at = slashed; (at = strchr(at, '\\'));)
        *at = '/';
    for (const char *end = slashed; end; end = strchr(end + 1, '/')) {
        VEC_EACH(folder, &texts->folders) {
            OWNED char *whole = format_string("%s%s", *folder, end);
            struct error ignored;
            if (!strstr(end, "/../") && written_bytes(whole) != UNKNOWN)
                return stream_open(whole, &ignored);
        }
    }
    return NULL;
}

const char *source_line(struct source_texts *texts, const char *path, int64_t line) {
    if (!path)
        return NULL;
    size_t index = pool_intern(&texts->paths, path, strlen(path)) - 1;
    if (index == texts->files.count) {
        struct byte_stream *embedded = open_embedded(texts, path),
                           *stream = embedded ?: open_in_folders(texts, path);
        vec_push(&texts->files, (struct source_text){0});
        texts->from_folders += stream && !embedded;
        texts->missing += !stream;
        if (stream) {
            split_lines(texts, stream, &vec_last(&texts->files).lines);
            stream_close(stream);
        }
    }
    const word_list *lines = &texts->files.items[index].lines;
    return line >= 1 && line <= (int64_t)lines->count ? lines->items[line - 1] : NULL;
}

void source_texts_free(struct source_texts *texts) {
    VEC_EACH(file, &texts->files)
        vec_free(&file->lines);
    vec_free(&texts->files);
    pool_free(&texts->paths);
    arena_free(&texts->arena);
}
