// rocprofv3's Perfetto traces. The event that begins a slice carries all of its record.
#include "base/number.h"
#include "codec/protobuf.h"
#include "read/dialects.h"
#include "read/format.h"
#include "read/rocm/builder.h"
#include "read/spellings.h"
#include "read/unread.h"

// clang-format off
enum { TRACE_PACKET = 1 };
enum { PACKET_UID = 3, PACKET_CLOCKS = 6, PACKET_SEQUENCE = 10, PACKET_EVENT, PACKET_INTERNED,
       PACKET_FLAGS, PACKET_CLEARED = 41, PACKET_TRACK = 60 };
enum { EVENT_CATEGORY_ID = 3, EVENT_ANNOTATION, EVENT_TYPE = 9, EVENT_NAME_ID, EVENT_CATEGORY = 22,
       EVENT_NAME };
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { ANNOTATION_NAME_ID = 1, ANNOTATION_UNSIGNED = 3, ANNOTATION_SIGNED, ANNOTATION_TEXT = 6,
       ANNOTATION_NAME = 10 };
enum table { CATEGORIES = 1, EVENT_NAMES, ANNOTATION_NAMES };

enum value { IGNORED, START, END, CORRELATION, THREAD, AGENT, DESTINATION, QUEUE, STREAM, BYTES,
             GRID, WORKGROUP, VGPRS, AGPRS, SGPRS, LDS, SCRATCH, VALUES };

static const struct { const char *name; enum value value; } annotations[] = {
    {"begin_ns", START}, {"end_ns", END}, {"corr_id", CORRELATION}, {"tid", THREAD},
    {"agent", AGENT}, {"src_agent", AGENT}, {"dst_agent", DESTINATION}, {"queue", QUEUE},
    {"stream_ID", STREAM}, {"stream_id", STREAM}, {"copy_bytes", BYTES}, {"grid_size", GRID},
    {"workgroup_size", WORKGROUP}, {"VGPR_Count", VGPRS}, {"Accum_VGPR_Count", AGPRS},
    {"SGPR_Count", SGPRS}, {"LDS_Block_Size", LDS}, {"group_segment_size", LDS},
    {"Scratch_Size", SCRATCH}, {"private_segment_size", SCRATCH}};
// clang-format on

// What a text means as a category, and as an annotation's name.
struct meaning {
    enum { IS_UNKNOWN, IS_KERNEL, IS_COPY, IS_CALL, IS_MARKER } category;
    enum value value;
    string_id name; // in the profile, once a kernel has it
};

struct packet_reader {
    struct rocm_builder builder;
    struct string_pool texts;
    VEC(struct meaning) meanings; // by text id
    // Ids hold on one sequence, until its state is cleared. That starts a new scope.
    struct map scope_of_sequence, interned;
    uint32_t scopes, scope;
    int64_t pid, records, foreign, nameless;
    struct unread work, others;
};

static void reader_free(struct packet_reader *reader) {
    rocm_builder_free(&reader->builder);
    pool_free(&reader->texts);
    vec_free(&reader->meanings);
    map_free(&reader->scope_of_sequence);
    map_free(&reader->interned);
    unread_free(&reader->work);
    unread_free(&reader->others);
}

static string_id take_text(struct packet_reader *reader, const struct wire_field *field) {
    string_id id =
        field->length ? pool_intern(&reader->texts, field->bytes, field->length) : NO_STRING;
    if (id < reader->meanings.count)
        return id;
    const char *text = pool_string(&reader->texts, id);
    struct meaning meaning = {equals(text, "kernel_dispatch") ? IS_KERNEL
                              : equals(text, "memory_copy")   ? IS_COPY
                              : equals(text, "marker_api")    ? IS_MARKER
                              : ends_with(text, "_api")       ? IS_CALL
                                                              : IS_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(annotations); i++)
        meaning.value = equals(text, annotations[i].name) ? annotations[i].value : meaning.value;
    vec_push(&reader->meanings, meaning);
    return id;
}

static inline uint64_t interned_key(const struct packet_reader *reader, enum table table,
                                    uint64_t id) {
    return pair_key(reader->scope << 2 | table, (uint32_t)id);
}

static inline string_id interned_text(const struct packet_reader *reader, enum table table,
                                      uint64_t id) {
    string_id text = map_get(&reader->interned, interned_key(reader, table, id));
    return text == MAP_ABSENT ? NO_STRING : text;
}

static void read_interned(struct packet_reader *reader, struct wire data) {
    for (struct wire_field field; wire_next(&data, &field);) {
        if (field.number > ANNOTATION_NAMES)
            continue;
        struct wire entry = wire_inner(&data, &field);
        struct wire_field text = wire_find(entry, 2);
        *map_at(&reader->interned,
                interned_key(reader, field.number, wire_find(entry, 1).integer)) =
            take_text(reader, &text);
    }
}

// An agent is a number, or a text such as "Agent-4".
static inline void read_annotation(struct packet_reader *reader, struct wire annotation,
                                   int64_t *values) {
    string_id name = NO_STRING;
    int64_t value = UNKNOWN;
    for (struct wire_field field; wire_next(&annotation, &field);) {
        if (field.number == ANNOTATION_NAME_ID)
            name = interned_text(reader, ANNOTATION_NAMES, field.integer);
        else if (field.number == ANNOTATION_UNSIGNED || field.number == ANNOTATION_SIGNED)
            value = (int64_t)field.integer;
        else if (field.number == ANNOTATION_NAME)
            name = take_text(reader, &field);
        else if (field.number == ANNOTATION_TEXT && field.bytes)
            value = last_number(field.bytes, field.length);
    }
    values[reader->meanings.items[name].value] = value;
}

static void add_record(struct packet_reader *reader, int category, string_id name,
                       const int64_t *values) {
    struct rocm_builder *builder = &reader->builder;
    const char *text = pool_string(&reader->texts, name) ?: "(unnamed)";
    struct interval when = {values[START], values[END], values[CORRELATION]};
    struct lane lane = {reader->pid, values[THREAD], values[AGENT],
                        values[values[STREAM] == UNKNOWN ? QUEUE : STREAM]};
    reader->records += values[START] != UNKNOWN;
    reader->nameless += !name;
    if (category == IS_COPY) {
        rocm_add_copy(builder, when, text, lane, values[DESTINATION], values[BYTES]);
    } else if (category == IS_KERNEL) {
        // Only the products of the dimensions are stated, and they stand as the first.
        struct dispatch_shape shape = {{values[GRID], 1, 1}, {values[WORKGROUP], 1, 1},
                                       values[VGPRS],        values[AGPRS],
                                       values[SGPRS],        values[LDS],
                                       values[SCRATCH]};
        string_id *known = &reader->meanings.items[name].name;
        *known = *known ?: profile_string(builder->profile, text);
        rocm_add_kernel(builder, when, *known, rocm_lane(builder, &lane),
                        rocm_config(builder, &shape));
    } else {
        rocm_add_host_event(builder, category == IS_CALL ? HOST_CALL : HOST_MARKER, when, text,
                            reader->pid, values[THREAD]);
    }
}

static void read_event(struct packet_reader *reader, struct wire event) {
    string_id category = NO_STRING, name = NO_STRING;
    uint64_t type = 0;
    int64_t values[VALUES];
    for (int i = 0; i < VALUES; i++)
        values[i] = UNKNOWN;
    for (struct wire_field field; wire_next(&event, &field);) {
        if (field.number == EVENT_ANNOTATION)
            read_annotation(reader, wire_inner(&event, &field), values);
        else if (field.number == EVENT_TYPE)
            type = field.integer;
        else if (field.number == EVENT_CATEGORY_ID)
            category = interned_text(reader, CATEGORIES, field.integer);
        else if (field.number == EVENT_NAME_ID)
            name = interned_text(reader, EVENT_NAMES, field.integer);
        else if (field.number == EVENT_CATEGORY || field.number == EVENT_NAME)
            *(field.number == EVENT_NAME ? &name : &category) = take_text(reader, &field);
    }
    if (type == TYPE_END)
        return;
    if (type == TYPE_BEGIN && reader->meanings.items[category].category != IS_UNKNOWN) {
        add_record(reader, reader->meanings.items[category].category, name, values);
        return;
    }
    const char *label = type == TYPE_COUNTER ? "counter tracks" : pool_string(&reader->texts, category) ?: "";
    bool may_be_work = type == TYPE_BEGIN && (!category || sounds_like_gpu_work(label));
    unread_add(may_be_work ? &reader->work : &reader->others, label, strlen(label), 1);
    reader->foreign++;
}

// The records are on the boot clock, and a snapshot has the date beside it.
static void read_clocks(struct profile *profile, struct wire snapshot) {
    enum { REALTIME = 1, BOOTTIME = 6 };
    uint64_t times[BOOTTIME + 1] = {0};
    for (struct wire_field field; wire_next(&snapshot, &field);) {
        struct wire clock = wire_inner(&snapshot, &field);
        if (wire_find(clock, 1).integer <= BOOTTIME)
            times[wire_find(clock, 1).integer] = wire_find(clock, 2).integer;
    }
    if (times[BOOTTIME] && times[BOOTTIME] < times[REALTIME] && times[REALTIME] < LATEST_TIME / 2)
        profile->sources.base_time[0] = (int64_t)(times[REALTIME] - times[BOOTTIME]);
}

// A process's track also has its command line, which is not kept.
static void read_track(struct packet_reader *reader, struct wire track) {
    enum { TRACK_PROCESS = 3, TRACK_THREAD, OWNER_PID = 1 };
    for (struct wire_field field; wire_next(&track, &field);)
        if (field.number == TRACK_PROCESS || field.number == TRACK_THREAD)
            reader->pid =
                (uint32_t)wire_find(wire_inner(&track, &field), OWNER_PID).integer ?: reader->pid;
}

// What the tracing service writes of itself, and the fields that any packet has.
static bool is_bookkeeping(uint32_t number) {
    static const uint8_t numbers[] = {3, 8, 79, 58, 33, 35, 36, 42, 45, 59, 69, 87, 89, 98};
    return number <= UINT8_MAX && memchr(numbers, (int)number, sizeof numbers);
}

static void read_packet(struct packet_reader *reader, struct wire packet) {
    struct wire_field event = {0}, interned = {0};
    uint64_t sequence = 0, is_cleared = 0;
    for (struct wire_field field; wire_next(&packet, &field);) {
        if (field.number == PACKET_SEQUENCE)
            sequence = field.integer;
        else if (field.number == PACKET_EVENT)
            event = field;
        else if (field.number == PACKET_INTERNED)
            interned = field;
        else if (field.number == PACKET_FLAGS || field.number == PACKET_CLEARED)
            is_cleared |= field.integer & 1;
        else if (field.number == PACKET_TRACK)
            read_track(reader, wire_inner(&packet, &field));
        else if (field.number == PACKET_CLOCKS)
            read_clocks(reader->builder.profile, wire_inner(&packet, &field));
        else if (field.type == WIRE_BYTES && !is_bookkeeping(field.number))
            reader->foreign++,
                unread_add(&reader->others, "other packets", strlen("other packets"), 1);
    }
    uint32_t *scope = map_at(&reader->scope_of_sequence, sequence);
    reader->scope = *scope = is_cleared || *scope == MAP_ABSENT ? reader->scopes++ : *scope;
    read_interned(reader, wire_inner(&packet, &interned));
    if (event.number && !*packet.is_malformed)
        read_event(reader, wire_inner(&packet, &event));
}

static bool read_trace(struct input *input, const struct read_options *options,
                       struct profile *profile, struct error *error) {
    SCOPED(reader_free)
    struct packet_reader reader = {rocm_builder_start(profile, options->parts), .pid = UNKNOWN};
    SCOPED(wire_stream_free) struct wire_stream file = {.stream = input->stream};
    vec_push(&reader.meanings, (struct meaning){0});
    struct wire_field field;
    for (struct wire packet; wire_stream_next(&file, &field, &packet);) {
        file.is_malformed = field.number != TRACE_PACKET;
        read_packet(&reader, packet);
    }
    if (file.is_malformed)
        return error_set(
            error,
            "the Perfetto trace is damaged in the packet at byte %zu; copy or record it again",
            file.offset);
    if (reader.records == 0 && reader.foreign + reader.builder.untimed > 0)
        return error_set(error,
                         "this Perfetto trace is not rocprofv3's: none of its %s events is a "
                         "record of ROCm; give the recorder's own file",
                         show_count(reader.foreign + reader.builder.untimed).text);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", file.is_cut,
                 "the file ends early, as when a job is killed; its whole events were read");
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", reader.nameless,
                 "%s %s no name, as when Perfetto's buffer overflows; record with a larger "
                 "--perfetto-buffer-size",
                 show_count(reader.nameless).text,
                 plural(reader.nameless, "event has", "events have"));
    warn_unread(profile, &reader.work, "events of these categories");
    note_unread(profile, &reader.others, "events of these kinds");
    rocm_builder_finish(&reader.builder);
    return true;
}

// There is no magic number, but the first packets are whole messages that name their writer.
static bool recognize(struct input *input) {
    enum { PACKETS_ASKED = 3 };
    bool is_malformed = false, names_its_writer = false;
    struct wire head = wire_start(input->head, input->head_length, &is_malformed);
    struct wire_field packet;
    for (int i = 0; i < PACKETS_ASKED && wire_next(&head, &packet); i++) {
        struct wire fields = wire_inner(&head, &packet);
        struct wire_field writer = wire_find(fields, PACKET_SEQUENCE);
        if (packet.number != TRACE_PACKET || packet.type != WIRE_BYTES || is_malformed)
            return false;
        names_its_writer |= writer.number && writer.type == WIRE_VARINT;
    }
    return names_its_writer;
}

const struct format pftrace_format = {"Perfetto trace", recognize, read_trace, .is_export = true};
