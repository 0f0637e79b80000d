// Which ranks do the others wait for, and what does that cost the job?
#pragma once

#include "analysis/job/costs.h"
#include "analysis/job/matching.h"

// What is usual among some ranks' values.
struct norm {
    int64_t median, deviation; // the median absolute deviation; 0 for too few values to tell
};

// Reorders and overwrites `values`, of which there must be some.
struct norm norm_of(int64_t *values, size_t count);
// Over 5 deviations, and over 2% of `whole`, above the median.
bool exceeds_norm(struct norm norm, int64_t value, int64_t whole);

struct straggler {
    const struct member *member;
    int64_t cost;    // the exposed communication that its typical peer has more
    bool is_on_host; // it exceeds its peers more in idle time than in GPU work
};

typedef VEC(struct straggler) straggler_list;

// The costliest first.
straggler_list find_stragglers(const struct matching *matching);
void stragglers_free(straggler_list *stragglers);

// What the first straggler did longer, leaving out what could not explain its cost.
size_t explain_straggler(struct aggregate *aggregate, const struct straggler *straggler,
                         struct excess excesses[MOST_EXCESSES]);
// "rank 3", or "ranks 3, 4 and 6 more".
void add_straggler_names(struct text *out, const straggler_list *stragglers);
// Sentences on the first of them: how often it came last, what that costs, and why.
void add_straggler_evidence(struct text *out, struct aggregate *aggregate,
                            const straggler_list *stragglers);
