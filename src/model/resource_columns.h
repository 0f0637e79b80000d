// The columns of compiled kernels' resources, and of logged stages. profile.h explains the
// notation.
#pragma once

// Whether the logger waited for each launch. The two kinds of sample are not comparable.
enum serializing { SERIALIZING_UNSTATED, SERIALIZING_NO, SERIALIZING_YES };

// clang-format off

// What a cubin says of a kernel. link/resources.h gives the same of any vendor's.
#define CUBIN_FIELDS(FIELD)                                                                        \
    FIELD(registers) FIELD(shared_bytes) FIELD(local_bytes) FIELD(spill_instructions)

// What an AMD code object says of a kernel, under its own field names.
#define RESOURCE_FIELDS(FIELD)                                                                     \
    FIELD(wavefront_size)                                                                          \
    FIELD(vgpr_count)         /* with the accumulation registers, where they share one file */     \
    FIELD(agpr_count)                                                                              \
    FIELD(sgpr_count)                                                                              \
    FIELD(vgpr_spill_count)                                                                        \
    FIELD(sgpr_spill_count)                                                                        \
    FIELD(group_segment_fixed_size)                                                                \
    FIELD(private_segment_fixed_size)                                                              \
    FIELD(max_flat_workgroup_size)                                                                 \
    FIELD(workgroup_processor_mode)

// One kernel, as compiled for one architecture.
#define RESOURCE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                              \
    LINK(source, sources)                                                                          \
    TEXT(name)                /* as recorded */                                                    \
    TEXT(architecture)        /* gfx942, sm_90a */                                                         \
    RESOURCE_FIELDS(INT)                                                                           \
    LINK(kernel, kernels)     /* derived; see join_resources */                                        \
    CUBIN_FIELDS(INT)

// One pass of the host through a named stage. It has no start time.
#define STAGE_SAMPLE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                          \
    TEXT(name)                                                                                     \
    INT(duration)

// A launch's configuration, as the log wrote it.
#define SETUP_FIELDS(FIELD)                                                                        \
    FIELD(grid) FIELD(block) FIELD(static_lds_bytes) FIELD(dynamic_lds_bytes) FIELD(regs)          \
    FIELD(private_bytes) FIELD(max_threads) FIELD(predicted_blocks_per_multiprocessor)

// The distinct ways in which logged kernels were launched.
#define LAUNCH_SETUP_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                          \
    TEXT(name)                /* as logged; its work has the phase in its name too */              \
    TEXT(backend)                                                                                  \
    TEXT(phase)                                                                                    \
    TEXT(symbol)              /* its name in a code object; none unless it runs from one */        \
    ENUM(serializing)         /* enum serializing */                                               \
    SETUP_FIELDS(TEXT)

// What the host saw of a logged launch. Its time on the GPU is that of its work.
#define LAUNCH_SAMPLE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                         \
    LINK(work, work)                                                                               \
    LINK(setup, launch_setups)                                                                     \
    INT(enqueue)                                                                                   \
    INT(completion)

#define RESOURCE_SETS(SET)                                                                         \
    SET(resources, RESOURCE_COLUMNS)                                                               \
    SET(stage_samples, STAGE_SAMPLE_COLUMNS)                                                       \
    SET(launch_setups, LAUNCH_SETUP_COLUMNS)                                                       \
    SET(launch_samples, LAUNCH_SAMPLE_COLUMNS)
// clang-format on
