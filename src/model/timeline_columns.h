// The columns of a timeline. profile.h explains the notation.
// "Derived" columns are filled by profile_link or profile_index; readers fill the rest.
#pragma once

// What a source's times mean.
enum timing {
    TIMING_NONE,      // no GPU work of its own: a layer of counters, resources or telemetry
    TIMING_TOTALS,    // a row of work stands for `repeats` launches
    TIMING_DURATIONS, // each duration is real, but starts only give an order
    TIMING_TIMELINE,  // starts and ends are real
};

enum loss_level {
    LOSS_NOTE,    // healthy captures have these too
    LOSS_WARNING, // the answer may mislead
    LOSS_DAMAGE,  // input was repaired or lost, so --strict fails
};

enum work_kind { WORK_KERNEL, WORK_COPY, WORK_MEMSET, WORK_GRAPH };
enum direction { COPY_OTHER, COPY_HTOD, COPY_DTOH, COPY_DTOD, COPY_HTOH, COPY_PTOP };
enum host_memory {
    HOST_MEMORY_UNKNOWN,
    HOST_MEMORY_PAGEABLE,
    HOST_MEMORY_PINNED,
    HOST_MEMORY_FAULTED, // managed, and migrated because of a page fault
};
enum range_kind { RANGE_OPERATOR, RANGE_MODULE, RANGE_FRAME, RANGE_REGION, RANGE_STEP };
enum step_basis { STEPS_RECORDED, STEPS_FROM_REGION, STEPS_FROM_KERNELS };
enum phase { PHASE_UNKNOWN, PHASE_PREFILL, PHASE_DECODE, PHASE_MIXED };
enum sync_kind { SYNC_OTHER, SYNC_EVENT, SYNC_STREAM_WAIT, SYNC_STREAM, SYNC_DEVICE };

enum call_kind {
    CALL_OTHER,
    CALL_LAUNCH,
    CALL_GRAPH_LAUNCH,
    CALL_CAPTURED, // a launch that was recorded into a graph, and so ran nothing
    CALL_COPY_ASYNC,
    CALL_COPY_BLOCKING,
    CALL_MEMSET,
    CALL_SYNC_DEVICE,
    CALL_SYNC_STREAM,
    CALL_SYNC_EVENT,
    CALL_EVENT_RECORD,
    CALL_STREAM_WAIT,
    CALL_ALLOCATE,
    CALL_FREE,
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
    CALL_POLL, // asks whether an event or a stream is done
};

// clang-format off

// One capture file, or one set of files that were recorded together.
#define SOURCE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                \
    TEXT(path)                                                                                     \
    TEXT(format)              /* for people; nothing may branch on it */                           \
    TEXT(tool)                /* the recorder and its version */                                   \
    ENUM(timing)                                                                                   \
    ENUM(ids_are_per_process) /* else a correlation id holds for the whole file */                 \
    ENUM(stands_beside_runs)  /* its recorder leaves each run beside the earlier ones */           \
    INT(base_time)            /* add it to a time to get nanoseconds since 1970 */                 \
    INT(first_event)          /* derived, unless the reader saw an earlier one */                  \
    INT(world_size)                                                                                \
    INT(host)                 /* a hash of the machine's name, which is not kept */                \
    INT(recording)            /* the same for all that one `gpuscope record` wrote */              \
    INT(windows)              /* how many were joined into it, if several */

// What each file that was given or found turned out to be.
#define FILE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                  \
    TEXT(path)                                                                                     \
    TEXT(role)                /* rank, window, copy, layer, bystander or unread */                 \
    INT(rank)                 /* the first that it holds */                                        \
    INT(ranks)                /* how many it adds */                                               \
    TEXT(reason)

// What was repaired, skipped or left unlinked.
#define LOSS_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                  \
    LINK(source, sources)     /* none for a loss of the job as a whole */                          \
    TEXT(code)                                                                                     \
    ENUM(level)               /* enum loss_level */                                                \
    INT(parts)                /* only verbs that load all of these parts report it */              \
    INT(amount)                                                                                    \
    TEXT(message)

#define PROCESS_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                               \
    LINK(source, sources)                                                                          \
    INT(pid)                                                                                       \
    TEXT(name)                                                                                     \
    INT(stated_rank)          /* from the capture's metadata */                                    \
    INT(rank)                 /* derived */

#define THREAD_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                \
    LINK(process, processes)                                                                       \
    INT(tid)                                                                                       \
    TEXT(name)                                                                                     \
    ENUM(is_process_wide)     /* no real thread: it has the ranges that hold for all of them */    \
    ENUM(is_origin)           /* no real thread: it has copies of the ranges of graphs' origins */ \
    LINK(outer, threads)      /* derived: the thread whose regions hold for this one too */

// A GPU as one process saw it. Limits are per multiprocessor (compute unit).
#define DEVICE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                \
    LINK(source, sources)                                                                          \
    LINK(process, processes)  /* derived where the reader does not know it */                      \
    INT(number)               /* as the capture counts */                                          \
    INT(machine_number)       /* as the machine counts: in one source, equal ones are one GPU */   \
    TEXT(name)                                                                                     \
    TEXT(architecture)        /* sm_90, gfx942 */                                                  \
    INT(multiprocessors)                                                                           \
    INT(warp_size)                                                                                 \
    INT(max_threads)                                                                               \
    INT(max_blocks)                                                                                \
    INT(registers)                                                                                 \
    INT(shared_bytes)                                                                              \
    INT(max_block_shared_bytes)                                                                    \
    INT(memory_bytes)                                                                              \
    INT(memory_bandwidth)     /* bytes a second */                                                 \
    INT(clock_hz)                                                                                  \
    INT(rank)                 /* derived */                                                        \
    INT(clock_offset)         /* derived: add to its times for causal questions only */

#define STREAM_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                \
    LINK(device, devices)                                                                          \
    INT(number)                                                                                    \
    INT(multiprocessors)      /* where its context has only a part of the device's */

// Distinct kernel names. All derived, from `work.name` and `measured.name`.
#define KERNEL_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                \
    TEXT(name)                /* whole, demangled */                                               \
    TEXT(short_name)          /* distinct within the profile */                                    \
    ENUM(family)              /* enum family; verbs ask the selection, which knows --comm */

// Distinct launch shapes; see profile_config. Grids count blocks, never work-items.
#define CONFIG_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                \
    INT(grid_x) INT(grid_y) INT(grid_z)                                                            \
    INT(block_x) INT(block_y) INT(block_z)                                                         \
    INT(registers)            /* per thread; vector registers on AMD */                            \
    INT(scalar_registers)                                                                          \
    INT(shared_bytes)         /* per block, static and dynamic together */                         \
    INT(dynamic_shared_bytes)                                                                      \
    INT(local_bytes)          /* per thread: stack and spills */                                   \
    INT(work_items)           /* OpenCL's global size, known even if the driver chose blocks */

// Kernels, copies, memsets and whole graphs. Ordered by device, then start.
#define WORK_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                  \
    INT(start) INT(end)                                                                            \
    ENUM(kind)                /* enum work_kind */                                                 \
    TEXT(name)                /* as recorded */                                                    \
    LINK(stream, streams)     /* always set; its number may be unknown */                          \
    INT(correlation)                                                                               \
    LINK(config, configs)                                                                          \
    INT(bytes)                                                                                     \
    ENUM(direction)                                                                                \
    ENUM(host_memory)                                                                              \
    INT(graph, RARE)          /* the graph's id, where the capture gives one */                    \
    INT(repeats, RARE)        /* only with TIMING_TOTALS */                                        \
    LINK(collective, collectives, RARE)                                                            \
    LINK(origin, ranges, RARE) /* for a graph's node: the innermost one at its first launch, */    \
    LINK(origin_op, ranges, RARE) /* and the innermost operator */                                 \
    LINK(kernel, kernels, LATE) /* derived; for kernels only */                                    \
    LINK(call, calls, LATE)   /* derived */                                                        \
    LINK(step, steps, LATE)   /* derived */

// Host API calls. Ordered by thread, then start.
#define CALL_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                  \
    INT(start) INT(end)                                                                            \
    TEXT(name)                /* without a version suffix */                                       \
    LINK(thread, threads)                                                                          \
    INT(correlation)                                                                               \
    TEXT(launched, RARE)      /* the kernel's name, where the call itself gives it */              \
    ENUM(kind)                /* derived: enum call_kind */                                        \
    LINK(range, ranges, LATE) /* derived: the innermost one open at its start */                   \
    LINK(op, ranges, LATE)    /* derived: the innermost operator among those */                    \
    LINK(step, steps, LATE)   /* derived */                                                        \
    LINK(work, work, LATE)    /* derived: the first work that it launched */

// Operators, modules, Python frames, regions and steps. Ordered by thread, then start, outer first.
#define RANGE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                 \
    INT(start) INT(end)                                                                            \
    ENUM(kind)                /* enum range_kind; linking finds the steps by their name */         \
    TEXT(name)                /* Linear_3; train.py(12): main; a region without its domain */      \
    LINK(thread, threads)                                                                          \
    LINK(inputs, inputs, RARE)                                                                     \
    INT(sequence, RARE)       /* autograd's number */                                              \
    ENUM(is_of_library)       /* its NVTX domain is a library's */                                 \
    LINK(parent, ranges, LATE) /* derived: the innermost one that wholly contains it */            \
    LINK(below, ranges, LATE) /* derived: the innermost one open at its start */                   \
    LINK(forward, ranges, RARE) /* derived: for a backward operator, its forward one */

// Distinct operator arguments. The first four are minified JSON arrays with an item per input.
#define INPUT_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                 \
    TEXT(shapes)              /* [[64,128],[128,32],[]] */                                         \
    TEXT(types)               /* ["float","float","Scalar"] */                                     \
    TEXT(strides)                                                                                  \
    TEXT(values)              /* ["","","1"] */                                                    \
    TEXT(stack)               /* frames joined by ';', innermost first */                          \
    LINK(collective, collectives)                                                                  \
    REAL(flops)               /* as the program itself declared them, for the whole range */       \
    REAL(bytes)

// Distinct descriptions of communication.
#define COLLECTIVE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                            \
    TEXT(name)                /* allreduce */                                                      \
    TEXT(group)                                                                                    \
    TEXT(group_ranks)         /* [0, 1] */                                                         \
    INT(group_size)                                                                                \
    INT(elements_in)                                                                               \
    INT(elements_out)                                                                              \
    TEXT(type)                /* Float */                                                          \
    INT(sequence)             /* its number in its group, the same on each rank */

// Gaps in a device's work of which nothing is known; see link/unrecorded.h. By device, then start.
#define UNRECORDED_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                            \
    INT(start) INT(end)                                                                            \
    LINK(device, devices)                                                                          \
    ENUM(is_lost)             /* its records were; else it lies between two windows */

// All derived. Ordered by process, then start. Inferred ones count from 1 in each process.
#define STEP_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                  \
    INT(start) INT(end)                                                                            \
    INT(number)                                                                                    \
    LINK(process, processes)                                                                       \
    ENUM(basis)               /* enum step_basis */                                                \
    LINK(range, ranges)       /* unless it is inferred from kernels, */                            \
    LINK(work, work)          /* and then its first one, on whose clock it is */                   \
    INT(until)                /* it takes the calls before this; an engine's outlasts its range */ \
    INT(period_end)           /* the later of its end and its work's */                            \
    INT(period)               /* up to that, from the end of the step before */                    \
    LINK(annotation, ranges)  /* an inference engine's, which gives the rest */                    \
    ENUM(phase)               /* enum phase */                                                     \
    INT(tokens)                                                                                    \
    INT(requests)

// The driver's records of waiting. They are not GPU work.
#define SYNC_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                  \
    INT(start) INT(end)                                                                            \
    ENUM(kind)                /* enum sync_kind */                                                 \
    LINK(device, devices)                                                                          \
    LINK(stream, streams)     /* the one that is synchronized, or that must wait */                \
    INT(correlation)                                                                               \
    LINK(event_stream, streams) /* where the awaited event was recorded */                         \
    INT(record_correlation)                                                                        \
    LINK(call, calls)         /* derived */                                                        \
    LINK(record_call, calls)  /* derived: the call that recorded the awaited event */

// What the profiler itself did, and may have held the program up with.
#define OVERHEAD_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                              \
    INT(start) INT(end)                                                                            \
    TEXT(name)                                                                                     \
    LINK(source, sources)                                                                          \
    LINK(thread, threads)     /* where the capture tells */

// Memory taken or given back. Ordered by time.
#define ALLOCATION_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                            \
    INT(time)                                                                                      \
    LINK(thread, threads)                                                                          \
    LINK(device, devices)     /* none for host memory */                                           \
    INT(address)                                                                                   \
    INT(bytes)                /* negative when freed */                                            \
    INT(total_allocated)      /* the allocator's own figures afterwards */                         \
    TEXT(stack)               /* frames joined by ';', innermost first, where it has its own, */   \
    TEXT(op)                  /* and the operator that those tell */                               \
    INT(total_reserved)                                                                            \
    INT(correlation)          /* where the thread is only known through the call */                \
    LINK(range, ranges)       /* derived: the innermost one open then */

#define TIMELINE_SETS(SET)                                                                         \
    SET(sources, SOURCE_COLUMNS)                                                                   \
    SET(losses, LOSS_COLUMNS)                                                                      \
    SET(processes, PROCESS_COLUMNS)                                                                \
    SET(threads, THREAD_COLUMNS)                                                                   \
    SET(devices, DEVICE_COLUMNS)                                                                   \
    SET(streams, STREAM_COLUMNS)                                                                   \
    SET(kernels, KERNEL_COLUMNS)                                                                   \
    SET(configs, CONFIG_COLUMNS)                                                                   \
    SET(work, WORK_COLUMNS)                                                                        \
    SET(calls, CALL_COLUMNS)                                                                       \
    SET(ranges, RANGE_COLUMNS)                                                                     \
    SET(inputs, INPUT_COLUMNS)                                                                     \
    SET(collectives, COLLECTIVE_COLUMNS)                                                           \
    SET(steps, STEP_COLUMNS)                                                                       \
    SET(syncs, SYNC_COLUMNS)                                                                       \
    SET(files, FILE_COLUMNS)                                                                       \
    SET(unrecorded, UNRECORDED_COLUMNS)                                                            \
    SET(overheads, OVERHEAD_COLUMNS)                                                               \
    SET(allocations, ALLOCATION_COLUMNS)
// clang-format on
