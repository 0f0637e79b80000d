// The trace.json that XLA writes beside an XPlane. Planes are processes, and lines are threads.
#include "base/map.h"
#include "read/dialects.h"
#include "read/format.h"
#include "read/trace_events.h"
#include "read/xla/builder.h"

#define STAT_PATH(name, key) "args." key,
static const char *const paths[] = {EVENT_PATHS, "args.long_name",
                                    XLA_NUMBERS(STAT_PATH) XLA_TEXTS(STAT_PATH)};
enum {
    LONG_NAME = EVENT_OWN_FIELDS,
    NUMBERS,
    TEXTS = NUMBERS + XLA_NUMBER_COUNT,
    LABEL = TEXTS + XLA_SCOPE
};

struct json_reader {
    struct xla_builder builder;
    struct map planes, line_names, known_lines; // by pid, or by pid and tid
    VEC(struct xla_line) lines;
    struct text room;
    int64_t events;
};

static string_id text_in(struct json_reader *reader, const struct json_record *event, int field) {
    struct json_span text = json_field_text(event, field, &reader->room);
    return xla_text(&reader->builder, text.start, json_span_length(text));
}

static struct xla_line line_of(struct json_reader *reader, uint32_t pid, uint32_t tid) {
    uint32_t *index = map_at(&reader->known_lines, pair_key(pid, tid));
    if (UNLIKELY(*index == MAP_ABSENT)) {
        string_id plane = map_get(&reader->planes, pid);
        string_id name = map_get(&reader->line_names, pair_key(pid, tid));
        *index = (uint32_t)reader->lines.count;
        // Names come before events, so a process with none could be anything.
        vec_push(&reader->lines, plane == MAP_ABSENT
                                     ? (struct xla_line){LINE_UNREAD_ON_GPU}
                                     : xla_line(&reader->builder, plane,
                                                name == MAP_ABSENT ? NO_STRING : name, tid));
    }
    return reader->lines.items[*index];
}

static void take_event(void *context, const struct json_record *record) {
    enum { MICROSECONDS = 3 };
    struct json_reader *reader = context;
    uint32_t pid = (uint32_t)json_field_number(record, EVENT_PID, 0);
    uint32_t tid = (uint32_t)json_field_number(record, EVENT_TID, 0);
    if (event_phase(record) == 'M') {
        struct json_span what = json_field_text(record, EVENT_NAME, &reader->room);
        bool is_plane = json_span_is(what, "process_name");
        if (is_plane || json_span_is(what, "thread_name"))
            *map_at(is_plane ? &reader->planes : &reader->line_names,
                    is_plane ? pid : pair_key(pid, tid)) = text_in(reader, record, LABEL);
    }
    if (event_phase(record) != 'X')
        return;
    struct xla_event event = {json_field_number(record, EVENT_START, MICROSECONDS),
                              json_field_number(record, EVENT_DURATION, MICROSECONDS)};
    event.name = text_in(reader, record, json_has(record, LONG_NAME) ? LONG_NAME : EVENT_NAME);
    for (int i = 0; i < XLA_NUMBER_COUNT; i++)
        event.numbers[i] = json_field_number(record, NUMBERS + i, 0);
    for (int i = 0; i < XLA_TEXT_COUNT; i++)
        if (json_has(record, TEXTS + i))
            event.texts[i] = text_in(reader, record, TEXTS + i);
    reader->events++;
    xla_add(&reader->builder, line_of(reader, pid, tid), &event);
}

static bool read_json(struct input *input, const struct read_options *options,
                      struct profile *profile, struct error *error) {
    enum { WRITERS_LIMIT = 1000000 };
    struct json_reader reader = {0};
    xla_builder_start(&reader.builder, profile, options->parts);
    bool done =
        read_trace_events(input, paths, COUNT_OF(paths), take_event, &reader, profile, error) &&
        xla_builder_finish(&reader.builder, error);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", reader.events == WRITERS_LIMIT,
                 "XLA cut this JSON off at a million events; give the .xplane.pb beside it");
    xla_builder_free(&reader.builder);
    map_free(&reader.planes);
    map_free(&reader.line_names);
    map_free(&reader.known_lines);
    vec_free(&reader.lines);
    text_free(&reader.room);
    return done;
}

static bool recognize(struct input *input) {
    return names_its_processes(input) && !unread_dialect(input) &&
           (input_mentions(input, "/device:GPU:") || input_mentions(input, "/device:TPU:") ||
            input_mentions(input, "/host:CPU"));
}

const struct format xla_json_format = {"XLA trace", recognize, read_json, .is_export = true};
