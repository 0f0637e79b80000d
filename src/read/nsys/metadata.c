// Names, ranks and device limits. Only what events mention is kept: an export also lists the
// host's other processes, which must not reach a saved profile or a report.
#include "read/nsys/nsys.h"

static row_id known_process(const struct profile *profile, int64_t pid) {
    for (row_id row = 0; row < profile->processes.count; row++)
        if (profile->processes.pid[row] == pid)
            return row;
    return NO_ROW;
}

static int64_t pid_of(int64_t global_id) {
    return global_id == UNKNOWN ? UNKNOWN : global_id >> 24 & 0xFFFFFF;
}

static bool read_version(struct nsys_reader *reader, const char *table, struct error *error) {
    static const char *const columns[] = {"name", "value"};
    struct scan scan = scan_table(reader->database, table, columns, COUNT_OF(columns));
    while (scan_next(&scan)) {
        const char *name = scan_text(&scan, 0), *value = scan_text(&scan, 1);
        if (name && value && equals(name, "EXPORT_PRODUCT_VERSION")) {
            OWNED char *tool = format_string("nsys %s", value);
            reader->profile->sources.tool[0] = profile_string(reader->profile, tool);
        }
    }
    return scan_finish(&scan, error);
}

static bool read_start_time(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"utcEpochNs"};
    struct scan scan = scan_table(reader->database, "TARGET_INFO_SESSION_START_TIME", columns, 1);
    if (scan_next(&scan) && is_usable_time(scan_int(&scan, 0), 0))
        reader->profile->sources.base_time[0] = scan_int(&scan, 0);
    return scan_finish(&scan, error);
}

static bool read_host(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"name", "value"};
    struct scan scan = scan_table(reader->database, "TARGET_INFO_SYSTEM_ENV", columns, 2);
    while (scan_next(&scan))
        if (same_text(scan_text(&scan, 0), "Hostname"))
            source_set_host(reader->profile, scan_text(&scan, 1));
    return scan_finish(&scan, error);
}

static bool read_process_names(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"pid", "name"};
    struct profile *profile = reader->profile;
    struct scan scan = scan_table(reader->database, "PROCESSES", columns, COUNT_OF(columns));
    while (scan_next(&scan)) {
        row_id row = known_process(profile, scan_int(&scan, 0));
        if (row != NO_ROW)
            profile->processes.name[row] = profile_string(profile, scan_text(&scan, 1));
    }
    return scan_finish(&scan, error);
}

static bool read_thread_names(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"globalTid", "nameId"};
    struct scan scan = scan_table(reader->database, "ThreadNames", columns, COUNT_OF(columns));
    while (scan_next(&scan)) {
        row_id row = map_get(&reader->threads, (uint64_t)scan_int(&scan, 0));
        if (row != NO_ROW)
            reader->profile->threads.name[row] = nsys_string(reader, scan_int(&scan, 1));
    }
    return scan_finish(&scan, error);
}

static bool read_ranks(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"globalTid", "rank"};
    struct scan scan = scan_table(reader->database, "MPI_RANKS", columns, COUNT_OF(columns));
    while (scan_next(&scan)) {
        row_id row = known_process(reader->profile, pid_of(scan_int(&scan, 0)));
        if (row != NO_ROW)
            reader->profile->processes.stated_rank[row] = scan_int(&scan, 1);
    }
    return scan_finish(&scan, error);
}

// A process numbers only the GPUs that it may see; `gpus` gets the machine's number of each device.
static bool read_gpu_numbers(struct nsys_reader *reader, int64_t *gpus, struct error *error) {
    static const char *const columns[] = {"pid", "cudaId", "gpuId"};
    const struct profile *profile = reader->profile;
    struct scan scan =
        scan_table(reader->database, "TARGET_INFO_CUDA_DEVICE", columns, COUNT_OF(columns));
    while (scan_next(&scan)) {
        row_id process = known_process(profile, scan_int(&scan, 0));
        for (row_id row = 0; row < profile->devices.count; row++)
            if (profile->devices.process[row] == process &&
                profile->devices.number[row] == scan_int(&scan, 1))
                gpus[row] = profile->devices.machine_number[row] = scan_int(&scan, 2);
    }
    return scan_finish(&scan, error);
}

static bool read_gpus(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"id",
                                          "name",
                                          "computeMajor",
                                          "computeMinor",
                                          "smCount",
                                          "threadsPerWarp",
                                          "maxWarpsPerSm",
                                          "maxBlocksPerSm",
                                          "maxRegistersPerSm",
                                          "maxShmemPerSm",
                                          "maxShmemPerBlockOptin",
                                          "totalMemory",
                                          "memoryBandwidth",
                                          "clockRate"};
    enum {
        ID,
        NAME,
        MAJOR,
        MINOR,
        SMS,
        WARP,
        WARPS,
        BLOCKS,
        REGISTERS,
        SHARED,
        BLOCK_SHARED,
        MEMORY,
        BANDWIDTH,
        CLOCK
    };
    struct profile *profile = reader->profile;
    struct devices *devices = &profile->devices;
    OWNED int64_t *gpus = NEW(int64_t, devices->count);
    for (row_id row = 0; row < devices->count; row++)
        gpus[row] = devices->number[row];
    if (!read_gpu_numbers(reader, gpus, error))
        return false;
    struct scan scan = scan_table(reader->database, "TARGET_INFO_GPU", columns, COUNT_OF(columns));
    while (scan_next(&scan)) {
        for (row_id row = 0; row < devices->count; row++) {
            if (gpus[row] != scan_int(&scan, ID))
                continue;
            int64_t major = scan_int(&scan, MAJOR), minor = scan_int(&scan, MINOR);
            int64_t warp = scan_int(&scan, WARP), warps = scan_int(&scan, WARPS);
            OWNED char *architecture =
                format_string("sm_%lld%lld", (long long)major, (long long)minor);
            devices->name[row] = profile_string(profile, scan_text(&scan, NAME));
            devices->architecture[row] =
                profile_string(profile, major > 0 && minor >= 0 ? architecture : NULL);
            devices->multiprocessors[row] = scan_int(&scan, SMS);
            devices->warp_size[row] = warp;
            if (warp > 0 && warp <= INT16_MAX && warps > 0 && warps <= INT16_MAX)
                devices->max_threads[row] = warp * warps;
            devices->max_blocks[row] = scan_int(&scan, BLOCKS);
            devices->registers[row] = scan_int(&scan, REGISTERS);
            devices->shared_bytes[row] = scan_int(&scan, SHARED);
            devices->max_block_shared_bytes[row] = scan_int(&scan, BLOCK_SHARED);
            devices->memory_bytes[row] = scan_int(&scan, MEMORY);
            devices->memory_bandwidth[row] = scan_int(&scan, BANDWIDTH);
            devices->clock_hz[row] = scan_int(&scan, CLOCK);
        }
    }
    return scan_finish(&scan, error);
}

bool nsys_read_metadata(struct nsys_reader *reader, struct error *error) {
    return read_version(reader, "META_DATA_EXPORT", error) &&
           read_version(reader, "EXPORT_META_DATA", error) && read_start_time(reader, error) &&
           read_host(reader, error) && read_process_names(reader, error) &&
           read_thread_names(reader, error) && read_ranks(reader, error) &&
           read_gpus(reader, error);
}
