// Reads the log of gpuscope's own CUPTI recorder.
#include "base/number.h"
#include "read/cupti/reader.h"

// The least size of each record, and the part of a profile that it belongs to.
static const struct {
    size_t size;
    unsigned part;
} types[CUPTI_RECORD_TYPES] = {
    [CUPTI_PROCESS] = {sizeof(struct cupti_process)},
    [CUPTI_DEVICE] = {sizeof(struct cupti_device)},
    [CUPTI_KERNEL] = {sizeof(struct cupti_kernel)},
    [CUPTI_COPY] = {sizeof(struct cupti_transfer)},
    [CUPTI_MEMSET] = {sizeof(struct cupti_transfer)},
    [CUPTI_RUNTIME_CALL] = {sizeof(struct cupti_call), PART_CALLS},
    [CUPTI_DRIVER_CALL] = {sizeof(struct cupti_call), PART_CALLS},
    [CUPTI_SYNC] = {sizeof(struct cupti_sync), PART_SYNCS},
    [CUPTI_EVENT] = {sizeof(struct cupti_sync), PART_SYNCS},
    [CUPTI_ALLOCATION] = {sizeof(struct cupti_allocation), PART_MEMORY},
    [CUPTI_OVERHEAD] = {sizeof(struct cupti_call), PART_SYNCS},
    [CUPTI_PUSH... CUPTI_END] = {sizeof(struct cupti_range), PART_RANGES},
};

static void reader_free(struct cupti_reader *reader) {
    struct map *maps[] = {&reader->streams,    &reader->device_of_context, &reader->threads,
                          &reader->call_names, &reader->known_inputs,      &reader->innermost,
                          &reader->started};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    vec_free(&reader->devices);
    vec_free(&reader->syncs);
    vec_free(&reader->events);
    vec_free(&reader->driver_calls);
    vec_free(&reader->overheads);
    vec_free(&reader->outer);
    recorder_log_free(&reader->log);
}

bool cupti_is_timed(struct cupti_reader *reader, int64_t start, int64_t end) {
    bool is_timed = start > 0 && end >= start && is_usable_time(start, end - start);
    reader->untimed += !is_timed;
    return is_timed;
}

static void add_wanted(struct cupti_reader *reader, int type, const void *record) {
    switch (type) {
    case CUPTI_PROCESS:
        reader->process = *(const struct cupti_process *)record;
        break;
    case CUPTI_DEVICE:
        vec_push(&reader->devices, *(const struct cupti_device *)record);
        break;
    case CUPTI_KERNEL:
        cupti_add_kernel(reader, record);
        break;
    case CUPTI_COPY:
    case CUPTI_MEMSET:
        cupti_add_transfer(reader, record);
        break;
    case CUPTI_RUNTIME_CALL:
    case CUPTI_DRIVER_CALL:
        cupti_add_call(reader, record);
        break;
    case CUPTI_SYNC:
        vec_push(&reader->syncs, *(const struct cupti_sync *)record);
        break;
    case CUPTI_EVENT:
        vec_push(&reader->events, *(const struct cupti_sync *)record);
        break;
    case CUPTI_ALLOCATION:
        cupti_add_allocation(reader, record);
        break;
    case CUPTI_OVERHEAD:
        vec_push(&reader->overheads, *(const struct cupti_call *)record);
        break;
    default:
        cupti_add_range(reader, record);
    }
}

static bool add_record(void *context, const struct log_record *record) {
    struct cupti_reader *reader = context;
    int type = record->type;
    if (type >= CUPTI_RECORD_TYPES || !types[type].size || record->size < types[type].size)
        return false;
    if (!(types[type].part & ~reader->parts))
        add_wanted(reader, type, record);
    return true;
}

static void describe_process(struct cupti_reader *reader) {
    struct profile *profile = reader->profile;
    const struct cupti_process *process = &reader->process;
    OWNED char *tool = format_string("gpuscope with CUPTI version %u", process->cupti_version);
    if (process->cupti_version)
        profile->sources.tool[0] = profile_string(profile, tool);
    profile->sources.ids_are_per_process[0] = true;
    profile->sources.host[0] = known_amount(process->host >> 1); // as source_set_host has it
    profile->sources.recording[0] = known_amount((uint64_t)process->recording);
    if (process->rank >= 0 && process->rank < process->world_size) {
        profile->processes.stated_rank[reader->log.process] = process->rank;
        profile->sources.world_size[0] = process->world_size;
    }
}

static void count_losses(struct cupti_reader *reader) {
    struct profile *profile = reader->profile;
    const struct cupti_process *process = &reader->process;
    int64_t dropped = max_i64(known_amount(process->dropped), 0);
    int64_t buffers = *process->trouble ? 0 : max_i64(known_amount(process->buffers_out), 0);
    profile_untimed(profile, 0, reader->untimed);
    profile_loss(profile, LOSS_DAMAGE, 0, "stood_down", *process->trouble != '\0',
                 "the recorder stood down, and the program ran on: %.*s",
                 (int)sizeof process->trouble, process->trouble);
    profile_loss(profile, LOSS_DAMAGE, 0, "dropped_records", dropped,
                 "CUPTI dropped at least %s %s, so time shown as idle may have been busy",
                 show_count(dropped).text, plural(dropped, "record", "records"));
    profile_loss(profile, LOSS_DAMAGE, 0, "unfinished", buffers,
                 "CUPTI still had %s %s of records when the log ended, as after a kill or _exit, "
                 "so the last moments are missing",
                 show_count(buffers).text, plural(buffers, "buffer", "buffers"));
}

static bool recognize(struct input *input) {
    return input_starts_with(input, CUPTI_LOG_MAGIC, strlen(CUPTI_LOG_MAGIC));
}

static bool read_log(struct input *input, const struct read_options *options,
                     struct profile *profile, struct error *error) {
    SCOPED(reader_free)
    struct cupti_reader reader = {profile, options->parts, {{.profile = profile}}};
    if (!recorder_log_read(&reader.log, input, "gpuscope", add_record, &reader, error))
        return false;
    describe_process(&reader);
    cupti_finish_work(&reader);
    cupti_finish_host(&reader);
    count_losses(&reader);
    return true;
}

const struct format cupti_log_format = {"CUPTI log", recognize, read_log};
