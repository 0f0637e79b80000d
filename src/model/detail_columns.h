// The columns that few captures have, or few verbs load. profile.h explains the notation.
#pragma once

// clang-format off
// What an event carries that no other column holds. One of the three links is set.
#define ARGUMENT_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                              \
    LINK(work, work) LINK(call, calls) LINK(range, ranges)                                         \
    TEXT(object)              /* minified JSON */

// Something that was sampled over a whole capture.
#define SERIES_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                                \
    LINK(source, sources)                                                                          \
    TEXT(name)                                                                                     \
    INT(instance)             /* tells apart those of one name, such as each GPU's */

#define SERIES_SAMPLE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                         \
    LINK(series, sampled_series) INT(time) REAL(value)

// Where a host thread was at a moment. Ordered by thread, then time.
#define STACK_SAMPLE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                          \
    LINK(thread, threads) INT(time)                                                                \
    TEXT(stack)               /* frames joined by ';', innermost first */                          \
    TEXT(function)            /* the innermost of them that has a name */

// Calls into the operating system or libc: reads, locks, sleeps. Ordered by thread, then start.
#define OS_CALL_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                               \
    INT(start) INT(end) TEXT(name) LINK(thread, threads)

// What a table of totals says of the launches that a row of work stands for. Ordered by work.
#define WORK_SPREAD_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                           \
    LINK(work, work) INT(shortest) INT(median) INT(longest)

// Memory that an allocator handed out before the capture began, and that was never given back.
#define HELD_BLOCK_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                            \
    LINK(device, devices) INT(address) INT(bytes)                                                  \
    TEXT(stack) TEXT(op)      /* as in `allocations` */

// What a caching allocator took from the driver. A row with no time is a segment that it had at
// the end; the others are changes, from which earlier states follow. Those are ordered by time.
#define SEGMENT_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                               \
    LINK(device, devices) INT(time) INT(address)                                                   \
    INT(bytes)                /* negative when given back */                                       \
    ENUM(is_expandable)       /* it is one with those that it touches */                           \
    ENUM(is_refused)          /* a request that ran out of memory; it changes nothing */

// The node of a CUDA or HIP graph that a piece of work ran.
#define GRAPH_NODE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                            \
    LINK(work, work)                                                                               \
    INT(node)                 /* the same in each replay */

#define DETAIL_SETS(SET)                                                                           \
    SET(event_arguments, ARGUMENT_COLUMNS)                                                         \
    SET(sampled_series, SERIES_COLUMNS)                                                            \
    SET(series_samples, SERIES_SAMPLE_COLUMNS)                                                     \
    SET(stack_samples, STACK_SAMPLE_COLUMNS)                                                       \
    SET(os_calls, OS_CALL_COLUMNS)                                                                 \
    SET(work_spreads, WORK_SPREAD_COLUMNS)                                                         \
    SET(held_blocks, HELD_BLOCK_COLUMNS)                                                           \
    SET(segments, SEGMENT_COLUMNS)                                                                 \
    SET(graph_nodes, GRAPH_NODE_COLUMNS)
// clang-format on
