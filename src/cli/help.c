#include "cli/help.h"

#include "cli/commands.h"
#include "render/fit.h"
#include "render/terminal.h"

enum { WIDEST_HELP = 100, VERB_COLUMN = 18, OPTION_COLUMN = 26 };

static const char introduction[] =
    "gpuscope says where a GPU program's time goes, why, and what a fix would gain.\n\n"
    "Usage: gpuscope VERB [ARGUMENT] CAPTURE... [OPTIONS]\n"
    "       gpuscope CAPTURE...    (the same as summary)\n";

const char capture_help[] =
    "A CAPTURE is a file, a folder or - for standard input, and may be compressed with gzip or "
    "zstd: a PyTorch trace or memory snapshot; a JAX or TensorFlow profile; an Nsight Systems "
    "report, SQLite export or stats CSV; an Nsight Compute report or CSV; any output of rocprof or "
    "rpd; a unitrace log; a Proton profile; an AMD code object; a HIP stage log; or a "
    "saved .gpuscope profile.";
const char status_help[] = "Exit status: 0 done, 1 could not, 2 wrong usage, 3 a gate failed.";

static const char *const closing[] = {
    capture_help, status_help, "`gpuscope VERB --help` gives a verb's options and examples."};

const char pattern_help[] =
    "A PATTERN is a full name if one equals it, otherwise a substring in any letter case; re: "
    "starts a regular expression. A DURATION is a number with ns, us, ms, s or m.";

static void add_entry(struct text *out, const char *term, const char *meaning, size_t column,
                      size_t width) {
    size_t used = strlen(term) + 2;
    text_format(out, "  %s%s", term, used + 2 > column ? "\n" : "");
    text_repeat(out, " ", used + 2 > column ? column : column - used);
    add_wrapped(out, meaning, column, width);
}

static void add_overview(struct text *out, size_t width) {
    text_add(out, introduction);
    for (enum verb_group group = 0; group <= GROUP_SHARE; group++) {
        text_format(out, "\n%s\n", verb_group_title(group));
        for (const struct verb *const *verb = all_verbs(); *verb; verb++) {
            const char *argument = (*verb)->argument;
            OWNED char *term = format_string("%s %s", (*verb)->name, argument ? argument : "");
            if ((*verb)->group == group)
                add_entry(out, term, (*verb)->brief, VERB_COLUMN, width);
        }
    }
    for (size_t i = 0; i < COUNT_OF(closing); i++) {
        text_add(out, "\n");
        add_wrapped(out, closing[i], 0, width);
    }
}

void add_usage_line(struct text *out, const struct verb *verb) {
    text_format(out, "gpuscope %s", verb->name);
    if (verb->argument)
        text_format(out, " %s", verb->argument);
    if (verb->operands || !(verb->flags & VERB_NO_CAPTURE))
        text_format(out, " %s", verb->operands ? verb->operands : "CAPTURE...");
    text_add(out, verb->flags & VERB_COMMAND ? "" : " [OPTIONS]");
}

void add_option_synopsis(struct text *out, const struct option_spec *spec) {
    text_add(out, spec->name);
    if (spec->value_name)
        text_format(out, spec->value_is_optional ? "[=%s]" : " %s",
                    spec->choices ? spec->choices : spec->value_name);
}

static void add_options(struct text *out, const struct verb *verb, const char *title,
                        const struct option_spec *specs, size_t width) {
    text_format(out, "\n%s\n", title);
    for (const struct option_spec *spec = specs; spec->name; spec++) {
        SCOPED(text_free) struct text synopsis = {0};
        add_option_synopsis(&synopsis, spec);
        if (specs == verb->options || !is_shadowed(verb, spec))
            add_entry(out, synopsis.bytes, spec->help, OPTION_COLUMN, width);
    }
}

static void add_verb_help(struct text *out, const struct verb *verb, size_t width) {
    text_add(out, "Usage: ");
    add_usage_line(out, verb);
    text_add(out, "\n");
    OWNED char *description = copy_string(verb->description);
    for (char *rest = description, *paragraph; (paragraph = strsep(&rest, "\n"));) {
        text_add(out, "\n");
        add_wrapped(out, paragraph, 0, width);
    }
    text_add(out, "\nExamples\n");
    OWNED char *examples = copy_string(verb->examples);
    for (char *rest = examples, *line; (line = strsep(&rest, "\n"));)
        text_format(out, "  %s\n", line);
    if (verb->options)
        add_options(out, verb, "Options", verb->options, width);
    for (const struct option_group *group = option_groups; group->title; group++)
        if (verb_takes(verb, group))
            add_options(out, verb, group->title, group->options, width);
    if (verb->flags & VERB_FILTERS) {
        text_add(out, "\n");
        add_wrapped(out, pattern_help, 0, width);
    }
}

void print_help(FILE *out, const struct verb *verb) {
    SCOPED(text_free) struct text help = {0};
    size_t width = min_size(terminal_width(), WIDEST_HELP);
    if (verb)
        add_verb_help(&help, verb, width);
    else
        add_overview(&help, width);
    fputs(text_string(&help), out);
}
