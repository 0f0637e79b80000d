#include "analysis/totals/totals.h"

#include "base/file.h"

enum { MOST_SPELT_OUT = 3, MOST_NAMED = 12 };
GROUP(loss, NUMBERS(is_note), TEXTS(code, path, message), SUMS(amount, damages));
GROUP(loaded, SUMS(sources, work, selected_work));

void reduce_losses(const struct profile *profile, unsigned parts, struct aggregate *aggregate) {
    const struct losses *losses = &profile->losses;
    group_at(aggregate, loaded)->sources += profile->sources.count;
    for (row_id row = 0; row < losses->count; row++) {
        if ((losses->parts[row] & parts) != losses->parts[row])
            continue;
        row_id source = losses->source[row];
        struct loss *loss = group_at(
            aggregate, loss, losses->level[row] == LOSS_NOTE, text_of(profile, losses->code[row]),
            source == NO_ROW ? NULL : text_of(profile, profile->sources.path[source]),
            text_of(profile, losses->message[row]));
        add_to(&loss->amount, losses->amount[row]);
        loss->damages += losses->level[row] == LOSS_DAMAGE;
    }
}

void reduce_filtering(const struct selection *selection, struct aggregate *aggregate) {
    group_at(aggregate, loaded)->work += selection->profile->work.count;
    group_at(aggregate, loaded)->selected_work += (int64_t)selection->work.count;
}

// A loss of the job as a whole has no path, and names its file in its message.
static void add_others(struct text *out, struct loss *const *losses, size_t count) {
    text_format(out, "; and %zu more like that", count);
    for (size_t i = 0; i < min_size(count, MOST_NAMED); i++) {
        const char *path = losses[i]->path ? losses[i]->path : losses[i]->message;
        OWNED char *alone = format_string("%.*s", (int)strcspn(path, ": "), path);
        text_format(out, "%s%s", i ? ", " : ": ", path_name(losses[i]->path ? path : alone));
    }
    text_add(out, count > MOST_NAMED ? ", …" : "");
}

static void add_warning(struct loss *const *losses, size_t count, struct result *result) {
    SCOPED(text_free) struct text message = {0};
    int64_t amount = 0;
    size_t spelt_out = count > MOST_SPELT_OUT ? 1 : count;
    for (size_t i = 0; i < count; i++) {
        const char *path = losses[i]->path;
        add_to(&amount, losses[i]->amount);
        bool names_path = path && !(i && same_text(path, losses[i - 1]->path));
        if (i < spelt_out)
            text_format(&message, "%s%s%s%s", i ? "; " : "", names_path ? path : "",
                        names_path ? ": " : "", losses[i]->message);
    }
    if (spelt_out < count)
        add_others(&message, losses + 1, count - 1);
    result_warn(result, losses[0]->code, amount, "%s", text_string(&message));
}

static void add_notes(struct loss *const *losses, size_t count, bool names_files,
                      struct result *result) {
    const struct loss *first = losses[0];
    if (names_files && first->path && count > MOST_SPELT_OUT) {
        result_note(result, "%s: %s The same goes for %zu more captures.", path_name(first->path),
                    first->message, count - 1);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const char *path = names_files ? losses[i]->path : NULL;
        result_note(result, "%s%s%s", path ? path_name(path) : "", path ? ": " : "",
                    losses[i]->message);
    }
}

bool conclude_losses(struct aggregate *aggregate, struct result *result) {
    const struct loaded *loaded = group_at(aggregate, loaded);
    if (loaded->work > 0 && loaded->selected_work == 0)
        result_note(result, "No GPU work passes the filters.");
    bool is_damaged = false;
    for (struct loss **first = sorted_groups(aggregate, loss).items, **end = first; *first;
         first = end) {
        for (; *end && (*end)->is_note == (*first)->is_note && (*end)->code == (*first)->code;
             end++)
            is_damaged |= (*end)->damages > 0;
        if ((*first)->is_note)
            add_notes(first, (size_t)(end - first), loaded->sources > 1, result);
        else
            add_warning(first, (size_t)(end - first), result);
    }
    return is_damaged;
}
