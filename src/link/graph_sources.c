#include "link/graph_sources.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"
#include "link/batch.h"
#include "link/kernel_name.h"
#include "link/seek.h"

struct collector {
    struct graph_sources *sources;
    const struct profile *source, *replaying;
    struct map kernel_of_name;
};

static bool is_transfer(const struct profile *profile, row_id work) {
    row_id kernel = profile->work.kernel[work];
    return kernel == NO_ROW || profile->kernels.family[kernel] == FAMILY_TRANSFER;
}

static void add_record(struct launch_order *order, bool transfers, struct launch_record record) {
    record.before = (uint32_t)order->kernels.count;
    vec_push(transfers ? &order->transfers : &order->kernels, record);
}

void read_replay(struct launch_order *order, const struct profile *profile,
                 const struct replay *replay) {
    order->kernels.count = order->transfers.count = 0;
    for (const row_id *row = replay->work; row < replay->work + replay->work_count; row++) {
        row_id kernel = profile->work.kernel[*row];
        add_record(order, is_transfer(profile, *row),
                   (struct launch_record){
                       *row, kernel == NO_ROW ? NO_STRING : profile->kernels.name[kernel],
                       profile->work.config[*row]});
    }
}

static string_id kernel_in_replays(struct collector *collector, string_id recorded) {
    uint32_t *known = map_at(&collector->kernel_of_name, recorded);
    if (*known == MAP_ABSENT) {
        SCOPED(text_free) struct text whole = {0};
        kernel_whole_name(&whole, text_of(collector->source, recorded) ?: "");
        *known = pool_find(&collector->replaying->strings, text_string(&whole), whole.length);
    }
    return *known;
}

static int64_t size_of_capture(const struct profile *source, row_id call) {
    struct place place = call_place(source, call);
    FOR_EACH_OPEN_RANGE(range, source, place)
        if (source->ranges.kind[range] == RANGE_REGION &&
            captured_size(range_name(source, range)) != UNKNOWN)
            return captured_size(range_name(source, range));
    row_id file = source->processes.source[source->threads.process[place.thread]];
    return captured_size(path_name(text_of(source, source->sources.path[file]) ?: ""));
}

// What any thread called between the two, since autograd's thread launches a backward pass.
static row_list calls_between(const struct profile *source, row_id begin, row_id end) {
    const struct calls *calls = &source->calls;
    row_list rows = {0};
    for (row_id thread = 0; thread < source->threads.count; thread++) {
        if (source->threads.process[thread] != source->threads.process[calls->thread[begin]])
            continue;
        row_id first = rows_before(calls, begin, thread, calls->start[begin]);
        for (row_id row = first, last = rows_before(calls, first, thread, calls->start[end]);
             row < last; row++)
            if (calls->work[row] == NO_ROW)
                vec_push(&rows, row);
    }
    sort_rows(rows.items, rows.count, calls->start, calls->end);
    return rows;
}

static uint64_t hash_shapes(const struct profile *source, row_id call) {
    row_id op = source->calls.op[call],
           inputs = op == NO_ROW ? NO_ROW : rare_at(source->ranges.inputs, op);
    return inputs == NO_ROW ? 0 : hash_mix(source->inputs.shapes[inputs], 1);
}

static void add_capture(struct collector *collector, row_id begin, row_id end) {
    const struct profile *source = collector->source;
    const struct calls *calls = &source->calls;
    struct launch_order *order = &collector->sources->order;
    struct stretch stretch = {
        (uint32_t)order->kernels.count, .is_captured = true, .size = size_of_capture(source, begin),
        .rank = source->processes.rank[source->threads.process[calls->thread[begin]]]};
    row_list rows = calls_between(source, begin, end);
    uint32_t waits = 0;
    row_id outer = NO_ROW;
    VEC_EACH(row, &rows) {
        enum call_kind kind = calls->kind[*row];
        bool launches = kind == CALL_CAPTURED || kind == CALL_LAUNCH;
        waits += kind == CALL_STREAM_WAIT;
        // The driver's call inside the runtime's is the same launch.
        if ((!launches && kind != CALL_MEMSET && kind != CALL_COPY_ASYNC) ||
            (outer != NO_ROW && calls->thread[outer] == calls->thread[*row] &&
             calls->start[*row] < calls->end[outer] && calls->end[*row] <= calls->end[outer]))
            continue;
        outer = *row;
        stretch.is_named |= rare_at(calls->launched, *row) != NO_STRING;
        stretch.shapes += hash_shapes(source, *row);
        add_record(
            order, !launches,
            (struct launch_record){
                *row, kernel_in_replays(collector, rare_at(calls->launched, *row)), NO_ROW, waits});
    }
    stretch.end = (uint32_t)order->kernels.count;
    if (stretch.end > stretch.first)
        vec_push(&collector->sources->stretches, stretch);
    vec_free(&rows);
}

static void add_captures(struct collector *collector) {
    const struct calls *calls = &collector->source->calls;
    row_id begin = NO_ROW;
    for (row_id row = 0; row < calls->count; row++) {
        if (calls->kind[row] == CALL_BEGIN_CAPTURE) {
            begin = row;
        } else if (calls->kind[row] == CALL_END_CAPTURE && begin != NO_ROW) {
            if (calls->thread[begin] == calls->thread[row])
                add_capture(collector, begin, row);
            begin = NO_ROW;
        }
    }
}

static void add_eager_launches(struct collector *collector) {
    const struct profile *source = collector->source;
    const struct work *work = &source->work;
    struct launch_order *order = &collector->sources->order;
    for (row_id row = 0; row < work->count;) {
        row_id device = work_device(source, row);
        struct stretch stretch = {(uint32_t)order->kernels.count, .is_named = true, .size = UNKNOWN,
                                  .rank = source->devices.rank[device]};
        for (; row < work->count && work_device(source, row) == device; row++) {
            row_id call = work->call[row];
            if (call != NO_ROW && source->calls.kind[call] != CALL_GRAPH_LAUNCH)
                add_record(order, is_transfer(source, row),
                           (struct launch_record){call,
                                                  kernel_in_replays(collector, work->name[row]),
                                                  work->config[row]});
        }
        stretch.end = (uint32_t)order->kernels.count;
        if (stretch.end > stretch.first)
            vec_push(&collector->sources->stretches, stretch);
    }
}

void read_graph_sources(struct graph_sources *sources, const struct profile *source,
                        const struct profile *replaying) {
    struct collector collector = {sources, source, replaying};
    sources->profile = source;
    add_captures(&collector);
    add_eager_launches(&collector);
    map_free(&collector.kernel_of_name);
}

void graph_sources_free(struct graph_sources *sources) {
    vec_free(&sources->order.kernels);
    vec_free(&sources->order.transfers);
    vec_free(&sources->stretches);
}
