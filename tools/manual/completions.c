// Each shell's script is the verb table in that shell's words, followed by completion.SHELL.
#include "manual.h"

extern const char completion_bash[], completion_zsh[], completion_fish[];

enum offer { OFFER_NOTHING, OFFER_FILES, OFFER_FOLDERS };

static enum offer offer_for(const char *placeholder) {
    if (equals(placeholder, "DIR") || equals(placeholder, "FOLDER"))
        return OFFER_FOLDERS;
    return equals(placeholder, "FILE") || equals(placeholder, "PROGRAM") ? OFFER_FILES
                                                                         : OFFER_NOTHING;
}

static enum offer offer_for_operands(const struct verb *verb) {
    if (!verb->operands || verb->flags & VERB_NO_CAPTURE)
        return verb->flags & VERB_NO_CAPTURE ? OFFER_NOTHING : OFFER_FILES;
    if (starts_with(verb->operands, "--"))
        return OFFER_NOTHING;
    return offer_for(verb->operands) == OFFER_FOLDERS ? OFFER_FOLDERS : OFFER_FILES;
}

static bool takes_next_word(const struct option_spec *spec) {
    return spec->value_name && !spec->value_is_optional;
}

// A script steps over their values to find the verb, which may come after them.
static void print_options_with_values(void) {
    SCOPED(text_free) struct text names = {0};
    EACH_VERB(verb) {
        const option_list *options = options_of(*verb);
        VEC_EACH(spec, options) {
            OWNED char *word = format_string("%s ", (*spec)->name);
            if (takes_next_word(*spec) && !strstr(text_string(&names), word))
                text_add(&names, word);
        }
    }
    fputs(text_string(&names), stdout);
}

static void print_verbs_if(bool (*is_wanted)(const struct verb *verb)) {
    EACH_VERB(verb)
        if (!is_wanted || is_wanted(*verb))
            printf("%s ", (*verb)->name);
}

static bool runs_a_command(const struct verb *verb) {
    return verb->flags & VERB_COMMAND;
}

static bool has_an_argument(const struct verb *verb) {
    return verb->argument != NULL;
}

// `assignment` and `end` stand before and after each list's words.
static void print_lists(const char *declaration, const char *assignment, const char *end) {
    printf("%s_gpuscope_verbs%s", declaration, assignment);
    print_verbs_if(NULL);
    printf("%s\n%s_gpuscope_with_command%s", end, declaration, assignment);
    print_verbs_if(runs_a_command);
    printf("%s\n%s_gpuscope_with_argument%s", end, declaration, assignment);
    print_verbs_if(has_an_argument);
    printf("%s\n%s_gpuscope_with_value%s", end, declaration, assignment);
    print_options_with_values();
    printf("%s\n\n", end);
}

static void print_choices(const struct option_spec *spec) {
    print_replacing(spec->choices, "|", (const char *const[]){" "});
}

void write_bash(void) {
    static const char *const offers[] = {"", "-f", "-d"};
    puts("# Completion of gpuscope for bash, generated from its verb table.\n");
    print_lists("", "=' ", "'");
    puts("# Sets $options, each with what its value may be, and $operands.\n"
         "_gpuscope_describe() {\n    case $1 in");
    EACH_VERB(verb) {
        printf("    %s) operands=%s options=([--help]=", (*verb)->name,
               offers[offer_for_operands(*verb)]);
        const option_list *options = options_of(*verb);
        VEC_EACH(spec, options) {
            printf(" [%s]='", (*spec)->name);
            if ((*spec)->choices)
                print_choices(*spec);
            else if ((*spec)->value_name)
                fputs(offers[offer_for((*spec)->value_name)], stdout);
            putchar('\'');
        }
        puts(") ;;");
    }
    printf("    esac\n}\n\n%s", completion_bash);
}

static const char *const zsh_offers[] = {" ", "_files", "_files -/"};

static void print_for_zsh(const char *text) {
    print_replacing(text, "'[]:", (const char *const[]){"'\\''", "\\[", "\\]", "\\:"});
}

static void print_zsh_option(const struct option_spec *spec) {
    printf("        '*%s%s[", spec->name,
           takes_next_word(spec) ? "="
           : spec->value_name    ? "=-"
                                 : "");
    print_for_zsh(spec->help);
    putchar(']');
    if (spec->value_name) {
        fputs(spec->value_is_optional ? "::" : ":", stdout);
        print_for_zsh(spec->value_name);
        printf(":%s", spec->choices ? "(" : zsh_offers[offer_for(spec->value_name)]);
    }
    if (spec->choices) {
        print_choices(spec);
        putchar(')');
    }
    puts("'");
}

void write_zsh(void) {
    puts("#compdef gpuscope\n# Completion of gpuscope for zsh, generated from its verb table.\n");
    print_lists("local -a ", "=(", ")");
    puts("local -a briefs=(");
    EACH_VERB(verb) {
        printf("    '%s:", (*verb)->name);
        print_for_zsh((*verb)->brief);
        puts("'");
    }
    puts(")\n\n_gpuscope_describe() {\n    case $1 in");
    EACH_VERB(verb) {
        printf("    %s) specs=(\n", (*verb)->name);
        const option_list *options = options_of(*verb);
        VEC_EACH(spec, options)
            print_zsh_option(*spec);
        if ((*verb)->argument)
            printf("        '1:%s: '\n", (*verb)->argument);
        enum offer operands = offer_for_operands(*verb);
        if (operands != OFFER_NOTHING)
            printf("        '*:file:%s'\n", zsh_offers[operands]);
        puts("    ) ;;");
    }
    printf("    esac\n}\n\n%s", completion_zsh);
}

static const char *const fish_offers[] = {"-f", "-F", "-f -a '(__fish_complete_directories)'"};

static void print_fish_description(const char *text) {
    fputs(" -d '", stdout);
    print_replacing(text, "'\\", (const char *const[]){"\\'", "\\\\"});
    puts("'");
}

static void print_fish_option(const struct verb *verb, const struct option_spec *spec) {
    printf("complete -c gpuscope -n '_gpuscope_takes %s' -l %s", verb->name, spec->name + 2);
    if (spec->choices) {
        fputs(" -x -a '", stdout);
        print_choices(spec);
        putchar('\'');
    } else if (takes_next_word(spec)) {
        printf(" -r %s", fish_offers[offer_for(spec->value_name)]);
    }
    print_fish_description(spec->help);
}

void write_fish(void) {
    puts("# Completion of gpuscope for fish, generated from its verb table.\n");
    print_lists("set -g ", " ", "");
    puts(completion_fish);
    EACH_VERB(verb) {
        const char *name = (*verb)->name;
        printf("complete -c gpuscope -n _gpuscope_lacks_verb -a %s", name);
        print_fish_description((*verb)->brief);
        enum offer operands = offer_for_operands(*verb);
        if (operands != OFFER_FILES)
            printf("complete -c gpuscope -n '_gpuscope_takes %s' %s\n", name,
                   fish_offers[operands]);
        const option_list *options = options_of(*verb);
        VEC_EACH(spec, options)
            print_fish_option(*verb, *spec);
    }
}
