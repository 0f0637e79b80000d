// What happened on host threads: API calls, CUPTI's own work and NVTX ranges.
#include "base/hash.h"
#include "model/schema.h"
#include "read/annotation.h"
#include "read/cuda_events.h"
#include "read/cupti/reader.h"

static row_id thread_row(struct cupti_reader *reader, uint32_t tid) {
    row_id *row = map_at(&reader->threads, tid);
    if (*row == NO_ROW)
        *row = registry_thread(&reader->log.registry, reader->log.process, tid);
    return *row;
}

void cupti_add_call(struct cupti_reader *reader, const struct cupti_call *call) {
    struct profile *profile = reader->profile;
    if (!cupti_is_timed(reader, call->start, call->end))
        return;
    string_id *name = map_at(&reader->call_names, call->name);
    if (*name == MAP_ABSENT)
        *name = cuda_call_name(profile, recorder_log_name(&reader->log, call->name))
                    ?: profile_string(profile, "(unnamed)");
    row_id row = add_row(profile, calls);
    profile->calls.start[row] = call->start;
    profile->calls.end[row] = call->end;
    profile->calls.name[row] = *name;
    profile->calls.thread[row] = thread_row(reader, call->thread);
    profile->calls.correlation[row] = known_amount(call->correlation);
    if (call->record.type == CUPTI_DRIVER_CALL)
        vec_push(&reader->driver_calls, row);
}

// What the runtime asks of the driver is part of the program's call, and has that call's id.
static void drop_inner_calls(struct cupti_reader *reader) {
    const struct calls *calls = &reader->profile->calls;
    SCOPED(map_free) struct map is_inner = {0}; // by id
    OWNED bool *is_drivers = NEW(bool, calls->count);
    VEC_EACH(row, &reader->driver_calls) {
        is_drivers[*row] = true;
        *map_at(&is_inner, (uint64_t)calls->correlation[*row]) = false;
    }
    for (row_id row = 0; row < calls->count; row++)
        if (!is_drivers[row] && calls->correlation[row] != UNKNOWN &&
            map_get(&is_inner, (uint64_t)calls->correlation[row]) == false)
            *map_at(&is_inner, (uint64_t)calls->correlation[row]) = true;
    OWNED row_id *kept = NEW(row_id, calls->count);
    size_t count = 0;
    for (row_id row = 0; row < calls->count; row++)
        if (!is_drivers[row] || !map_get(&is_inner, (uint64_t)calls->correlation[row]))
            kept[count++] = row;
    if (count < calls->count)
        set_keep(reader->profile, SET_calls, kept, count, 1);
}

static row_id open_range(struct cupti_reader *reader, const struct cupti_range *range) {
    struct profile *profile = reader->profile;
    const char *text = text_of(profile, recorder_log_name(&reader->log, range->name));
    row_id row = add_row(profile, ranges);
    profile->ranges.start[row] = range->time;
    profile->ranges.thread[row] = thread_row(reader, range->thread);
    profile->ranges.is_of_library[row] =
        nvtx_is_library_domain(text_of(profile, recorder_log_name(&reader->log, range->domain)));
    name_annotation(profile, row, text ?: "(unnamed)",
                    reader->parts & PART_INPUTS ? &reader->known_inputs : NULL);
    if (range->record.type == CUPTI_START && profile->ranges.kind[row] == RANGE_REGION)
        profile->ranges.thread[row] =
            nvtx_process_wide_thread(&reader->log.registry, profile->ranges.thread[row]);
    return row;
}

// An end finds nothing open if its range began before the window.
void cupti_add_range(struct cupti_reader *reader, const struct cupti_range *range) {
    struct ranges *ranges = &reader->profile->ranges;
    int type = range->record.type;
    if (!cupti_is_timed(reader, range->time, range->time))
        return;
    row_id *open = type == CUPTI_START || type == CUPTI_END
                       ? map_at(&reader->started, range->id)
                       : map_at(&reader->innermost, hash_mix(range->thread, range->domain));
    if (type == CUPTI_PUSH || type == CUPTI_START) {
        vec_push(&reader->outer, *open);
        *open = open_range(reader, range);
    } else if (*open != NO_ROW) {
        ranges->end[*open] = max_i64(range->time, ranges->start[*open]); // a clock can be set back
        *open = reader->outer.items[*open];
    }
}

static void close_open_ranges(struct profile *profile) {
    row_list open = {0};
    for (row_id row = 0; row < profile->ranges.count; row++)
        if (profile->ranges.end[row] == UNKNOWN) {
            profile->ranges.end[row] = profile->ranges.start[row];
            vec_push(&open, row);
        }
    nvtx_close_open_ranges(profile, &open);
    vec_free(&open);
}

// Only a thread that makes calls can be held up.
static void add_overhead(struct cupti_reader *reader, const struct cupti_call *overhead) {
    struct overheads *overheads = &reader->profile->overheads;
    row_id thread = map_get(&reader->threads, overhead->thread);
    if (thread == NO_ROW || !cupti_is_timed(reader, overhead->start, overhead->end))
        return;
    row_id row = add_row(reader->profile, overheads);
    overheads->start[row] = overhead->start;
    overheads->end[row] = overhead->end;
    overheads->name[row] = recorder_log_name(&reader->log, overhead->name);
    overheads->source[row] = 0;
    overheads->thread[row] = thread;
}

void cupti_finish_host(struct cupti_reader *reader) {
    drop_inner_calls(reader);
    close_open_ranges(reader->profile);
    VEC_EACH(overhead, &reader->overheads)
        add_overhead(reader, overhead);
}
