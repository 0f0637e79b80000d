#include "read/telemetry/fields.h"

#include <ctype.h>
#include <strings.h>

#include "base/number.h"

#define AT(column) offsetof(struct gpuscope_sample, column)
#define REASON(name) "clocks_event_reasons." name

const struct field telemetry_fields[] = {
    {OWN, "time", FIELD_MOMENT},
    {OWN, "gpu", FIELD_GPU},
    {OWN | QUERY, "name", FIELD_NAME},
    {OWN | QUERY, "uuid", FIELD_UUID},
    {OWN, "util_pct", FIELD_PERCENT, AT(util_pct), "%"},
    {OWN, "memory_util_pct", FIELD_PERCENT, AT(memory_util_pct), "%"},
    {OWN, "sm_active_pct", FIELD_PERCENT, AT(sm_active_pct), "%"},
    {OWN, "tensor_active_pct", FIELD_PERCENT, AT(tensor_active_pct), "%"},
    {OWN, "memory_used_bytes", FIELD_BYTES, AT(memory_used_bytes), "B"},
    {OWN, "memory_total_bytes", FIELD_BYTES, AT(memory_total_bytes), "B"},
    {OWN, "temperature_c", FIELD_REAL, AT(temperature_c), "C"},
    {OWN, "power_w", FIELD_REAL, AT(power_w), "W"},
    {OWN, "power_limit_w", FIELD_REAL, AT(power_limit_w), "W"},
    {OWN, "energy_j", FIELD_REAL, AT(energy_j), "J"},
    {OWN, "clock_mhz", FIELD_REAL, AT(clock_mhz), "MHz"},
    {OWN, "memory_clock_mhz", FIELD_REAL, AT(memory_clock_mhz), "MHz"},
    {OWN, "throttles", FIELD_THROTTLE_NAMES},
    {OWN, "state", FIELD_STATE},
    {OWN, "instant_power_w", FIELD_REAL, AT(instant_power_w), "W"},
    {OWN, "pcie_tx_bytes_per_s", FIELD_REAL, AT(pcie_tx_bytes_per_s), "B/s"},
    {OWN, "pcie_rx_bytes_per_s", FIELD_REAL, AT(pcie_rx_bytes_per_s), "B/s"},
    {OWN, "nvlink_tx_bytes_per_s", FIELD_REAL, AT(nvlink_tx_bytes_per_s), "B/s"},
    {OWN, "nvlink_rx_bytes_per_s", FIELD_REAL, AT(nvlink_rx_bytes_per_s), "B/s"},
    {OWN, "ecc_corrected_errors", FIELD_COUNT, AT(ecc_corrected_errors), ""},
    {OWN, "ecc_uncorrected_errors", FIELD_COUNT, AT(ecc_uncorrected_errors), ""},
    {OWN, "xid_errors", FIELD_COUNT, AT(xid_errors), ""},
    {OWN, "xids", FIELD_XIDS},

    {QUERY, "timestamp", FIELD_MOMENT},
    {QUERY, "index", FIELD_INDEX},
    {QUERY, "gpu_name", FIELD_NAME},
    {QUERY, "gpu_uuid", FIELD_UUID},
    {QUERY, "pci.bus_id", FIELD_IDENTITY},
    {QUERY, "gpu_bus_id", FIELD_IDENTITY},
    {QUERY, "serial", FIELD_IDENTITY},
    {QUERY, "gpu_serial", FIELD_IDENTITY},
    {QUERY, "pci.bus", FIELD_IDENTITY},
    {QUERY, "utilization.gpu", FIELD_PERCENT, AT(util_pct), "%"},
    {QUERY, "utilization.memory", FIELD_PERCENT, AT(memory_util_pct), "%"},
    {QUERY, "memory.used", FIELD_MEBIBYTES, AT(memory_used_bytes), "MiB"},
    {QUERY, "memory.total", FIELD_MEBIBYTES, AT(memory_total_bytes), "MiB"},
    {QUERY, "temperature.gpu", FIELD_REAL, AT(temperature_c), "C"},
    {QUERY, "power.draw", FIELD_REAL, AT(power_w), "W"},
    {QUERY, "power.draw.average", FIELD_REAL, AT(power_w), "W"},
    {QUERY, "power.draw.instant", FIELD_REAL, AT(power_w), "W"},
    {QUERY, "power.draw.instant", FIELD_REAL, AT(instant_power_w), "W"},
    {QUERY, "enforced.power.limit", FIELD_REAL, AT(power_limit_w), "W"},
    {QUERY, "power.limit", FIELD_REAL, AT(power_limit_w), "W"},
    {QUERY, "clocks.current.sm", FIELD_REAL, AT(clock_mhz), "MHz"},
    {QUERY, "clocks.sm", FIELD_REAL, AT(clock_mhz), "MHz"},
    {QUERY, "clocks.current.graphics", FIELD_REAL, AT(clock_mhz), "MHz"},
    {QUERY, "clocks.gr", FIELD_REAL, AT(clock_mhz), "MHz"},
    {QUERY, "clocks.current.memory", FIELD_REAL, AT(memory_clock_mhz), "MHz"},
    {QUERY, "clocks.mem", FIELD_REAL, AT(memory_clock_mhz), "MHz"},
    {QUERY, "ecc.errors.corrected.volatile.total", FIELD_COUNT, AT(ecc_corrected_errors), ""},
    {QUERY, "ecc.errors.corrected.aggregate.total", FIELD_COUNT, AT(ecc_corrected_errors), ""},
    {QUERY, "ecc.errors.uncorrected.volatile.total", FIELD_COUNT, AT(ecc_uncorrected_errors), ""},
    {QUERY, "ecc.errors.uncorrected.aggregate.total", FIELD_COUNT, AT(ecc_uncorrected_errors), ""},
    {QUERY, REASON("active"), FIELD_THROTTLE_BITS},
    {QUERY, REASON("sw_power_cap"), FIELD_THROTTLE_FLAG, 0},
    {QUERY, REASON("hw_slowdown"), FIELD_THROTTLE_FLAG, 1},
    {QUERY, REASON("sync_boost"), FIELD_THROTTLE_FLAG, 2},
    {QUERY, REASON("sw_thermal_slowdown"), FIELD_THROTTLE_FLAG, 3},
    {QUERY, REASON("hw_thermal_slowdown"), FIELD_THROTTLE_FLAG, 4},
    {QUERY, REASON("hw_power_brake_slowdown"), FIELD_THROTTLE_FLAG, 5},

    {DMON, "date", FIELD_DATE},
    {DMON, "time", FIELD_TIME_OF_DAY},
    {DMON, "gpu", FIELD_INDEX},
    {DMON, "sm", FIELD_PERCENT, AT(util_pct), "%"}, // for all its name, the same as utilization.gpu
    {DMON, "gract", FIELD_PERCENT, AT(util_pct), "%"},
    {DMON, "mem", FIELD_PERCENT, AT(memory_util_pct), "%"},
    {DMON, "smutil", FIELD_PERCENT, AT(sm_active_pct), "%"},
    {DMON, "mmaact", FIELD_PERCENT, AT(tensor_active_pct), "%"},
    {DMON, "fb", FIELD_MEBIBYTES, AT(memory_used_bytes), "MB"},
    {DMON, "gtemp", FIELD_REAL, AT(temperature_c), "C"},
    {DMON, "temp", FIELD_REAL, AT(temperature_c), "C"},
    {DMON, "pwr", FIELD_REAL, AT(power_w), "W"},
    {DMON, "pclk", FIELD_REAL, AT(clock_mhz), "MHz"},
    {DMON, "mclk", FIELD_REAL, AT(memory_clock_mhz), "MHz"},
    {DMON, "txpci", FIELD_MEBIBYTES_PER_S, AT(pcie_tx_bytes_per_s), "MB/s"},
    {DMON, "rxpci", FIELD_MEBIBYTES_PER_S, AT(pcie_rx_bytes_per_s), "MB/s"},
    {DMON, "sbecc", FIELD_COUNT, AT(ecc_corrected_errors), ""},
    {DMON, "dbecc", FIELD_COUNT, AT(ecc_uncorrected_errors), ""},
    {DMON, "pviol", FIELD_THROTTLE_FLAG, 0},
    {DMON, "tviol", FIELD_THROTTLE_FLAG, 3},
    {0},
};

// In the table's spelling: "Power W [W]" becomes power_w.
static void respell(const char *heading, char *name, size_t size) {
    static const char older_prefix[] = "clocks_throttle_reasons.", prefix[] = REASON("");
    size_t length = 0;
    for (; *heading && *heading != '[' && length + 1 < size; heading++)
        name[length++] = (char)(*heading == ' ' ? '_' : tolower((unsigned char)*heading));
    while (length > 0 && name[length - 1] == '_')
        length--;
    name[length] = '\0';
    if (starts_with(name, older_prefix)) {
        memmove(name + strlen(prefix), name + strlen(older_prefix),
                length + 1 - strlen(older_prefix));
        memcpy(name, prefix, sizeof prefix - 1);
    }
}

const struct field *find_field(const char *heading, unsigned dialects) {
    char name[64];
    respell(heading, name, sizeof name);
    for (const struct field *field = telemetry_fields; field->name; field++)
        if (field->dialects & dialects && field->name[0] == name[0] && equals(field->name, name))
            return field;
    return NULL;
}

bool says_unknown(const char *text) {
    if (*text >= '0' && *text <= '9')
        return false;
    return !*text || (*text == '[' && ends_with(text, "]")) || equals(text, "-") ||
           strcasecmp(text, "N/A") == 0 || equals(text, "ERR!") || strcasecmp(text, "null") == 0;
}

bool says_lost(const char *text) {
    return strcasecmp(text, "[GPU is lost]") == 0 || strcasecmp(text, "[GPU requires reset]") == 0;
}

bool says_error(const char *text) {
    return strcasecmp(text, "[Unknown Error]") == 0 || strcasecmp(text, "ERR!") == 0;
}

static bool is_integer(const struct field *field) {
    return field->kind == FIELD_COUNT || field->kind == FIELD_BYTES ||
           field->kind == FIELD_MEBIBYTES;
}

static double unusual_count(struct csv_field cell, struct number_style *style) {
    int64_t count = UNKNOWN;
    unusual_cell_integer(cell, style, &count);
    return count == UNKNOWN ? NAN : (double)count;
}

// The field's unit may follow the number. NAN if it is unreadable.
static double amount_in(const struct field *field, const char *text, struct number_style *style) {
    char digits[48];
    size_t length = strlen(text), unit = strlen(field->unit);
    if (length >= unit && strcasecmp(text + length - unit, field->unit) == 0)
        length -= unit;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (length >= sizeof digits)
        return NAN;
    *(char *)mempcpy(digits, text, length) = '\0';
    bool is_count = field->kind == FIELD_COUNT || field->kind == FIELD_BYTES;
    double value = NAN;
    int64_t number = UNKNOWN;
    // The first two are only the quicker way to most numbers.
    if (parse_integer(digits, &number))
        value = (double)number;
    else if (!is_count && style->delimiter == ',' && style->decimal_mark != ',' &&
             parse_scaled(digits, digits + length, 3, &number) == digits + length)
        value = (double)number / 1000;
    else if (!is_count)
        cell_real((struct csv_field){digits, length}, style, &value);
    else
        value = unusual_count((struct csv_field){digits, length}, style);
    bool is_in_mebibytes = field->kind == FIELD_MEBIBYTES || field->kind == FIELD_MEBIBYTES_PER_S;
    return is_in_mebibytes ? value * 0x1p20 : value;
}

static bool parse_number(const struct field *field, const char *text, struct number_style *style,
                         struct gpuscope_sample *sample) {
    void *place = (char *)sample + field->target;
    int64_t *integer = place;
    double *real = place, value = amount_in(field, text, style);
    if (!(fabs(value) < 0x1p63) || (value < 0 && field->target != AT(temperature_c)) ||
        (field->kind == FIELD_PERCENT && value > 100))
        return false;
    if (is_integer(field))
        *integer = *integer == UNKNOWN ? llround(value) : *integer;
    else if (isnan(*real))
        *real = value;
    return true;
}

static bool take_throttle(const char *name, struct gpuscope_sample *sample) {
    int bit = 0;
    while (gpuscope_throttle_name(bit) && strcasecmp(gpuscope_throttle_name(bit), name) != 0)
        bit++;
    sample->throttles |= gpuscope_throttle_name(bit) ? 1 << bit : 0;
    return gpuscope_throttle_name(bit) != NULL;
}

static bool take_xid(const char *word, struct gpuscope_sample *sample) {
    int64_t code = 0;
    if (parse_scaled(word, word + strlen(word), 0, &code) != word + strlen(word) || code <= 0 ||
        code > UINT16_MAX)
        return false;
    xids_add(sample->xids, (uint16_t)code);
    return true;
}

static bool take_list(const char *text, bool (*take)(const char *, struct gpuscope_sample *),
                      struct gpuscope_sample *sample) {
    static const char separators[] = " ,;|";
    for (size_t length; *(text += strspn(text, separators)); text += length) {
        char word[32] = "";
        memcpy(word, text, min_size(length = strcspn(text, separators), sizeof word - 1));
        if (strcasecmp(word, "none") != 0 && !take(word, sample))
            return false;
    }
    return true;
}

bool parse_xids(const char *text, struct gpuscope_sample *sample) {
    return take_list(text, take_xid, sample);
}

static bool take_throttles(const struct field *field, const char *text,
                           struct gpuscope_sample *sample) {
    if (field->kind == FIELD_THROTTLE_NAMES)
        return take_list(text, take_throttle, sample);
    if (field->kind == FIELD_THROTTLE_BITS) {
        char *end;
        sample->throttles |= throttles_of_nvml(strtoull(text, &end, 16));
        return !*end && strncasecmp(text, "0x", 2) == 0;
    }
    int64_t number = strcasecmp(text, "Active") == 0;
    if (!number && strcasecmp(text, "Not Active") != 0 && !parse_integer(text, &number))
        return false;
    sample->throttles |= number > 0 ? 1 << field->target : 0;
    return true;
}

bool parse_reading(const struct field *field, const char *text, struct number_style *style,
                   struct gpuscope_sample *sample) {
    if (field->kind < FIELD_XIDS)
        return parse_number(field, text, style, sample);
    if (field->kind == FIELD_XIDS)
        return parse_xids(text, sample);
    int64_t earlier = sample->throttles;
    sample->throttles = max_i64(earlier, 0);
    bool is_read = take_throttles(field, text, sample);
    sample->throttles = is_read ? sample->throttles : earlier;
    return is_read;
}
