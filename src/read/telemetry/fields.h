// What the columns of telemetry logs are called, and how their values are spelt.
#pragma once

#include "codec/cell_number.h"
#include "live/sample.h"
#include "model/profile.h"

enum dialect { OWN = 1, QUERY = 2, DMON = 4 };

enum field_kind {
    FIELD_GPU,      // its id
    FIELD_INDEX,    // NVML's number for it
    FIELD_IDENTITY, // anything else that tells GPUs apart
    FIELD_UUID,
    FIELD_NAME,
    FIELD_STATE,
    FIELD_MOMENT,
    FIELD_DATE,
    FIELD_TIME_OF_DAY,
    // The rest are readings.
    FIELD_PERCENT,
    FIELD_REAL,
    FIELD_MEBIBYTES_PER_S,
    FIELD_COUNT,
    FIELD_BYTES,
    FIELD_MEBIBYTES,
    FIELD_XIDS,
    FIELD_THROTTLE_NAMES,
    FIELD_THROTTLE_BITS,
    FIELD_THROTTLE_FLAG,
};

struct field {
    unsigned dialects;
    const char *name;
    enum field_kind kind;
    size_t target;    // a number's offset in a sample; a flag's bit
    const char *unit; // which may follow a number
};

// Where two give the same thing, the earlier is the better. One that gives two things is there
// twice in a row. Ends with a zeroed one.
extern const struct field telemetry_fields[];

// `heading` may end in a unit, as "power.draw [W]" does. NULL for a column that we do not use.
const struct field *find_field(const char *heading, unsigned dialects);

static inline bool is_reading(const struct field *field) {
    return field && field->kind >= FIELD_PERCENT;
}

// Empty, "-", "[N/A]" and the like.
bool says_unknown(const char *text);
// What nvidia-smi prints in place of a reading of a GPU that has failed.
bool says_lost(const char *text);
// The same, but also seen where only one sensor has failed.
bool says_error(const char *text);
// Adds the reading to `sample`, unless a better one is there. False if it is unreadable.
bool parse_reading(const struct field *field, const char *text, struct number_style *style,
                   struct gpuscope_sample *sample);

// Likewise, for a list of XID codes.
bool parse_xids(const char *text, struct gpuscope_sample *sample);
