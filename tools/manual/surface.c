#include "manual.h"

#include "cli/commands.h"
#include "render/terminal.h"

static void print_option(const struct verb *verb, const struct option_spec *spec) {
    const char *value = spec->value_is_optional ? " [VALUE]" : " VALUE";
    printf("option %s %s%s\n", verb->name, spec->name, spec->value_name ? value : "");
    OWNED char *choices = spec->choices ? copy_string(spec->choices) : NULL;
    for (char *rest = choices, *choice; (choice = strsep(&rest, "|"));)
        printf("choice %s %s %s\n", verb->name, spec->name, choice);
}

void write_surface(void) {
    printf("status done %d\nstatus could_not %d\nstatus usage %d\nstatus gate_failed %d\n",
           EXIT_DONE, EXIT_COULD_NOT, EXIT_USAGE, EXIT_GATE);
    EACH_VERB(verb) {
        printf("verb %s\n", (*verb)->name);
        EACH_OPTION(spec, (*verb)->options)
            print_option(*verb, spec);
        EACH_GROUP(group)
            EACH_OPTION(spec, verb_takes(*verb, group) ? group->options : NULL)
                print_option(*verb, spec);
    }
}
