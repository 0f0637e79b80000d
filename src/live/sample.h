// Samples and what goes with them. All of live/ is part of the library: it may use base's headers,
// but none of its functions, which exit when memory runs out.
#pragma once

#include <math.h>

#include "base/common.h"
#include "gpuscope.h"

// The members of a sample that are plain numbers. The basic ones have fixed places in a log.
#define SAMPLE_READINGS(REAL, INT) BASIC_READINGS(REAL, INT) FURTHER_READINGS(REAL, INT)
#define BASIC_READINGS(REAL, INT)                                                                  \
    REAL(util_pct)                                                                                 \
    REAL(memory_util_pct)                                                                          \
    REAL(sm_active_pct)                                                                            \
    REAL(tensor_active_pct)                                                                        \
    INT(memory_used_bytes)                                                                         \
    INT(memory_total_bytes)                                                                        \
    REAL(temperature_c)                                                                            \
    REAL(power_w)                                                                                  \
    REAL(power_limit_w)                                                                            \
    REAL(energy_j)                                                                                 \
    REAL(clock_mhz)                                                                                \
    REAL(memory_clock_mhz)
#define FURTHER_READINGS(REAL, INT) REAL(instant_power_w) TRAFFIC_READINGS(REAL) ERROR_COUNTERS(INT)
#define TRAFFIC_READINGS(X)                                                                        \
    X(pcie_tx_bytes_per_s) X(pcie_rx_bytes_per_s) X(nvlink_tx_bytes_per_s) X(nvlink_rx_bytes_per_s)
#define ERROR_COUNTERS(X) X(ecc_corrected_errors) X(ecc_uncorrected_errors) X(xid_errors)

struct gpuscope_sample blank_sample(void);
// What `from` knows replaces what `into` holds.
void sample_merge(struct gpuscope_sample *into, const struct gpuscope_sample *from);
bool sample_has_reading(const struct gpuscope_sample *sample);

// The most that a GPU with this power limit, which may be unknown, can be believed to draw.
double most_believable_power(double limit_w);
// Makes unknown, and counts, the readings that lie far beyond the device's limits. Returns the name
// of the first, or NULL.
const char *drop_impossible_readings(struct gpuscope_sample *sample);

size_t xid_count(const uint16_t xids[GPUSCOPE_MOST_XIDS]);
// Unless it is there. A full list keeps its earliest, which tend to be the cause of the others.
void xids_add(uint16_t xids[GPUSCOPE_MOST_XIDS], uint16_t code);
void xids_add_all(uint16_t xids[GPUSCOPE_MOST_XIDS], const uint16_t more[GPUSCOPE_MOST_XIDS]);

// NVML's bits 2 to 7 are our 0 to 5. The others say that it is idle, or that a user set its clocks.
static inline int64_t throttles_of_nvml(uint64_t reasons) {
    return (int64_t)(reasons >> 2 & 0x3F);
}

// Fills `names`, and returns how many there are.
size_t throttle_names(int64_t throttles, const char *names[GPUSCOPE_THROTTLE_BITS]);

// Copies between two versions of a public struct. What the source lacks is zeroed.
void copy_versioned(void *to, size_t to_size, const void *from, size_t from_size);

struct process_list {
    struct gpuscope_process *items;
    size_t count, capacity;
    bool is_known;
    bool is_starved; // some are missing, for lack of memory
};

// The entry for `pid`, which is added with unknown memory if it is new. NULL without memory.
struct gpuscope_process *process_entry(struct process_list *list, int64_t pid);
// Makes room for one more item in a malloc'ed array. False without memory.
bool make_room(void *items_pointer, size_t count, size_t *capacity, size_t item_size);
