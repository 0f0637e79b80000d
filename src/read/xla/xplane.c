// XPlane, the protobuf that JAX and TensorFlow write. A plane's names follow its events, so one
// plane is in memory at a time.
#include "base/map.h"
#include "base/number.h"
#include "codec/protobuf.h"
#include "read/format.h"
#include "read/spellings.h"
#include "read/xla/builder.h"

enum { SPACE_PLANE = 1, SPACE_ERROR, SPACE_WARNING, SPACE_HOST };
enum { PLANE_NAME = 2, PLANE_LINE, PLANE_EVENT_METADATA, PLANE_STAT_METADATA, PLANE_STAT };
enum { LINE_ID = 1, LINE_NAME, LINE_START, LINE_EVENT };
enum { EVENT_METADATA = 1, EVENT_OFFSET, EVENT_DURATION, EVENT_STAT };
enum { STAT_METADATA = 1, STAT_REAL, STAT_UNSIGNED, STAT_SIGNED, STAT_TEXT, STAT_REFERENCE = 7 };
enum { ENTRY_KEY = 1, ENTRY_VALUE, METADATA_NAME = 2, METADATA_STAT = 5 };

// Stats count from 1 here: the numbers, then the texts.
#define STAT_KEY(name, key) key,
static const char *const stat_names[] = {"", XLA_NUMBERS(STAT_KEY) XLA_TEXTS(STAT_KEY)};

// Of a kind of event or of stat. A stat's name may also be another stat's value.
struct metadata {
    struct wire message;
    struct wire_field name;
    string_id text; // of the name, once it is needed
    uint8_t stat;
    bool has_stats;
};

struct metadata_table {
    VEC(struct metadata) entries; // the first stands for an unknown id
    struct map by_id;
};

struct plane {
    struct xla_builder *builder;
    struct wire message;
    string_id name;
    struct metadata_table events, stats;
    int64_t nameless;
};

static void plane_free(struct plane *plane) {
    vec_free(&plane->events.entries);
    vec_free(&plane->stats.entries);
    map_free(&plane->events.by_id);
    map_free(&plane->stats.by_id);
}

static void add_metadata(struct metadata_table *table, struct wire entry, bool is_stat) {
    struct metadata metadata = {wire_find_inner(entry, ENTRY_VALUE)};
    struct wire_field field;
    for (struct wire message = metadata.message; wire_next(&message, &field);) {
        metadata.name = field.number == METADATA_NAME ? field : metadata.name;
        metadata.has_stats |= field.number == METADATA_STAT;
    }
    for (size_t i = 1; is_stat && i < COUNT_OF(stat_names); i++)
        if (equals_bytes(stat_names[i], metadata.name.bytes, metadata.name.length))
            metadata.stat = (uint8_t)i;
    *map_at(&table->by_id, wire_find(entry, ENTRY_KEY).integer) = (uint32_t)table->entries.count;
    vec_push(&table->entries, metadata);
}

static inline struct metadata *find_metadata(struct metadata_table *table, uint64_t id) {
    uint32_t index = map_get(&table->by_id, id);
    return &table->entries.items[index == MAP_ABSENT ? 0 : index];
}

static inline string_id name_of(struct plane *plane, struct metadata *metadata) {
    if (UNLIKELY(!metadata->text))
        metadata->text = xla_text(plane->builder, metadata->name.bytes, metadata->name.length);
    return metadata->text;
}

// Returns its metadata. A value of 0 may be left out.
static inline const struct metadata *read_stat(struct plane *plane, struct wire stat,
                                               struct wire_field *value) {
    uint64_t id = 0;
    *value = (struct wire_field){STAT_SIGNED};
    for (struct wire_field field; wire_next(&stat, &field);) {
        if (field.number == STAT_METADATA)
            id = field.integer;
        else
            *value = field;
    }
    return find_metadata(&plane->stats, id);
}

static int64_t stat_number(const struct wire_field *value) {
    return value->number == STAT_UNSIGNED || value->number == STAT_SIGNED ? (int64_t)value->integer
                                                                          : UNKNOWN;
}

static string_id stat_text(struct plane *plane, const struct wire_field *value) {
    return value->number == STAT_REFERENCE
               ? name_of(plane, find_metadata(&plane->stats, value->integer))
               : xla_text(plane->builder, value->bytes, value->length);
}

static inline void take_stat(struct plane *plane, struct wire stat, struct xla_event *event) {
    struct wire_field value;
    unsigned index = read_stat(plane, stat, &value)->stat;
    if (index > XLA_NUMBER_COUNT)
        event->texts[index - 1 - XLA_NUMBER_COUNT] = stat_text(plane, &value);
    else if (index > 0)
        event->numbers[index - 1] = stat_number(&value);
}

// Those of its metadata hold for each event of that kind.
static void take_shared_stats(struct plane *plane, struct wire metadata, struct xla_event *event) {
    enum { MOST_FIELDS = 64 };
    struct wire_field field;
    for (int i = 0; i < MOST_FIELDS && wire_next(&metadata, &field); i++)
        if (field.number == METADATA_STAT)
            take_stat(plane, wire_inner(&metadata, &field), event);
}

static int64_t nanoseconds(uint64_t picoseconds) {
    int64_t value = (int64_t)picoseconds;
    return value / 1000 + (value % 1000 >= 500) - (value % 1000 <= -500);
}

static void read_event(struct plane *plane, struct xla_line line, int64_t line_start,
                       struct wire message) {
    struct xla_event event = {line_start};
    for (int i = 0; i < XLA_NUMBER_COUNT; i++)
        event.numbers[i] = UNKNOWN;
    uint64_t id = 0;
    for (struct wire_field field; line.kind >= LINE_HOST && wire_next(&message, &field);) {
        if (field.number == EVENT_STAT)
            take_stat(plane, wire_inner(&message, &field), &event);
        else if (field.number == EVENT_METADATA)
            id = field.integer;
        else if (field.number == EVENT_OFFSET)
            event.start = (int64_t)((uint64_t)line_start + (uint64_t)nanoseconds(field.integer));
        else if (field.number == EVENT_DURATION)
            event.duration = nanoseconds(field.integer);
    }
    struct metadata *metadata = find_metadata(&plane->events, id);
    plane->nameless += line.kind >= LINE_HOST && metadata == plane->events.entries.items;
    if (UNLIKELY(metadata->has_stats))
        take_shared_stats(plane, metadata->message, &event);
    event.name = name_of(plane, metadata);
    xla_add(plane->builder, line, &event);
}

static void read_line(struct plane *plane, struct wire message) {
    struct wire_field header[LINE_EVENT] = {0}, field;
    for (struct wire fields = message; wire_next(&fields, &field);)
        if (field.number < LINE_EVENT)
            header[field.number] = field;
    string_id name = xla_text(plane->builder, header[LINE_NAME].bytes, header[LINE_NAME].length);
    struct xla_line line =
        xla_line(plane->builder, plane->name, name, (int64_t)header[LINE_ID].integer);
    while (line.kind != LINE_DERIVED && wire_next(&message, &field))
        if (field.number == LINE_EVENT)
            read_event(plane, line, (int64_t)header[LINE_START].integer,
                       wire_inner(&message, &field));
}

// Zeroed if the plane has no such stat.
static struct wire_field plane_stat(struct plane *plane, const char *name) {
    struct wire_field field, value;
    for (struct wire message = plane->message; wire_next(&message, &field);) {
        if (field.number != PLANE_STAT)
            continue;
        const struct metadata *metadata = read_stat(plane, wire_inner(&message, &field), &value);
        if (equals_bytes(name, metadata->name.bytes, metadata->name.length))
            return value;
    }
    return (struct wire_field){0};
}

static int64_t plane_number(struct plane *plane, const char *name) {
    struct wire_field value = plane_stat(plane, name);
    return stat_number(&value) < 0 ? UNKNOWN : stat_number(&value);
}

static const char *plane_text(struct plane *plane, const char *name) {
    struct wire_field value = plane_stat(plane, name);
    return pool_string(&plane->builder->texts, stat_text(plane, &value));
}

static void describe_device(struct plane *plane, row_id row) {
    struct profile *profile = plane->builder->profile;
    struct devices *devices = &profile->devices;
    bool is_amd = same_text(plane_text(plane, "device_vendor"), "AMD");
    int64_t kilohertz = plane_number(plane, "clock_rate");
    devices->name[row] = profile_string(profile, plane_text(plane, "gpu_device_name"));
    devices->architecture[row] =
        architecture_of_version(profile, plane_number(plane, "compute_cap_major"),
                                plane_number(plane, "compute_cap_minor"), is_amd, NULL);
    devices->multiprocessors[row] = plane_number(plane, "core_count");
    devices->memory_bytes[row] = plane_number(plane, "memory_size");
    devices->clock_hz[row] = kilohertz > 0 && kilohertz <= INT32_MAX ? kilohertz * 1000 : UNKNOWN;
    if (!is_amd) // whose figure is half of the real one
        devices->memory_bandwidth[row] = plane_number(plane, "memory_bandwidth");
}

// Only these of a plane's own stats are read. Others may describe the job and its environment.
static void read_plane_stats(struct plane *plane, bool has_work) {
    struct xla_builder *builder = plane->builder;
    int64_t start = plane_number(plane, "profile_start_time"),
            pid = plane_number(plane, "process_id");
    if (is_usable_time(start, 0))
        builder->profile->sources.base_time[0] = start;
    if (pid != UNKNOWN)
        builder->profile->processes.pid[builder->process] = pid;
    if (has_work)
        describe_device(plane, work_device(builder->profile, builder->profile->work.count - 1));
}

// Returns how many events have no metadata.
static int64_t read_plane(struct xla_builder *builder, struct wire message) {
    SCOPED(plane_free) struct plane plane = {builder, message};
    struct wire_field field;
    vec_push(&plane.events.entries, (struct metadata){0});
    vec_push(&plane.stats.entries, (struct metadata){0});
    while (wire_next(&message, &field)) {
        bool is_stat = field.number == PLANE_STAT_METADATA;
        if (field.number == PLANE_NAME)
            plane.name = xla_text(builder, field.bytes, field.length);
        else if (is_stat || field.number == PLANE_EVENT_METADATA)
            add_metadata(is_stat ? &plane.stats : &plane.events, wire_inner(&message, &field),
                         is_stat);
    }
    row_id work_before = builder->profile->work.count;
    for (message = plane.message; !*message.is_malformed && wire_next(&message, &field);)
        if (field.number == PLANE_LINE)
            read_line(&plane, wire_inner(&message, &field));
    read_plane_stats(&plane, builder->profile->work.count > work_before);
    return plane.nameless;
}

// The host's name, an error or a warning. The text is not shown, since it may hold paths.
static void take_remark(struct profile *profile, const struct wire_field *field) {
    OWNED char *text = format_string("%.*s", (int)min_size(field->length, 1000), field->bytes);
    if (field->number == SPACE_HOST)
        source_set_host(profile, text);
    else if (strcasestr(text, "dropped") || strcasestr(text, "too many"))
        profile_loss(profile, LOSS_DAMAGE, 0, "missing_gpu_work",
                     !profile_has_loss(profile, "missing_gpu_work"),
                     "XLA's profiler says that it dropped events, so time shown as idle may have "
                     "been busy; record a shorter stretch");
    else if (field->number == SPACE_ERROR)
        profile_loss(profile, LOSS_WARNING, 0, "recorder_error",
                     !profile_has_loss(profile, "recorder_error"),
                     "XLA's profiler reported an error%s; the program's log or XProf shows it",
                     strcasestr(text, "cupti") ? " from CUPTI, its GPU tracer" : "");
}

static bool read_space(struct input *input, const struct read_options *options,
                       struct profile *profile, struct error *error) {
    const int64_t year_2001 = INT64_C(1000000000000000000);
    SCOPED(xla_builder_free) struct xla_builder builder;
    SCOPED(wire_stream_free) struct wire_stream file = {.stream = input->stream};
    xla_builder_start(&builder, profile, options->parts);
    struct wire_field field;
    int64_t nameless = 0;
    for (struct wire inner; wire_stream_next(&file, &field, &inner);) {
        if (field.number == SPACE_PLANE)
            nameless += read_plane(&builder, inner);
        else if (field.number <= SPACE_HOST && field.length > 0)
            take_remark(profile, &field);
    }
    if (file.is_malformed || (file.is_cut && profile->work.count == 0))
        return error_set(error,
                         "the XPlane is %s in the plane at byte %zu; copy or record it again",
                         file.is_cut ? "cut off" : "damaged", file.offset);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", file.is_cut,
                 "the file ends early; its whole planes were read, and those of other GPUs or of "
                 "the host may be missing");
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", nameless, "%s %s lost %s name",
                 show_count(nameless).text, plural(nameless, "event has", "events have"),
                 plural(nameless, "its", "their"));
    // Older versions keep the dates.
    if (builder.first_start > year_2001 && builder.first_start != INT64_MAX)
        profile->sources.base_time[0] = 0;
    return xla_builder_finish(&builder, error);
}

// There is no magic number, but a plane starts with its name, or with its id and then its name.
static bool recognize(struct input *input) {
    static const char *const starts[] = {"/host:", "/device:", "Task Environment", "#Chip"};
    bool is_malformed = false;
    struct wire head = wire_start(input->head, input->head_length, &is_malformed);
    struct wire_field field;
    if (!wire_next_clipped(&head, &field) || field.number != SPACE_PLANE)
        return false;
    struct wire plane = wire_inner(&head, &field);
    if (!wire_next(&plane, &field) || (field.type == WIRE_VARINT && !wire_next(&plane, &field)))
        return false;
    for (size_t i = 0; field.number == PLANE_NAME && field.bytes && i < COUNT_OF(starts); i++)
        if (starts_with(field.bytes, starts[i]))
            return true;
    return false;
}

const struct format xplane_format = {"XPlane profile", recognize, read_space};
