#include "live/sample.h"

#include <stdlib.h>
#include <string.h>

#define BLANK_REAL(name) .name = NAN,
#define BLANK_INT(name) .name = UNKNOWN,
struct gpuscope_sample blank_sample(void) {
    return (struct gpuscope_sample){
        .time_ns = UNKNOWN, .throttles = UNKNOWN, SAMPLE_READINGS(BLANK_REAL, BLANK_INT)};
}

#define MERGE_REAL(name) into->name = isnan(from->name) ? into->name : from->name;
#define MERGE_INT(name) into->name = from->name == UNKNOWN ? into->name : from->name;
void sample_merge(struct gpuscope_sample *into, const struct gpuscope_sample *from) {
    SAMPLE_READINGS(MERGE_REAL, MERGE_INT)
    MERGE_INT(throttles)
    xids_add_all(into->xids, from->xids);
    into->state = from->state > into->state ? from->state : into->state;
}

#define OR_HAS_REAL(name) || !isnan(sample->name)
#define OR_HAS_INT(name) || sample->name != UNKNOWN
bool sample_has_reading(const struct gpuscope_sample *sample) {
    // XID errors are counted by us, also for a GPU that says nothing.
    return sample->throttles != UNKNOWN BASIC_READINGS(OR_HAS_REAL, OR_HAS_INT)
                                    OR_HAS_REAL(instant_power_w) TRAFFIC_READINGS(OR_HAS_REAL)
                                        OR_HAS_INT(ecc_corrected_errors)
                                            OR_HAS_INT(ecc_uncorrected_errors);
}

// Real bursts reach two or three times a power limit.
enum { FAR_BEYOND = 5, MOST_WATTS_OF_ANY_GPU = 3000 };

double most_believable_power(double limit_w) {
    return limit_w > 0 ? FAR_BEYOND * limit_w : MOST_WATTS_OF_ANY_GPU;
}

#define DROP_IF(is_impossible, name, unknown)                                                      \
    if (is_impossible) {                                                                           \
        sample->name = unknown;                                                                    \
        first = first ? first : #name;                                                             \
        sample->impossible_readings++;                                                             \
    }
#define BOUND(name, least, most) DROP_IF(sample->name<(least) || sample->name>(most), name, NAN)
#define BOUND_BYTES(name, most) DROP_IF(sample->name > (most), name, UNKNOWN)
#define BOUND_TRAFFIC(name) BOUND(name, 0, 1e14)
const char *drop_impossible_readings(struct gpuscope_sample *sample) {
    const int64_t most_bytes = INT64_C(1) << 46;
    const char *first = NULL;
    BOUND(util_pct, 0, 100)
    BOUND(memory_util_pct, 0, 100)
    BOUND(temperature_c, -100, 200)
    BOUND(power_limit_w, 0, FAR_BEYOND * MOST_WATTS_OF_ANY_GPU)
    bool is_one_reading = sample->power_w == sample->instant_power_w;
    BOUND(power_w, 0, most_believable_power(sample->power_limit_w))
    BOUND(instant_power_w, 0, most_believable_power(sample->power_limit_w))
    sample->impossible_readings -= is_one_reading && isnan(sample->power_w);
    BOUND(clock_mhz, 0, 10000)
    BOUND(memory_clock_mhz, 0, 60000)
    BOUND_BYTES(memory_total_bytes, most_bytes)
    BOUND_BYTES(memory_used_bytes, sample->memory_total_bytes > 0
                                       ? FAR_BEYOND * sample->memory_total_bytes
                                       : most_bytes)
    TRAFFIC_READINGS(BOUND_TRAFFIC)
    return first;
}

size_t xid_count(const uint16_t xids[GPUSCOPE_MOST_XIDS]) {
    size_t count = 0;
    while (count < GPUSCOPE_MOST_XIDS && xids[count])
        count++;
    return count;
}

void xids_add(uint16_t xids[GPUSCOPE_MOST_XIDS], uint16_t code) {
    size_t place = 0;
    while (place < GPUSCOPE_MOST_XIDS && xids[place] && xids[place] != code)
        place++;
    if (place < GPUSCOPE_MOST_XIDS)
        xids[place] = code;
}

void xids_add_all(uint16_t xids[GPUSCOPE_MOST_XIDS], const uint16_t more[GPUSCOPE_MOST_XIDS]) {
    for (size_t i = 0, count = xid_count(more); i < count; i++)
        xids_add(xids, more[i]);
}

#define NAME_AT(names, index) ((size_t)(index) < COUNT_OF(names) ? (names)[index] : NULL)

const char *gpuscope_version(void) {
    return GPUSCOPE_VERSION;
}

const char *gpuscope_status_text(int status) {
    static const char *const texts[] = {"done",
                                        "an argument is not valid",
                                        "out of memory or threads",
                                        "the call does not fit what came before it",
                                        "the handle was opened before a fork",
                                        "the device does not say"};
    const char *text = NAME_AT(texts, status > 0 ? 0 : -(int64_t)status);
    return text ? text : "an unknown failure";
}

const char *gpuscope_state_name(int state) {
    static const char *const names[] = {"ok", "asleep", "stalled", "lost"};
    return NAME_AT(names, state);
}

const char *gpuscope_throttle_name(int bit_number) {
    static const char *const names[] = {"sw_power_cap",        "hw_slowdown",
                                        "sync_boost",          "sw_thermal_slowdown",
                                        "hw_thermal_slowdown", "hw_power_brake_slowdown",
                                        "current_limit"};
    return NAME_AT(names, bit_number);
}

const char *gpuscope_verdict_name(int verdict) {
    static const char *const names[] = {"unknown", "idle", "moderate", "busy"};
    return NAME_AT(names, verdict);
}

size_t throttle_names(int64_t throttles, const char *names[GPUSCOPE_THROTTLE_BITS]) {
    size_t count = 0;
    for (int bit = 0; gpuscope_throttle_name(bit); bit++)
        if (throttles & 1 << bit)
            names[count++] = gpuscope_throttle_name(bit);
    return count;
}

void copy_versioned(void *to, size_t to_size, const void *from, size_t from_size) {
    size_t shared = min_size(to_size, from_size);
    memcpy(to, from, shared);
    memset((char *)to + shared, 0, to_size - shared);
}

bool make_room(void *items_pointer, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity)
        return true;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    if (!(items = reallocarray(items, count * 2 + 8, item_size)))
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = count * 2 + 8;
    return true;
}

struct gpuscope_process *process_entry(struct process_list *list, int64_t pid) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return &list->items[i];
    if (!make_room(&list->items, list->count, &list->capacity, sizeof *list->items)) {
        list->is_starved = true;
        return NULL;
    }
    list->items[list->count] = (struct gpuscope_process){pid, UNKNOWN};
    return &list->items[list->count++];
}
