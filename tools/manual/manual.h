// Writes the man page, the reference of verbs and the shells' completions from the verb table.
// It runs during the build, and is not installed.
#pragma once

#include "cli/commands.h"
#include "cli/help.h"

void write_man_page(void);
void write_markdown(void);
void write_bash(void);
void write_zsh(void);
void write_fish(void);
// A line for each verb, option, choice and exit status; see tests/e2e/surface.py.
void write_surface(void);

#define EACH_VERB(each) for (const struct verb *const *each = all_verbs(); *each; each++)
#define EACH_OPTION(each, specs)                                                                   \
    for (const struct option_spec *each = (specs); each && each->name; each++)
#define EACH_GROUP(each) for (const struct option_group *each = option_groups; each->title; each++)

typedef VEC(const struct option_spec *) option_list;

// Its own, then the shared ones that those do not hide. The list lasts until the next call.
const option_list *options_of(const struct verb *verb);
// These strings last until the next call.
const char *usage_of(const struct verb *verb);
const char *synopsis_of(const struct option_spec *spec);
// "Filters, Output and Reading", or "" if it takes no shared options.
const char *groups_of(const struct verb *verb);

// Prints `string`, with each of the `special` characters replaced by the string at its position.
void print_replacing(const char *string, const char *special, const char *const *replacements);
// Calls `print` on each piece of `string` between separators.
void print_pieces(const char *string, const char *separator, void (*print)(const char *piece));
