// One file into one profile. Several threads may each load a file at once.
#include "engine/load.h"
#include "engine/memory_cap.h"
#include "link/link.h"
#include "render/terminal.h"
#include "store/cache.h"
#include "store/saved.h"

static bool read_and_link(const struct format *format, struct input *input,
                          const struct read_options *options, struct profile *profile,
                          struct error *error) {
    profile->is_being_read = true;
    if (!read_input(format, input, options, profile, error))
        return false;
    profile_link(profile, options->parts, options->threads);
    return check_limits(profile, error) || error_prefix(error, "%s", input->path);
}

// With no format, it is a saved profile.
static bool load_afresh(const struct format *format, struct input *input,
                        const struct read_options *options, struct profile *profile,
                        struct error *error) {
    if (format)
        return read_and_link(format, input, options, profile, error);
    sqlite3 *database = input_database(input, error);
    return (database &&
            read_saved_profile(database, options->parts, options->threads, profile, error)) ||
           error_prefix(error, "%s", input->path);
}

static bool load_through_cache(const struct format *format, struct input *input,
                               struct read_options options, struct profile *profile,
                               struct error *error) {
    OWNED char *set_name = format && format->set_name ? format->set_name(input) : NULL;
    struct cached_capture capture = {
        input->path, input->head, input->head_length, stream_is_compressed(input->stream),
        !format,     set_name};
    SCOPED(cache_slot_free) struct cache_slot slot = cache_slot_of(&capture);
    if (!cache_fetch(&slot, options.parts, options.threads, profile)) {
        // Who asks a second kind of question will ask a third, so no file is parsed more than
        // twice.
        if (slot.holds_other_parts)
            options.parts |= PARTS_USUAL;
        if (!load_afresh(format, input, &options, profile, error))
            return false;
        cache_keep(&slot, options.parts, profile);
    }
    profile->cache_key = cache_key_of(&slot);
    return true;
}

bool load_file(struct input *input, const struct request *request, unsigned parts,
               struct profile *profile, struct error *error) {
    watch_memory_cap();
    struct read_options options = request->read;
    options.parts = parts;
    const struct format *format = NULL;
    if (!is_saved_profile(input->head, input->head_length) && !(format = find_format(input, error)))
        return false;
    return input->is_file && !request->no_cache
               ? load_through_cache(format, input, options, profile, error)
               : load_afresh(format, input, &options, profile, error);
}

bool load_path(const char *path, bool in_folder, const struct request *request, unsigned parts,
               struct profile *profile, struct error *error) {
    SCOPED(input_close) struct input input = {0};
    if (!input_open(&input, path, error))
        return false;
    input.in_folder = in_folder;
    return load_file(&input, request, parts, profile, error);
}

bool read_memory(const void *bytes, size_t length, const struct read_options *options,
                 struct profile *profile, struct error *error) {
    SCOPED(input_close) struct input input = {0};
    input_from_memory(&input, "memory", bytes, length);
    const struct format *format = find_format(&input, error);
    if (!format || !read_and_link(format, &input, options, profile, error))
        return false;
    profile_index(profile);
    return true;
}
