#include "read/recorder_log.h"

#include "base/number.h"

union record {
    struct log_record head;
    struct log_name name;
    char bytes[LOG_LONGEST_RECORD + 8];
};

static bool read_header(struct input *input, struct log_header *header, struct error *error) {
    if (stream_read(input->stream, header, sizeof *header) != sizeof *header)
        return error_set(error, "the log ends inside its header; copy or record it again");
    if (header->version != LOG_VERSION)
        return error_set(error,
                         "the log has version %u, and this gpuscope reads version %d; open it "
                         "with the gpuscope that recorded it",
                         header->version, LOG_VERSION);
    return (header->used_bytes >= sizeof *header && header->used_bytes <= INT64_MAX) ||
           error_set(error, "the log's header is damaged; copy or record it again");
}

static bool add_name(struct recorder_log *log, const union record *record) {
    if (record->head.size <= sizeof record->name)
        return false;
    *map_at(&log->names, record->name.key) =
        profile_string(log->registry.profile, record->bytes + sizeof record->name);
    return true;
}

// Records refer to earlier ones, so nothing after a bad one can be trusted.
static void read_records(struct recorder_log *log, struct byte_stream *stream, uint64_t left,
                         record_reader *add_record, void *context) {
    OWNED union record *record = NEW(union record, 1);
    bool is_valid = true;
    while (is_valid && left > 0 && stream_read(stream, record, 8) == 8) {
        size_t size = record->head.size;
        is_valid = size >= 8 && size % 8 == 0 && size <= left;
        if (!is_valid || stream_read(stream, record->bytes + 8, size - 8) != size - 8)
            break;
        record->bytes[size] = '\0';
        is_valid = record->head.type == LOG_NAME ? add_name(log, record)
                                                 : add_record(context, &record->head);
        left -= is_valid ? size : 0;
    }
    profile_loss(log->registry.profile, LOSS_DAMAGE, 0, "truncated", left > 0,
                 "the log is %s %s before its end; what came before was read",
                 is_valid ? "cut off" : "damaged", show_bytes((int64_t)left).text);
}

bool recorder_log_read(struct recorder_log *log, struct input *input, const char *tool,
                       record_reader *add_record, void *context, struct error *error) {
    struct profile *profile = log->registry.profile;
    struct log_header header;
    if (!read_header(input, &header, error))
        return false;
    profile->sources.timing[0] = TIMING_TIMELINE;
    profile->sources.tool[0] = profile_string(profile, tool);
    if (is_usable_time(header.base_time, 0))
        profile->sources.base_time[0] = header.base_time;
    log->process = registry_process(&log->registry, header.pid);
    profile->processes.name[log->process] =
        profile_bytes(profile, header.program, strnlen(header.program, sizeof header.program));
    read_records(log, input->stream, header.used_bytes - sizeof header, add_record, context);
    int64_t dropped = max_i64(known_amount(header.dropped), 0);
    profile_loss(profile, LOSS_DAMAGE, 0, "log_full", dropped,
                 "the log reached its limit or filled the disk, so the last %s %s lost; record "
                 "less with --delay and --duration, or raise --max-size",
                 show_count(dropped).text, plural(dropped, "record was", "records were"));
    return true;
}

string_id recorder_log_name(const struct recorder_log *log, uint64_t key) {
    string_id name = map_get(&log->names, key);
    return name == MAP_ABSENT ? NO_STRING : name;
}

void recorder_log_free(struct recorder_log *log) {
    registry_free(&log->registry);
    map_free(&log->names);
}
