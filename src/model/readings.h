// Looking up what was measured of a launch.
#pragma once

#include "model/profile.h"

// The rows that link to `target`, in a set that is ordered by that link.
struct row_span rows_linking_to(const row_id *links, size_t count, row_id target);

// The one list that is no series and yet comes with PART_COUNTERS: executions by opcode.
#define OPCODE_COUNTS "sass__inst_executed_per_opcode_with_modifier_all"

// The counters of one row of `measured`.
struct readings {
    const struct profile *profile;
    row_id launch;
    struct row_span rows;
};

// With no rows for NO_ROW.
struct readings readings_of(const struct profile *profile, row_id launch);
// A row of `counters`, or NO_ROW.
row_id find_counter(const struct readings *readings, const char *metric);
// NAN if the metric is absent or no number.
double reading(const struct readings *readings, const char *metric);
// The same, rounded; UNKNOWN unless it lies from 0 to 2^62.
int64_t whole_reading(const struct readings *readings, const char *metric);

static inline double number_of(int64_t integer, double real) {
    return integer == UNKNOWN ? real : (double)integer;
}

static inline double either(double value, double otherwise) {
    return isnan(value) ? otherwise : value;
}

static inline double counter_number(const struct profile *profile, row_id counter) {
    return number_of(profile->counters.integer[counter], profile->counters.real[counter]);
}

static inline const char *counter_name(const struct profile *profile, row_id counter) {
    return text_of(profile, profile->counters.metric[counter]);
}

static inline struct row_span counter_instances(const struct profile *profile, row_id counter) {
    return rows_linking_to(profile->counter_instances.counter, profile->counter_instances.count,
                           counter);
}

// The short name of a measured launch's kernel.
static inline const char *measured_label(const struct profile *profile, row_id launch) {
    return text_of(profile, profile->kernels.short_name[profile->measured.kernel[launch]]);
}
