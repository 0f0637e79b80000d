// What to fix first: findings, ranked by the time that a simulation says each would save.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "analysis/causes/wording.h"

#define ADVICE_PARTS (DAG_PARTS | PART_COUNTERS | PART_INSTANCES)

enum { MOST_FINDINGS = 5 };

// The strings live in the list's arena, or for ever, so a list may outlive its profile.
struct finding {
    const char *kind;                // public: "host_bound"
    int64_t saving;                  // predicted; UNKNOWN for missing_data
    int64_t saving_low, saving_high; // with a cautious assumption, and with a bold one
    int64_t idle;                    // what `gaps` puts down to this cause, or UNKNOWN
    const char *headline;            // a clause: "the GPU waits for the host"
    const char *evidence, *fix;
    const char *place;                     // in the user's code, or NULL
    const char *verb, *argument, *options; // the command that shows more; the last two may be NULL
    // The other kinds whose savings are partly the same time. Ends with NULL.
    const char *overlaps[MOST_FINDINGS];
    int64_t ranks; // how many have it
    // The clearest instance, counted from the capture's first event; UNKNOWN if there is none.
    int64_t rank, from, to;
    row_id work; // in its own profile: the GPU work in it, or right after it; or NO_ROW
    bool leads;  // it has no saving, but keeps most of the time from being judged
};

// A zeroed list is empty.
struct findings {
    VEC(struct finding) list; // by falling `saving_low`; those without a saving come last
    int64_t ranks;            // how many were judged
    int64_t time;             // what the savings are a share of, in the rank that takes longest
    const char *basis;        // what that is the time of: "that the 7 steps take"
    int64_t joint_saving;     // with every fix made; UNKNOWN if that was not simulated
    const char *limit;        // what most of the critical path is, in words, or NULL
    word_list notes;
    struct arena arena;
};

// A verdict needs no overlaps and no joint saving, each of which costs more simulations.
enum advice_depth { ADVICE_FOR_VERDICT, ADVICE_IN_FULL };

// Needs ADVICE_PARTS. Each rank is judged alone.
void reduce_findings(const struct selection *selection, enum advice_depth depth,
                     struct aggregate *aggregate);
// With reduce_devices, what it takes to compare the ranks. reduce_ranks keeps that too.
void reduce_for_straggler(const struct selection *selection, struct aggregate *aggregate);
// Ranks' findings of one kind and place become one, with the median saving. They
// borrow from the aggregate.
void merge_findings(struct aggregate *aggregate, struct findings *findings);
void findings_free(struct findings *findings);
// With no instance and no saving yet. Fill it, push it onto a list, and rank that.
struct finding new_finding(const char *kind);
// Lowers all three savings by some amount, or to it.
void reduce_saving(struct finding *finding, int64_t amount);
void cap_saving(struct finding *finding, int64_t most);
// Restores the order after findings were added or changed.
void rank_findings(struct findings *findings);

// These need no profile, and what they give lives as long as `result`.
// Adds the table `findings`, and the notes.
void list_findings(const struct findings *findings, struct result *result);
const char *finding_command(const struct findings *findings, const struct finding *finding,
                            struct result *result);

// For `summary`: one sentence, and the command to run next.
struct verdict {
    const char *sentence, *command;
    const struct finding *finding; // the one that it rests on, or NULL
};
struct verdict findings_verdict(const struct findings *findings, struct result *result);
// Adds the table `verdict`.
void list_verdict(const struct findings *findings, struct result *result);
