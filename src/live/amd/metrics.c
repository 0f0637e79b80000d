// Offsets and ids follow the kernel's kgd_pp_interface.h.
#include "live/amd/metrics.h"

enum {
    POWER = GPUSCOPE_THROTTLE_SW_POWER_CAP,
    CURRENT = GPUSCOPE_THROTTLE_CURRENT_LIMIT,
    HEAT = GPUSCOPE_THROTTLE_SW_THERMAL_SLOWDOWN,
    ALARM = GPUSCOPE_THROTTLE_HW_THERMAL_SLOWDOWN,
};

// What each residency counter stands for.
static const uint8_t instinct_limits[MOST_RESIDENCIES] = {ALARM, POWER, HEAT, HEAT, HEAT};
static const uint8_t apu_limits[MOST_RESIDENCIES] = {ALARM, POWER, POWER, POWER, 0, HEAT, HEAT};

enum field {
    EDGE,
    HOTSPOT,
    ACTIVITY,
    MEMORY_ACTIVITY,
    SOCKET_POWER,
    ENERGY,
    CLOCKS,
    MEAN_CLOCK,
    MEMORY_CLOCK,
    THROTTLE_BITS,
    XCC_ACTIVITIES,
    RESIDENCIES,
    FIELD_COUNT = RESIDENCIES + MOST_RESIDENCIES
};

struct layout {
    uint8_t format, first_revision, last_revision;
    uint16_t offsets[RESIDENCIES + 1]; // 0 is none
    uint16_t partition_size;           // of the block that each partition has
};

// Left out, because their units differ between chips that share a layout: energy before 1.4, and
// activity in format 2.
// clang-format off
static const struct layout layouts[] = {
    //         edge hot act mem  pow energy clock mean mclk bits xccs residencies
    {1, 0, 0, {16,  18, 28, 30,  34, 0,     54,   40,  58}},
    {1, 1, 2, {4,   6,  16, 18,  22, 0,     54,   40,  58}},
    {1, 3, 3, {4,   6,  16, 18,  22, 0,     54,   40,  58,  112}},
    {1, 4, 4, {0,   4,  12, 14,  10, 24,    240,  0,   280}},
    {1, 5, 5, {0,   4,  12, 14,  10, 88,    312,  0,   352}},
    {1, 6, 6, {0,   4,  12, 14,  10, 16,    264,  0,   304, 0,   312, 36}, 168},
    {1, 7, 7, {0,   4,  12, 14,  10, 24,    296,  0,   336, 0,   344, 44}, 232},
    {1, 8, 8, {0,   4,  12, 14,  10, 24,    296,  0,   336, 0,   344, 44}, 440},
    {2, 0, 0, {16,  0,  0,  0,   44, 0,     80,   68,  84}},
    {2, 1, 1, {4,   0,  0,  0,   40, 0,     76,   64,  80}},
    {2, 2, 4, {4,   0,  0,  0,   40, 0,     76,   64,  80,  120}},
    {3, 0, 0, {4,   0,  42, 0,  112, 0,     174,  0,   186, 0,   0,   228}},
};

// Layout 1.9 tags each field with an id.
static const struct {
    uint8_t id, field;
} tags[] = {
    {0, HOTSPOT}, {3, SOCKET_POWER}, {4, ACTIVITY}, {5, MEMORY_ACTIVITY}, {7, ENERGY},
    {10, RESIDENCIES}, {11, RESIDENCIES + 1}, {12, RESIDENCIES + 2}, {13, RESIDENCIES + 3},
    {14, RESIDENCIES + 4}, {33, CLOCKS}, {37, MEMORY_CLOCK}, {40, XCC_ACTIVITIES},
};
// clang-format on

// Where a field's values lie. A zeroed one has none.
struct place {
    size_t offset, size, count;
};

struct metrics_table {
    const uint8_t *bytes;
    size_t length;
    bool is_apu;      // which counts in hundredths of a degree and in milliwatts
    bool is_instinct; // from MI300 on, with a value for each XCC
    size_t partition_size;
    struct place places[FIELD_COUNT];
};

static uint64_t little_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static void place_by_layout(struct metrics_table *table, const struct layout *layout) {
    for (size_t field = 0; field < RESIDENCIES; field++) {
        size_t size = field == ENERGY || field == THROTTLE_BITS ? 8
                      : field == XCC_ACTIVITIES || (field == SOCKET_POWER && layout->format == 3)
                          ? 4
                          : 2;
        if (layout->offsets[field])
            table->places[field] = (struct place){layout->offsets[field], size, MOST_XCCS};
    }
    for (size_t i = 0; layout->offsets[RESIDENCIES] && i < MOST_RESIDENCIES; i++)
        table->places[RESIDENCIES + i] = (struct place){layout->offsets[RESIDENCIES] + 4 * i, 4, 1};
    table->partition_size = layout->partition_size;
}

// A count, and then each tag with its values right behind it, though the kernel's struct shows a
// pointer.
static void place_by_tags(struct metrics_table *table) {
    enum { TAG_SIZE = 8, TYPE_COUNT = 8 };
    uint64_t left = table->length >= 8 ? little_endian(table->bytes + 4, 4) : 0;
    for (size_t at = 8; left > 0 && at + TAG_SIZE <= table->length; left--) {
        uint64_t tag = little_endian(table->bytes + at, TAG_SIZE), type = tag >> 20 & 0xF;
        if (type >= TYPE_COUNT) // of unknown size, so nothing after it can be found
            return;
        struct place place = {at + TAG_SIZE, (size_t)1 << type / 2, tag & 0x3FF};
        for (size_t i = 0; i < COUNT_OF(tags); i++)
            if (tags[i].id == (tag >> 10 & 0x3FF))
                table->places[tags[i].field] = place;
        at = place.offset + place.size * place.count;
    }
}

bool is_apu_metrics(const uint8_t *bytes, size_t length) {
    return length >= 4 && (bytes[2] == 2 || bytes[2] == 3);
}

static struct metrics_table open_table(const uint8_t *bytes, size_t length) {
    if (length < 4)
        return (struct metrics_table){0};
    uint8_t format = bytes[2], revision = bytes[3];
    struct metrics_table table = {bytes, min_size(length, little_endian(bytes, 2)),
                                  is_apu_metrics(bytes, length), format == 1 && revision >= 4};
    if (format == 1 && revision == 9)
        place_by_tags(&table);
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
        if (layout->format == format && layout->first_revision <= revision &&
            revision <= layout->last_revision)
            place_by_layout(&table, layout);
    return table;
}

// False if the table lacks the value, or has all ones there.
static bool read_value(const struct metrics_table *table, size_t field, size_t index,
                       uint64_t *value) {
    struct place place = table->places[field];
    size_t offset = place.offset + index * place.size;
    if (index >= place.count || offset + place.size > table->length)
        return false;
    *value = little_endian(table->bytes + offset, place.size);
    return *value != UINT64_MAX >> (64 - 8 * place.size);
}

static double number_at(const struct metrics_table *table, size_t field, size_t index) {
    uint64_t value;
    return read_value(table, field, index, &value) ? (double)value : NAN;
}

static double percent_at(const struct metrics_table *table, size_t field, size_t index) {
    double percent = number_at(table, field, index);
    return percent <= 100 ? percent : NAN;
}

// Bits 0 to 15 are power limits, 16 to 31 current, 32 to 43 heat, and 44 to 47 alarm pins.
static int64_t throttles_of_bits(uint64_t bits, double hotspot_c) {
    enum { HOTSPOT_BIT = 36, COOLEST_LIMIT_C = 85 };
    if (hotspot_c < COOLEST_LIMIT_C) // RDNA 3 sets it even when cold and idle
        bits &= ~(UINT64_C(1) << HOTSPOT_BIT);
    return (bits & 0xFFFF ? POWER : 0) | (bits >> 16 & 0xFFFF ? CURRENT : 0) |
           (bits >> 32 & 0xFFF ? HEAT : 0) | (bits >> 44 & 0xF ? ALARM : 0);
}

static int64_t throttles_since(const struct metrics_table *table, struct residencies *earlier) {
    const uint8_t *limits = table->is_apu ? apu_limits : instinct_limits;
    struct residencies now = {0};
    int64_t throttles = 0;
    for (size_t i = 0; i < MOST_RESIDENCIES; i++) {
        now.counts[i] = limits[i] ? number_at(table, RESIDENCIES + i, 0) : NAN;
        now.are_known |= !isnan(now.counts[i]);
        throttles |= now.counts[i] > earlier->counts[i] ? limits[i] : 0;
    }
    bool is_known = now.are_known && earlier->are_known;
    *earlier = now;
    return is_known ? throttles : UNKNOWN;
}

void decode_gpu_metrics(const uint8_t *bytes, size_t length, struct residencies *earlier,
                        struct gpuscope_sample *sample) {
    const struct metrics_table table = open_table(bytes, length);
    double edge = number_at(&table, EDGE, 0), hotspot = number_at(&table, HOTSPOT, 0);
    double power = number_at(&table, SOCKET_POWER, 0), clock = number_at(&table, CLOCKS, 0);
    uint64_t bits;
    sample->temperature_c = (edge > 0 ? edge : hotspot) / (table.is_apu ? 100 : 1);
    sample->util_pct = percent_at(&table, ACTIVITY, 0);
    sample->memory_util_pct = percent_at(&table, MEMORY_ACTIVITY, 0);
    // Some early APUs give watts all the same.
    sample->power_w = !table.is_apu ? power : power > UINT8_MAX ? power / 1e3 : NAN;
    sample->instant_power_w = table.is_instinct ? power : NAN;
    sample->energy_j = number_at(&table, ENERGY, 0) / 65536;
    sample->clock_mhz = isnan(clock) ? number_at(&table, MEAN_CLOCK, 0) : clock;
    sample->memory_clock_mhz = number_at(&table, MEMORY_CLOCK, 0);
    sample->throttles = read_value(&table, THROTTLE_BITS, 0, &bits)
                            ? throttles_of_bits(bits, hotspot)
                            : throttles_since(&table, earlier);
}

void decode_partition_metrics(const uint8_t *bytes, size_t length, struct partition partition,
                              struct gpuscope_sample *sample) {
    struct metrics_table table = open_table(bytes, length);
    if (!table.is_instinct || partition.xcc_count == 0)
        return;
    // Before 1.9, each partition has a block of its own, in which its XCCs count from 0.
    size_t first = partition.number * partition.xcc_count;
    table.places[XCC_ACTIVITIES].offset += partition.number * table.partition_size;
    double sum = 0;
    for (size_t i = 0; i < partition.xcc_count; i++)
        sum += percent_at(&table, XCC_ACTIVITIES, (table.partition_size ? 0 : first) + i);
    sample->util_pct = sum / (double)partition.xcc_count;
    sample->clock_mhz = number_at(&table, CLOCKS, first);
}
