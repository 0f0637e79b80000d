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

// Where a host thread was at a moment.
#define STACK_SAMPLE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                          \
    LINK(thread, threads) INT(time)                                                                \
    TEXT(stack)               /* frames joined by ';', innermost first */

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
    SET(work_spreads, SPREAD_OF_WORK_COLUMNS)                                                      \
    SET(held_blocks, HELD_BLOCK_COLUMNS)                                                           \
    SET(segments, SEGMENT_COLUMNS)                                                                 \
    SET(graph_nodes, GRAPH_NODE_COLUMNS)
// clang-format on
