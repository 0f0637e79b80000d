// The profile: everything known about a run, as sets of columns over one pool of strings.
//
// A set is declared once, as a list of typed columns, and is used as `profile->work.start[row]`.
//     INT   int64_t, UNKNOWN if absent; times are nanoseconds on the source's own clock
//     REAL  double, NAN if absent
//     TEXT  string_id, NO_STRING if absent
//     ENUM  uint8_t, 0 by default
//     LINK  row_id into the set named, NO_ROW if absent
// Two kinds of column save memory by having none for a time:
//     RARE  until it holds a value; use it through rare_at and set_rare
//     LATE  while the profile is being read, since only linking fills it
// schema.h describes the same lists at run time, so merging, caching and saving are generic.
#pragma once

#include <math.h>

#include "base/intern.h"
#include "base/text.h"
#include "model/counter_columns.h"
#include "model/detail_columns.h"
#include "model/resource_columns.h"
#include "model/telemetry_columns.h"
#include "model/timeline_columns.h"

#define PROFILE_SETS(SET)                                                                          \
    TIMELINE_SETS(SET) COUNTER_SETS(SET) RESOURCE_SETS(SET) TELEMETRY_SETS(SET) DETAIL_SETS(SET)

typedef uint32_t row_id;
#define NO_ROW UINT32_MAX
typedef VEC(row_id) row_list;

// Rows from `first` up to, not including, `end`.
struct row_span {
    row_id first, end;
};

// What a verb needs of a capture, beyond the GPU work, which is always read.
enum part {
    PART_CALLS = 1 << 0,
    PART_RANGES = 1 << 1,
    PART_INPUTS = 1 << 2, // operators' shapes, types and stacks
    PART_SYNCS = 1 << 3,
    PART_MEMORY = 1 << 4,
    PART_COUNTERS = 1 << 5,
    PART_INSTANCES = 1 << 6, // counters per instruction or opcode; series come with PART_COUNTERS
    PART_ARGUMENTS = 1 << 7,
    PART_SERIES = 1 << 8,
    PART_STACKS = 1 << 9,
    PART_GRAPH_NODES = 1 << 10,
    PARTS_HOST = PART_CALLS | PART_RANGES,
    PARTS_ORIGIN = PARTS_HOST | PART_INPUTS,
    PARTS_USUAL = (PART_ARGUMENTS - 1) | PART_STACKS,
    PARTS_ALL = (1 << 11) - 1,
};

// clang-format off
struct rare_int { int64_t *values; };
struct rare_text { string_id *values; };
struct rare_link { row_id *values; };
// clang-format on

#define COLUMN_OF_(type, rare) type *
#define COLUMN_OF_LATE(type, rare) type *
#define COLUMN_OF_RARE(type, rare) struct rare
#define DECLARE_INT(name, ...) COLUMN_OF_##__VA_ARGS__(int64_t, rare_int) name;
#define DECLARE_REAL(name) double *name;
#define DECLARE_TEXT(name, ...) COLUMN_OF_##__VA_ARGS__(string_id, rare_text) name;
#define DECLARE_ENUM(name) uint8_t *name;
#define DECLARE_LINK(name, target, ...) COLUMN_OF_##__VA_ARGS__(row_id, rare_link) name;
// Columns with rows but no capacity are borrowed from the profile's mapping.
#define DECLARE_SET(name, COLUMNS)                                                                 \
    struct name {                                                                                  \
        uint32_t count, capacity;                                                                  \
        COLUMNS(DECLARE_INT, DECLARE_REAL, DECLARE_TEXT, DECLARE_ENUM, DECLARE_LINK)               \
    };
PROFILE_SETS(DECLARE_SET)

#define SET_NUMBER(name, COLUMNS) SET_##name,
enum set_id { PROFILE_SETS(SET_NUMBER) SET_COUNT };

// A zeroed profile is empty.
#define SET_MEMBER(name, COLUMNS) struct name name;
struct profile {
    PROFILE_SETS(SET_MEMBER)
    struct string_pool strings;
    struct string_pool config_keys; // lets profile_config find an equal row
    void *mapping;                  // unmapped with the profile
    size_t mapping_bytes;
    bool is_being_read; // so it has no LATE columns
    uint64_t cache_key; // of what is derived from it; 0 unless it is one file that the cache takes
};

void profile_free(struct profile *profile);
void profile_reserve(struct profile *profile, enum set_id id, size_t rows);

#define CLEAR_(values, absent) (values)[row] = absent;
#define CLEAR_LATE(values, absent) (void)((values) && ((values)[row] = absent));
#define CLEAR_RARE(column, absent) CLEAR_LATE((column).values, absent)
#define CLEAR_INT(name, ...) CLEAR_##__VA_ARGS__(set->name, UNKNOWN)
#define CLEAR_REAL(name) set->name[row] = NAN;
#define CLEAR_ZERO(name, ...) CLEAR_##__VA_ARGS__(set->name, 0)
#define CLEAR_LINK(name, target, ...) CLEAR_##__VA_ARGS__(set->name, NO_ROW)
#define DEFINE_ADD_ROW(name, COLUMNS)                                                              \
    static inline row_id add_row_to_##name(struct profile *profile) {                              \
        struct name *set = &profile->name;                                                         \
        if (UNLIKELY(set->count >= set->capacity))                                                 \
            profile_reserve(profile, SET_##name, (size_t)set->count + 1);                          \
        row_id row = set->count++;                                                                 \
        COLUMNS(CLEAR_INT, CLEAR_REAL, CLEAR_ZERO, CLEAR_ZERO, CLEAR_LINK)                         \
        return row;                                                                                \
    }
PROFILE_SETS(DEFINE_ADD_ROW)

// Adds a row with nothing known. The set's columns may move.
#define add_row(profile, set) add_row_to_##set(profile)

// clang-format off
#define rare_absent(column)                                                                        \
    _Generic(column, struct rare_int: UNKNOWN, struct rare_text: (string_id)0, default: NO_ROW)
// clang-format on
#define rare_at(column, row) ((column).values ? (column).values[row] : rare_absent(column))
#define set_rare(profile, set, column, row, value)                                                 \
    ({                                                                                             \
        __typeof__(*(profile)->set.column.values) value_ = (value);                                \
        if (!(profile)->set.column.values && value_ != rare_absent((profile)->set.column))         \
            set_make_column(profile, SET_##set, COLUMN_INDEX(set, column));                        \
        if ((profile)->set.column.values)                                                          \
            (profile)->set.column.values[row] = value_;                                            \
    })
#define COLUMN_INDEX(set, column) (offsetof(struct set, column) / sizeof(void *) - 1)
// Gives a RARE or LATE column its memory, unless it has some, and returns its values.
void *set_make_column(struct profile *profile, enum set_id id, size_t column);

// Interns text from a capture, mending invalid UTF-8. profile_string takes NULL for NO_STRING.
string_id profile_bytes(struct profile *profile, const char *bytes, size_t length);
string_id profile_string(struct profile *profile, const char *string);

// NULL for NO_STRING.
static inline const char *text_of(const struct profile *profile, string_id id) {
    return pool_string(&profile->strings, id);
}

// A row of `configs`, field for column.
#define CONFIG_FIELD(name) int64_t name;
struct config {
    CONFIG_COLUMNS(CONFIG_FIELD, , , , )
};

// With every field unknown for NO_ROW, which is also how a reader starts one.
struct config config_at(const struct profile *profile, row_id row);
// The row equal to `config`, added if it is new. NO_ROW if nothing in it is known.
row_id profile_config(struct profile *profile, const struct config *config);
// UNKNOWN unless all three dimensions are known.
int64_t config_blocks(const struct config *config);
int64_t config_threads_per_block(const struct config *config);

// Counts something that the newest source lost. Does nothing for an amount of 0.
void profile_loss(struct profile *profile, enum loss_level level, unsigned parts, const char *code,
                  int64_t amount, const char *format, ...) PRINTF_LIKE(6);
// Counts events of one part, or of GPU work for 0, that were left out for their times.
void profile_untimed(struct profile *profile, unsigned part, int64_t count);
bool profile_has_loss(const struct profile *profile, const char *code);

// The best timing of any source.
enum timing profile_timing(const struct profile *profile);

// Times outside these limits are a reader's `untimed` events: differences then cannot overflow.
#define LATEST_TIME (INT64_C(1) << 62)
#define LONGEST_DURATION (INT64_C(1) << 52)
static inline bool is_usable_time(int64_t start, int64_t duration) {
    return start > -LATEST_TIME / 2 && start < LATEST_TIME && duration >= 0 &&
           duration < LONGEST_DURATION;
}

static inline int64_t work_duration(const struct profile *profile, row_id work) {
    return profile->work.end[work] - profile->work.start[work];
}

// The launches that a row of work stands for.
static inline int64_t work_repeats(const struct profile *profile, row_id work) {
    return rare_at(profile->work.repeats, work) == UNKNOWN ? 1
                                                           : rare_at(profile->work.repeats, work);
}

static inline row_id work_device(const struct profile *profile, row_id work) {
    return profile->streams.device[profile->work.stream[work]];
}

// Those that it could run on.
static inline int64_t work_multiprocessors(const struct profile *profile, row_id work) {
    int64_t part = profile->streams.multiprocessors[profile->work.stream[work]];
    return part > 0 ? part : profile->devices.multiprocessors[work_device(profile, work)];
}

// The operator that launched it, as a row of `ranges`, or NO_ROW.
static inline row_id work_op(const struct profile *profile, row_id work) {
    row_id call = profile->work.call[work], origin = rare_at(profile->work.origin_op, work);
    return origin != NO_ROW || call == NO_ROW ? origin : profile->calls.op[call];
}

// A kernel's short name, or the recorded name of other work.
static inline const char *work_label(const struct profile *profile, row_id work) {
    row_id kernel = profile->work.kernel[work];
    return text_of(profile, kernel == NO_ROW ? profile->work.name[work]
                                             : profile->kernels.short_name[kernel]);
}

// Whether it is from the recording that a graph was made in, and so no event of this run.
static inline bool is_origin_range(const struct profile *profile, row_id range) {
    return profile->threads.is_origin[profile->ranges.thread[range]];
}

// NULL if unknown.
static inline const char *phase_name(enum phase phase) {
    return (const char *const[]){NULL, "prefill", "decode", "mixed"}[phase];
}

// NULL for NO_ROW.
static inline const char *range_name(const struct profile *profile, row_id range) {
    return range == NO_ROW ? NULL : text_of(profile, profile->ranges.name[range]);
}

// The time from which --from, --to and every start shown to a user count.
static inline int64_t device_origin(const struct profile *profile, row_id device) {
    return profile->sources.first_event[profile->devices.source[device]];
}

static inline int64_t thread_origin(const struct profile *profile, row_id thread) {
    row_id process = profile->threads.process[thread];
    return profile->sources.first_event[profile->processes.source[process]];
}

// HtoD, DtoH, DtoD, HtoH, PtoP, memset, or "other".
const char *transfer_kind_name(const struct profile *profile, row_id work);
