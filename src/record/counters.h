// The second run, under Nsight Compute, which measures a few kernels in depth.
#pragma once

#include "record/collector.h"

#define COUNTER_PERMISSION_FIX                                                                     \
    "run as root (in a container, with --cap-add SYS_ADMIN), or have an administrator put "        \
    "`options nvidia NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d/nvidia.conf and "   \
    "reboot"

struct counter_target {
    const char *name; // a kernel's whole name
    int64_t launch;   // which of its launches to measure, from 1
};

// The most launches that ncu replays: its filter matches others too, and each takes seconds.
static inline size_t most_replays(size_t kernels) {
    return 20 * kernels;
}

// Without `kernels`, as in a dry run, a placeholder stands for them.
bool prepare_counters(const struct recording *recording, const struct counter_target *kernels,
                      size_t count, struct launch *launch, struct error *error);
// The path of the report, which the caller frees, or NULL with the cause and its remedy.
char *find_counter_report(const struct recording *recording, struct error *error);
