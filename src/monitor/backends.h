// Opening the GPUs of this machine for a verb, and saying where they were looked for.
#pragma once

#include "gpuscope.h"
#include "table/result.h"

// NULL on failure. `SCOPED(close_gpus) struct gpuscope *scope = open_gpus(error);`
struct gpuscope *open_gpus(struct error *error);
void close_gpus(struct gpuscope **scope);

// The table `backends`, which text shows only if there is no GPU. A backend that found some GPUs
// and failed on others is a warning.
void add_backends_table(const struct gpuscope *scope, struct result *result);
// Says what each backend ran into. Returns false.
bool explain_no_gpu(const struct gpuscope *scope, struct error *error);
// A list cell, or null if they are unknown.
void table_throttles(struct table *table, int64_t throttles);
// A list cell of XID codes, or null if `are_known` is false.
void table_xids(struct table *table, const uint16_t xids[GPUSCOPE_MOST_XIDS], bool are_known);
