// Reads the log of gpuscope's own OpenCL layer.
#include "base/map.h"
#include "base/number.h"
#include "base/sort.h"
#include "read/opencl/clock.h"
#include "read/opencl/records.h"
#include "read/recorder_log.h"

#define DESCRIBE(function, work, kind, direction) {#function, work, kind, direction},
static const struct function {
    const char *name, *work;
    enum call_kind kind;
    enum direction direction;
} functions[] = {OPENCL_CALLS(DESCRIBE)};

// What a row of `calls` enqueued.
struct command {
    int64_t bytes, queued;
    row_id stream, config;
    string_id name;
    uint8_t function;
    bool is_pending;
};

struct reader {
    struct profile *profile;
    struct recorder_log log;
    struct map streams;
    VEC(struct command) commands;
    string_id call_names[OPENCL_FUNCTION_COUNT], work_names[OPENCL_FUNCTION_COUNT];
    int64_t untimed, pending, failed_calls;
};

static void reader_free(struct reader *reader) {
    recorder_log_free(&reader->log);
    map_free(&reader->streams);
    vec_free(&reader->commands);
}

// Narrower than the model's limits, since times of two clocks are subtracted from each other.
static bool is_time(uint64_t time) {
    return time < LATEST_TIME / 2;
}

static bool add_queue(struct reader *reader, const struct opencl_queue *queue, const char *name) {
    struct profile *profile = reader->profile;
    row_id device = registry_device(&reader->log.registry, reader->log.process, queue->device);
    profile->devices.name[device] = profile_string(profile, *name ? name : NULL);
    profile->devices.multiprocessors[device] = known_amount(queue->compute_units);
    profile->devices.clock_hz[device] = known_amount(queue->clock_mhz * UINT64_C(1000000));
    profile->devices.memory_bytes[device] = known_amount(queue->memory_bytes);
    *map_at(&reader->streams, queue->queue) =
        registry_stream(&reader->log.registry, device, queue->queue);
    return true;
}

static row_id launch_config(struct reader *reader, const struct opencl_call *call) {
    struct config config = config_at(reader->profile, NO_ROW);
    int64_t *grid[] = {&config.grid_x, &config.grid_y, &config.grid_z};
    int64_t *block[] = {&config.block_x, &config.block_y, &config.block_z};
    uint64_t items = 1;
    for (size_t i = 0; i < 3; i++) {
        uint64_t global = call->global[i], local = call->local[i];
        *grid[i] = local ? known_amount(global / local + (global % local != 0)) : UNKNOWN;
        *block[i] = known_amount(local);
        if (__builtin_mul_overflow(items, global, &items))
            items = 0;
    }
    config.work_items = known_amount(items);
    return profile_config(reader->profile, &config);
}

static row_id add_sync(struct reader *reader, row_id call, enum sync_kind kind, row_id stream) {
    struct profile *profile = reader->profile;
    row_id sync = add_row(profile, syncs);
    profile->syncs.start[sync] = profile->calls.start[call];
    profile->syncs.end[sync] = profile->calls.end[call];
    profile->syncs.kind[sync] = kind;
    profile->syncs.device[sync] = profile->streams.device[stream];
    profile->syncs.stream[sync] = kind == SYNC_EVENT ? NO_ROW : stream;
    profile->syncs.correlation[sync] = call;
    return sync;
}

static bool add_call(struct reader *reader, const struct opencl_call *call) {
    struct profile *profile = reader->profile;
    if (call->function >= OPENCL_FUNCTION_COUNT || !is_time((uint64_t)call->start) ||
        !is_time((uint64_t)call->end) || !is_usable_time(call->start, call->end - call->start))
        return false;
    const struct function *function = &functions[call->function];
    bool is_launch = function->kind == CALL_LAUNCH;
    if (is_launch && call->record.size < sizeof *call)
        return false;
    row_id thread = registry_thread(&reader->log.registry, reader->log.process, call->thread);
    row_id row = add_row(profile, calls);
    profile->calls.start[row] = call->start;
    profile->calls.end[row] = call->end;
    profile->calls.name[row] = reader->call_names[call->function];
    profile->calls.thread[row] = thread;
    profile->calls.correlation[row] = row;
    bool blocks = function->kind == CALL_COPY_ASYNC && call->is_blocking;
    profile->calls.kind[row] = blocks ? CALL_COPY_BLOCKING : function->kind;

    struct command command = {.bytes = is_launch ? UNKNOWN : known_amount(call->detail),
                              .stream = map_get(&reader->streams, call->queue),
                              .config = NO_ROW,
                              .name = reader->work_names[call->function],
                              .function = call->function};
    command.is_pending = function->work && command.stream != NO_ROW;
    if (is_launch && command.is_pending) {
        command.name = recorder_log_name(&reader->log, call->detail) ?: command.name;
        command.config = launch_config(reader, call);
    }
    vec_push(&reader->commands, command);
    reader->pending += command.is_pending;
    reader->failed_calls += call->has_failed != 0;
    if (function->kind == CALL_SYNC_STREAM && command.stream != NO_ROW)
        add_sync(reader, row, SYNC_STREAM, command.stream);
    return true;
}

static bool add_await(struct reader *reader, const struct opencl_await *await) {
    if (await->call >= reader->commands.count || await->awaited >= await->call)
        return false;
    row_id waiting = reader->commands.items[await->call].stream;
    row_id awaited = reader->commands.items[await->awaited].stream;
    if (awaited == NO_ROW || awaited == waiting) // a queue's own order says that already
        return true;
    row_id sync = waiting == NO_ROW ? add_sync(reader, await->call, SYNC_EVENT, awaited)
                                    : add_sync(reader, await->call, SYNC_STREAM_WAIT, waiting);
    reader->profile->syncs.event_stream[sync] = awaited;
    reader->profile->syncs.record_correlation[sync] = await->awaited;
    return true;
}

// Its times stay on the device's clock until align_clocks.
static bool add_work(struct reader *reader, const struct opencl_done *done) {
    struct profile *profile = reader->profile;
    if (done->call >= reader->commands.count || !reader->commands.items[done->call].is_pending)
        return false;
    struct command *command = &reader->commands.items[done->call];
    command->is_pending = false;
    reader->pending--;
    if (done->start == 0 || !is_time(done->start) || !is_time(done->end) ||
        !is_usable_time((int64_t)done->start, (int64_t)done->end - (int64_t)done->start)) {
        reader->untimed++;
        return true;
    }
    command->queued = done->queued <= done->start ? known_amount(done->queued) : UNKNOWN;
    const struct function *function = &functions[command->function];
    row_id row = add_row(profile, work);
    profile->work.start[row] = (int64_t)done->start;
    profile->work.end[row] = (int64_t)done->end;
    profile->work.kind[row] = function->kind == CALL_LAUNCH   ? WORK_KERNEL
                              : function->kind == CALL_MEMSET ? WORK_MEMSET
                                                              : WORK_COPY;
    profile->work.name[row] = command->name;
    profile->work.stream[row] = command->stream;
    profile->work.correlation[row] = done->call;
    profile->work.config[row] = command->config;
    profile->work.bytes[row] = command->bytes;
    profile->work.direction[row] = function->direction;
    return true;
}

static bool add_record(void *reader, const struct log_record *record) {
    const void *whole = record;
    switch (record->type) {
    case OPENCL_QUEUE:
        return record->size > sizeof(struct opencl_queue) &&
               add_queue(reader, whole, (const char *)whole + sizeof(struct opencl_queue));
    case OPENCL_CALL:
        return record->size >= offsetof(struct opencl_call, global) && add_call(reader, whole);
    case OPENCL_AWAIT:
        return record->size >= sizeof(struct opencl_await) && add_await(reader, whole);
    case OPENCL_DONE:
        return record->size >= sizeof(struct opencl_done) && add_work(reader, whole);
    default:
        return false;
    }
}

static void align_clocks(struct reader *reader) {
    struct profile *profile = reader->profile;
    struct work *work = &profile->work;
    OWNED row_id *device = NEW(row_id, work->count);
    for (row_id row = 0; row < work->count; row++)
        device[row] = work_device(profile, row);
    OWNED row_id *order =
        order_by_group(work->count, device, profile->devices.count, work->correlation, NULL);
    OWNED struct clock_sample *samples = NEW(struct clock_sample, work->count);
    OWNED int64_t *offsets = NEW(int64_t, work->count);
    for (size_t i = 0, first = 0; i < work->count; i++) {
        int64_t call = work->correlation[order[i]], queued = reader->commands.items[call].queued;
        int64_t start = profile->calls.start[call], end = profile->calls.end[call];
        samples[i] = queued == UNKNOWN
                         ? (struct clock_sample){start, start - work->start[order[i]], INT64_MAX}
                         : (struct clock_sample){start, start - queued, end - queued};
        if (i + 1 == work->count || device[order[i + 1]] != device[order[i]]) {
            fit_clock(samples + first, i + 1 - first, offsets + first);
            first = i + 1;
        }
    }
    for (size_t i = 0; i < work->count; i++) {
        work->start[order[i]] += offsets[i];
        work->end[order[i]] += offsets[i];
    }
}

static void count_losses(const struct reader *reader) {
    struct profile *profile = reader->profile;
    profile_loss(profile, LOSS_DAMAGE, 0, "untimed", reader->untimed,
                 "%s %s, or got no usable times from the driver", show_count(reader->untimed).text,
                 plural(reader->untimed, "command failed", "commands failed"));
    profile_loss(profile, LOSS_DAMAGE, 0, "unfinished", reader->pending,
                 "%s %s not known to have finished when the log ended",
                 show_count(reader->pending).text,
                 plural(reader->pending, "command was", "commands were"));
    profile_loss(profile, LOSS_NOTE, PART_CALLS, "failed_calls", reader->failed_calls,
                 "%s OpenCL %s returned an error.", show_count(reader->failed_calls).text,
                 plural(reader->failed_calls, "call", "calls"));
}

static bool recognize(struct input *input) {
    return input_starts_with(input, OPENCL_LOG_MAGIC, strlen(OPENCL_LOG_MAGIC));
}

static bool read_log(struct input *input, const struct read_options *options,
                     struct profile *profile, struct error *error) {
    (void)options; // the calls are needed in any case, to align the clocks
    SCOPED(reader_free) struct reader reader = {profile, {{.profile = profile}}};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        reader.call_names[i] = profile_string(profile, functions[i].name);
        reader.work_names[i] = profile_string(profile, functions[i].work);
    }
    if (!recorder_log_read(&reader.log, input, "gpuscope OpenCL layer", add_record, &reader, error))
        return false;
    align_clocks(&reader);
    count_losses(&reader);
    return true;
}

const struct format opencl_log_format = {"OpenCL log", recognize, read_log};
