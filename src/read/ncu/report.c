// Nsight Compute's reports: a magic number and a header, then blocks. A block is a header and a
// payload of entries. Headers and entries are protobuf messages, each after its 32-bit length.
#include "read/ncu/report.h"

#include "base/number.h"
#include "codec/stream_layer.h"
#include "model/readings.h"
#include "read/format.h"

enum { KNOWN_VERSION = 7, LENGTH_BYTES = 4, LONGEST_HEADER = 64 << 20, PIECE_BYTES = 1 << 18 };

enum {
    FILE_VERSION = 1,
    BLOCK_SOURCES = 1,
    BLOCK_KERNELS = 2,
    BLOCK_SESSION = 3,
    BLOCK_STRINGS = 4,
    BLOCK_PAYLOAD_BYTES = 5,
    BLOCK_PROCESS = 6,
    BLOCK_RANGES = 7,
    BLOCK_COMMAND_LISTS = 8,
    BLOCK_GRAPHS = 9,
    SESSION_PID = 1,
    SESSION_VERSIONS = 8,
    VERSION_PROVIDER = 1,
    VERSION_TEXT = 2,
    PROCESS_PID = 1,
    PROCESS_NAME = 3,
};

struct reader {
    struct report report;
    struct byte_stream *stream;
    struct text message; // the one being read
    uint64_t offset;
    int64_t session_pid;
    bool is_cut, is_malformed;
    struct error *error;
};

static void reader_free(struct reader *reader) {
    launches_free(&reader->report.launches);
    vec_free(&reader->report.names);
    modules_free(&reader->report);
    text_free(&reader->message);
}

// Memory grows with the bytes that arrive, never with what a length claims.
static bool take_bytes(struct reader *reader, size_t length, bool keeps) {
    struct text *message = &reader->message;
    message->length = 0;
    while (length > 0) {
        size_t wanted = min_size(length, PIECE_BYTES);
        size_t got = stream_read(reader->stream, text_reserve(message, wanted), wanted);
        message->length += keeps ? got : 0;
        reader->offset += got;
        length -= got;
        if (got < wanted) {
            reader->is_cut = true;
            return false;
        }
    }
    return true;
}

static bool take_length(struct reader *reader, uint32_t *length) {
    if (!take_bytes(reader, LENGTH_BYTES, true))
        return false;
    memcpy(length, reader->message.bytes, LENGTH_BYTES);
    return true;
}

static struct wire taken_message(struct reader *reader) {
    return wire_start(reader->message.bytes, reader->message.length, &reader->is_malformed);
}

static bool fail_at(struct reader *reader, uint64_t offset, const char *cause) {
    reader->is_cut = false;
    return error_set(reader->error,
                     "byte %llu: %s; the report is damaged, so copy or record it again",
                     (unsigned long long)offset, cause);
}

// Whether the bytes could be the start of a header. If not, its length ran into what follows it.
static bool starts_like_header(struct wire header) {
    struct wire_field field;
    for (const uint8_t *key = header.at; key < header.end; key = header.at)
        if (!wire_next(&header, &field))
            return *key >> 3 != 0 && (*key & 7) <= WIRE_BYTES;
        else if (field.type != WIRE_VARINT && field.type != WIRE_BYTES)
            return false;
    return true;
}

static bool take_header(struct reader *reader) {
    uint64_t start = reader->offset;
    uint32_t length;
    if (!take_length(reader, &length))
        return false;
    if (length > LONGEST_HEADER ||
        (!take_bytes(reader, length, true) && !starts_like_header(taken_message(reader))))
        return fail_at(reader, start, "a header's length is larger than the file");
    if (reader->is_cut)
        return false;
    wire_find(taken_message(reader), 0);
    return (length > 0 && !reader->is_malformed) ||
           fail_at(reader, start, "a header has a wrong length, or invalid contents");
}

static void read_session(struct reader *reader, struct wire session) {
    static const char provider[] = "Nsight Compute";
    struct profile *profile = reader->report.launches.profile;
    struct wire_field field;
    while (wire_next(&session, &field)) {
        if (field.number == SESSION_PID)
            reader->session_pid = (uint32_t)field.integer;
        if (field.number != SESSION_VERSIONS)
            continue;
        struct wire_field name = wire_find(wire_inner(&session, &field), VERSION_PROVIDER);
        struct wire_field version = wire_find(wire_inner(&session, &field), VERSION_TEXT);
        if (name.length < strlen(provider) || memcmp(name.bytes, provider, strlen(provider)) != 0 ||
            version.length == 0)
            continue;
        OWNED char *whole = format_string("%.*s", (int)version.length, version.bytes);
        OWNED char *tool = format_string("%s %.*s", provider, (int)strcspn(whole, " "), whole);
        profile->sources.tool[0] = profile_string(profile, tool);
    }
}

static void read_names(struct report *report, struct wire table) {
    struct profile *profile = report->launches.profile;
    SCOPED(text_free) struct text unit = {0};
    struct wire_field field;
    while (wire_next(&table, &field)) {
        struct metric_name name = {wire_string(profile, field)};
        const char *text = name.name ? text_of(profile, name.name) : "";
        name.describes_launch = describes_launch(text);
        name.describes_sampling = starts_with(text, "profiler__");
        name.counts_opcodes = equals(text, OPCODE_COUNTS);
        text_truncate(&unit, 0);
        if (report->parts & PART_COUNTERS)
            add_metric_unit(&unit, text);
        name.unit = unit.length ? profile_string(profile, unit.bytes) : NO_STRING;
        vec_push(&report->names, name);
    }
}

// The payload holds the compiled code, then the results of each kind in turn.
enum {
    CODE_ENTRIES,
    FIRST_RESULT_ENTRIES,
    ENTRY_KINDS = FIRST_RESULT_ENTRIES + MEASURED_GRAPH + 1
};

struct payload {
    uint64_t bytes, entries[ENTRY_KINDS];
};

static struct payload read_block_header(struct reader *reader) {
    static const uint32_t counted_by[ENTRY_KINDS] = {BLOCK_SOURCES, BLOCK_KERNELS, BLOCK_RANGES,
                                                     BLOCK_COMMAND_LISTS, BLOCK_GRAPHS};
    struct report *report = &reader->report;
    struct wire header = taken_message(reader);
    struct payload payload = {wire_find(header, BLOCK_PAYLOAD_BYTES).integer};
    for (size_t kind = 0; kind < ENTRY_KINDS; kind++)
        payload.entries[kind] = wire_find(header, counted_by[kind]).integer;
    read_session(reader, wire_find_inner(header, BLOCK_SESSION));
    read_names(report, wire_find_inner(header, BLOCK_STRINGS));
    struct wire process = wire_find_inner(header, BLOCK_PROCESS);
    struct wire_field pid = wire_find(process, PROCESS_PID);
    report->pid = pid.number ? (uint32_t)pid.integer : reader->session_pid;
    report->process_name = wire_string(report->launches.profile, wire_find(process, PROCESS_NAME));
    return payload;
}

static bool read_entry(struct reader *reader, size_t kind, uint64_t *bytes_left) {
    uint64_t start = reader->offset;
    uint32_t length = 0;
    if (*bytes_left >= LENGTH_BYTES && !take_length(reader, &length))
        return false;
    if ((uint64_t)length + LENGTH_BYTES > *bytes_left)
        return fail_at(reader, start, "an entry's length is larger than its block");
    *bytes_left -= (uint64_t)length + LENGTH_BYTES;
    bool is_wanted = kind != CODE_ENTRIES || reader->report.parts & PART_INSTANCES;
    if (!take_bytes(reader, length, is_wanted))
        return false;
    if (kind != CODE_ENTRIES)
        read_result(&reader->report, kind - FIRST_RESULT_ENTRIES, taken_message(reader));
    else if (is_wanted)
        read_module(&reader->report, taken_message(reader));
    return !reader->is_malformed ||
           fail_at(reader, start, "a result has a wrong length, or invalid contents");
}

// Kinds of entry that a later Nsight Compute may add follow those that are known.
static bool skip_unknown_entries(struct reader *reader, uint64_t block_start, uint64_t bytes_left) {
    for (int64_t skipped = 0;; skipped++) {
        uint32_t length = 0;
        if (bytes_left == 0) {
            profile_loss(reader->report.launches.profile, LOSS_WARNING, 0, "skipped", skipped,
                         "%s results of an unknown kind were skipped", show_count(skipped).text);
            return true;
        }
        if (bytes_left < LENGTH_BYTES || !take_length(reader, &length) ||
            (uint64_t)length + LENGTH_BYTES > bytes_left || !take_bytes(reader, length, false))
            return fail_at(reader, block_start, "a block's length is not that of its entries");
        bytes_left -= (uint64_t)length + LENGTH_BYTES;
    }
}

static bool read_block(struct reader *reader) {
    uint64_t start = reader->offset;
    if (!take_header(reader))
        return false;
    struct payload payload = read_block_header(reader);
    if (reader->is_malformed)
        return fail_at(reader, start, "a header has a wrong length, or invalid contents");
    for (size_t kind = 0; kind < ENTRY_KINDS; kind++)
        for (uint64_t i = 0; i < payload.entries[kind]; i++)
            if (!read_entry(reader, kind, &payload.bytes))
                return false;
    return skip_unknown_entries(reader, start, payload.bytes);
}

static void name_counters(struct report *report) {
    struct profile *profile = report->launches.profile;
    struct counters *counters = &profile->counters;
    int64_t nameless = 0;
    for (row_id row = 0; row < counters->count; row++) {
        struct metric_name name = {0};
        if (counters->metric[row] < report->names.count)
            name = report->names.items[counters->metric[row]];
        counters->metric[row] = name.name;
        counters->unit[row] = name.unit;
        nameless += name.name == NO_STRING;
        // The sampler's own marks are timed like samples, but measure nothing.
        counters->is_series[row] &= !name.describes_sampling;
    }
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", nameless,
                 "%s %s left out, as the report lacks the name", show_count(nameless).text,
                 plural(nameless, "value was", "values were"));
}

static bool read_file_header(struct reader *reader) {
    if (!take_bytes(reader, sizeof "NVR", false) || !take_header(reader))
        return reader->is_cut &&
               error_set(reader->error,
                         "the report ends within its header; copy or record it again");
    uint64_t version = wire_find(taken_message(reader), FILE_VERSION).integer;
    return version == KNOWN_VERSION ||
           error_set(reader->error,
                     "the report has format version %llu, and only version %d is known; convert it "
                     "with `ncu --import REPORT --page raw --csv`",
                     (unsigned long long)version, KNOWN_VERSION);
}

static bool read_report(struct input *input, const struct read_options *options,
                        struct profile *profile, struct error *error) {
    SCOPED(reader_free)
    struct reader reader = {
        {{profile}, options->parts}, input->stream, .session_pid = UNKNOWN, .error = error};
    if (!read_file_header(&reader))
        return false;
    uint64_t whole_up_to = reader.offset;
    while (read_block(&reader)) {
        whole_up_to = reader.offset;
        if (options->progress)
            options->progress(input->path, stream_progress(input->stream));
    }
    if (!reader.is_cut)
        return false;
    int64_t launches = profile->measured.count;
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", reader.offset > whole_up_to,
                 "the report is cut off at byte %s, after %s whole %s",
                 show_count((int64_t)reader.offset).text, show_count(launches).text,
                 plural(launches, "launch", "launches"));
    name_counters(&reader.report);
    finish_modules(&reader.report);
    finish_launches(&reader.report.launches, options->parts);
    return true;
}

static bool recognize(struct input *input) {
    return input_starts_with(input, "NVR", sizeof "NVR");
}

const struct format ncu_report_format = {"Nsight Compute report", recognize, read_report};
