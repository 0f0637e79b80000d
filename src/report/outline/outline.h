// A capture reduced to what a picture can hold. The tables are for the HTML page, and not public.
#pragma once

#include "analysis/causes/path.h"
#include "table/chart.h"
#include "table/result.h"

// The timeline that is drawn: that of the first selected work, or else the first. NO_ROW if none.
row_id drawn_source(const struct selection *selection);

struct outline_options {
    size_t most_events;
    const struct table *findings; // optional: the evidence of each is kept in detail
    const struct path *path;      // optional: the critical path
};

// Adds the tables "tracks", "windows", "parts", "names", "origins", "host", "work" and "path",
// which refer to each other's rows by position. Needs PARTS_ORIGIN.
void outline_timeline(const struct selection *selection, struct outline_options options,
                      struct result *result);

// Adds the tree "stacks": kernel time by module (or else region), operator and kernel.
void outline_stacks(const struct selection *selection, struct result *result);

// These two fill a chart whose arrays live in `arena`. Times count from the timeline's first event.
void outline_memory(const struct selection *selection, struct series_chart *chart,
                    struct arena *arena);
// Says whether the samples fall within the timeline. If not, times count from the first sample.
bool outline_telemetry(const struct selection *selection, struct series_chart *chart,
                       struct arena *arena);
// Leaves at most `most` samples in each series, each the highest of those that it stands for.
// Says whether any series had more.
bool thin_series(struct series_chart *chart, size_t most, struct arena *arena);
