#include "record/launch.h"

#include "record/relay.h"

void launch_set(struct launch *launch, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vec_push(&launch->environment, arena_vformat(&launch->arena, format, arguments));
    va_end(arguments);
}

bool launch_prepend(struct launch *launch, const char *variable, const char *item,
                    struct error *error) {
    if (strchr(item, ':'))
        return error_set(error,
                         "%s cannot hold %s, which has a colon; set XDG_CACHE_HOME to "
                         "another folder",
                         variable, item);
    const char *rest = getenv(variable);
    launch_set(launch, "%s=%s%s%s", variable, item, rest && *rest ? ":" : "", rest ? rest : "");
    return true;
}

void launch_add(struct launch *launch, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vec_push(&launch->words, arena_vformat(&launch->arena, format, arguments));
    va_end(arguments);
}

void launch_add_all(struct launch *launch, const char *const *words) {
    for (; *words; words++)
        vec_push(&launch->words, *words);
}

void launch_describe(const struct launch *launch, struct text *out) {
    VEC_EACH(variable, &launch->environment) {
        size_t name_length = strcspn(*variable, "=") + 1;
        text_append(out, *variable, name_length);
        text_add_shell_word(out, *variable + name_length);
        text_add_char(out, ' ');
    }
    VEC_EACH(word, &launch->words) {
        text_add(out, word == launch->words.items ? "" : " ");
        text_add_shell_word(out, *word);
    }
}

static const char *const *ended(word_list *list) {
    vec_push(list, NULL);
    list->count--;
    return list->items;
}

bool launch_run(struct launch *launch, struct outcome *outcome, struct error *error) {
    const char *const *argv = ended(&launch->words);
    const char *const *environment = ended(&launch->environment);
    *outcome = (struct outcome){0};
    return run_through_relay(argv, environment, launch->relay_log, outcome, error);
}

void launch_free(struct launch *launch) {
    vec_free(&launch->environment);
    vec_free(&launch->words);
    arena_free(&launch->arena);
}
