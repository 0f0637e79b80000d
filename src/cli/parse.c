#include "cli/parse.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/pattern.h"
#include "cli/option_values.h"
#include "render/terminal.h"

struct words {
    const char *const *items;
    size_t count, next;
};

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] != '\0';
}

static const struct option_spec *find_spec(const struct option_spec *specs, const char *word) {
    size_t length = strcspn(word, "=");
    for (; specs && specs->name; specs++)
        if (strlen(specs->name) == length && strncmp(specs->name, word, length) == 0)
            return specs;
    return NULL;
}

// For a NULL verb, among all shared options.
static const struct option_spec *find_shared(const struct verb *verb, const char *word) {
    const struct option_spec *spec = NULL;
    for (const struct option_group *group = option_groups; !spec && group->title; group++)
        if (!verb || verb_takes(verb, group))
            spec = find_spec(group->options, word);
    return spec;
}

static const struct option_spec *find_anywhere(const char *word) {
    const struct option_spec *spec = find_shared(NULL, word);
    for (const struct verb *const *verb = all_verbs(); !spec && *verb; verb++)
        spec = find_spec((*verb)->options, word);
    return spec;
}

static bool takes_next_word(const struct option_spec *spec, const char *word) {
    return spec && spec->value_name && !spec->value_is_optional && !strchr(word, '=');
}

// Options may stand before the verb, so their values have to be stepped over.
static size_t first_operand(const struct words *words, size_t from) {
    for (size_t i = from; i < words->count && !equals(words->items[i], "--"); i++) {
        if (!is_option(words->items[i]))
            return i;
        i += takes_next_word(find_anywhere(words->items[i]), words->items[i]);
    }
    return words->count;
}

static void add_option_names(word_list *names, const struct option_spec *specs) {
    for (; specs && specs->name; specs++)
        vec_push(names, specs->name);
}

static bool refuse_option(const struct verb *verb, const char *word, struct error *error) {
    OWNED char *name = format_string("%.*s", (int)strcspn(word, "="), word);
    OWNED char *dashed = format_string("%s%s", starts_with(name, "--") ? "" : "-", name);
    word_list names = {0};
    add_option_names(&names, verb->options);
    for (const struct option_group *group = option_groups; group->title; group++)
        if (verb_takes(verb, group))
            add_option_names(&names, group->options);
    const char *nearest = nearest_word(dashed, names.items, names.count);
    vec_free(&names);
    if (nearest && !find_anywhere(name))
        return error_usage(error, "unknown option %s; did you mean %s?", name, nearest);
    return error_usage(error, "%s has no option %s; see `gpuscope %s --help`", verb->name, name,
                       verb->name);
}

static bool take_option(struct request *request, struct words *words, const char *word,
                        struct error *error) {
    const struct option_spec *own = find_spec(request->verb->options, word);
    const struct option_spec *shared = find_shared(request->verb, word), *spec = own ? own : shared;
    if (!spec)
        return refuse_option(request->verb, word, error);
    const char *equals_sign = strchr(word, '='), *value = equals_sign ? equals_sign + 1 : "";
    if (equals_sign && !spec->value_name)
        return error_usage(error, "%s takes no value", spec->name);
    if (takes_next_word(spec, word)) {
        if (words->next == words->count)
            return error_usage(error, "%s needs a value: %s", spec->name,
                               spec->choices ? spec->choices : spec->value_name);
        value = words->items[words->next++];
    }
    // Where a verb's option has a filter's name, as export's --to has, a number means the filter.
    if (own && shared && own->choices && strspn(value, "0123456789.") > 0)
        spec = shared;
    if (!check_choice(spec, value, error))
        return false;
    if (spec == find_spec(option_groups[0].options, word)) {
        text_format(&request->filter_words, "%s%s ", request->filter_words.length ? " " : "",
                    spec->name);
        text_add_shell_word(&request->filter_words, value);
    }
    if (spec != own)
        return apply_shared_option(request, spec, value, error);
    vec_push(&request->options, (struct given_option){spec, value});
    return true;
}

static bool refuse_verb(const char *word, bool must_be_verb, struct error *error) {
    word_list names = {0};
    for (const struct verb *const *verb = all_verbs(); *verb; verb++)
        vec_push(&names, (*verb)->name);
    const char *nearest = strpbrk(word, "./") ? NULL : nearest_word(word, names.items, names.count);
    vec_free(&names);
    if (nearest)
        return error_usage(error, "'%s' is neither a verb nor a file; did you mean '%s'?", word,
                           nearest);
    return !must_be_verb || error_usage(error, "'%s' is not a verb; `help` lists them", word);
}

// Sets `*position` to the verb's place among the words, or past them if it is implied.
static bool choose_verb(struct request *request, const struct words *words, bool must_be_verb,
                        size_t *position, struct error *error) {
    *position = first_operand(words, 0);
    if (*position < words->count && equals(words->items[*position], "help")) {
        request->wants_help = true;
        *position = first_operand(words, *position + 1);
        must_be_verb = true;
    }
    const char *word = *position < words->count ? words->items[*position] : NULL;
    if (word && (request->verb = find_verb(word)))
        return true;
    *position = words->count;
    if (word && (must_be_verb || !path_exists(word)) && !refuse_verb(word, must_be_verb, error))
        return false;
    request->verb =
        word || !(request->wants_help || words->count == 0) ? find_verb("summary") : NULL;
    return true;
}

static bool take_words(struct request *request, struct words *words, size_t verb_position,
                       struct error *error) {
    const struct verb *verb = request->verb;
    for (bool options_ended = false; words->next < words->count;) {
        const char *word = words->items[words->next++];
        if (words->next - 1 == verb_position)
            continue;
        if (options_ended && verb->flags & VERB_COMMAND) {
            vec_push(&request->command, word);
        } else if (!options_ended && is_option(word)) {
            options_ended = equals(word, "--");
            if (!options_ended && !take_option(request, words, word, error))
                return false;
        } else if (verb->argument && !request->argument) {
            request->argument = word;
        } else {
            vec_push(&request->captures, word);
        }
    }
    vec_push(&request->command, NULL);
    request->command.count--;
    return true;
}

static bool check_operands(const struct request *request, bool captures_are_loaded,
                           struct error *error) {
    const struct verb *verb = request->verb;
    bool takes_none =
        !verb->run ? captures_are_loaded : verb->flags & VERB_NO_CAPTURE && !verb->operands;
    if (takes_none && request->captures.count > 0)
        return error_usage(error, "%s does not expect '%s'", verb->name,
                           request->captures.items[0]);
    bool lacks_argument = verb->argument && !request->argument;
    if (lacks_argument || (!verb->run && !captures_are_loaded && request->captures.count == 0))
        return error_usage(error, "usage: gpuscope %s %s%sCAPTURE...; see `gpuscope %s --help`",
                           verb->name, verb->argument ? verb->argument : "",
                           verb->argument ? " " : "", verb->name);
    return !verb->check || verb->check(request, error);
}

bool request_parse(struct request *request, const char *const *items, size_t count,
                   bool captures_are_loaded, struct error *error) {
    *request = (struct request){.limit = UNKNOWN,
                                .text_width = terminal_width(),
                                .read = {.threads = available_cores(), .progress = show_progress}};
    struct words words = {items, count, 0};
    for (size_t i = 0; i < count && !equals(items[i], "--"); i++) {
        request->wants_help |= equals(items[i], "--help") || equals(items[i], "-h");
        request->wants_version |= equals(items[i], "--version");
    }
    size_t verb_position;
    if (!choose_verb(request, &words, captures_are_loaded, &verb_position, error))
        return false;
    request->wants_help |= !request->verb;
    if (request->wants_help || request->wants_version)
        return true;
    return take_words(request, &words, verb_position, error) &&
           check_operands(request, captures_are_loaded, error);
}
