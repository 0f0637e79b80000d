// What happened on host threads: API calls and NVTX ranges.
#include "base/number.h"
#include "read/annotation.h"
#include "read/nsys/nsys.h"

// cudaLaunchKernel_v7000 is cudaLaunchKernel; the _v2 of cuMemAlloc_v2 is part of its name.
static string_id without_version(struct profile *profile, string_id name) {
    const char *text = text_of(profile, name), *suffix = text ? strrchr(text, '_') : NULL;
    int64_t version;
    if (suffix && suffix[1] == 'v' && parse_integer(suffix + 2, &version) && version >= 1000)
        return profile_bytes(profile, text, (size_t)(suffix - text));
    return name;
}

static bool read_call_table(struct nsys_reader *reader, const char *table, struct error *error) {
    static const char *const columns[] = {"start", "end", "globalTid", "correlationId", "nameId"};
    enum { START, END, THREAD, CORRELATION, NAME };
    struct calls *calls = &reader->profile->calls;
    SCOPED(map_free) struct map names = {0};
    struct scan scan = NSYS_NUMBERS(reader, table, columns);
    while (scan_next(&scan)) {
        int64_t start = scan_int(&scan, START), end = scan_int(&scan, END);
        if (!nsys_is_timed(reader, start, end))
            continue;
        int64_t name_id = scan_int(&scan, NAME);
        uint32_t *name = map_at(&names, (uint64_t)name_id);
        if (*name == MAP_ABSENT)
            *name = without_version(reader->profile, nsys_string(reader, name_id));
        row_id row = add_row(reader->profile, calls);
        calls->start[row] = start;
        calls->end[row] = end;
        calls->name[row] = *name;
        calls->thread[row] = nsys_thread(reader, scan_int(&scan, THREAD));
        calls->correlation[row] = scan_int(&scan, CORRELATION);
    }
    return scan_finish(&scan, error);
}

bool nsys_read_calls(struct nsys_reader *reader, struct error *error) {
    return read_call_table(reader, "CUPTI_ACTIVITY_KIND_RUNTIME", error) &&
           read_call_table(reader, "CUPTI_ACTIVITY_KIND_DRIVER", error);
}

static int64_t last_end(const struct profile *profile) {
    int64_t last = INT64_MIN;
    for (row_id row = 0; row < profile->work.count; row++)
        last = max_i64(last, profile->work.end[row]);
    for (row_id row = 0; row < profile->calls.count; row++)
        last = max_i64(last, profile->calls.end[row]);
    for (row_id row = 0; row < profile->ranges.count; row++)
        last = max_i64(last, profile->ranges.end[row]);
    return last;
}

static void close_open_ranges(struct profile *profile, const row_list *open) {
    int64_t last = open->count ? last_end(profile) : 0;
    VEC_EACH(row, open)
        profile->ranges.end[*row] = last;
    profile_loss(profile, LOSS_NOTE, PART_RANGES, "open_ranges", (int64_t)open->count,
                 "%zu NVTX %s still open when the recording stopped, and taken to end with it.",
                 open->count, plural((int64_t)open->count, "range was", "ranges were"));
}

bool nsys_read_ranges(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"start",     "end",  "globalTid",
                                          "eventType", "text", "textId"};
    enum { START, END, THREAD, TYPE, TEXT, TEXT_ID };
    enum { PUSH_POP = 59, START_END = 60, IMPORTED_PUSH_POP = 70, IMPORTED_START_END = 71 };
    struct profile *profile = reader->profile;
    SCOPED(map_free) struct map known_inputs = {0};
    row_list open = {0};
    struct scan scan = scan_with_text(reader->database, "NVTX_EVENTS", columns, COUNT_OF(columns),
                                      TEXT, reader->thread_count);
    while (scan_next(&scan)) {
        int64_t type = scan_int(&scan, TYPE), start = scan_int(&scan, START);
        int64_t end = scan_int(&scan, END);
        bool is_range = type == PUSH_POP || type == START_END || type == IMPORTED_PUSH_POP ||
                        type == IMPORTED_START_END || (type == UNKNOWN && end != UNKNOWN);
        if (!is_range || !nsys_is_timed(reader, start, end == UNKNOWN ? start : end))
            continue;
        const char *text = scan_text(&scan, TEXT);
        if (!text)
            text = text_of(profile, nsys_string(reader, scan_int(&scan, TEXT_ID)));
        row_id row = add_row(profile, ranges);
        profile->ranges.start[row] = start;
        profile->ranges.end[row] = end == UNKNOWN ? start : end;
        profile->ranges.thread[row] = nsys_thread(reader, scan_int(&scan, THREAD));
        name_annotation(profile, row, text ? text : "(unnamed)",
                        reader->parts & PART_INPUTS ? &known_inputs : NULL);
        if (end == UNKNOWN)
            vec_push(&open, row);
    }
    close_open_ranges(profile, &open);
    vec_free(&open);
    return scan_finish(&scan, error);
}
