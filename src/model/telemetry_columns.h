// The columns of telemetry that was sampled beside a program. profile.h explains the notation.
#pragma once

// clang-format off

// One sample of one GPU, in the order of the log.
#define TELEMETRY_COLUMNS(INT, REAL, TEXT, ENUM, LINK)                                             \
    LINK(source, sources)                                                                          \
    TEXT(gpu)                 /* nv0, amd0, intel0 */                                              \
    TEXT(name)                                                                                     \
    TEXT(uuid)                                                                                     \
    INT(time)                 /* the source's base_time turns it into a date */                    \
    TEXT(state)               /* ok, asleep, stalled or lost */                                    \
    REAL(util_pct)                                                                                 \
    REAL(memory_util_pct)                                                                          \
    REAL(sm_active_pct)                                                                            \
    REAL(tensor_active_pct)                                                                        \
    INT(memory_used_bytes)                                                                         \
    INT(memory_total_bytes)                                                                        \
    REAL(temperature_c)                                                                            \
    REAL(power_w)                                                                                  \
    REAL(power_limit_w)                                                                            \
    REAL(energy_j)            /* a counter, from an arbitrary start */                             \
    REAL(clock_mhz)                                                                                \
    REAL(memory_clock_mhz)                                                                         \
    TEXT(throttles)           /* joined by ','; empty for none, and absent if unknown */           \
    REAL(instant_power_w)                                                                          \
    REAL(pcie_tx_bytes_per_s)                                                                      \
    REAL(pcie_rx_bytes_per_s)                                                                      \
    REAL(nvlink_tx_bytes_per_s)                                                                    \
    REAL(nvlink_rx_bytes_per_s)                                                                    \
    INT(ecc_corrected_errors) /* these three are counters too */                                   \
    INT(ecc_uncorrected_errors)                                                                    \
    INT(xid_errors)                                                                                \
    TEXT(xids)                /* the codes since the previous sample, joined by ','; or absent */

#define TELEMETRY_SETS(SET) SET(telemetry, TELEMETRY_COLUMNS)
// clang-format on
