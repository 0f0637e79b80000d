#include "analysis/totals/totals.h"

#include "base/file.h"
#include "base/number.h"

// clang-format off
#define LAYERS(X)                                                                                  \
    X(KERNELS, "launches", "kernel launch", "kernel launches")                                     \
    X(GRAPHS, "graph_replays", "whole graph replay", "whole graph replays")                        \
    X(TRANSFERS, "transfers", "transfer", "transfers")                                             \
    X(CALLS, "calls", "API call", "API calls")                                                     \
    X(OPERATORS, "operators", "operator", "operators")                                             \
    X(FRAMES, "frames", "Python frame", "Python frames")                                           \
    X(REGIONS, "regions", "region", "regions")                                                     \
    X(STEPS, "steps", "step", "steps")                                                             \
    X(ALLOCATIONS, "memory_events", "memory event", "memory events")                               \
    X(MEASURED, "measured_launches", "launch with counters", "launches with counters")             \
    X(RESOURCES, "compiled_kernels", "compiled kernel", "compiled kernels")                        \
    X(SAMPLES, "telemetry_samples", "telemetry sample", "telemetry samples")
#define LAYER_NAME(name, column, one, many) name,
#define LAYER_COLUMN(name, column, one, many) {column, COLUMN_COUNT, OPTIONAL},
#define LAYER_WORDS(name, column, one, many) {one, many},
enum { LAYERS(LAYER_NAME) LAYER_COUNT };
// clang-format on
GROUP(recorded, TEXTS(path, format, tool), NUMBERS(windows),
      SUMS_OF(__typeof__(int64_t[LAYER_COUNT]), sums));

// The files of a job that hold no wanted rank are never read, so they are never listed either.
static bool holds_only_other_ranks(const struct selection *selection, row_id source) {
    const struct profile *profile = selection->profile;
    bool has_ranks = false;
    for (row_id row = 0; selection->filter->ranks.count && row < profile->devices.count; row++) {
        if (profile->devices.source[row] != source ||
            profile->sources.timing[source] != TIMING_TIMELINE)
            continue;
        if (number_set_admits(&selection->filter->ranks, profile->devices.rank[row]))
            return false;
        has_ranks = true;
    }
    return has_ranks && profile->sources.count > 1;
}

void reduce_recorded(const struct selection *selection, struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    int64_t unlisted[LAYER_COUNT] = {0};
    static const int of_work[] = {KERNELS, TRANSFERS, TRANSFERS, GRAPHS};
    static const int of_range[] = {OPERATORS, FRAMES, FRAMES, REGIONS, STEPS};
    const struct sources *sources = &profile->sources;
    OWNED int64_t **sums = NEW(int64_t *, sources->count);
    OWNED int64_t **of_thread = NEW(int64_t *, profile->threads.count);
    for (row_id row = 0; row < sources->count; row++)
        sums[row] = holds_only_other_ranks(selection, row)
                        ? unlisted
                        : group_at(aggregate, recorded, text_of(profile, sources->path[row]),
                                   text_of(profile, sources->format[row]),
                                   text_of(profile, sources->tool[row]), sources->windows[row])
                              ->sums;
    reduce_files(profile, &selection->filter->ranks, aggregate);
    for (row_id row = 0; row < profile->threads.count; row++)
        of_thread[row] = sums[profile->processes.source[profile->threads.process[row]]];
    for (row_id row = 0; row < profile->work.count; row++) {
        int64_t *count = &sums[profile->devices.source[work_device(profile, row)]]
                              [of_work[profile->work.kind[row]]];
        add_to(count, work_repeats(profile, row));
    }
    for (row_id row = 0; row < profile->calls.count; row++)
        of_thread[profile->calls.thread[row]][CALLS]++;
    for (row_id row = 0; row < profile->ranges.count; row++)
        of_thread[profile->ranges.thread[row]][of_range[profile->ranges.kind[row]]] +=
            !is_origin_range(profile, row);
    for (row_id row = 0; row < profile->allocations.count; row++) {
        row_id thread = profile->allocations.thread[row], device = profile->allocations.device[row];
        if (thread != NO_ROW || device != NO_ROW)
            (thread != NO_ROW ? of_thread[thread]
                              : sums[profile->devices.source[device]])[ALLOCATIONS]++;
    }
    for (row_id row = 0; row < profile->measured.count; row++)
        sums[profile->measured.source[row]][MEASURED]++;
    for (row_id row = 0; row < profile->resources.count; row++)
        sums[profile->resources.source[row]][RESOURCES]++;
    for (row_id row = 0; row < profile->telemetry.count; row++)
        sums[profile->telemetry.source[row]][SAMPLES]++;
    for (row_id row = 0; row < sources->count; row++)
        if (sources->timing[row] != TIMING_TIMELINE)
            sums[row][CALLS] = 0; // readers make these up, to tie work to its scopes
}

static void introduce(struct result *result, const char *what, const char *format,
                      const int64_t *sums) {
    static const char *const words[][2] = {LAYERS(LAYER_WORDS)};
    SCOPED(text_free) struct text layers = {0};
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (sums[i] > 0)
            text_format(&layers, "%s%s %s", layers.length ? ", " : "", show_count(sums[i]).text,
                        plural(sums[i], words[i][0], words[i][1]));
    vec_push(&result->introduction,
             arena_format(&result->arena, "%s%s%s: %s.", what, format ? ", " : "",
                          format ? format : "", layers.length ? layers.bytes : "no events"));
}

void conclude_recorded(struct aggregate *aggregate, struct result *result) {
    enum { MOST_LISTED = 4 };
    static const struct column columns[] = {{"path", COLUMN_TEXT},
                                            {"format", COLUMN_TEXT},
                                            {"tool", COLUMN_TEXT},
                                            LAYERS(LAYER_COLUMN)};
    conclude_files(aggregate, result);
    recorded_list captures = sorted_groups(aggregate, recorded);
    struct table *table = result_table(result, "recorded", NULL, columns);
    table->layout = LAYOUT_HIDDEN;
    table->text_limit = 0;
    int64_t all[LAYER_COUNT] = {0};
    FOR_EACH_GROUP(capture, captures) {
        table_text(table, capture->path);
        table_text(table, capture->format);
        table_text(table, capture->tool);
        for (size_t i = 0; i < LAYER_COUNT; i++) {
            table_int(table, capture->sums[i]);
            add_to(&all[i], capture->sums[i]);
        }
        OWNED char *what = capture->windows > 1
                               ? format_string("%s and %s later %s", path_name(capture->path),
                                               show_count(capture->windows - 1).text,
                                               plural(capture->windows - 1, "window", "windows"))
                               : copy_string(path_name(capture->path ?: ""));
        if (captures.count <= MOST_LISTED)
            introduce(result, what, capture->format, capture->sums);
    }
    if (captures.count > MOST_LISTED) {
        OWNED char *count = format_string("%zu captures", captures.count);
        introduce(result, count, NULL, all);
    }
}
