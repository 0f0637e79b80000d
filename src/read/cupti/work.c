// What happened on the GPUs: work, waits and memory.
#include "base/sort.h"
#include "read/cuda_events.h"
#include "read/cupti/reader.h"
#include "read/spellings.h"

enum { MEMORY_PAGEABLE = 1, MEMORY_PINNED };

static row_id device_row(struct cupti_reader *reader, uint32_t number) {
    return registry_device(&reader->log.registry, reader->log.process, number);
}

static row_id stream_of(struct cupti_reader *reader, const struct cupti_work *work) {
    row_id *stream = map_at(&reader->streams, pair_key(work->context, work->stream));
    if (*stream == NO_ROW) {
        row_id device = device_row(reader, work->device);
        *stream = registry_stream(&reader->log.registry, device, work->stream);
        *map_at(&reader->device_of_context, work->context) = device;
    }
    return *stream;
}

static row_id add_work(struct cupti_reader *reader, const struct cupti_work *from,
                       enum work_kind kind) {
    if (!cupti_is_timed(reader, from->start, from->end))
        return NO_ROW;
    struct work *work = &reader->profile->work;
    row_id row = add_row(reader->profile, work);
    work->start[row] = from->start;
    work->end[row] = from->end;
    work->kind[row] = kind;
    work->stream[row] = stream_of(reader, from);
    work->correlation[row] = known_amount(from->correlation);
    cuda_set_node(reader->profile, reader->parts, row, known_amount(from->node));
    return row;
}

void cupti_add_kernel(struct cupti_reader *reader, const struct cupti_kernel *kernel) {
    struct profile *profile = reader->profile;
    row_id row = add_work(reader, &kernel->work, WORK_KERNEL);
    if (row == NO_ROW)
        return;
    const struct config config = {kernel->grid[0],
                                  kernel->grid[1],
                                  kernel->grid[2],
                                  kernel->block[0],
                                  kernel->block[1],
                                  kernel->block[2],
                                  .registers = kernel->registers,
                                  .scalar_registers = UNKNOWN,
                                  .shared_bytes = (int64_t)kernel->static_shared_bytes +
                                                  kernel->dynamic_shared_bytes,
                                  .dynamic_shared_bytes = kernel->dynamic_shared_bytes,
                                  .local_bytes = kernel->local_bytes,
                                  .work_items = UNKNOWN};
    profile->work.name[row] =
        recorder_log_name(&reader->log, kernel->name) ?: profile_string(profile, "(unnamed)");
    profile->work.config[row] = profile_config(profile, &config);
}

void cupti_add_transfer(struct cupti_reader *reader, const struct cupti_transfer *transfer) {
    struct work *work = &reader->profile->work;
    bool is_memset = transfer->work.record.type == CUPTI_MEMSET;
    row_id row = add_work(reader, &transfer->work, is_memset ? WORK_MEMSET : WORK_COPY);
    if (row == NO_ROW)
        return;
    work->direction[row] = cuda_copy_direction(transfer->copy_kind);
    work->bytes[row] = transfer->bytes <= INT64_MAX ? (int64_t)transfer->bytes : UNKNOWN;
    if (transfer->source_memory == MEMORY_PAGEABLE || transfer->target_memory == MEMORY_PAGEABLE)
        work->host_memory[row] = HOST_MEMORY_PAGEABLE;
    else if (transfer->source_memory == MEMORY_PINNED || transfer->target_memory == MEMORY_PINNED)
        work->host_memory[row] = HOST_MEMORY_PINNED;
    string_id *name = &reader->transfer_names[is_memset][work->direction[row]];
    work->name[row] = *name = *name ?: transfer_name(reader->profile, row);
}

void cupti_add_allocation(struct cupti_reader *reader, const struct cupti_allocation *from) {
    struct allocations *allocations = &reader->profile->allocations;
    int64_t bytes = known_amount(from->bytes);
    if (bytes == UNKNOWN || !cupti_is_timed(reader, from->time, from->time))
        return;
    row_id row = add_row(reader->profile, allocations);
    allocations->time[row] = from->time;
    allocations->address[row] = known_amount(from->address);
    allocations->bytes[row] = from->is_release ? -bytes : bytes;
    allocations->correlation[row] = known_amount(from->correlation);
    if (from->memory != MEMORY_PAGEABLE && from->memory != MEMORY_PINNED)
        allocations->device[row] = device_row(reader, from->device);
}

static uint64_t event_order(const struct cupti_sync *use) {
    return pair_key(use->event, use->correlation);
}

static int compare_events(const void *a, const void *b) {
    return (event_order(a) > event_order(b)) - (event_order(a) < event_order(b));
}

// Ids rise with each call, so a wait is for the last recording of its event with a lower one.
static const struct cupti_sync *awaited(const struct cupti_reader *reader,
                                        const struct cupti_sync *wait) {
    const struct cupti_sync *events = reader->events.items;
    size_t after =
        PARTITION_POINT(i, 0, reader->events.count, event_order(&events[i]) < event_order(wait));
    return after > 0 && events[after - 1].event == wait->event ? &events[after - 1] : NULL;
}

static row_id stream_in_context(struct cupti_reader *reader, const struct cupti_sync *sync) {
    row_id device = map_get(&reader->device_of_context, sync->context);
    return device == NO_ROW || sync->stream == NO_CUPTI_ID
               ? NO_ROW
               : registry_stream(&reader->log.registry, device, sync->stream);
}

// A context without work has nothing to wait for.
static void add_sync(struct cupti_reader *reader, const struct cupti_sync *wait) {
    struct syncs *syncs = &reader->profile->syncs;
    row_id device = map_get(&reader->device_of_context, wait->context);
    if (device == NO_ROW || !cupti_is_timed(reader, wait->start, wait->end))
        return;
    row_id row = add_row(reader->profile, syncs);
    syncs->start[row] = wait->start;
    syncs->end[row] = wait->end;
    syncs->kind[row] = cuda_sync_kind(wait->type);
    syncs->correlation[row] = known_amount(wait->correlation);
    syncs->device[row] = device;
    syncs->stream[row] = stream_in_context(reader, wait);
    const struct cupti_sync *event = wait->event == NO_CUPTI_ID ? NULL : awaited(reader, wait);
    if (event) {
        syncs->event_stream[row] = stream_in_context(reader, event);
        syncs->record_correlation[row] = known_amount(event->correlation);
    }
}

static int64_t thousands(uint64_t amount) {
    return amount <= INT64_MAX / 1000 ? known_amount(amount * 1000) : UNKNOWN;
}

static void describe_device(struct cupti_reader *reader, row_id row,
                            const struct cupti_device *device) {
    struct devices *devices = &reader->profile->devices;
    OWNED char *architecture = format_string("sm_%u%u", device->major, device->minor);
    devices->name[row] = recorder_log_name(&reader->log, device->name);
    devices->architecture[row] =
        profile_string(reader->profile, device->major ? architecture : NULL);
    devices->multiprocessors[row] = known_amount(device->multiprocessors);
    devices->warp_size[row] = known_amount(device->warp_size);
    devices->max_threads[row] = known_amount((uint64_t)device->warp_size * device->max_warps);
    devices->max_blocks[row] = known_amount(device->max_blocks);
    devices->registers[row] = known_amount(device->registers);
    devices->shared_bytes[row] = known_amount(device->shared_bytes);
    devices->memory_bytes[row] = known_amount(device->memory_bytes);
    devices->memory_bandwidth[row] = thousands(device->kilobytes_a_second);
    devices->clock_hz[row] = thousands(device->clock_khz);
}

void cupti_finish_work(struct cupti_reader *reader) {
    const struct devices *devices = &reader->profile->devices;
    SCOPED(map_free) struct map described = {0};
    for (size_t i = 0; i < reader->devices.count; i++)
        *map_at(&described, reader->devices.items[i].device) = (uint32_t)i;
    for (row_id row = 0; row < devices->count; row++) {
        uint32_t i = map_get(&described, (uint64_t)devices->number[row]);
        if (i != MAP_ABSENT)
            describe_device(reader, row, &reader->devices.items[i]);
    }
    vec_sort(&reader->events, compare_events);
    VEC_EACH(wait, &reader->syncs)
        add_sync(reader, wait);
}
