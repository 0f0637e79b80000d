#include "analysis/layers/blocks.h"

#include "analysis/layers/repeats.h"
#include "base/sort.h"
#include "link/hidden_time.h"

struct finder {
    const struct selection *selection;
    struct block_list *list;
    struct hiding hiding;
    struct string_pool sequences, block_keys;
    VEC(run_list) runs; // by sequence, since most steps launch the same
    int64_t *time_of_stream;
    // The pass at hand.
    row_list kernels;
    row_id step;
};

// The kernels that are searched together: those of one stream, and perhaps all of the graphs'.
struct lane {
    row_id stream;
    bool takes_graphs;
    row_list places; // in the pass
};

static bool is_in_lane(const struct profile *profile, const struct lane *lane, row_id row) {
    return profile->work.stream[row] == lane->stream ||
           (lane->takes_graphs && is_graph_node(profile, row));
}

static const run_list *runs_of(struct finder *finder, const struct lane *lane) {
    const struct profile *profile = finder->selection->profile;
    size_t count = lane->places.count;
    OWNED uint32_t *symbols = NEW(uint32_t, count);
    OWNED int64_t *times = NEW(int64_t, count);
    OWNED bool *may_lead = NEW(bool, count);
    for (size_t i = 0; i < count; i++) {
        row_id row = finder->kernels.items[lane->places.items[i]];
        symbols[i] = profile->work.kernel[row];
        times[i] = work_duration(profile, row);
        may_lead[i] = work_family(finder->selection, row) == FAMILY_NORMALIZATION;
    }
    string_id id = pool_intern(&finder->sequences, symbols, count * sizeof *symbols);
    if (id > finder->runs.count) {
        vec_push(&finder->runs, (run_list){0});
        find_runs(symbols, times, may_lead, count, &vec_last(&finder->runs));
    }
    return &finder->runs.items[id - 1];
}

static struct block *block_of(struct finder *finder, const struct run *run) {
    const struct steps *steps = &finder->selection->profile->steps;
    enum phase phase = finder->step == NO_ROW ? PHASE_UNKNOWN : steps->phase[finder->step];
    SCOPED(text_free) struct text key = {0};
    text_format(&key, "%d %zu ", phase, run->repeats);
    text_append(&key, (const char *)run->pattern.items, run->pattern.count * sizeof(row_id));
    string_id id = pool_intern(&finder->block_keys, key.bytes, key.length);
    if (id > finder->list->blocks.count) {
        struct block block = {phase, run->repeats, run->pattern.count,
                              .time_at = NEW(int64_t, run->members.count),
                              .first_pass = NEW(row_id, run->members.count)};
        memset(block.first_pass, 0xFF, run->members.count * sizeof(row_id));
        VEC_EACH(kernel, &run->pattern)
            vec_push(&block.parts, (struct block_part){*kernel, block.parts.count});
        vec_push(&finder->list->blocks, block);
    }
    return &finder->list->blocks.items[id - 1];
}

static struct block_part *placeless_part(struct block *block, row_id kernel, size_t place) {
    uint32_t *index = map_at(&block->placeless, kernel);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)block->parts.count;
        vec_push(&block->parts, (struct block_part){kernel, place});
    }
    return &block->parts.items[*index];
}

static void add_to_part(struct finder *finder, struct block *block, struct block_part *part,
                        row_id row) {
    int64_t time = work_duration(finder->selection->profile, row);
    vec_push(&part->work, row);
    add_to(&part->time, time);
    add_to(&block->time, time);
    if (work_class(finder->selection, row) != CLASS_COMMUNICATION)
        return;
    int64_t exposed = time - hidden_time(&finder->hiding, row);
    add_to(&part->exposed, exposed);
    add_to(&block->exposed, exposed);
    add_to(&block->communication, time);
}

// How far a run has been measured.
struct progress {
    row_id place; // the next in the pass; NO_ROW at first
    int64_t reach, kernel_time;
};

// Other streams' kernels go with the repeat in which they start, unless they have a lane.
static void add_member(struct finder *finder, const struct lane *lane, struct block *block,
                       size_t member, row_id place, struct progress *progress) {
    const struct profile *profile = finder->selection->profile;
    const struct work *work = &profile->work;
    for (; progress->place < place; progress->place++) {
        row_id other = finder->kernels.items[progress->place];
        if (is_in_lane(profile, lane, other)) {
            add_to(&progress->kernel_time, work_duration(profile, other));
            progress->reach = max_i64(progress->reach, work->end[other]);
        } else if (finder->time_of_stream[work->stream[other]] > 0) {
            continue;
        }
        add_to_part(finder, block,
                    placeless_part(block, work->kernel[other], member % block->length), other);
    }
    row_id row = finder->kernels.items[progress->place++];
    struct block_part *part = &block->parts.items[member % block->length];
    int64_t gap = max_i64(work->start[row] - progress->reach, 0);
    add_to_part(finder, block, part, row);
    vec_push(&part->gaps, gap);
    add_to(&block->gap, gap);
    add_to(&block->time_at[member], work_duration(profile, row));
    add_to(&progress->kernel_time, work_duration(profile, row));
    progress->reach = max_i64(progress->reach, work->end[row]);
    if (block->tokens.count == 0)
        block->first_pass[member] = row;
}

static void measure_run(struct finder *finder, const struct lane *lane, const struct run *run) {
    const struct profile *profile = finder->selection->profile;
    struct block *block = block_of(finder, run);
    const row_id *members = run->members.items, *first = members;
    while (*first == NO_ROW)
        first++;
    struct progress progress = {lane->places.items[*first]};
    progress.reach = profile->work.start[finder->kernels.items[progress.place]];
    for (size_t member = 0; member < run->members.count;) {
        int64_t start = progress.reach;
        progress.kernel_time = 0;
        for (size_t end = member + block->length; member < end; member++)
            if (members[member] != NO_ROW)
                add_member(finder, lane, block, member, lane->places.items[members[member]],
                           &progress);
        vec_push(&block->periods, progress.reach - start);
        vec_push(&block->kernel_times, progress.kernel_time);
    }
    vec_push(&block->tokens,
             finder->step == NO_ROW ? UNKNOWN : profile->steps.tokens[finder->step]);
}

static void search_lane(struct finder *finder, struct lane lane) {
    for (row_id place = 0; place < finder->kernels.count; place++)
        if (is_in_lane(finder->selection->profile, &lane, finder->kernels.items[place]))
            vec_push(&lane.places, place);
    if (lane.places.count == 0)
        return;
    const run_list *runs = runs_of(finder, &lane);
    VEC_EACH(run, runs)
        measure_run(finder, &lane, run);
    vec_free(&lane.places);
}

// A stream with a quarter of the computing has a lane. But CUDA deals the nodes of a graph with
// branches out over streams of its own, and then they are taken together.
static void search_pass(struct finder *finder) {
    const struct profile *profile = finder->selection->profile;
    const row_id *stream_of = profile->work.stream;
    int64_t *times = finder->time_of_stream, all = 0, elsewhere_in_graphs = 0;
    row_id busiest = stream_of[finder->kernels.items[0]];
    VEC_EACH(row, &finder->kernels) {
        if (work_class(finder->selection, *row) != CLASS_COMPUTE)
            continue;
        add_to(&all, work_duration(profile, *row));
        add_to(&times[stream_of[*row]], work_duration(profile, *row));
        busiest = times[stream_of[*row]] > times[busiest] ? stream_of[*row] : busiest;
    }
    VEC_EACH(row, &finder->kernels)
        if (stream_of[*row] != busiest && is_graph_node(profile, *row) &&
            work_class(finder->selection, *row) == CLASS_COMPUTE)
            add_to(&elsewhere_in_graphs, work_duration(profile, *row));
    bool takes_graphs = elsewhere_in_graphs > all / 4;
    row_list streams = {0};
    vec_push(&streams, busiest);
    VEC_EACH(row, &finder->kernels) {
        row_id stream = stream_of[*row];
        bool is_listed = false;
        VEC_EACH(listed, &streams)
            is_listed |= *listed == stream;
        if (!is_listed && !takes_graphs && times[stream] > all / 4)
            vec_push(&streams, stream);
        else if (!is_listed)
            times[stream] = 0;
    }
    VEC_EACH(stream, &streams)
        search_lane(finder, (struct lane){*stream, takes_graphs});
    VEC_EACH(stream, &streams)
        times[*stream] = 0;
    vec_free(&streams);
}

// Work in no step is only what is left of steps that the capture cut, unless it is most of all.
static void search_device(struct finder *finder, const row_id *rows, size_t count) {
    const struct profile *profile = finder->selection->profile;
    const struct work *work = &profile->work;
    OWNED int64_t *steps = allocate(count, sizeof *steps);
    size_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        steps[i] = -(int64_t)work->step[rows[i]];
        outside += work->step[rows[i]] == NO_ROW;
    }
    OWNED uint32_t *order = order_descending(count, steps);
    for (size_t first = 0, end = 0; first < count; first = end) {
        finder->step = work->step[rows[order[first]]];
        finder->kernels.count = 0;
        for (; end < count && steps[order[end]] == steps[order[first]]; end++) {
            row_id row = rows[order[end]];
            if (work->kind[row] != WORK_KERNEL)
                continue;
            add_to(&finder->list->kernel_time, work_duration(profile, row));
            vec_push(&finder->kernels, row);
        }
        if (finder->kernels.count > 0 && (finder->step != NO_ROW || outside * 2 > count))
            search_pass(finder);
    }
}

static int compare_blocks(const void *left, const void *right) {
    const struct block *a = left, *b = right;
    return compare_i64(b->time, a->time)
               ?: compare_i64(a->parts.items->work.count ? a->parts.items->work.items[0] : 0,
                              b->parts.items->work.count ? b->parts.items->work.items[0] : 0);
}

void find_blocks(const struct selection *selection, struct block_list *list) {
    const struct profile *profile = selection->profile;
    OWNED int64_t *time_of_stream = NEW(int64_t, profile->streams.count);
    struct finder finder = {selection, list, {selection}, .time_of_stream = time_of_stream};
    for (row_id device = 0; device < profile->devices.count; device++) {
        size_t first = selection->device_start[device], end = selection->device_start[device + 1];
        if (end > first)
            search_device(&finder, selection->work.items + first, end - first);
    }
    vec_sort(&list->blocks, compare_blocks);
    hiding_free(&finder.hiding);
    pool_free(&finder.sequences);
    pool_free(&finder.block_keys);
    VEC_EACH(runs, &finder.runs)
        run_list_free(runs);
    vec_free(&finder.runs);
    vec_free(&finder.kernels);
}

void block_list_free(struct block_list *list) {
    VEC_EACH(block, &list->blocks) {
        VEC_EACH(part, &block->parts) {
            vec_free(&part->work);
            vec_free(&part->gaps);
        }
        vec_free(&block->parts);
        map_free(&block->placeless);
        vec_free(&block->tokens);
        vec_free(&block->periods);
        vec_free(&block->kernel_times);
        free(block->time_at);
        free(block->first_pass);
    }
    vec_free(&list->blocks);
}
