#include "cli/shell/completion.h"

#include "base/file.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/shell/session.h"

struct offers {
    struct completion *completion;
    const struct profile *profile;
    word_list starting, holding;
};

// A name with control codes cannot be typed or shown, so it is not offered.
static void offer(struct offers *offers, const char *name) {
    const char *typed = offers->completion->word.text;
    if (!name || !*name || !strcasestr(name, typed))
        return;
    SCOPED(text_free) struct text printable = {0};
    utf8_add_printable(&printable, name);
    word_list *list = starts_with(name, typed) ? &offers->starting : &offers->holding;
    if (equals(printable.bytes, name))
        vec_push(list, name);
}

static void offer_commands(struct offers *offers) {
    offer(offers, "help");
    for (const struct verb *const *verb = all_verbs(); *verb; verb++)
        if (!equals((*verb)->name, "shell"))
            offer(offers, (*verb)->name);
    for (const struct shell_command *command = shell_commands; command->name; command++)
        offer(offers, command->name);
}

static void offer_kernels(struct offers *offers) {
    const struct profile *profile = offers->profile;
    for (row_id row = 0; row < profile->kernels.count; row++)
        offer(offers, text_of(profile, profile->kernels.short_name[row]));
}

static void offer_ranges(struct offers *offers, enum range_kind kind) {
    const struct profile *profile = offers->profile;
    OWNED bool *is_used = NEW(bool, pool_id_limit(&profile->strings));
    for (row_id row = 0; row < profile->ranges.count; row++)
        is_used[profile->ranges.name[row]] |= profile->ranges.kind[row] == kind;
    for (string_id id = 1; id < pool_id_limit(&profile->strings); id++)
        if (is_used[id])
            offer(offers, text_of(profile, id));
}

static void offer_files(struct offers *offers) {
    struct arena *arena = &offers->completion->arena;
    const char *typed = offers->completion->word.text;
    int folder_length = (int)(path_name(typed) - typed);
    const char *folder = arena_format(arena, "%.*s", folder_length, typed);
    word_list paths = {0};
    struct error ignored;
    list_folder(*folder ? folder : ".", arena, &paths, &ignored);
    VEC_EACH(path, &paths)
        offer(offers, arena_format(arena, "%s%s%s", folder, path_name(*path),
                                   path_is_folder(*path) ? "/" : ""));
    vec_free(&paths);
}

// `kind` is what the help calls the value.
static void offer_values(struct offers *offers, const char *kind) {
    if (equals(kind, "KERNEL") || equals(kind, "PATTERN"))
        offer_kernels(offers);
    else if (equals(kind, "OP") || equals(kind, "OPERATOR"))
        offer_ranges(offers, RANGE_OPERATOR);
    else if (equals(kind, "REGION"))
        offer_ranges(offers, RANGE_REGION);
    else if (equals(kind, "FILE") || equals(kind, "PROGRAM") || equals(kind, "FOLDER"))
        offer_files(offers);
}

static void offer_option_value(struct offers *offers, const struct option_spec *spec) {
    char *choices = arena_string(&offers->completion->arena, spec->choices);
    for (char *choice; (choice = strsep(&choices, "|"));)
        offer(offers, choice);
    offer_values(offers, equals(spec->name, "--region") ? "REGION" : spec->value_name);
}

typedef VEC(const struct option_spec *) spec_list;

static void add_specs(spec_list *list, const struct option_spec *specs) {
    for (; specs && specs->name; specs++)
        vec_push(list, specs);
}

// Says whether the word is an option or an option's value.
static bool offer_options(struct offers *offers, const struct verb *verb, const char *previous) {
    spec_list specs = {0};
    add_specs(&specs, verb->options);
    for (const struct option_group *group = option_groups; group->title; group++)
        if (verb_takes(verb, group))
            add_specs(&specs, group->options);
    bool is_value = false, is_option = *offers->completion->word.text == '-';
    VEC_EACH(spec, &specs) {
        if (is_option) {
            offer(offers, (*spec)->name);
        } else if (!is_value && equals((*spec)->name, previous) && (*spec)->value_name &&
                   !(*spec)->value_is_optional) {
            is_value = true;
            offer_option_value(offers, *spec);
        }
    }
    vec_free(&specs);
    return is_value || is_option;
}

static void offer_for(struct offers *offers, const word_list *words) {
    if (words->count == 0 || equals(words->items[0], "help")) {
        offer_commands(offers);
        return;
    }
    const char *name = words->items[0];
    const struct verb *verb = find_verb(name);
    if (offer_options(offers, verb ? verb : find_verb("shell"), vec_last(words)))
        return;
    if (equals(name, "focus") || equals(name, "ignore"))
        offer_kernels(offers);
    else if (equals(name, "region"))
        offer_ranges(offers, RANGE_REGION);
    else if (verb && verb->argument)
        offer_values(offers, verb->argument);
    else if (equals(name, "load") || (verb && !verb->answer))
        offer_files(offers);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void complete_line(struct completion *completion, const char *line, const struct profile *profile) {
    *completion = (struct completion){0};
    word_list words = {0};
    completion->word = split_partial_words(line, &completion->arena, &words);
    struct offers offers = {completion, profile};
    offer_for(&offers, &words);
    word_list *found = offers.starting.count ? &offers.starting : &offers.holding;
    vec_sort(found, compare_names);
    VEC_EACH(name, found)
        if (completion->matches.count == 0 || !equals(vec_last(&completion->matches), *name))
            vec_push(&completion->matches, *name);
    vec_free(&offers.starting);
    vec_free(&offers.holding);
    vec_free(&words);
}

// The shell expands nothing, so only what splits or quotes needs a backslash.
static void add_escaped(struct text *out, const char *word, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (strchr(" '\"\\", word[i]) || (i == 0 && word[i] == '#'))
            text_add_char(out, '\\');
        text_add_char(out, word[i]);
    }
}

void add_completed_word(struct text *out, const struct completion *completion) {
    const word_list *matches = &completion->matches;
    if (matches->count == 0)
        return;
    const char *first = matches->items[0], *last = vec_last(matches);
    size_t shared = 0;
    while (first[shared] && first[shared] == last[shared])
        shared++;
    while (shared > 0 && ((uint8_t)first[shared] & 0xC0) == 0x80)
        shared--; // not half a character
    OWNED char *common = format_string("%.*s", (int)shared, first);
    const char *typed = completion->word.text;
    if (matches->count > 1 && (shared <= strlen(typed) || !strcasestr(common, typed)))
        return;
    add_escaped(out, first, shared);
    if (matches->count == 1 && !ends_with(first, "/"))
        text_add_char(out, ' ');
}

void completion_free(struct completion *completion) {
    vec_free(&completion->matches);
    arena_free(&completion->arena);
}
