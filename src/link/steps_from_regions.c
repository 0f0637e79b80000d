// Steps inferred from a region that repeats and holds most of a process's GPU work.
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
    int64_t reach, repeats; // only ranges that launch something count as repeats
    int64_t launches, time;
};

// A process's work, by the start of its launch call.
struct launched {
    int_list starts;
    int_list time_before; // the running total of kernel time, with one more item
};

struct search {
    const struct profile *profile;
    struct launched *launched; // by process
    struct string_pool stems;
    string_id *stem_of_name;
    VEC(struct series) series;
};

// A library's range is around one of its calls, and a layer's is inside a step.
static bool cannot_be_a_step(const char *name) {
    static const char *const libraries[] = {
        "cub::",   "thrust::", "nccl",     "rccl",
        "gloo:",   "MPI_",     "cublas",   "cudnn",
        "cufft",   "cusparse", "cusolver", "rocblas",
        "hipblas", "miopen",   "nvte_",    "## Call CompiledFxGraph"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strncasecmp(name, libraries[i], strlen(libraries[i])) == 0)
            return true;
    return strcasestr(name, "layer") && !holds_any(name, (const char *[]){"step", "iter", NULL});
}

enum { NO_STEM = UINT32_MAX };

static string_id stem_of(struct search *search, string_id name) {
    if (search->stem_of_name[name] == NO_STRING) {
        SCOPED(text_free) struct text stem = {0};
        for (const char *at = text_of(search->profile, name); at && *at; at++)
            if (!isdigit((unsigned char)*at))
                text_add_char(&stem, *at);
        search->stem_of_name[name] =
            cannot_be_a_step(text_string(&stem))
                ? NO_STEM
                : pool_intern(&search->stems, text_string(&stem), stem.length);
    }
    return search->stem_of_name[name];
}

// Indexes into its process's `launched`.
static struct row_span launches_in(const struct search *search, row_id range) {
    const struct ranges *ranges = &search->profile->ranges;
    row_id process = search->profile->threads.process[ranges->thread[range]];
    const int_list *times = &search->launched[process].starts;
    row_id first = PARTITION_POINT(i, 0, times->count, times->items[i] < ranges->start[range]);
    return (struct row_span){
        first, PARTITION_POINT_NEAR(i, first, times->count, times->items[i] < ranges->end[range])};
}

static bool is_candidate(struct search *search, row_id range) {
    const struct ranges *ranges = &search->profile->ranges;
    return ranges->kind[range] == RANGE_REGION && !ranges->is_of_library[range] &&
           stem_of(search, ranges->name[range]) != NO_STEM;
}

// Copies count as launches but not as time, since loading a model can outweigh all its steps.
static void collect_launches(struct search *search) {
    const struct profile *profile = search->profile;
    const struct work *work = &profile->work;
    OWNED row_id *process = allocate(work->count, sizeof *process);
    OWNED int64_t *start = allocate(work->count, sizeof *start);
    for (row_id row = 0; row < work->count; row++) {
        row_id call = work->call[row];
        process[row] =
            call == NO_ROW ? NO_ROW : profile->threads.process[profile->calls.thread[call]];
        start[row] = call == NO_ROW ? 0 : profile->calls.start[call];
    }
    for (row_id row = 0; row < profile->processes.count; row++)
        vec_push(&search->launched[row].time_before, 0);
    OWNED row_id *order =
        order_by_group(work->count, process, profile->processes.count, start, NULL);
    for (const row_id *row = order; row < order + work->count && process[*row] != NO_ROW; row++) {
        struct launched *launched = &search->launched[process[*row]];
        bool computes = work->kind[*row] == WORK_KERNEL || work->kind[*row] == WORK_GRAPH;
        int64_t total = vec_last(&launched->time_before);
        vec_push(&launched->starts, start[*row]);
        vec_push(&launched->time_before,
                 add_capped(total, computes ? work_duration(profile, *row) : 0));
    }
}

static void collect_series(struct search *search) {
    const struct ranges *ranges = &search->profile->ranges;
    SCOPED(map_free) struct map known = {0};
    for (row_id row = 0; row < ranges->count; row++) {
        if (!is_candidate(search, row))
            continue;
        string_id stem = stem_of(search, ranges->name[row]);
        uint32_t *index = map_at(&known, pair_key(ranges->thread[row], stem));
        if (*index >= search->series.count) {
            *index = (uint32_t)search->series.count;
            vec_push(&search->series, (struct series){ranges->thread[row], stem, INT64_MIN});
        }
        struct series *series = &search->series.items[*index];
        struct row_span inside = launches_in(search, row);
        if (ranges->start[row] >= series->reach && inside.end > inside.first) {
            row_id process = search->profile->threads.process[series->thread];
            const int64_t *before = search->launched[process].time_before.items;
            series->reach = ranges->end[row];
            series->repeats++;
            series->launches += inside.end - inside.first;
            series->time += before[inside.end] - before[inside.first];
        }
    }
}

// Of those that hold two thirds of the launches and half of the time, the outermost has the fewest
// repeats. Where the repeats are about equal, it has the most launches.
static bool is_better(const struct series *series, const struct series *best,
                      const struct launched *all) {
    if (series->repeats < FEWEST_REPEATS || series->launches * 3 < (int64_t)all->starts.count * 2 ||
        series->time < vec_last(&all->time_before) / 2)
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
        steps->end[step] = steps->until[step] = steps->start[step + 1];
}

static void add_series(struct profile *profile, struct search *search,
                       const struct series *series) {
    const struct ranges *ranges = &profile->ranges;
    struct steps *steps = &profile->steps;
    row_id first = steps->count;
    for (row_id row = rows_before(ranges, 0, series->thread, INT64_MIN);
         row < ranges->count && ranges->thread[row] == series->thread; row++) {
        if (!is_candidate(search, row) || series->stem != stem_of(search, ranges->name[row]) ||
            (steps->count > first && ranges->start[row] < steps->end[steps->count - 1]))
            continue;
        struct row_span inside = launches_in(search, row);
        if (inside.end == inside.first)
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
        if (is_better(series, &best[process], &search->launched[process]))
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
    OWNED struct launched *launched = NEW(struct launched, profile->processes.count);
    OWNED string_id *stem_of_name = NEW(string_id, pool_id_limit(&profile->strings));
    struct search search = {profile, launched, .stem_of_name = stem_of_name};
    collect_launches(&search);
    collect_series(&search);
    add_best_series(profile, &search, wanted);
    for (row_id process = 0; process < profile->processes.count; process++) {
        vec_free(&launched[process].starts);
        vec_free(&launched[process].time_before);
    }
    pool_free(&search.stems);
    vec_free(&search.series);
}
