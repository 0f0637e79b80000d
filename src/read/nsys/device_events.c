// What happened on the GPUs: work, waits and memory.
#include "base/hash.h"
#include "read/cuda_events.h"
#include "read/nsys/nsys.h"
#include "read/spellings.h"

// Every table of GPU events starts with these.
#define EVENT_COLUMNS                                                                              \
    "start", "end", "globalPid", "deviceId", "contextId", "streamId", "correlationId"
enum { START, END, PID, DEVICE, CONTEXT, STREAM, CORRELATION, OWN_COLUMNS };

// One less than CUPTI's numbers.
enum { MEMORY_PAGEABLE, MEMORY_PINNED };

static uint64_t context_key(const struct scan *scan) {
    return hash_mix((uint64_t)scan_int(scan, PID) ^ 0x9E3779B97F4A7C15U,
                    (uint64_t)scan_int(scan, CONTEXT) ^ 0xD6E8FEB86659FD93U);
}

// Rows of waits can say device 0 whichever it was, but their context is that of the work.
static int64_t device_by_context(const struct nsys_reader *reader, const struct scan *scan) {
    row_id device = map_get(&reader->device_of_context, context_key(scan));
    return device == NO_ROW || scan_int(scan, CONTEXT) == UNKNOWN
               ? scan_int(scan, DEVICE)
               : reader->profile->devices.number[device];
}

static row_id add_work(struct nsys_reader *reader, const struct scan *scan, enum work_kind kind) {
    int64_t start = scan_int(scan, START), end = scan_int(scan, END);
    if (!nsys_is_timed(reader, start, end))
        return NO_ROW;
    struct work *work = &reader->profile->work;
    row_id row = add_row(reader->profile, work);
    work->start[row] = start;
    work->end[row] = end;
    work->kind[row] = kind;
    work->stream[row] =
        nsys_stream(reader, scan_int(scan, PID), scan_int(scan, DEVICE), scan_int(scan, STREAM));
    work->correlation[row] = scan_int(scan, CORRELATION);
    if (row == 0 || work->stream[row] != work->stream[row - 1])
        *map_at(&reader->device_of_context, context_key(scan)) = work_device(reader->profile, row);
    return row;
}

// A green context has only some of its device's multiprocessors. By process and context.
static bool read_green_contexts(struct nsys_reader *reader, struct map *sizes,
                                struct error *error) {
    static const char *const columns[] = {"processId", "contextId", "isGreenContext",
                                          "numMultiprocessors"};
    struct scan scan = NSYS_NUMBERS(reader, "TARGET_INFO_CUDA_CONTEXT_INFO", columns);
    while (scan_next(&scan))
        if (scan_int(&scan, 2) > 0 && scan_int(&scan, 3) > 0)
            *map_at(sizes, pair_key((uint32_t)scan_int(&scan, 0), (uint32_t)scan_int(&scan, 1))) =
                (uint32_t)scan_int(&scan, 3);
    return scan_finish(&scan, error);
}

static void size_stream(struct profile *profile, row_id work, const struct map *sizes,
                        int64_t context) {
    int64_t pid = profile->processes.pid[profile->devices.process[work_device(profile, work)]];
    uint32_t size = map_get(sizes, pair_key((uint32_t)pid, (uint32_t)context));
    if (size != MAP_ABSENT)
        profile->streams.multiprocessors[profile->work.stream[work]] = size;
}

static bool read_kernels(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS,
                                          "demangledName",
                                          "gridX",
                                          "gridY",
                                          "gridZ",
                                          "blockX",
                                          "blockY",
                                          "blockZ",
                                          "registersPerThread",
                                          "staticSharedMemory",
                                          "dynamicSharedMemory",
                                          "localMemoryPerThread",
                                          "graphNodeId",
                                          "mangledName",
                                          "shortName",
                                          "greenContextId"};
    enum {
        NAME = OWN_COLUMNS,
        GRID,
        BLOCK = GRID + 3,
        REGISTERS = BLOCK + 3,
        STATIC,
        DYNAMIC,
        LOCAL,
        NODE,
        MANGLED,
        SHORT,
        GREEN
    };
    struct profile *profile = reader->profile;
    SCOPED(map_free) struct map green_sizes = {0};
    if (!read_green_contexts(reader, &green_sizes, error))
        return false;
    struct scan scan = NSYS_NUMBERS(reader, "CUPTI_ACTIVITY_KIND_KERNEL", columns);
    nsys_expect(reader, SET_work, &scan);
    while (scan_next(&scan)) {
        row_id row = add_work(reader, &scan, WORK_KERNEL);
        if (row == NO_ROW)
            continue;
        string_id name = nsys_string(reader, scan_int(&scan, NAME));
        for (int other = MANGLED; name == NO_STRING && other <= SHORT; other++)
            name = nsys_string(reader, scan_int(&scan, other));
        int64_t fixed = scan_int(&scan, STATIC), dynamic = scan_int(&scan, DYNAMIC);
        struct config config = {scan_int(&scan, GRID),
                                scan_int(&scan, GRID + 1),
                                scan_int(&scan, GRID + 2),
                                scan_int(&scan, BLOCK),
                                scan_int(&scan, BLOCK + 1),
                                scan_int(&scan, BLOCK + 2),
                                .registers = scan_int(&scan, REGISTERS),
                                .scalar_registers = UNKNOWN,
                                .shared_bytes =
                                    fixed < 0 || dynamic < 0 ? UNKNOWN : add_capped(fixed, dynamic),
                                .dynamic_shared_bytes = dynamic,
                                .local_bytes = scan_int(&scan, LOCAL)};
        profile->work.name[row] = name;
        profile->work.config[row] = profile_config(profile, &config);
        if (scan_int(&scan, GREEN) > 0)
            size_stream(profile, row, &green_sizes, scan_int(&scan, GREEN));
        cuda_set_node(profile, reader->parts, row, scan_int(&scan, NODE));
    }
    return scan_finish(&scan, error);
}

static bool read_transfers(struct nsys_reader *reader, const char *table, enum work_kind kind,
                           struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS, "bytes",   "graphNodeId",   "copyKind",
                                          "srcKind",     "dstKind", "migrationCause"};
    enum { BYTES = OWN_COLUMNS, NODE, KIND, SOURCE, DESTINATION, CAUSE };
    // The driver also prefetches the neighbours of a page while it serves the fault.
    enum { PAGE_FAULT = 2, PREFETCH_ON_FAULT = 3 };
    struct profile *profile = reader->profile;
    struct work *work = &profile->work;
    string_id names[COPY_PTOP + 1] = {0};
    struct scan scan = NSYS_NUMBERS(reader, table, columns);
    nsys_expect(reader, SET_work, &scan);
    while (scan_next(&scan)) {
        row_id row = add_work(reader, &scan, kind);
        if (row == NO_ROW)
            continue;
        enum direction direction = work->direction[row] =
            cuda_copy_direction(scan_int(&scan, KIND));
        int64_t source = scan_int(&scan, SOURCE), destination = scan_int(&scan, DESTINATION);
        if (scan_int(&scan, CAUSE) == PAGE_FAULT || scan_int(&scan, CAUSE) == PREFETCH_ON_FAULT)
            work->host_memory[row] = HOST_MEMORY_FAULTED;
        else if (source == MEMORY_PAGEABLE || destination == MEMORY_PAGEABLE)
            work->host_memory[row] = HOST_MEMORY_PAGEABLE;
        else if (source == MEMORY_PINNED || destination == MEMORY_PINNED)
            work->host_memory[row] = HOST_MEMORY_PINNED;
        if (names[direction] == NO_STRING)
            names[direction] = transfer_name(profile, row);
        work->name[row] = names[direction];
        work->bytes[row] = scan_int(&scan, BYTES);
        cuda_set_node(profile, reader->parts, row, scan_int(&scan, NODE));
    }
    return scan_finish(&scan, error);
}

static bool read_graphs(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS, "graphId"};
    struct profile *profile = reader->profile;
    struct scan scan = NSYS_NUMBERS(reader, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", columns);
    while (scan_next(&scan)) {
        row_id row = add_work(reader, &scan, WORK_GRAPH);
        if (row != NO_ROW) {
            profile->work.name[row] = profile_string(profile, "Graph");
            set_rare(profile, work, graph, row, scan_int(&scan, OWN_COLUMNS));
        }
    }
    return scan_finish(&scan, error);
}

bool nsys_read_work(struct nsys_reader *reader, struct error *error) {
    return read_kernels(reader, error) &&
           read_transfers(reader, "CUPTI_ACTIVITY_KIND_MEMCPY", WORK_COPY, error) &&
           read_transfers(reader, "CUPTI_ACTIVITY_KIND_MEMSET", WORK_MEMSET, error) &&
           read_graphs(reader, error);
}

struct event_records {
    struct string_pool keys; // (process, event, use of that event)
    int_list correlations;   // by key id - 1
    row_list streams;
};

static bool read_event_records(struct nsys_reader *reader, struct event_records *records,
                               struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS, "eventId", "eventSyncId"};
    struct scan scan = NSYS_NUMBERS(reader, "CUPTI_ACTIVITY_KIND_CUDA_EVENT", columns);
    while (scan_next(&scan)) {
        const int64_t key[] = {scan_int(&scan, PID), scan_int(&scan, OWN_COLUMNS),
                               scan_int(&scan, OWN_COLUMNS + 1)};
        size_t index = pool_intern(&records->keys, key, sizeof key) - 1;
        if (index < records->streams.count) {
            // Without the id of each use, an event that is recorded twice cannot be told apart.
            records->correlations.items[index] = UNKNOWN;
            records->streams.items[index] = NO_ROW;
            continue;
        }
        vec_push(&records->correlations, scan_int(&scan, CORRELATION));
        vec_push(&records->streams, nsys_stream(reader, key[0], device_by_context(reader, &scan),
                                                scan_int(&scan, STREAM)));
    }
    return scan_finish(&scan, error);
}

static bool read_waits(struct nsys_reader *reader, const struct event_records *records,
                       struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS, "eventId", "eventSyncId", "syncType"};
    enum { EVENT = OWN_COLUMNS, USE, TYPE };
    struct syncs *syncs = &reader->profile->syncs;
    struct scan scan = NSYS_NUMBERS(reader, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", columns);
    while (scan_next(&scan)) {
        if (!nsys_is_timed(reader, scan_int(&scan, START), scan_int(&scan, END)))
            continue;
        int64_t pid = scan_int(&scan, PID), device = device_by_context(reader, &scan);
        int64_t stream = scan_int(&scan, STREAM), type = scan_int(&scan, TYPE);
        row_id row = add_row(reader->profile, syncs);
        syncs->start[row] = scan_int(&scan, START);
        syncs->end[row] = scan_int(&scan, END);
        syncs->kind[row] = cuda_sync_kind(type);
        syncs->correlation[row] = scan_int(&scan, CORRELATION);
        syncs->device[row] = registry_device(&reader->registry, nsys_process(reader, pid), device);
        if (stream >= 0 && stream != NO_CUPTI_ID)
            syncs->stream[row] = nsys_stream(reader, pid, device, stream);
        const int64_t key[] = {pid, scan_int(&scan, EVENT), scan_int(&scan, USE)};
        size_t record = (size_t)pool_find(&records->keys, key, sizeof key) - 1;
        if (record < records->streams.count) {
            syncs->event_stream[row] = records->streams.items[record];
            syncs->record_correlation[row] = records->correlations.items[record];
        }
    }
    return scan_finish(&scan, error);
}

bool nsys_read_syncs(struct nsys_reader *reader, struct error *error) {
    struct event_records records = {0};
    bool done = read_event_records(reader, &records, error) && read_waits(reader, &records, error);
    pool_free(&records.keys);
    vec_free(&records.correlations);
    vec_free(&records.streams);
    return done;
}

bool nsys_read_memory(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS, "address", "bytes", "memKind",
                                          "memoryOperationType"};
    enum { ADDRESS = OWN_COLUMNS, BYTES, KIND, OPERATION, DEALLOCATION = 1 };
    struct allocations *events = &reader->profile->allocations;
    struct scan scan = NSYS_NUMBERS(reader, "CUDA_GPU_MEMORY_USAGE_EVENTS", columns);
    while (scan_next(&scan)) {
        int64_t time = scan_int(&scan, START), bytes = scan_int(&scan, BYTES);
        int64_t kind = scan_int(&scan, KIND);
        if (bytes < 0 || !nsys_is_timed(reader, time, time))
            continue;
        row_id row = add_row(reader->profile, allocations);
        events->time[row] = time;
        events->address[row] = scan_int(&scan, ADDRESS);
        events->bytes[row] = scan_int(&scan, OPERATION) == DEALLOCATION ? -bytes : bytes;
        events->correlation[row] = scan_int(&scan, CORRELATION);
        if (kind != MEMORY_PAGEABLE && kind != MEMORY_PINNED)
            events->device[row] =
                registry_device(&reader->registry, nsys_process(reader, scan_int(&scan, PID)),
                                scan_int(&scan, DEVICE));
    }
    return scan_finish(&scan, error);
}
