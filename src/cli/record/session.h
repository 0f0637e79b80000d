// One use of `gpuscope record`, from its options to the saved profile.
#pragma once

#include "cli/parse.h"
#include "record/collector.h"

struct record_session {
    const struct request *request;
    struct result *result;
    const char *output;
    bool replaces;
    size_t counter_kernels; // 0 without --counters

    struct recording recording;
    struct collector_list collectors;
    struct gpuscope *gpus;
    struct launch compiler; // empty unless the program is a .cu file
    struct launch timeline;
    word_list program;
    char *folder;

    struct profile profile;
    bool has_failed; // in a phase of ours, whatever the program did
    bool is_short;   // a collector recorded less than was asked, or nothing
    bool is_saved, has_raw_files, was_signalled;
};

// Decides what to run, and refuses what cannot work. Free the session also after a failure.
bool session_plan(struct record_session *session, struct error *error);
// Shows the commands, and runs none.
bool session_describe(struct record_session *session, struct error *error);
// Once the program has started, a failure is a warning, so that what was recorded is kept.
bool session_run(struct record_session *session, struct error *error);
void session_free(struct record_session *session);

// Warns that a phase failed.
void session_fail(struct record_session *session, const char *code, const char *phase,
                  const char *cause);
// Reads what the collectors wrote into the profile, and warns of what they did not write.
void session_gather(struct record_session *session);
// Adds a capture to the profile.
bool session_load(struct record_session *session, const char *path, struct profile *profile,
                  struct error *error);
