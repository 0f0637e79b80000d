// What happened on host threads: API calls and NVTX ranges.
#include "read/annotation.h"
#include "read/cuda_events.h"
#include "read/nsys/nsys.h"

static bool read_call_table(struct nsys_reader *reader, const char *table, struct error *error) {
    static const char *const columns[] = {"start", "end", "globalTid", "correlationId", "nameId"};
    enum { START, END, THREAD, CORRELATION, NAME };
    struct calls *calls = &reader->profile->calls;
    SCOPED(map_free) struct map names = {0};
    struct scan scan = NSYS_NUMBERS(reader, table, columns);
    nsys_expect(reader, SET_calls, &scan);
    while (scan_next(&scan)) {
        int64_t start = scan_int(&scan, START), end = scan_int(&scan, END);
        if (!nsys_is_timed(reader, start, end))
            continue;
        int64_t name_id = scan_int(&scan, NAME);
        uint32_t *name = map_at(&names, (uint64_t)name_id);
        if (*name == MAP_ABSENT)
            *name = cuda_call_name(reader->profile, nsys_string(reader, name_id));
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

bool nsys_read_overheads(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"start", "end", "globalTid", "nameId"};
    struct overheads *overheads = &reader->profile->overheads;
    struct scan scan = NSYS_NUMBERS(reader, "PROFILER_OVERHEAD", columns);
    while (scan_next(&scan)) {
        // Only a thread that makes calls can be held up.
        row_id thread = map_get(&reader->threads, (uint64_t)scan_int(&scan, 2));
        if (thread == NO_ROW || !nsys_is_timed(reader, scan_int(&scan, 0), scan_int(&scan, 1)))
            continue;
        row_id row = add_row(reader->profile, overheads);
        overheads->start[row] = scan_int(&scan, 0);
        overheads->end[row] = scan_int(&scan, 1);
        overheads->name[row] = nsys_string(reader, scan_int(&scan, 3));
        overheads->source[row] = 0;
        overheads->thread[row] = thread;
    }
    return scan_finish(&scan, error);
}

bool nsys_read_ranges(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"start", "end",    "globalTid", "eventType",
                                          "text",  "textId", "domainId"};
    enum { START, END, THREAD, TYPE, TEXT, TEXT_ID, DOMAIN };
    enum {
        PUSH_POP = 59,
        START_END = 60,
        IMPORTED_PUSH_POP = 70,
        IMPORTED_START_END = 71,
        NEW_DOMAIN = 75
    };
    struct profile *profile = reader->profile;
    SCOPED(map_free) struct map known_inputs = {0};
    SCOPED(map_free) struct map is_library = {0}; // by process and domain
    row_list open = {0};
    struct scan scan = scan_with_text(reader->database, "NVTX_EVENTS", columns, COUNT_OF(columns),
                                      TEXT, reader->thread_count);
    nsys_expect(reader, SET_ranges, &scan);
    while (scan_next(&scan)) {
        int64_t type = scan_int(&scan, TYPE), start = scan_int(&scan, START);
        int64_t end = scan_int(&scan, END);
        bool is_range = type == PUSH_POP || type == START_END || type == IMPORTED_PUSH_POP ||
                        type == IMPORTED_START_END || (type == UNKNOWN && end != UNKNOWN);
        if (is_range ? !nsys_is_timed(reader, start, end == UNKNOWN ? start : end)
                     : type != NEW_DOMAIN)
            continue;
        const char *text = scan_text(&scan, TEXT);
        if (!text)
            text = text_of(profile, nsys_string(reader, scan_int(&scan, TEXT_ID)));
        uint64_t domain =
            pair_key((uint32_t)(scan_int(&scan, THREAD) >> 24), (uint32_t)scan_int(&scan, DOMAIN));
        if (type == NEW_DOMAIN) {
            *map_at(&is_library, domain) = nvtx_is_library_domain(text);
            continue;
        }
        row_id row = add_row(profile, ranges);
        profile->ranges.is_of_library[row] = map_get(&is_library, domain) == true;
        profile->ranges.start[row] = start;
        profile->ranges.end[row] = end == UNKNOWN ? start : end;
        profile->ranges.thread[row] = nsys_thread(reader, scan_int(&scan, THREAD));
        name_annotation(profile, row, text ? text : "(unnamed)",
                        reader->parts & PART_INPUTS ? &known_inputs : NULL);
        if ((type == START_END || type == IMPORTED_START_END) &&
            profile->ranges.kind[row] == RANGE_REGION)
            profile->ranges.thread[row] =
                nvtx_process_wide_thread(&reader->registry, profile->ranges.thread[row]);
        if (end == UNKNOWN)
            vec_push(&open, row);
    }
    nvtx_close_open_ranges(profile, &open);
    vec_free(&open);
    return scan_finish(&scan, error);
}
