// The engine opens captures, holds what is loaded and derived, and answers a request with tables.
// It prints nothing. A result may borrow from it.
#pragma once

#include "analysis/causes/dag.h"
#include "engine/capture_list.h"
#include "engine/verb.h"

// A zeroed one has nothing open. It must not be moved once it has.
struct engine {
    word_list paths; // all that were opened
    struct arena arena;
    struct capture_list captures;
    struct profile profile;
    bool is_loaded;
    unsigned parts;              // that all of it has
    struct selection everything; // for `dag`
    struct dag dag;
};

// Finds the files, beside any that are loaded, and reads none.
bool engine_open(struct engine *engine, const struct request *request, word_list paths,
                 struct error *error);
// Loads those files whole, in place of what was loaded. Later answers come from memory.
bool engine_load(struct engine *engine, const struct request *request, unsigned parts,
                 struct error *error);
// Builds the dependency graph of what is loaded, so that the answers that follow share it.
void engine_derive(struct engine *engine, unsigned threads);
void engine_free(struct engine *engine);

// Fills an empty result. Unless it has loaded all that the request needs, it opens the request's
// captures.
bool engine_answer(struct engine *engine, const struct request *request, struct result *result,
                   struct error *error);

// For verbs that ask an engine themselves.
// All that the verb, its options and the filters need.
unsigned request_parts(const struct request *request);
// An empty result that knows the verb, the captures and the room there is.
void start_result(const struct request *request, struct result *result);
// Of a loaded engine.
bool engine_select(const struct engine *engine, const struct request *request,
                   struct selection *selection, struct error *error);
// Calls the verb's `answer`, or its `reduce` and `conclude`.
bool answer_selection(const struct request *request, struct selection *selection,
                      struct result *result, struct error *error);
// Fills an aggregate through the verb's `reduce`, with the losses. The ranks of a job that is not
// loaded are read in parallel and freed one by one; anything else is loaded whole.
bool engine_reduce(struct engine *engine, const struct request *request,
                   struct aggregate *aggregate, struct error *error);
// Both add losses as warnings and notes, and fail the --strict gate.
void report_reduced_losses(const struct request *request, struct aggregate *aggregate,
                           struct result *result);
void report_losses(const struct request *request, const struct profile *profile, unsigned parts,
                   struct result *result);
// What `diff` answers, of two open engines.
bool compare_engines(struct engine sides[2], const struct request *request, struct result *result,
                     struct error *error);
