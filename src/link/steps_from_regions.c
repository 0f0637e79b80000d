// Steps inferred from a region that repeats and holds most of a process's launches.
#include <ctype.h>

#include "base/map.h"
#include "base/sort.h"
#include "link/seek.h"
#include "link/steps.h"

enum { FEWEST_REPEATS = 3 };

// The ranges of one thread whose names differ only in their digits, such as "batch 7".
struct series {
    row_id thread;
    string_id stem;
    int64_t reach, repeats, launches; // only ranges that launch something count as repeats
};

struct search {
    const struct profile *profile;
    int_list *launch_times; // by process, rising
    struct string_pool stems;
    string_id *stem_of_name;
    VEC(struct series) series;
};

static string_id stem_of(struct search *search, string_id name) {
    if (search->stem_of_name[name] == NO_STRING) {
        SCOPED(text_free) struct text stem = {0};
        for (const char *at = text_of(search->profile, name); at && *at; at++)
            if (!isdigit((unsigned char)*at))
                text_add_char(&stem, *at);
        search->stem_of_name[name] = pool_intern(&search->stems, text_string(&stem), stem.length);
    }
    return search->stem_of_name[name];
}

static int64_t launches_in(const struct search *search, row_id range) {
    const struct ranges *ranges = &search->profile->ranges;
    row_id process = search->profile->threads.process[ranges->thread[range]];
    const int_list *times = &search->launch_times[process];
    size_t first = PARTITION_POINT(i, 0, times->count, times->items[i] < ranges->start[range]);
    return PARTITION_POINT_NEAR(i, first, times->count, times->items[i] < ranges->end[range]) -
           first;
}

static void collect_launch_times(struct search *search) {
    const struct profile *profile = search->profile;
    for (row_id row = 0; row < profile->work.count; row++) {
        row_id call = profile->work.call[row];
        if (call != NO_ROW)
            vec_push(&search->launch_times[profile->threads.process[profile->calls.thread[call]]],
                     profile->calls.start[call]);
    }
    for (row_id process = 0; process < profile->processes.count; process++)
        sort_integers(search->launch_times[process].items, search->launch_times[process].count);
}

static void collect_series(struct search *search) {
    const struct ranges *ranges = &search->profile->ranges;
    SCOPED(map_free) struct map known = {0};
    for (row_id row = 0; row < ranges->count; row++) {
        if (ranges->kind[row] != RANGE_REGION)
            continue;
        string_id stem = stem_of(search, ranges->name[row]);
        uint32_t *index = map_at(&known, pair_key(ranges->thread[row], stem));
        if (*index >= search->series.count) {
            *index = (uint32_t)search->series.count;
            vec_push(&search->series, (struct series){ranges->thread[row], stem, INT64_MIN});
        }
        struct series *series = &search->series.items[*index];
        int64_t launches = ranges->start[row] < series->reach ? 0 : launches_in(search, row);
        if (launches > 0) {
            series->reach = ranges->end[row];
            series->repeats++;
            series->launches += launches;
        }
    }
}

// Of those that hold two thirds of the launches, the outermost has the fewest repeats.
// Where the repeats are about equal, it has the most launches.
static bool is_better(const struct series *series, const struct series *best, size_t launches) {
    if (series->repeats < FEWEST_REPEATS || series->launches * 3 < (int64_t)launches * 2)
        return false;
    if (llabs(series->repeats - best->repeats) * 4 <= best->repeats)
        return series->launches > best->launches;
    return best->repeats == 0 || series->repeats < best->repeats;
}

// A region that takes under half of the time is only a part of its step, such as the part that
// launches. Its steps then last until the next one starts.
static void stretch_short_steps(struct steps *steps, row_id first) {
    int64_t covered = 0;
    for (row_id step = first; step < steps->count; step++)
        covered += steps->end[step] - steps->start[step];
    bool is_short = covered < (steps->end[steps->count - 1] - steps->start[first]) / 2;
    for (row_id step = first; is_short && step + 1 < steps->count; step++)
        steps->end[step] = steps->start[step + 1];
}

static void add_series(struct profile *profile, struct search *search,
                       const struct series *series) {
    const struct ranges *ranges = &profile->ranges;
    struct steps *steps = &profile->steps;
    row_id first = steps->count;
    for (row_id row = rows_before(ranges, 0, series->thread, INT64_MIN);
         row < ranges->count && ranges->thread[row] == series->thread; row++) {
        if (ranges->kind[row] != RANGE_REGION ||
            series->stem != stem_of(search, ranges->name[row]) ||
            (steps->count > first && ranges->start[row] < steps->end[steps->count - 1]) ||
            launches_in(search, row) == 0)
            continue;
        row_id step = add_step(profile, STEPS_FROM_REGION, profile->threads.process[series->thread],
                               steps->count - first + 1, ranges->start[row], ranges->end[row]);
        steps->range[step] = row;
    }
    stretch_short_steps(steps, first);
}

static void add_best_series(struct profile *profile, struct search *search, const bool *wanted) {
    OWNED struct series *best = NEW(struct series, profile->processes.count);
    VEC_EACH(series, &search->series) {
        row_id process = profile->threads.process[series->thread];
        if (is_better(series, &best[process], search->launch_times[process].count))
            best[process] = *series;
    }
    for (row_id process = 0; process < profile->processes.count; process++)
        if (wanted[process] && best[process].repeats > 0)
            add_series(profile, search, &best[process]);
}

void infer_steps_from_regions(struct profile *profile, const bool *wanted) {
    if (profile->ranges.count == 0 ||
        !memchr(profile->ranges.kind, RANGE_REGION, profile->ranges.count))
        return;
    OWNED int_list *launch_times = NEW(int_list, profile->processes.count);
    OWNED string_id *stem_of_name = NEW(string_id, pool_id_limit(&profile->strings));
    struct search search = {profile, launch_times, .stem_of_name = stem_of_name};
    collect_launch_times(&search);
    collect_series(&search);
    add_best_series(profile, &search, wanted);
    for (row_id process = 0; process < profile->processes.count; process++)
        vec_free(&launch_times[process]);
    pool_free(&search.stems);
    vec_free(&search.series);
}
