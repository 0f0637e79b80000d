// The tables of `pm`, for series from any source.
#pragma once

#include "analysis/kernel/pm.h"

// What the tables say of a series, beside what its chart has.
struct series_facts {
    const char *metric; // as stored
    double stored_peak;
};

// Leaves the series that the query asks for, in both `chart` and `facts`. Adds the table "series",
// and for a kernel "phases"; and as the query wants, "highlights" and "samples".
bool list_series(struct series_chart *chart, struct series_facts *facts, int64_t launch,
                 const struct pm_query *query, struct result *result, struct error *error);
// Adds ", sampled every 1 µs".
void describe_intervals(struct text *out, const struct series_chart *chart);
