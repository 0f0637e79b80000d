// Trace Event JSON with PyTorch's categories and arguments, which Perfetto, chrome://tracing and
// our own reader all understand.
#include "base/json_text.h"
#include "base/number.h"
#include "catalog/api_calls.h"
#include "store/chrome_plan.h"
#include "store/export.h"
#include "store/trace_writer.h"

#define SLICE(category) "\"ph\":\"X\",\"cat\":\"" category "\""

struct exporter {
    const struct selection *selection;
    const struct profile *profile;
    struct chrome_plan plan;
    struct trace_writer writer;
    struct text name;
    int64_t first_time, last_time; // of the work, on the export's clock
    int64_t largest_offset;        // of a device's clock
    size_t next_cut;
};

static struct track thread_track(const struct exporter *job, row_id thread) {
    return (struct track){job->plan.pid[job->profile->threads.process[thread]],
                          job->plan.tid[thread]};
}

static int64_t shifted(const struct exporter *job, row_id source, int64_t time) {
    int64_t shift = job->plan.shift[source];
    return shift == UNKNOWN ? time : (int64_t)((uint64_t)time + (uint64_t)shift);
}

static int64_t host_time(const struct exporter *job, row_id thread, int64_t time) {
    return shifted(job, job->profile->processes.source[job->profile->threads.process[thread]],
                   time);
}

// Valid until the next call.
static const char *quoted(struct exporter *job, const char *prefix, const char *name) {
    OWNED char *whole = format_string("%s%s", prefix, name ? name : "");
    text_truncate(&job->name, 0);
    add_json_string(&job->name, whole);
    return job->name.bytes;
}

static void write_header(struct exporter *job) {
    const struct devices *devices = &job->profile->devices;
    struct text *out = &job->writer.pending;
    int64_t rank = UNKNOWN;
    bool has_one_rank = true, is_first = true;
    text_add(out, "{\"schemaVersion\":1,\"displayTimeUnit\":\"ns\",\n\"deviceProperties\":[");
    for (row_id row = 0; row < devices->count; row++) {
        if (job->plan.number[row] == UNKNOWN)
            continue;
        const struct {
            const char *key;
            int64_t value;
        } limits[] = {{"numSms", devices->multiprocessors[row]},
                      {"warpSize", devices->warp_size[row]},
                      {"maxThreadsPerMultiprocessor", devices->max_threads[row]},
                      {"regsPerMultiprocessor", devices->registers[row]},
                      {"sharedMemPerMultiprocessor", devices->shared_bytes[row]},
                      {"sharedMemPerBlockOptin", devices->max_block_shared_bytes[row]},
                      {"totalGlobalMem", devices->memory_bytes[row]}};
        text_format(out, "%s\n{\"id\":%lld", is_first ? "" : ",", (long long)job->plan.number[row]);
        if (devices->name[row])
            text_format(out, ",\"name\":%s", quoted_string(&job->writer, devices->name[row]));
        const char *architecture = text_of(job->profile, devices->architecture[row]);
        long version = architecture && starts_with(architecture, "sm_")
                           ? strtol(architecture + strlen("sm_"), NULL, 10)
                           : 0;
        if (version > 0)
            text_format(out, ",\"computeMajor\":%ld,\"computeMinor\":%ld", version / 10,
                        version % 10);
        for (size_t i = 0; i < COUNT_OF(limits); i++)
            if (limits[i].value != UNKNOWN)
                text_format(out, ",\"%s\":%lld", limits[i].key, (long long)limits[i].value);
        text_add(out, "}");
        has_one_rank &= is_first || rank == devices->rank[row];
        rank = devices->rank[row];
        is_first = false;
    }
    text_add(out, "],\n");
    if (has_one_rank && rank != UNKNOWN)
        text_format(out, "\"distributedInfo\":{\"rank\":%lld},\n", (long long)rank);
    if (job->plan.base_time != UNKNOWN)
        text_format(out, "\"baseTimeNanoseconds\":%lld,\n", (long long)job->plan.base_time);
    text_add(out, "\"traceEvents\":[");
}

static void write_label(struct exporter *job, bool of_thread, struct track track, const char *label,
                        int64_t position) {
    struct trace_writer *writer = &job->writer;
    if (label) {
        event_begin(writer, "\"ph\":\"M\"", of_thread ? "\"thread_name\"" : "\"process_name\"",
                    track, 0);
        argument_text(writer, "name", label);
        event_end(writer);
    }
    event_begin(writer, "\"ph\":\"M\"",
                of_thread ? "\"thread_sort_index\"" : "\"process_sort_index\"", track, 0);
    argument_int(writer, "sort_index", position);
    event_end(writer);
}

static void write_host_labels(struct exporter *job) {
    const struct profile *profile = job->profile;
    for (row_id row = 0; row < profile->processes.count; row++) {
        const char *name = text_of(profile, profile->processes.name[row]);
        SCOPED(text_free) struct text label = {0};
        text_add(&label, name ? name : "host");
        if (profile->processes.rank[row] != UNKNOWN)
            text_format(&label, ", rank %lld", (long long)profile->processes.rank[row]);
        if (job->plan.pid[row] != UNKNOWN)
            write_label(job, false, (struct track){job->plan.pid[row]}, label.bytes, 2 * row);
    }
    for (row_id row = 0; row < profile->threads.count; row++)
        if (job->plan.has_thread[row])
            write_label(job, true, thread_track(job, row),
                        text_of(profile, profile->threads.name[row]), row);
}

// Each GPU stands below its process.
static void write_device_labels(struct exporter *job) {
    const struct profile *profile = job->profile;
    const struct devices *devices = &profile->devices;
    for (row_id row = 0; row < devices->count; row++) {
        SCOPED(text_free) struct text label = {0};
        text_add(&label, "GPU");
        if (devices->number[row] != UNKNOWN)
            text_format(&label, " %lld", (long long)devices->number[row]);
        if (devices->name[row])
            text_format(&label, " (%s)", text_of(profile, devices->name[row]));
        if (devices->rank[row] != UNKNOWN)
            text_format(&label, ", rank %lld", (long long)devices->rank[row]);
        if (job->plan.number[row] != UNKNOWN)
            write_label(job, false, (struct track){device_pid(row)}, label.bytes,
                        2 * (int64_t)devices->process[row] + 1);
    }
    VEC_EACH(lane, &job->plan.lanes) {
        SCOPED(text_free) struct text label = {0};
        text_add(&label, "stream");
        if (profile->streams.number[lane->stream] != UNKNOWN)
            text_format(&label, " %lld", (long long)profile->streams.number[lane->stream]);
        if (lane->position > 0)
            text_format(&label, ", lane %zu", lane->position + 1);
        struct track track = {device_pid(profile->streams.device[lane->stream]), lane->tid};
        write_label(job, true, track, label.bytes,
                    (int64_t)lane->stream * 100 + (int64_t)min_size(lane->position, 99));
    }
}

static void add_collective(struct exporter *job, row_id row) {
    const struct collectives *set = &job->profile->collectives;
    if (row == NO_ROW)
        return;
    argument_string(&job->writer, "Collective name", set->name[row]);
    argument_string(&job->writer, "Process Group Name", set->group[row]);
    argument_string(&job->writer, "Process Group Ranks", set->group_ranks[row]);
    argument_int(&job->writer, "Group size", set->group_size[row]);
    argument_int(&job->writer, "In msg nelems", set->elements_in[row]);
    argument_int(&job->writer, "Out msg nelems", set->elements_out[row]);
    argument_string(&job->writer, "dtype", set->type[row]);
}

static void write_slice(struct exporter *job, row_id row, int64_t start, int64_t end) {
    static const char *const kinds[] = {[RANGE_OPERATOR] = SLICE("cpu_op"),
                                        [RANGE_MODULE] = SLICE("python_function"),
                                        [RANGE_FRAME] = SLICE("python_function"),
                                        [RANGE_REGION] = SLICE("user_annotation"),
                                        [RANGE_STEP] = SLICE("user_annotation")};
    const struct ranges *ranges = &job->profile->ranges;
    const struct inputs *inputs = &job->profile->inputs;
    struct trace_writer *writer = &job->writer;
    const char *name = ranges->kind[row] == RANGE_MODULE
                           ? quoted(job, "nn.Module: ", range_name(job->profile, row))
                           : quoted_string(writer, ranges->name[row]);
    event_begin(writer, kinds[ranges->kind[row]], name, thread_track(job, ranges->thread[row]),
                host_time(job, ranges->thread[row], start));
    event_duration(writer, end - start);
    argument_int(writer, "Sequence number", rare_at(ranges->sequence, row));
    row_id given = rare_at(ranges->inputs, row);
    if (given != NO_ROW) {
        argument_array(writer, "Input Dims", inputs->shapes[given]);
        argument_array(writer, "Input type", inputs->types[given]);
        argument_array(writer, "Input Strides", inputs->strides[given]);
        argument_array(writer, "Concrete Inputs", inputs->values[given]);
        argument_string(writer, "Call stack", inputs->stack[given]);
        add_collective(job, inputs->collective[given]);
    }
    event_end(writer);
}

// For rows in rising order.
static void write_range(struct exporter *job, row_id row) {
    int64_t start = job->profile->ranges.start[row];
    for (; job->next_cut < job->plan.cuts.count; job->next_cut++) {
        struct frame_cut cut = job->plan.cuts.items[job->next_cut];
        if (cut.frame > row)
            break;
        if (cut.frame == row && cut.time > start) {
            write_slice(job, row, start, cut.time);
            start = cut.time;
        }
    }
    write_slice(job, row, start, job->profile->ranges.end[row]);
}

// Recorded ids repeat between processes, so the export counts its own.
static int64_t correlation_of(const struct exporter *job, row_id call) {
    return call != NO_ROW && job->plan.has_call[call] ? (int64_t)call + 1 : UNKNOWN;
}

static void write_call(struct exporter *job, row_id row) {
    const struct calls *calls = &job->profile->calls;
    event_begin(&job->writer, SLICE("cuda_runtime"), quoted_string(&job->writer, calls->name[row]),
                thread_track(job, calls->thread[row]),
                host_time(job, calls->thread[row], calls->start[row]));
    event_duration(&job->writer, calls->end[row] - calls->start[row]);
    argument_int(&job->writer, "correlation", correlation_of(job, row));
    event_end(&job->writer);
}

static void write_allocation(struct exporter *job, row_id row) {
    const struct allocations *events = &job->profile->allocations;
    struct trace_writer *writer = &job->writer;
    row_id thread = events->thread[row], device = events->device[row];
    event_begin(writer, "\"ph\":\"i\",\"s\":\"t\",\"cat\":\"cpu_instant_event\"", "\"[memory]\"",
                thread_track(job, thread), host_time(job, thread, events->time[row]));
    argument_int(writer, "Device Type", device != NO_ROW);
    argument_int(writer, "Device Id", device == NO_ROW ? -1 : job->plan.number[device]);
    argument_int(writer, "Addr", events->address[row]);
    argument_int(writer, "Bytes", events->bytes[row]);
    argument_int(writer, "Total Allocated", events->total_allocated[row]);
    argument_int(writer, "Total Reserved", events->total_reserved[row]);
    event_end(writer);
}

// Readers find a copy's direction and its kind of memory in its name.
static const char *work_name(struct exporter *job, row_id row) {
    static const char *const memories[] = {[HOST_MEMORY_UNKNOWN] = "",
                                           [HOST_MEMORY_PAGEABLE] = "Pageable",
                                           [HOST_MEMORY_PINNED] = "Pinned",
                                           [HOST_MEMORY_FAULTED] = "Faulted"};
    const struct profile *profile = job->profile;
    const struct work *work = &profile->work;
    if (work->kernel[row] != NO_ROW)
        return quoted_string(&job->writer, profile->kernels.name[work->kernel[row]]);
    const char *name = text_of(profile, work->name[row]),
               *memory = memories[work->host_memory[row]];
    const char *direction = transfer_kind_name(profile, row);
    if (work->kind[row] != WORK_COPY || work->direction[row] == COPY_OTHER ||
        (name && strstr(name, direction) && strstr(name, memory)))
        return quoted_string(&job->writer, work->name[row]);
    OWNED char *kind = format_string(*memory ? "%s (%s)" : "%s%s", direction, memory);
    return quoted(job, "Memcpy ", kind);
}

static void write_arrow(struct exporter *job, row_id row, struct track track, int64_t start) {
    const struct calls *calls = &job->profile->calls;
    row_id call = job->profile->work.call[row], thread = calls->thread[call];
    event_begin(&job->writer, "\"ph\":\"s\",\"cat\":\"ac2g\"", "\"ac2g\"",
                thread_track(job, thread), host_time(job, thread, calls->start[call]));
    event_id(&job->writer, (int64_t)row + 1);
    event_end(&job->writer);
    event_begin(&job->writer, "\"ph\":\"f\",\"bp\":\"e\",\"cat\":\"ac2g\"", "\"ac2g\"", track,
                start);
    event_id(&job->writer, (int64_t)row + 1);
    event_end(&job->writer);
}

// As in PyTorch's traces, the grid of a few HIP calls counts work-items, like their arguments.
static struct config config_as_launched(const struct profile *profile, row_id work) {
    struct config config = config_at(profile, profile->work.config[work]);
    row_id call = profile->work.call[work];
    const char *name = call == NO_ROW ? NULL : text_of(profile, profile->calls.name[call]);
    if (!name || !grid_counts_work_items(name))
        return config;
    if (config_threads_per_block(&config) == UNKNOWN ||
        __builtin_mul_overflow(config.grid_x, config.block_x, &config.grid_x) ||
        __builtin_mul_overflow(config.grid_y, config.block_y, &config.grid_y) ||
        __builtin_mul_overflow(config.grid_z, config.block_z, &config.grid_z))
        config.grid_x = UNKNOWN;
    return config;
}

static void write_work(struct exporter *job, row_id row, const struct lane *lane) {
    static const char *const kinds[] = {[WORK_KERNEL] = SLICE("kernel"),
                                        [WORK_COPY] = SLICE("gpu_memcpy"),
                                        [WORK_MEMSET] = SLICE("gpu_memset"),
                                        [WORK_GRAPH] = SLICE("gpu_graph")};
    const struct profile *profile = job->profile;
    const struct work *work = &profile->work;
    struct trace_writer *writer = &job->writer;
    row_id device = work_device(profile, row);
    struct track track = {device_pid(device), lane->tid};
    struct config config = config_as_launched(profile, row);
    // Viewers drop an arrow that points back in time.
    int64_t offset = max_i64(profile->devices.clock_offset[device], 0);
    int64_t start =
        shifted(job, profile->devices.source[device], add_capped(work->start[row], offset));
    job->largest_offset = max_i64(job->largest_offset, offset);
    job->first_time = min_i64(job->first_time, start);
    job->last_time = max_i64(job->last_time, add_capped(start, work_duration(profile, row)));
    event_begin(writer, kinds[work->kind[row]], work_name(job, row), track, start);
    event_duration(writer, work_duration(profile, row));
    argument_int(writer, "device", job->plan.number[device]);
    argument_int(writer, "stream", profile->streams.number[lane->stream]);
    bool lacks_call = work->call[row] == NO_ROW && work->correlation[row] > 0;
    argument_int(writer, "correlation",
                 lacks_call ? add_capped(work->correlation[row], job->profile->calls.count)
                            : correlation_of(job, work->call[row]));
    argument_int(writer, "graph id", rare_at(work->graph, row));
    argument_triple(writer, "grid", config.grid_x, config.grid_y, config.grid_z);
    argument_triple(writer, "block", config.block_x, config.block_y, config.block_z);
    argument_int(writer, "registers per thread", config.registers);
    argument_int(writer, "shared memory", config.shared_bytes);
    argument_int(writer, "bytes", work->bytes[row]);
    argument_int(writer, "launches", rare_at(work->repeats, row));
    add_collective(job, rare_at(work->collective, row));
    event_end(writer);
    if (work->call[row] != NO_ROW)
        write_arrow(job, row, track, start);
}

// Telemetry within the exported work, as counter tracks.
static void write_telemetry(struct exporter *job) {
    const struct telemetry *samples = &job->profile->telemetry;
    struct track track = {device_pid(job->profile->devices.count)};
    int64_t events_before = job->writer.events;
    for (row_id row = 0; row < samples->count; row++) {
        int64_t time = shifted(job, samples->source[row], samples->time[row]);
        if (job->plan.shift[samples->source[row]] == UNKNOWN || time < job->first_time ||
            time > job->last_time)
            continue;
        event_begin(&job->writer, "\"ph\":\"C\",\"cat\":\"telemetry\"",
                    quoted_string(&job->writer, samples->gpu[row]), track, time);
        argument_real(&job->writer, "util_pct", samples->util_pct[row]);
        argument_int(&job->writer, "memory_used_bytes", samples->memory_used_bytes[row]);
        argument_real(&job->writer, "temperature_c", samples->temperature_c[row]);
        argument_real(&job->writer, "power_w", samples->power_w[row]);
        argument_real(&job->writer, "clock_mhz", samples->clock_mhz[row]);
        event_end(&job->writer);
    }
    if (job->writer.events > events_before)
        write_label(job, false, track, "telemetry", 2 * (int64_t)job->profile->processes.count);
}

static void add_caveats(const struct exporter *job, struct result *result) {
    enum timing timing = profile_timing(job->profile);
    if (timing == TIMING_DURATIONS)
        result_note(result, "The capture has no start times, so its launches are laid end to end: "
                            "lengths and order are real, and positions are not.");
    if (timing == TIMING_TOTALS)
        result_note(result, "The capture holds only totals, so a slice stands for all the launches "
                            "that its argument `launches` counts, and positions are not real.");
    if (job->largest_offset > 0)
        result_note(result,
                    "GPU work is moved later by one offset per device, of up to %s, so that "
                    "none starts before its launch call.",
                    show_duration(job->largest_offset).text);
    if (job->plan.renumbers_devices)
        result_note(result, "Several ranks give their GPU the same number, so the argument "
                            "`device` counts through the file; the tracks show the recorded ones.");
}

int64_t export_chrome(FILE *out, const struct selection *selection, struct result *result) {
    const struct profile *profile = selection->profile;
    struct exporter job = {selection, profile, .first_time = INT64_MAX};
    chrome_plan_make(&job.plan, selection);
    trace_writer_start(&job.writer, out, profile);
    write_header(&job);
    write_host_labels(&job);
    write_device_labels(&job);
    for (row_id row = 0; row < profile->ranges.count && !ferror(out); row++)
        if (job.plan.has_range[row])
            write_range(&job, row);
    for (row_id row = 0; row < profile->calls.count && !ferror(out); row++)
        if (job.plan.has_call[row])
            write_call(&job, row);
    for (row_id row = 0; row < profile->allocations.count && !ferror(out); row++)
        if (job.plan.has_allocation[row])
            write_allocation(&job, row);
    FOR_EACH_SELECTED(row, selection)
        write_work(&job, row, &job.plan.lanes.items[job.plan.lane_of[row_index]]);
    write_telemetry(&job);
    text_add(&job.writer.pending, "\n]}\n");
    add_caveats(&job, result);
    trace_writer_finish(&job.writer);
    chrome_plan_free(&job.plan);
    text_free(&job.name);
    return job.writer.events;
}
