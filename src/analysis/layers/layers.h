// Which part of a layer takes the time, and how far is it from the device's limit?
#pragma once

#include "analysis/flops/rates.h"
#include "table/result.h"

// Shows the kernels of the block with the number `shown`, from 1. Needs PARTS_ORIGIN.
void analyze_layers(const struct selection *selection, int64_t shown, struct stated_peaks stated,
                    struct result *result);
