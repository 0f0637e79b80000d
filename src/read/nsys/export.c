#include "read/nsys/nsys.h"

#include "base/hash.h"
#include "model/schema.h"
#include "read/row_blocks.h"

// A global id is a machine number above bit 48, a process in bits 24-47, and a thread below.
enum { ID_BITS = 24, ID_MASK = (1 << ID_BITS) - 1 };

void nsys_expect(struct nsys_reader *reader, enum set_id set, const struct scan *scan) {
    size_t rows = set_rows(reader->profile, set) + row_blocks_likely_rows(scan->blocks);
    // Copies and memsets follow the kernels. Room costs no memory until it is used.
    bool more_follow = set == SET_work && reader->profile->work.count == 0;
    profile_reserve(reader->profile, set, more_follow ? 2 * rows : rows);
}

string_id nsys_string(struct nsys_reader *reader, int64_t id) {
    if (id == UNKNOWN || !reader->string_query)
        return NO_STRING;
    uint32_t *known = map_at(&reader->strings, (uint64_t)id);
    if (*known == MAP_ABSENT) {
        sqlite3_bind_int64(reader->string_query, 1, id);
        bool found = sqlite3_step(reader->string_query) == SQLITE_ROW;
        const char *text =
            found ? (const char *)sqlite3_column_text(reader->string_query, 0) : NULL;
        *known = profile_string(reader->profile, text);
        reader->lost_a_string |= sqlite3_reset(reader->string_query) != SQLITE_OK;
    }
    return *known;
}

row_id nsys_process(struct nsys_reader *reader, int64_t global_id) {
    int64_t pid = global_id == UNKNOWN ? UNKNOWN : global_id >> ID_BITS & ID_MASK;
    return registry_process(&reader->registry, pid);
}

row_id nsys_thread(struct nsys_reader *reader, int64_t global_tid) {
    uint32_t *row = map_at(&reader->threads, (uint64_t)global_tid);
    if (*row == MAP_ABSENT)
        *row = registry_thread(&reader->registry, nsys_process(reader, global_tid),
                               global_tid == UNKNOWN ? UNKNOWN : global_tid & ID_MASK);
    return *row;
}

row_id nsys_stream(struct nsys_reader *reader, int64_t global_pid, int64_t device, int64_t number) {
    struct recent_stream *recent =
        &reader->recent_streams[hash_mix((uint64_t)global_pid, (uint64_t)number) %
                                COUNT_OF(reader->recent_streams)];
    if (!recent->row_plus_one || recent->global_pid != global_pid || recent->device != device ||
        recent->number != number) {
        row_id owner = registry_device(&reader->registry, nsys_process(reader, global_pid), device);
        *recent = (struct recent_stream){global_pid, device, number,
                                         registry_stream(&reader->registry, owner, number) + 1};
    }
    return recent->row_plus_one - 1;
}

bool nsys_is_timed(struct nsys_reader *reader, int64_t start, int64_t end) {
    int64_t duration;
    bool timed = !__builtin_sub_overflow(end, start, &duration) && is_usable_time(start, duration);
    reader->untimed += !timed;
    return timed;
}

bool nsys_read_database(sqlite3 *database, const struct read_options *options,
                        struct profile *profile, struct error *error) {
    static const struct {
        unsigned part;
        bool (*read)(struct nsys_reader *reader, struct error *error);
    } parts[] = {{0, nsys_read_work},
                 {PART_CALLS, nsys_read_calls},
                 {PART_RANGES, nsys_read_ranges},
                 {PART_SYNCS, nsys_read_syncs},
                 {PART_SYNCS, nsys_read_overheads},
                 {PART_MEMORY, nsys_read_memory},
                 {PART_SERIES, nsys_read_series},
                 {PART_STACKS, nsys_read_stacks},
                 {PART_STACKS, nsys_read_os_activity},
                 {0, nsys_count_unread}};
    struct nsys_reader reader = {
        database, profile, {.profile = profile}, options->threads, options->parts};
    profile->sources.timing[0] = TIMING_TIMELINE;
    profile->sources.ids_are_per_process[0] = true;
    sqlite3_prepare_v2(database, "SELECT value FROM StringIds WHERE id = ?", -1,
                       &reader.string_query, NULL);
    bool done = true;
    for (size_t i = 0; done && i < COUNT_OF(parts); i++) {
        reader.untimed = 0;
        done = (parts[i].part & ~options->parts) || parts[i].read(&reader, error);
        profile_untimed(profile, parts[i].part, reader.untimed);
    }
    done = done && nsys_read_metadata(&reader, error);
    if (done && reader.lost_a_string)
        done = error_set(error, "cannot read StringIds; " DATABASE_IS_DAMAGED);
    sqlite3_finalize(reader.string_query);
    registry_free(&reader.registry);
    map_free(&reader.device_of_context);
    map_free(&reader.strings);
    map_free(&reader.threads);
    return done;
}

static bool recognize(struct input *input) {
    static const char *const tables[] = {"StringIds", "CUPTI_ACTIVITY_KIND_KERNEL", "NVTX_EVENTS",
                                         "META_DATA_EXPORT", "EXPORT_META_DATA"};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (input_has_table(input, tables[i]))
            return true;
    return false;
}

static bool read_export(struct input *input, const struct read_options *options,
                        struct profile *profile, struct error *error) {
    sqlite3 *database = input_database(input, error);
    return database && nsys_read_database(database, options, profile, error);
}

const struct format nsys_sqlite_format = {"Nsight Systems export", recognize, read_export};
