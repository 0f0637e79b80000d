// Turns a scanned event into a record, keeping only what the wanted parts need.
#include "read/kineto/batch.h"
#include "read/dialects.h"

#include "base/memory.h"

static const struct {
    const char *name;
    enum category category;
} category_names[] = {
    {"kernel", CATEGORY_KERNEL},
    {"gpu_memcpy", CATEGORY_COPY},
    {"memcpy", CATEGORY_COPY},
    {"gpu_memset", CATEGORY_MEMSET},
    {"memset", CATEGORY_MEMSET},
    {"gpu_graph", CATEGORY_GRAPH},
    {"cuda_runtime", CATEGORY_CALL},
    {"cuda_driver", CATEGORY_CALL},
    {"runtime", CATEGORY_CALL},
    {"xpu_runtime", CATEGORY_CALL},
    {"xpu_driver", CATEGORY_CALL},
    {"privateuse1_runtime", CATEGORY_CALL},
    {"privateuse1_driver", CATEGORY_CALL},
    {"cpu_op", CATEGORY_OPERATOR},
    {"operator", CATEGORY_OPERATOR},
    {"user_annotation", CATEGORY_ANNOTATION},
    {"python_function", CATEGORY_PYTHON},
    {"cuda_sync", CATEGORY_SYNC},
    {"gpu_user_annotation", CATEGORY_IGNORED},
    {"cuda_event", CATEGORY_IGNORED},
    {"overhead", CATEGORY_OVERHEAD},
    {"cuda_profiler_range", CATEGORY_COUNTERS},
    {"trace", CATEGORY_WINDOW},
};

#define THREAD_FIELDS (BIT(PID) | BIT(TID))
#define STREAM_FIELDS (THREAD_FIELDS | BIT(DEVICE) | BIT(STREAM) | BIT(QUEUE))
#define CONFIG_FIELDS (BIT(GRID) | BIT(BLOCK) | BIT(REGISTERS) | BIT(SHARED))
#define COLLECTIVE_FIELDS                                                                          \
    (BIT(COLLECTIVE) | BIT(GROUP) | BIT(GROUP_RANKS) | BIT(GROUP_SIZE) | BIT(ELEMENTS_IN) |        \
     BIT(ELEMENTS_OUT) | BIT(DTYPE) | BIT(GROUP_SEQUENCE))
#define INPUT_FIELDS                                                                               \
    (BIT(SHAPES) | BIT(OLD_SHAPES) | BIT(TYPES) | BIT(STRIDES) | BIT(VALUES) | BIT(STACK))

struct batch *batch_new(unsigned parts) {
    struct batch *batch = NEW(struct batch, 1);
    batch->parts = parts;
    batch->scanner.isa = best_isa();
    return batch;
}

void batch_reset(struct batch *batch) {
    enum { MOST_KEY_BYTES = 8 << 20 };
    batch->records.count = 0;
    batch->tally = (struct tally){.first_start = INT64_MAX};
    batch->unknown_category = NO_STRING;
    memset(batch->last_pid, 0, sizeof batch->last_pid);
    if (batch->key_bytes > MOST_KEY_BYTES) {
        pool_free(&batch->keys);
        batch->key_bytes = batch->categories.count = batch->meanings.count = 0;
    }
    if (batch->meanings.count == 0) {
        vec_push(&batch->categories, 0);
        vec_push(&batch->meanings, 0);
    }
}

void batch_free(struct batch *batch) {
    vec_free(&batch->records);
    vec_free(&batch->categories);
    vec_free(&batch->meanings);
    pool_free(&batch->keys);
    text_free(&batch->scratch);
    text_free(&batch->mended);
    free(batch);
}

static inline string_id intern(struct batch *batch, const char *bytes, size_t length) {
    enum { OVERHEAD = 40 };
    string_id id = pool_intern(&batch->keys, bytes, length);
    if (UNLIKELY(id == batch->meanings.count)) {
        batch->key_bytes += length + OVERHEAD;
        vec_push(&batch->categories, 0);
        vec_push(&batch->meanings, 0);
    }
    return id;
}

static inline string_id intern_field(struct batch *batch, const struct event *event,
                                     enum field field) {
    struct json_span span = event->fields[field];
    return event->present >> field & 1 ? intern(batch, span.start, (size_t)(span.end - span.start))
                                       : intern(batch, "\"\"", 2);
}

static string_id pack(struct batch *batch, const struct event *event, uint64_t fields,
                      enum purpose purpose) {
    event_pack(event, fields, (char)purpose, &batch->scratch);
    return intern(batch, batch->scratch.bytes, batch->scratch.length);
}

static string_id pack_if_any(struct batch *batch, const struct event *event, uint64_t fields,
                             enum purpose purpose) {
    return event->present & fields ? pack(batch, event, fields, purpose) : NO_STRING;
}

static bool field_starts_with(const struct event *event, enum field field, const char *text) {
    return event->present >> field & 1 && starts_with(event->fields[field].start, text);
}

static enum category category_named(const char *quoted, size_t length) {
    for (size_t i = 0; i < COUNT_OF(category_names); i++)
        if (length == strlen(category_names[i].name) + 2 &&
            strncasecmp(quoted + 1, category_names[i].name, length - 2) == 0)
            return category_names[i].category;
    return CATEGORY_UNKNOWN;
}

static enum category classify(struct batch *batch, const struct event *event) {
    char phase = event->present & BIT(PHASE) ? event->fields[FIELD_PHASE].start[1] : 'X';
    if (phase == 'f' || phase == 's' || phase == 't' || event->present == 0)
        return CATEGORY_IGNORED;
    if (phase == 'M')
        return event->present & BIT(LABEL) ? CATEGORY_LABEL : CATEGORY_IGNORED;
    if (phase == 'i' || phase == 'I')
        return field_starts_with(event, FIELD_NAME, "\"[memory]\"") ? CATEGORY_MEMORY
                                                                    : CATEGORY_IGNORED;
    string_id id = intern_field(batch, event, FIELD_CATEGORY);
    uint8_t *known = &batch->categories.items[id];
    if (UNLIKELY(*known == 0))
        *known = 1 + category_named(pool_string(&batch->keys, id), pool_length(&batch->keys, id));
    enum category category = phase == 'X' ? *known - 1 : CATEGORY_UNKNOWN;
    if (category == CATEGORY_UNKNOWN && batch->tally.unknown++ == 0)
        batch->unknown_category = id;
    if (UNLIKELY(category == CATEGORY_UNKNOWN) && (phase == 'X' || (phase | 0x20) == 'b'))
        batch->tally.like_gpu_work += event->present & (BIT(STREAM) | BIT(QUEUE) | BIT(GRID)) ||
                                      sounds_like_gpu_work(pool_string(&batch->keys, id));
    return category;
}

bool counts_work_items(const struct event *call) {
    return field_starts_with(call, FIELD_NAME, "\"hipExtModuleLaunch") ||
           field_starts_with(call, FIELD_NAME, "\"hipHccModuleLaunch");
}

// ROCm often gives a launch's shape and a copy's size only on the call.
static bool describes_its_work(const struct event *call) {
    return call->present & BIT(NAME) && call->fields[FIELD_NAME].start[1] == 'h' &&
           (call->present & (BIT(GRID) | BIT(SIZE)) || counts_work_items(call));
}

// False if no wanted part needs the event.
static bool fill_record(struct batch *batch, const struct event *event, struct record *record) {
    switch (record->category) {
    case CATEGORY_CALL:
        if (describes_its_work(event)) {
            record->detail = pack(batch, event, CONFIG_FIELDS | BIT(NAME), LAUNCH_PURPOSE);
            record->bytes = event_number(event, FIELD_SIZE, 0);
        } else if (!(batch->parts & PART_CALLS)) {
            return false;
        }
        if (event->present & BIT(KERNEL) && batch->parts & PART_RANGES)
            record->launched = intern_field(batch, event, FIELD_KERNEL);
        record->id = event_number(event, FIELD_CORRELATION, 0);
        record->place = pack(batch, event, THREAD_FIELDS, THREAD_PURPOSE);
        return true;
    case CATEGORY_OPERATOR:
    case CATEGORY_ANNOTATION:
    case CATEGORY_PYTHON:
        if (!(batch->parts & PART_RANGES))
            return false;
        record->id = event_number(event, FIELD_SEQUENCE, 0);
        record->place = pack(batch, event, THREAD_FIELDS, THREAD_PURPOSE);
        if (batch->parts & PART_INPUTS)
            record->detail =
                pack_if_any(batch, event, INPUT_FIELDS | COLLECTIVE_FIELDS, INPUTS_PURPOSE);
        return true;
    case CATEGORY_SYNC:
        if (!(batch->parts & PART_SYNCS))
            return false;
        record->id = event_number(event, FIELD_CORRELATION, 0);
        record->awaited_id = event_number(event, FIELD_WAIT_RECORD, 0);
        record->detail =
            pack(batch, event, STREAM_FIELDS | BIT(NAME) | BIT(SYNC_KIND) | BIT(WAIT_STREAM),
                 SYNC_PURPOSE);
        return true;
    case CATEGORY_COUNTERS:
        record->place = pack(batch, event, STREAM_FIELDS, STREAM_PURPOSE);
        event_other_arguments(event, &batch->scratch);
        record->detail = intern(batch, text_string(&batch->scratch), batch->scratch.length);
        return true;
    case CATEGORY_OVERHEAD:
        return batch->parts & PART_SYNCS;
    case CATEGORY_MEMORY:
        if (!(batch->parts & PART_MEMORY))
            return false;
        record->id = event_number(event, FIELD_ADDRESS, 0);
        record->bytes = event_number(event, FIELD_MEMORY_BYTES, 0);
        record->allocated = event_number(event, FIELD_ALLOCATED, 0);
        record->reserved = event_number(event, FIELD_RESERVED, 0);
        record->place = pack(batch, event, THREAD_FIELDS, THREAD_PURPOSE);
        record->detail =
            pack(batch, event, BIT(PID) | BIT(MEMORY_KIND) | BIT(MEMORY_DEVICE), MEMORY_PURPOSE);
        return true;
    default:
        record->id = event_number(event, FIELD_CORRELATION, 0);
        record->bytes = event_number(event, FIELD_BYTES, 0);
        record->place = pack(batch, event, STREAM_FIELDS | BIT(GRAPH), STREAM_PURPOSE);
        record->detail = pack_if_any(batch, event, CONFIG_FIELDS | COLLECTIVE_FIELDS, WORK_PURPOSE);
        return true;
    }
}

// Which process a file holds must not depend on the parts that are read.
static void add_process(struct batch *batch, const struct event *event, enum category category) {
    __typeof__(*batch->last_pid) *last = &batch->last_pid[category == CATEGORY_CALL];
    struct json_span pid = event->fields[FIELD_PID];
    size_t length = event->present & BIT(PID) ? (size_t)(pid.end - pid.start) : 0;
    if (length == 0 || (length == last->length && memcmp(last->text, pid.start, length) == 0))
        return;
    last->length = length <= sizeof last->text ? length : 0;
    memcpy(last->text, pid.start, last->length);
    vec_push(&batch->records,
             (struct record){.id = category,
                             .category = CATEGORY_PROCESS,
                             .detail = pack(batch, event, BIT(PID), PROCESS_PURPOSE)});
}

// Only a merged trace, whose pids have labels, can hold several windows of one process.
static void add_window(struct batch *batch, const struct event *event, struct record record) {
    if (!is_usable_time(record.start, record.duration) ||
        !field_starts_with(event, FIELD_PID, "\"[") ||
        !field_starts_with(event, FIELD_NAME, "\"PyTorch Profiler"))
        return;
    record.detail = pack(batch, event, BIT(PID), PROCESS_PURPOSE);
    vec_push(&batch->records, record);
}

void batch_add(struct batch *batch, const struct event *event) {
    enum { MICROSECONDS = 3 };
    enum category category = classify(batch, event);
    if (category <= CATEGORY_IGNORED)
        return;
    struct record record = {.category = category};
    if (category == CATEGORY_LABEL) {
        record.detail = pack(batch, event, THREAD_FIELDS | BIT(NAME) | BIT(LABEL), LABEL_PURPOSE);
        vec_push(&batch->records, record);
        return;
    }
    record.start = event_number(event, FIELD_START, MICROSECONDS);
    if (category != CATEGORY_MEMORY)
        record.duration = event_number(event, FIELD_DURATION, MICROSECONDS);
    if (UNLIKELY(category == CATEGORY_WINDOW)) {
        add_window(batch, event, record);
        return;
    }
    if (UNLIKELY(!is_usable_time(record.start, record.duration))) {
        batch->tally.untimed[category]++;
        return;
    }
    if (UNLIKELY(record.start == 0 && record.duration == 0))
        batch->tally.at_zero[category]++;
    else if (category != CATEGORY_OVERHEAD)
        batch->tally.first_start = min_i64(batch->tally.first_start, record.start);
    if (fill_record(batch, event, &record)) {
        record.name = intern_field(batch, event, FIELD_NAME);
        if (UNLIKELY(batch->parts & PART_ARGUMENTS) && category <= CATEGORY_PYTHON &&
            (category != CATEGORY_CALL || batch->parts & PART_CALLS)) {
            event_other_arguments(event, &batch->scratch);
            record.arguments = batch->scratch.length
                                   ? intern(batch, batch->scratch.bytes, batch->scratch.length)
                                   : NO_STRING;
        }
        vec_push(&batch->records, record);
    } else if (category <= CATEGORY_PYTHON) {
        add_process(batch, event, category);
    }
}
