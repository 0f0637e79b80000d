// What the counters of each kernel show, for the rules.
#pragma once

#include "analysis/advice/findings.h"
#include "analysis/kernel/faults.h"

struct advisor;

// A zeroed one is empty.
struct counter_faults {
    struct aggregate shapes;
    struct diagnosed_shape **by_kernel; // its costliest; NULL if no kernel has counters
};

void diagnose_kernels(const struct selection *selection, struct counter_faults *faults);
void counter_faults_free(struct counter_faults *faults);
// Of the measured launch that stands for a piece of work, or NULL.
const struct diagnosis *work_diagnosis(const struct advisor *advisor, row_id work);
// Whether its counters show a fault that explains much of its time.
bool has_counter_fault(const struct advisor *advisor, row_id work);
// The rule for every kind of finding that rests on counters. It goes by `finding->kind`.
bool find_counter_fault(struct advisor *advisor, struct finding *finding);
// Adds a note on what bounds the measured kernel that takes most time, and marks as overlapping the
// findings that the same kernel's bound caps.
void note_bound(const struct advisor *advisor, struct findings *findings);
