// The formats that are read. Each is defined in its folder, as NAME_format.
#pragma once

#include "read/format.h"

// The first format that recognises a file reads it, so those with a magic number come first.
#define FORMATS(X)                                                                                 \
    X(nsys_sqlite, ROLE_RANK)                                                                      \
    X(nsys_report, ROLE_RANK)                                                                      \
    X(rocpd, ROLE_RUN)                                                                             \
    X(rpd, ROLE_RANK)                                                                              \
    X(ncu_report, ROLE_LAYER)                                                                      \
    X(code_object, ROLE_BUILD)                                                                     \
    X(cupti_log, ROLE_RANK)                                                                        \
    X(opencl_log, ROLE_RUN)                                                                        \
    X(memory_snapshot, ROLE_LAYER)                                                                 \
    X(xplane, ROLE_RANK)                                                                           \
    X(pftrace, ROLE_RUN)                                                                           \
    X(proton, ROLE_LAYER)                                                                          \
    X(rocprofv3_json, ROLE_RUN)                                                                    \
    X(rocprof_json, ROLE_RUN)                                                                      \
    X(xla_json, ROLE_RANK)                                                                         \
    X(kineto, ROLE_RANK)                                                                           \
    X(ncu_csv, ROLE_LAYER)                                                                         \
    X(rocprof_compute, ROLE_LAYER)                                                                 \
    X(rocm_csv, ROLE_RUN)                                                                          \
    X(nsys_stats, ROLE_RANK)                                                                       \
    X(unitrace, ROLE_RANK)                                                                         \
    X(readobj_notes, ROLE_BUILD)                                                                   \
    X(stage_log, ROLE_LAYER)                                                                       \
    X(telemetry_log, ROLE_LAYER)
