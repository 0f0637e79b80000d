// What happened when? The questions that need start times.
#pragma once

#include "link/selection.h"
#include "table/result.h"

// What did each launch do?
enum launch_order { LAUNCHES_BY_START, LAUNCHES_BY_DURATION, LAUNCHES_BY_GAP, LAUNCHES_BY_DELAY };

// `only_slow` keeps the warm-up and the outliers.
void analyze_launches(const struct selection *selection, enum launch_order order, bool only_slow,
                      struct result *result);

// How are the streams used, and how much do they run at once?
void analyze_streams(const struct selection *selection, struct result *result);
// The streams with selected work, by device and then by number. The caller frees the items.
row_list streams_in_use(const struct selection *selection);

// What do graph replays spend their time on?
// `only_graph` is a graph's number, or UNKNOWN for all.
void analyze_graphs(const struct selection *selection, int64_t only_graph, struct result *result);

// How much memory is held over time, and by whom?
// `of_host` asks for the host's memory instead of the devices'.
void analyze_memory(const struct selection *selection, bool of_host, struct result *result);

// When was each stream busy, and which window was the busiest?
struct timeline_options {
    int64_t busiest; // show only the busiest window of this length; UNKNOWN shows all
    bool is_drawn;   // the bins follow the terminal's width; else there are 100
};

void analyze_timeline(const struct selection *selection, struct timeline_options options,
                      struct result *result);
