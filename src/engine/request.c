#include "engine/request.h"

#include "base/number.h"

void request_free(struct request *request) {
    vec_free(&request->captures);
    vec_free(&request->origins);
    vec_free(&request->command);
    vec_free(&request->options);
    vec_free(&request->columns);
    filter_free(&request->filter);
    text_free(&request->filter_words);
}

int choice_index(const char *choices, const char *value) {
    for (int index = 0;; index++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(value) && strncmp(choices, value, length) == 0)
            return index;
        if (!choices[length])
            return -1;
        choices += length + 1;
    }
}

bool read_count(const char *name, const char *text, int64_t *value, struct error *error) {
    return (parse_integer(text, value) && *value >= 0) ||
           error_usage(error, "%s takes a whole number, not '%s'", name, text);
}

bool read_duration(const char *name, const char *text, int64_t *value, struct error *error) {
    return parse_duration(text, value) ||
           error_usage(error, "%s takes a duration such as 250us, 1.5ms or 2s, not '%s'", name,
                       text);
}

static const struct given_option *last_given(const struct request *request, const char *name) {
    for (size_t i = request->options.count; i-- > 0;)
        if (equals(request->options.items[i].spec->name, name))
            return &request->options.items[i];
    return NULL;
}

const char *request_option(const struct request *request, const char *name) {
    const struct given_option *given = last_given(request, name);
    return given ? given->value : NULL;
}

int request_choice(const struct request *request, const char *name, int fallback) {
    const struct given_option *given = last_given(request, name);
    return given ? choice_index(given->spec->choices, given->value) : fallback;
}

bool request_count(const struct request *request, const char *name, int64_t *value,
                   struct error *error) {
    const char *text = request_option(request, name);
    return !text || read_count(name, text, value, error);
}

bool request_duration(const struct request *request, const char *name, int64_t *value,
                      struct error *error) {
    const char *text = request_option(request, name);
    return !text || read_duration(name, text, value, error);
}
