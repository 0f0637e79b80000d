// Which files are stage logs. Those of a folder are read together, and must be named *.log.
#include <errno.h>

#include "base/file.h"
#include "codec/lines.h"
#include "read/format.h"
#include "read/stage_log/log.h"

static bool has_log_name(const char *path) {
    return plain_name_ends_with(path, ".log");
}

static bool holds_record(const char *bytes, size_t length) {
    static const char *const tags[] = {"D4R_STAGE ", "D4R_KERNEL_PROFILE"};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (memmem(bytes, length, tags[i], strlen(tags[i])))
            return true;
    return false;
}

// A program may print much else before its first record.
static bool holds_record_further_on(const char *path) {
    struct error ignored;
    SCOPED(lines_free) struct lines lines = {.stream = stream_open(path, &ignored)};
    bool found = false;
    while (lines.stream && !found && lines_next(&lines))
        found = holds_record(lines.text, lines.length);
    stream_close(lines.stream);
    return found;
}

static bool recognize(struct input *input) {
    bool is_log = input->is_file && has_log_name(input->path);
    if (input->in_folder && !is_log)
        return false;
    return holds_record(input->head, input->head_length) ||
           (is_log && stream_progress(input->stream) >= 0 && holds_record_further_on(input->path));
}

static char *set_name(struct input *input) {
    OWNED char *folder = path_folder(input->path);
    return input->in_folder ? format_string("%s/", folder) : NULL;
}

static bool read_log_file(struct log_reader *reader, const char *path, struct error *error) {
    struct byte_stream *stream = stream_open(path, error);
    if (!stream)
        return false;
    bool done = read_log(reader, stream, path_name(path), error);
    if ((errno = stream_errno(stream)) != 0)
        done = error_system(error, "cannot read");
    stream_close(stream);
    return done || error_prefix(error, "%s", path_name(path));
}

static bool read_folder(struct log_reader *reader, const char *folder, struct error *error) {
    SCOPED(arena_free) struct arena arena = {0};
    word_list paths = {0};
    bool done = list_folder(folder, &arena, &paths, error);
    for (size_t i = 0; done && i < paths.count; i++)
        if (has_log_name(paths.items[i]) && !path_is_folder(paths.items[i]))
            done = read_log_file(reader, paths.items[i], error);
    vec_free(&paths);
    reader->profile->sources.path[0] = profile_string(reader->profile, folder);
    return done;
}

static bool read_logs(struct input *input, const struct read_options *options,
                      struct profile *profile, struct error *error) {
    (void)options;
    SCOPED(log_reader_finish) struct log_reader reader = log_reader_start(profile);
    OWNED char *folder = path_folder(input->path);
    return input->in_folder ? read_folder(&reader, folder, error)
                            : read_log(&reader, input->stream, NULL, error);
}

const struct format stage_log_format = {"d4r stage log", recognize, read_logs, set_name};
