// The options by which a user states a device's peaks.
#pragma once

#include "catalog/peaks.h"
#include "engine/verb.h"

// clang-format off
#define PEAK_OPTIONS                                                                               \
    {"--peak-flops", "RATE", "the device's dense peak for every data type, such as 989T"},         \
    {"--peak-bandwidth", "RATE", "the device's memory bandwidth, such as 3.35T or 900GB/s"}
// clang-format on

// Fits a verb's `check`.
bool check_peak_options(const struct request *request, struct error *error);
// Call it only after that check.
struct stated_peaks request_peaks(const struct request *request);
