// What host threads did below the GPU's API: their calls into libc, and where they were sampled.
#include "base/sort.h"
#include "model/schema.h"
#include "read/nsys/nsys.h"

// Frames without a symbol are addresses, or remarks such as "[Max depth]".
static string_id named_leaf(struct profile *profile, string_id stack) {
    for (const char *frame = text_of(profile, stack); frame && *frame;) {
        size_t length = strcspn(frame, ";");
        if (length > 0 && !starts_with(frame, "0x") && !strchr("[?", *frame))
            return profile_bytes(profile, frame, length);
        frame += length + (frame[length] == ';');
    }
    return NO_STRING;
}

static void order_by_thread(struct nsys_reader *reader, enum set_id set, const row_id *thread,
                            const int64_t *time) {
    size_t count = set_rows(reader->profile, set);
    OWNED row_id *order = order_by_group(count, thread, reader->profile->threads.count, time, NULL);
    set_keep(reader->profile, set, order, count, reader->thread_count);
}

bool nsys_read_os_activity(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"start", "end", "globalTid", "nameId"};
    struct profile *profile = reader->profile;
    struct os_calls *calls = &profile->os_calls;
    struct stack_samples *samples = &profile->stack_samples;
    struct scan scan = NSYS_NUMBERS(reader, "OSRT_API", columns);
    while (scan_next(&scan)) {
        if (!nsys_is_timed(reader, scan_int(&scan, 0), scan_int(&scan, 1)))
            continue;
        row_id row = add_row(profile, os_calls);
        calls->start[row] = scan_int(&scan, 0);
        calls->end[row] = scan_int(&scan, 1);
        calls->thread[row] = nsys_thread(reader, scan_int(&scan, 2));
        calls->name[row] = nsys_string(reader, scan_int(&scan, 3));
    }
    for (row_id row = 0; row < samples->count; row++)
        samples->function[row] = named_leaf(profile, samples->stack[row]);
    order_by_thread(reader, SET_os_calls, calls->thread, calls->start);
    order_by_thread(reader, SET_stack_samples, samples->thread, samples->time);
    return scan_finish(&scan, error);
}
