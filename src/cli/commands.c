#include "engine/verb.h"

#include "cli/commands.h"

// Those that do more than ask the engine.
#define OTHER_VERBS(X)                                                                             \
    X(record) X(devices) X(monitor) X(doctor) X(shell) X(report) X(verbs) X(skill)
OTHER_VERBS(DECLARE_VERB)
#define LIST_VERB(name) &name##_verb,

const struct verb *const *all_verbs(void) {
    static const struct verb *const verbs[] = {ENGINE_VERBS(LIST_VERB) OTHER_VERBS(LIST_VERB) NULL};
    return verbs;
}

const struct verb *find_verb(const char *name) {
    for (const struct verb *const *verb = all_verbs(); *verb; verb++)
        if (equals((*verb)->name, name))
            return *verb;
    return NULL;
}

const char *verb_group_title(enum verb_group group) {
    static const char *const titles[] = {
        [GROUP_WHERE] = "Where does the time go?",   [GROUP_TIMELINE] = "What happened when?",
        [GROUP_KERNEL] = "Why is this kernel slow?", [GROUP_FIX] = "What should I fix?",
        [GROUP_LIVE] = "Watch and record",           [GROUP_SHARE] = "Explore and share"};
    return titles[group];
}

static const struct option_spec filter_options[] = {
    {"--kernel", "PATTERN", "only these kernels"},
    {"--ignore", "PATTERN", "leave these kernels out"},
    {"--region", "PATTERN", "only work launched in these regions"},
    {"--step", "N", "only work launched in these steps: 3, 3,5 or 3-5"},
    {"--phase", "PHASE", "only an inference engine's steps of this phase", "prefill|decode|mixed"},
    {"--device", "N", "only these devices"},
    {"--rank", "N", "only these ranks"},
    {"--stream", "N", "only these streams"},
    {"--from", "DURATION", "only what starts at least this long after the first event"},
    {"--to", "DURATION", "only what starts before this"},
    {"--comm", "PATTERN", "count these kernels as communication too"},
    {0},
};

static const struct option_spec output_options[] = {
    {"--format", "FORMAT", "how to print the answer", "text|json|csv|markdown|arrow"},
    {"--table", "NAME", "print only this table"},
    {"--columns", "NAMES", "print only these columns, such as short_name,total_ns"},
    {"--sort", "COLUMN", "numbers from the largest, names from A; COLUMN:asc or :desc to choose"},
    {"--limit", "N", "rows per table; 0 is all, and only text is cut by default"},
    {0},
};

static const struct option_spec reading_options[] = {
    {"--origins", "CAPTURE",
     "take the operators of graphs' kernels from their capture or an eager run"},
    {"--strict", NULL, "exit with 3 if input was repaired or lost"},
    {"--threads", "N", "use this many threads; never changes a result"},
    {"--no-cache", NULL, "neither use nor fill the cache of parsed captures"},
    {"--nsys", "PROGRAM", "the nsys that converts .nsys-rep files"},
    {0},
};

const struct option_group option_groups[] = {
    {"Filters", filter_options, VERB_FILTERS, 0},
    {"Output", output_options, 0, VERB_NO_TABLES},
    {"Reading", reading_options, 0, VERB_NO_CAPTURE},
    {0},
};

bool is_shadowed(const struct verb *verb, const struct option_spec *shared) {
    for (const struct option_spec *own = verb->options; own && own->name; own++)
        if (equals(own->name, shared->name) && !own->choices)
            return true;
    return false;
}
