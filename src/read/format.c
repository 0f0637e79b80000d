#include "read/format.h"

#include "read/format_table.h"

#include <errno.h>

#include "base/hash.h"

#define DECLARE_FORMAT(name, role) extern const struct format name##_format;
FORMATS(DECLARE_FORMAT)
#define LIST_FORMAT(name, role) &name##_format,
static const struct format *const formats[] = {FORMATS(LIST_FORMAT)};
#define LIST_ROLE(name, role) role,
static const enum format_role roles[] = {FORMATS(LIST_ROLE)};

size_t format_place(const struct format *format) {
    size_t i = 0;
    while (i < COUNT_OF(formats) && formats[i] != format)
        i++;
    return i;
}

enum format_role format_role(const struct format *format) {
    return roles[min_size(format_place(format), COUNT_OF(roles) - 1)];
}

void source_set_host(struct profile *profile, const char *name) {
    if (name && *name)
        profile->sources.host[0] = (int64_t)(hash_bytes(name, strlen(name)) >> 1);
}

static bool check_readable(const struct input *input, struct error *error) {
    errno = stream_errno(input->stream);
    return errno == 0 || error_system(error, "%s: cannot read", input->path);
}

const struct format *find_format(struct input *input, struct error *error) {
    if (!check_readable(input, error))
        return NULL;
    for (size_t i = 0; input->head_length > 0 && !is_tar_archive(input) && i < COUNT_OF(formats);
         i++)
        if (formats[i]->recognize(input))
            return formats[i];
    const char *what = describe_foreign(input), *damage = stream_damage(input->stream);
    if (input->database_error.message[0])
        error_set(error, "%s: %s", input->path, input->database_error.message);
    else if (damage)
        error_set(error, "%s: %s before anything that can be read; copy or record it again",
                  input->path, damage);
    else
        error_set(error, "%s: %s", input->path,
                  what ? what : UNKNOWN_FORMAT "; `gpuscope --help` lists them");
    return NULL;
}

bool read_input(const struct format *format, struct input *input,
                const struct read_options *options, struct profile *profile, struct error *error) {
    row_id source = add_row(profile, sources);
    profile->sources.path[source] = profile_string(profile, input->path);
    profile->sources.format[source] = profile_string(profile, format->name);
    stream_watch(input->stream, options->progress, input->path);
    bool done = format->read(input, options, profile, error);
    if (!check_readable(input, error))
        return false;
    if (!done)
        return error_prefix(error, "%s", input->path);
    const char *damage = stream_damage(input->stream);
    if (damage && !profile_has_loss(profile, "truncated"))
        profile_loss(profile, LOSS_DAMAGE, 0, "truncated", 1, "%s; what came before it was read",
                     damage);
    return true;
}
