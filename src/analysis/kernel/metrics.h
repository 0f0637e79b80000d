// Counters as they were recorded.
#pragma once

#include "link/counters.h"
#include "table/result.h"

struct metrics_query {
    word_list patterns; // alternatives; none means every metric
    bool wants_instances;
};

// Adds the tables "metrics" and "launches", and "instances" where asked, which needs
// PART_INSTANCES. Fails only on a bad pattern.
bool analyze_metrics(const struct profile *profile, const row_list *launches,
                     const struct metrics_query *query, struct result *result, struct error *error);

#define SHOWN_WHOLE (TEXT_ONLY | PLAIN | NEVER_CUT)
// clang-format off
#define COUNTER_VALUE_COLUMNS                                                                      \
    {"value", COLUMN_ANY, DATA_ONLY}, {"shown_value", COLUMN_TEXT, SHOWN_WHOLE, "value"},    \
    {"unit", COLUMN_TEXT, DATA_ONLY},                                                              \
    {"shown_unit", COLUMN_TEXT, SHOWN_WHOLE | SPARSE, "unit"}
// clang-format on

void table_counter_value(struct table *table, const struct profile *profile, row_id counter);
// Says how to record counters, if the profile has none.
void note_missing_counters(const struct profile *profile, struct result *result);
// Beside a timeline, says how many of the launches joined it in each way.
void note_joins(const struct profile *profile, const row_list *launches, struct result *result);
