// Reads counters, then asks every question of them: the analyses must bear whatever was read.
#pragma once

#include "analysis/kernel/kernel.h"
#include "analysis/kernel/metrics.h"
#include "analysis/kernel/occupancy.h"
#include "analysis/kernel/pm.h"
#include "analysis/source/source.h"
#include "fuzz.h"
#include "link/link.h"
#include "read/format.h"
#include "read/input.h"

static inline void ask_of_counters(const struct selection *selection, const row_list *launches) {
    const struct profile *profile = selection->profile;
    SCOPED(result_free) struct result result = {0};
    SCOPED(roofline_chart_free) struct roofline_chart roofline = {0};
    SCOPED(series_chart_free) struct series_chart series = {0};
    struct error error;
    analyze_metrics(profile, launches, &(struct metrics_query){.wants_instances = true}, &result,
                    &error);
    analyze_roofline(profile, launches, &roofline, &result);
    analyze_occupancy(selection, launches, &result);
    inspect_counters(selection, profile->measured.kernel[0], &result);
    if (launch_is_sampled(profile, 0))
        analyze_pm(profile, 0, &(struct pm_query){.wants_samples = true, .is_brief = true}, &series,
                   &result, &error);
    analyze_source(profile, launches, &(struct source_query){0}, &result, &error);
    annotate_source(profile, 0, &result);
}

static inline int fuzz_counters(const struct format *format, const uint8_t *data, size_t size) {
    SCOPED(input_close) struct input input = {0};
    SCOPED(profile_free) struct profile profile = {0};
    SCOPED(selection_free) struct selection selection = {0};
    SCOPED(measured_list_free) struct measured_list launches = {0};
    struct read_options options = {.parts = PARTS_ALL, .threads = 1};
    struct error error;
    input_from_memory(&input, "fuzz", data, size);
    format->recognize(&input);
    if (!read_input(format, &input, &options, &profile, &error))
        return 0;
    profile_index(&profile);
    if (profile.measured.count > 0 && selection_make(&selection, &profile, NULL, &error) &&
        select_measured(&selection, UNKNOWN, &launches, &error))
        ask_of_counters(&selection, &launches.rows);
    return 0;
}
