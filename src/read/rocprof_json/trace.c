// The results.json of rocprof before version 3: Trace Event JSON in which a process is a kind of
// event, and the real times and ids are arguments.
#include "base/hash.h"
#include "base/sort.h"
#include "read/dialects.h"
#include "read/format.h"
#include "read/rocm/builder.h"
#include "read/trace_events.h"
#include "read/unread.h"

// clang-format off
static const char *const paths[] = {
    EVENT_PATHS, "id", "args.name", "args.BeginNs", "args.EndNs", "args.DurationNs", "args.pid",
    "args.tid", "args.gpu-id", "args.dev-id", "args.stream-id", "args.queue-id", "args.grd",
    "args.wgr", "args.arch_vgpr", "args.vgpr", "args.accum_vgpr", "args.sgpr", "args.lds", "args.scr"};
enum { FLOW = EVENT_OWN_FIELDS, LABEL, BEGIN, END, LENGTH, PID, TID, GPU, DEVICE, STREAM, QUEUE,
       GRID, WORKGROUP, VGPRS, OLD_VGPRS, AGPRS, SGPRS, LDS, SCRATCH };
// clang-format on

enum section { KERNELS, COPIES, CALLS, MARKERS, BARRIERS, OTHERS };

// Where an event is drawn. Flows go by this, in microseconds that may have another origin.
struct spot {
    int64_t pid, tid, time;
};

struct flow {
    struct spot from, to;
};

struct json_reader {
    struct rocm_builder builder;
    struct map sections; // by pid
    struct text room, name;
    struct unread work, others;
    // For flows, which stand for correlation ids.
    struct map tracks, work_at;
    row_list track_of_call;
    int_list call_starts, call_ends;
    int64_t flow;
    struct spot flow_start;
    VEC(struct flow) flows;
};

static void reader_free(struct json_reader *reader) {
    rocm_builder_free(&reader->builder);
    map_free(&reader->sections);
    text_free(&reader->room);
    text_free(&reader->name);
    unread_free(&reader->work);
    unread_free(&reader->others);
    map_free(&reader->tracks);
    map_free(&reader->work_at);
    vec_free(&reader->track_of_call);
    vec_free(&reader->call_starts);
    vec_free(&reader->call_ends);
    vec_free(&reader->flows);
}

static inline int64_t number(const struct json_record *event, int field) {
    return json_field_number(event, field, 0);
}

static inline int64_t either(const struct json_record *event, int field, int other) {
    return number(event, json_has(event, field) ? field : other);
}

// Valid until the next call.
static const char *text_in(struct json_reader *reader, const struct json_record *event, int field) {
    struct json_span text = json_field_text(event, field, &reader->room);
    text_truncate(&reader->name, 0);
    text_append(&reader->name, text.start ?: "", json_span_length(text));
    return text_string(&reader->name);
}

static enum section section_of(const char *process) {
    static const char *const words[] = {"GPU", "COPY", " API", "Markers", "Barriers"};
    for (int section = BARRIERS; section >= 0; section--)
        if (strstr(process, words[section]))
            return (enum section)section;
    return OTHERS;
}

static struct spot spot_of(const struct json_record *event) {
    return (struct spot){number(event, EVENT_PID), number(event, EVENT_TID),
                         number(event, EVENT_START)};
}

static uint64_t track_key(struct spot spot) {
    return pair_key((uint32_t)spot.pid, (uint32_t)spot.tid);
}

static uint64_t work_key(struct spot spot) {
    return hash_mix((uint64_t)spot.pid, (uint64_t)spot.time);
}

// Two that start in one microsecond cannot be told apart.
static void remember_work(struct json_reader *reader, const struct json_record *event,
                          row_id work) {
    if (work == NO_ROW || !(reader->builder.parts & PART_CALLS))
        return;
    row_id *known = map_at(&reader->work_at, work_key(spot_of(event)));
    *known = *known == MAP_ABSENT ? work : MAP_ABSENT - 1;
}

static void remember_call(struct json_reader *reader, const struct json_record *event) {
    struct spot spot = spot_of(event);
    uint32_t *track = map_at(&reader->tracks, track_key(spot));
    *track = *track == MAP_ABSENT ? (uint32_t)reader->tracks.count - 1 : *track;
    vec_push(&reader->track_of_call, *track);
    vec_push(&reader->call_starts, spot.time);
    vec_push(&reader->call_ends, add_capped(spot.time, max_i64(number(event, EVENT_DURATION), 0)));
}

static row_id add_kernel(struct json_reader *reader, const struct json_record *event,
                         struct interval when, const struct lane *lane) {
    struct rocm_builder *builder = &reader->builder;
    struct dispatch_shape shape = {{number(event, GRID), 1, 1},
                                   {number(event, WORKGROUP), 1, 1},
                                   either(event, VGPRS, OLD_VGPRS),
                                   number(event, AGPRS),
                                   number(event, SGPRS),
                                   number(event, LDS),
                                   number(event, SCRATCH)};
    string_id name =
        profile_span(builder->profile, json_field_text(event, EVENT_NAME, &reader->room));
    return rocm_add_kernel(builder, when, name, rocm_lane(builder, lane),
                           json_has(event, GRID) ? rocm_config(builder, &shape) : NO_ROW);
}

static void take_slice(struct json_reader *reader, const struct json_record *event) {
    struct rocm_builder *builder = &reader->builder;
    enum section section =
        min_size(map_get(&reader->sections, (uint64_t)number(event, EVENT_PID)), OTHERS);
    if ((section == CALLS || section == MARKERS) && !(builder->parts & PARTS_HOST))
        return;
    struct interval when = {number(event, BEGIN), number(event, END), UNKNOWN};
    if (when.start >= 0 && number(event, LENGTH) >= 0)
        when.end = add_capped(when.start, number(event, LENGTH));
    struct lane lane = {number(event, PID), either(event, TID, EVENT_TID),
                        either(event, GPU, DEVICE), either(event, STREAM, QUEUE)};
    if (section == KERNELS) {
        remember_work(reader, event, add_kernel(reader, event, when, &lane));
        return;
    }
    const char *name = text_in(reader, event, EVENT_NAME);
    if (section == COPIES) {
        remember_work(reader, event, rocm_add_copy(builder, when, name, lane, lane.agent, UNKNOWN));
    } else if (section == CALLS || section == MARKERS) {
        when.correlation = (int64_t)builder->profile->calls.count + 1;
        rocm_add_host_event(builder, section == CALLS ? HOST_CALL : HOST_MARKER, when, name,
                            lane.pid, lane.tid);
        if (builder->profile->calls.count > reader->call_starts.count)
            remember_call(reader, event);
    } else {
        unread_add(section == BARRIERS ? &reader->others : &reader->work, name, strlen(name), 1);
    }
}

static void take_event(void *context, const struct json_record *event) {
    struct json_reader *reader = context;
    char phase = event_phase(event);
    if (phase == 'X') {
        take_slice(reader, event);
    } else if (phase == 'M' && equals(text_in(reader, event, EVENT_NAME), "process_name")) {
        *map_at(&reader->sections, (uint64_t)number(event, EVENT_PID)) =
            section_of(text_in(reader, event, LABEL));
    } else if (phase == 's') {
        reader->flow = number(event, FLOW);
        reader->flow_start = spot_of(event);
    } else if (phase == 't' && reader->flow == number(event, FLOW) &&
               reader->builder.parts & PART_CALLS) {
        vec_push(&reader->flows, (struct flow){reader->flow_start, spot_of(event)});
    }
}

// A flow starts in the middle of its call, and ends at the start of its work.
static void follow_flows(struct json_reader *reader) {
    struct profile *profile = reader->builder.profile;
    const row_id *tracks = reader->track_of_call.items;
    const int64_t *starts = reader->call_starts.items;
    size_t count = reader->call_starts.count;
    OWNED row_id *order = order_by_group(count, tracks, reader->tracks.count, starts, NULL);
    VEC_EACH(flow, &reader->flows) {
        row_id work = map_get(&reader->work_at, work_key(flow->to));
        uint32_t track = map_get(&reader->tracks, track_key(flow->from));
        size_t after =
            PARTITION_POINT(i, 0, count,
                            tracks[order[i]] < track ||
                                (tracks[order[i]] == track && starts[order[i]] <= flow->from.time));
        row_id call = after > 0 ? order[after - 1] : NO_ROW;
        if (work < profile->work.count && call != NO_ROW && tracks[call] == track &&
            reader->call_ends.items[call] >= flow->from.time)
            profile->work.correlation[work] = profile->calls.correlation[call];
    }
}

static bool read_trace(struct input *input, const struct read_options *options,
                       struct profile *profile, struct error *error) {
    SCOPED(reader_free) struct json_reader reader = {rocm_builder_start(profile, options->parts)};
    if (!read_trace_events(input, paths, COUNT_OF(paths), take_event, &reader, profile, error))
        return false;
    follow_flows(&reader);
    warn_unread(profile, &reader.work, "these events of other processes");
    note_unread(profile, &reader.others, "the GPU's barriers");
    rocm_builder_finish(&reader.builder);
    return true;
}

static bool recognize(struct input *input) {
    return names_its_processes(input) && !input_mentions(input, "\"desc\"") &&
           (input_mentions(input, "COPY\"") || input_mentions(input, "\"BeginNs\""));
}

const struct format rocprof_json_format = {"rocprof trace", recognize, read_trace};
