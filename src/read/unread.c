#include "read/unread.h"

#include "base/number.h"

enum { MOST_NAMES = 8, LONGEST_NAME = 60 };

void unread_add(struct unread *unread, const char *name, size_t length, int64_t count) {
    add_to(&unread->count, count);
    if (count > 0 && unread->names.entries.count <= MOST_NAMES)
        pool_intern(&unread->names, length ? name : "(unnamed)",
                    length ? min_size(length, LONGEST_NAME) : strlen("(unnamed)"));
}

static void add_names(struct text *out, const struct unread *unread) {
    for (string_id id = 1; id < pool_id_limit(&unread->names); id++)
        text_format(out, "%s%s", id > 1 ? ", " : "",
                    id > MOST_NAMES ? "…" : pool_string(&unread->names, id));
}

void note_unread(struct profile *profile, struct unread *unread, const char *what) {
    SCOPED(text_free) struct text names = {0};
    add_names(&names, unread);
    profile_loss(profile, LOSS_NOTE, PARTS_HOST | PART_SYNCS | PART_MEMORY, "unread", unread->count,
                 "Not read: %s (%s): %s.", what, show_count(unread->count).text,
                 text_string(&names));
    unread_free(unread);
}

void warn_unread(struct profile *profile, struct unread *unread, const char *what) {
    SCOPED(text_free) struct text names = {0};
    add_names(&names, unread);
    profile_loss(profile, LOSS_DAMAGE, 0, "unread_gpu_work", unread->count,
                 "gpuscope does not read %s (%s): %s; they may be GPU work, so time shown as idle "
                 "may have been busy",
                 what, show_count(unread->count).text, text_string(&names));
    unread_free(unread);
}

void unread_free(struct unread *unread) {
    pool_free(&unread->names);
    *unread = (struct unread){0};
}
