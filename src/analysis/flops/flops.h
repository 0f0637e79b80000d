// How near to the device's peaks do operators come, and steps as a whole?
#pragma once

#include "analysis/flops/rates.h"
#include "table/result.h"

void analyze_flops(const struct selection *selection, struct stated_peaks stated,
                   struct result *result);
// What a reader of derived rates must know: what they leave out, and what was assumed.
void note_op_rates(const struct selection *selection, const struct op_rates *rates,
                   struct result *result);
// Explains the rate's mark, if it has one.
void note_op_rate_mark(const struct op_rate *rate, struct result *result);
