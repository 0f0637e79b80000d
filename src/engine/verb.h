// A verb: its help, its options, what it needs loaded, and the function that answers.
// The table of verbs drives dispatch, help, the shell, completion and the man page.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "engine/request.h"

enum verb_group { GROUP_WHERE, GROUP_TIMELINE, GROUP_KERNEL, GROUP_FIX, GROUP_LIVE, GROUP_SHARE };

enum verb_flags {
    VERB_FILTERS = 1 << 0,    // takes --kernel, --step and the other filters
    VERB_TIMELINE = 1 << 1,   // without real start times it gets a void selection, and a note
    VERB_COMMAND = 1 << 2,    // the words after -- are a program to run
    VERB_NO_CAPTURE = 1 << 3, // reads none, so it takes no --threads, --nsys or the like
    VERB_NO_TABLES = 1 << 4,  // prints none, so it takes no --format, --sort or the like
    VERB_KERNEL = 1 << 5,     // its argument names a kernel
    VERB_DAG = 1 << 6,        // it uses the dependency graph
    VERB_WRITES = 1 << 7,     // its answer is a file
};

struct engine;

struct verb {
    const char *name;
    enum verb_group group;
    const char *argument;              // "KERNEL" if a word comes before the captures
    const char *operands;              // for the usage line, if not "CAPTURE..."
    const char *brief;                 // one line, in lower case
    const char *description;           // paragraphs, separated by a newline
    const char *examples;              // command lines, separated by a newline
    const struct option_spec *options; // ends with a zeroed one
    const char *when_no_capture;       // optional: the error for a folder that holds none
    unsigned flags;
    unsigned parts;                                        // enum part
    unsigned (*more_parts)(const struct request *request); // optional: those that options call for
    // Optional: refuses bad option values before anything is loaded.
    bool (*check)(const struct request *request, struct error *error);

    // A verb answers in one of four ways.
    // From the captures, loaded whole and filtered.
    bool (*answer)(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error);
    // From an aggregate, so that a job need not fit in memory. `reduce` fills an empty one from one
    // profile, on any thread; `conclude` gets them merged.
    void (*reduce)(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate);
    void (*conclude)(const struct request *request, struct aggregate *aggregate,
                     struct result *result);
    // By asking an engine that has the captures open.
    bool (*ask)(struct engine *engine, const struct request *request, struct result *result,
                struct error *error);
    // From operands of its own, or none. Only these ignore what a shell has loaded.
    bool (*run)(const struct request *request, struct result *result, struct error *error);
};
