// The columns of hardware counters. profile.h explains the notation.
// They are a layer: their durations are never added to a timeline's totals.
#pragma once

// What one set of counters covers.
enum measured_kind { MEASURED_KERNEL, MEASURED_RANGE, MEASURED_COMMAND_LIST, MEASURED_GRAPH };

// How a measured launch found its kernel among those of a timeline.
enum join_kind {
    JOIN_ALONE,     // there is no timeline
    JOIN_EXACT,     // the name and the launch shape agree
    JOIN_BY_NAME,   // the timeline has the kernel, but not with this shape
    JOIN_AMBIGUOUS, // several kernels fit, so it joins none
    JOIN_UNMATCHED,
};

enum rule_level { RULE_INFO, RULE_ADVICE, RULE_WARNING, RULE_FAILED };

// What a rule's promised gain is a share of.
enum gain_scope { GAIN_UNKNOWN, GAIN_OF_UNIT, GAIN_OF_KERNEL };

// clang-format off

// A launch that ran under a counter collector, in file order.
#define MEASURED_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                              \
    LINK(source, sources)                                                                          \
    LINK(device, devices)                                                                          \
    LINK(stream, streams)                                                                          \
    LINK(thread, threads)                                                                          \
    ENUM(kind)                /* enum measured_kind */                                             \
    TEXT(name)                /* as recorded */                                                    \
    TEXT(symbol)              /* the mangled name, where that is recorded too */                   \
    LINK(config, configs)                                                                          \
    INT(duration)             /* under the collector, which may replay it */                       \
    LINK(kernel, kernels)     /* derived: a timeline's where it joins one, else its own */         \
    ENUM(join)                /* derived: enum join_kind */                                        \
        LINK(work, work)        /* derived: its stand-in, while no source has work of its own */       \
    LINK(function, functions)

// The annotations that were open at a launch. Ordered by launch, then outermost first.
#define MEASURED_REGION_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                       \
    LINK(measured, measured)                                                                       \
    TEXT(name)                /* without its domain */

// One metric of one measured launch. The rows of a launch stand together.
#define COUNTER_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                               \
    LINK(measured, measured)                                                                       \
    TEXT(metric)                                                                                   \
    INT(integer)              /* the value is in one of these three, in base units */              \
    REAL(real)                                                                                     \
    TEXT(text)                                                                                     \
    TEXT(unit)                                                                                     \
    TEXT(label)               /* for people, where the capture has one */                          \
    INT(instances)            /* how many it has, loaded or not */                                 \
    ENUM(is_series)           /* its instances are samples, keyed by their time */

// The parts of a metric: per opcode, per instruction or per moment. Ordered by counter.
#define COUNTER_INSTANCE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                      \
    LINK(counter, counters)                                                                        \
    INT(key)                  /* what it belongs to is in one of these two, or in neither */       \
    TEXT(label)                                                                                    \
    INT(integer)                                                                                   \
    REAL(real)                                                                                     \
    TEXT(text)

// What the collector's own rules said of a launch. Ordered by launch.
#define RULE_RESULT_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                           \
    LINK(measured, measured)                                                                       \
    TEXT(rule)                                                                                     \
    TEXT(title)                                                                                    \
    TEXT(message)             /* plain text */                                                     \
    ENUM(level)               /* enum rule_level */                                                \
    ENUM(scope)               /* enum gain_scope */                                                \
    REAL(gain)                /* the percentage of time that it promises to save */

// The machine code of a measured kernel, or of a function that it may call. This set and the next
// two come with PART_INSTANCES. Those of one module stand together.
#define FUNCTION_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                              \
    LINK(source, sources)                                                                          \
    INT(module)             /* equal, within a source, for those that were compiled together */    \
    TEXT(symbol)                                                                                   \
    TEXT(architecture)                                                                             \
    INT(address)            /* where the driver put it */                                          \
    INT(spill_instructions) /* where the compiler marked them */                                   \
    TEXT(code)              /* in hexadecimal */

// The source line of a run of instructions. Ordered by function.
#define CODE_LINE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                             \
    LINK(function, functions)                                                                      \
    INT(offset)                                                                                    \
    INT(bytes)               /* 0 for a row that only serves as a caller */                        \
    TEXT(file)                                                                                     \
    INT(line)                                                                                      \
    TEXT(inlined)            /* the function that the line is in, if that was inlined */           \
    LINK(caller, code_lines) /* then the earlier row where it is called */

// Source code that a capture holds.
#define SOURCE_FILE_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                           \
    LINK(source, sources) TEXT(path) TEXT(text)

#define COUNTER_SETS(SET)                                                                          \
    SET(measured, MEASURED_COLUMNS)                                                                \
    SET(measured_regions, MEASURED_REGION_COLUMNS)                                                 \
    SET(counters, COUNTER_COLUMNS)                                                                 \
    SET(counter_instances, COUNTER_INSTANCE_COLUMNS)                                               \
    SET(rule_results, RULE_RESULT_COLUMNS)                                                         \
    SET(functions, FUNCTION_COLUMNS)                                                               \
    SET(code_lines, CODE_LINE_COLUMNS)                                                             \
    SET(source_files, SOURCE_FILE_COLUMNS)
// clang-format on
