// What an event's names and arguments mean. Each distinct combination comes here only once.
#include <ctype.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/sort.h"
#include "read/kineto/builder.h"
#include "read/spellings.h"

// Windows builds escape nothing, so "lib\torch\nn\x.py(4): f" can be valid JSON by accident.
static bool is_windows_frame(struct json_span span) {
    size_t length = (size_t)(span.end - span.start);
    const char *suffix = memmem(span.start, length, ".py(", 4);
    size_t path = suffix ? (size_t)(suffix - span.start) : 0;
    return memchr(span.start, '\\', path) && !memmem(span.start, length, "\\\\", 2) &&
           !memmem(span.start, length, "\\u", 2) && !memmem(span.start, length, "\\/", 2) &&
           !memmem(span.start, length, "\\\"", 2);
}

// A string's content, or any other value as minified JSON. Valid until the next call.
static const char *span_text(struct builder *builder, struct json_span span) {
    struct text *text = &builder->scratch;
    text->length = 0;
    if (*span.start != '"')
        json_add_minified(text, span);
    else if (is_windows_frame(span))
        text_append(text, span.start + 1, (size_t)(span.end - span.start - 2));
    else
        json_add_unescaped(text, span);
    return text->bytes;
}

static const char *field_text(struct builder *builder, const struct event *event,
                              enum field field) {
    return event->present >> field & 1 ? span_text(builder, event->fields[field]) : "";
}

static string_id field_string(struct builder *builder, const struct event *event,
                              enum field field) {
    const char *text = field_text(builder, event, field);
    return *text && !equals(text, "null") ? profile_string(builder->profile, text) : NO_STRING;
}

// The length of "[TP01-DP00]" in "[TP01-DP00] 700", or 0.
static size_t label_length(const char *pid) {
    const char *end = *pid == '[' ? strstr(pid, "] ") : NULL;
    return end ? (size_t)(end + 1 - pid) : 0;
}

// For a pid or tid, which may be any text. All pids with one label are one process.
static int64_t identity(struct builder *builder, const struct event *event, enum field field) {
    int64_t number = event_number(event, field, 0);
    const char *text = field_text(builder, event, field);
    if (number >= LOWEST_REAL_ID || !*text)
        return number;
    size_t length = field == FIELD_PID && label_length(text) ? label_length(text) : strlen(text);
    return LOWEST_REAL_ID - 1 - (int64_t)(hash_bytes(text, length) >> 4);
}

static int64_t number_after(const char *label, const char *word) {
    const char *at = strstr(label, word);
    int64_t number;
    at = at ? at + strcspn(at, "0123456789") : NULL;
    return at && parse_scaled(at, at + strspn(at, "0123456789"), 0, &number) ? number : UNKNOWN;
}

// NULL unless the event's pid has a label.
static struct merged_rank *merged_rank_of(struct builder *builder, const struct event *event) {
    struct profile *profile = builder->profile;
    size_t length = label_length(field_text(builder, event, FIELD_PID));
    if (length == 0)
        return NULL;
    row_id process = registry_process(&builder->registry, identity(builder, event, FIELD_PID));
    size_t index = PARTITION_POINT(i, 0, builder->merged_ranks.count,
                                   builder->merged_ranks.items[i].process < process);
    if (index == builder->merged_ranks.count) {
        profile->processes.name[process] = profile_bytes(profile, builder->scratch.bytes, length);
        const char *label = text_of(profile, profile->processes.name[process]);
        vec_push(&builder->merged_ranks,
                 (struct merged_rank){process,
                                      UNKNOWN,
                                      {number_after(label, "PP"), number_after(label, "["),
                                       number_after(label, "DP")}});
    }
    return &builder->merged_ranks.items[index];
}

// 7 from 7, "7", "stream 7" and "0x7".
static int64_t trailing_number(struct builder *builder, const struct event *event,
                               enum field field) {
    int64_t number = event_number(event, field, 0);
    const char *text = field_text(builder, event, field), *end = text + strlen(text);
    if (number != UNKNOWN)
        return number;
    if (starts_with(text, "0x"))
        return (int64_t)(strtoull(text, NULL, 16) & INT64_MAX);
    while (end > text && end[-1] == ' ')
        end--;
    const char *start = end;
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    return parse_scaled(start, end, 0, &number) ? number : UNKNOWN;
}

static row_id decode_process(struct builder *builder, const struct event *event) {
    struct merged_rank *rank = merged_rank_of(builder, event);
    int64_t pid =
        rank ? trailing_number(builder, event, FIELD_PID) : identity(builder, event, FIELD_PID);
    if (rank) {
        rank->pid = max_i64(rank->pid, pid);
        return rank->process;
    }
    row_id process = registry_process(&builder->registry, pid);
    if (pid < LOWEST_REAL_ID)
        builder->profile->processes.name[process] = field_string(builder, event, FIELD_PID);
    return process;
}

static row_id device_numbered(struct builder *builder, const struct event *event, int64_t number) {
    const struct merged_rank *rank = merged_rank_of(builder, event);
    return registry_device(&builder->registry, rank ? rank->process : NO_ROW, number);
}

static row_id decode_thread(struct builder *builder, const struct event *event) {
    struct profile *profile = builder->profile;
    int64_t tid = identity(builder, event, FIELD_TID);
    row_id thread = registry_thread(&builder->registry, decode_process(builder, event), tid);
    if (tid < LOWEST_REAL_ID)
        profile->threads.name[thread] = field_string(builder, event, FIELD_TID);
    return thread;
}

static row_id decode_device(struct builder *builder, const struct event *event) {
    int64_t number = trailing_number(builder, event, FIELD_DEVICE);
    if (number == UNKNOWN)
        number = trailing_number(builder, event, FIELD_PID);
    return device_numbered(builder, event, number);
}

static int64_t stream_number(struct builder *builder, const struct event *event) {
    int64_t number = trailing_number(builder, event, FIELD_STREAM);
    if (number == UNKNOWN)
        number = trailing_number(builder, event, FIELD_QUEUE);
    return number == UNKNOWN ? trailing_number(builder, event, FIELD_TID) : number;
}

// From [4,2,1], or from Intel's "{ 4, 2, 1 }".
static void decode_dimensions(const char *text, int64_t *x, int64_t *y, int64_t *z) {
    read_dimensions(text, text + strlen(text), x, y, z);
}

static int64_t amount(const struct event *event, enum field field) {
    int64_t number = event_number(event, field, 0);
    return number < 0 ? UNKNOWN : number;
}

static row_id decode_config(struct builder *builder, const struct event *event) {
    struct config config = config_at(builder->profile, NO_ROW);
    decode_dimensions(field_text(builder, event, FIELD_GRID), &config.grid_x, &config.grid_y,
                      &config.grid_z);
    decode_dimensions(field_text(builder, event, FIELD_BLOCK), &config.block_x, &config.block_y,
                      &config.block_z);
    config.registers = amount(event, FIELD_REGISTERS);
    config.shared_bytes = amount(event, FIELD_SHARED);
    return profile_config(builder->profile, &config);
}

static row_id decode_collective(struct builder *builder, const struct event *event) {
    struct collectives *set = &builder->profile->collectives;
    if (!(event->present & BIT(COLLECTIVE)))
        return NO_ROW;
    const int64_t values[] = {field_string(builder, event, FIELD_COLLECTIVE),
                              field_string(builder, event, FIELD_GROUP),
                              field_string(builder, event, FIELD_GROUP_RANKS),
                              field_string(builder, event, FIELD_DTYPE),
                              amount(event, FIELD_GROUP_SIZE),
                              amount(event, FIELD_ELEMENTS_IN),
                              amount(event, FIELD_ELEMENTS_OUT),
                              amount(event, FIELD_GROUP_SEQUENCE)};
    row_id row = pool_intern(&builder->collective_keys, values, sizeof values) - 1;
    if (row == set->count) {
        add_row(builder->profile, collectives);
        set->name[row] = (string_id)values[0];
        set->group[row] = (string_id)values[1];
        set->group_ranks[row] = (string_id)values[2];
        set->type[row] = (string_id)values[3];
        set->group_size[row] = values[4];
        set->elements_in[row] = values[5];
        set->elements_out[row] = values[6];
        set->sequence[row] = values[7];
    }
    return row;
}

// Tools that rewrite a trace may quote the sizes, or the whole array.
static string_id field_sizes(struct builder *builder, const struct event *event, enum field field) {
    const char *text = field_text(builder, event, field);
    if (*text != '[' || text[strspn(text, "[],\"0123456789- ")] || strstr(text, "\"\""))
        return field_string(builder, event, field);
    char *bytes = builder->scratch.bytes;
    size_t length = 0;
    for (; *text; text++)
        if (*text != '"' && *text != ' ')
            bytes[length++] = *text;
    return profile_bytes(builder->profile, bytes, length);
}

static row_id decode_inputs(struct builder *builder, const struct event *event) {
    struct inputs *set = &builder->profile->inputs;
    enum field shapes = event->present & BIT(SHAPES) ? FIELD_SHAPES : FIELD_OLD_SHAPES;
    const uint32_t values[] = {
        field_sizes(builder, event, shapes),        field_string(builder, event, FIELD_TYPES),
        field_sizes(builder, event, FIELD_STRIDES), field_string(builder, event, FIELD_VALUES),
        field_string(builder, event, FIELD_STACK),  decode_collective(builder, event)};
    row_id row = pool_intern(&builder->input_keys, values, sizeof values) - 1;
    if (row == set->count) {
        add_row(builder->profile, inputs);
        set->shapes[row] = values[0];
        set->types[row] = values[1];
        set->strides[row] = values[2];
        set->values[row] = values[3];
        set->stack[row] = values[4];
        set->collective[row] = values[5];
    }
    return row;
}

// CUPTI writes -1, as a signed or an unsigned number, where there is no stream.
static row_id stream_if_any(struct builder *builder, row_id device, int64_t number) {
    return number < 0 || number == UINT32_MAX ? NO_ROW
                                              : registry_stream(&builder->registry, device, number);
}

static struct meaning decode_sync(struct builder *builder, const struct event *event) {
    static const char *const kinds[] = {[SYNC_EVENT] = "Event Sync",
                                        [SYNC_STREAM_WAIT] = "Stream Wait Event",
                                        [SYNC_STREAM] = "Stream Sync",
                                        [SYNC_DEVICE] = "Context Sync"};
    struct meaning meaning = {.device = decode_device(builder, event)};
    meaning.row = stream_if_any(builder, meaning.device, stream_number(builder, event));
    meaning.other = stream_if_any(builder, meaning.device, amount(event, FIELD_WAIT_STREAM));
    const char *kind =
        field_text(builder, event, event->present & BIT(SYNC_KIND) ? FIELD_SYNC_KIND : FIELD_NAME);
    for (size_t i = SYNC_EVENT; i < COUNT_OF(kinds); i++)
        if (equals(kind, kinds[i]))
            meaning.kind = (uint8_t)i;
    return meaning;
}

static void decode_label(struct builder *builder, const struct event *event) {
    bool is_thread = equals(field_text(builder, event, FIELD_NAME), "thread_name");
    if (is_thread || (equals(field_text(builder, event, FIELD_NAME), "process_name") &&
                      !label_length(field_text(builder, event, FIELD_PID))))
        vec_push(&builder->labels,
                 (struct label){identity(builder, event, FIELD_PID),
                                is_thread ? identity(builder, event, FIELD_TID) : UNKNOWN,
                                field_string(builder, event, FIELD_LABEL)});
}

static struct meaning decode_name(struct builder *builder, struct json_span span,
                                  enum category category) {
    static const char module[] = "nn.Module: ";
    const char *name = span_text(builder, span);
    struct meaning meaning = {0};
    if (category == CATEGORY_COPY) {
        meaning.kind = direction_in_name(name);
        meaning.host_memory = strstr(name, "Pageable")  ? HOST_MEMORY_PAGEABLE
                              : strstr(name, "Pinned")  ? HOST_MEMORY_PINNED
                              : strstr(name, "Faulted") ? HOST_MEMORY_FAULTED
                                                        : HOST_MEMORY_UNKNOWN;
    } else if (category == CATEGORY_PYTHON) {
        meaning.kind = starts_with(name, module) ? RANGE_MODULE : RANGE_FRAME;
        name += meaning.kind == RANGE_MODULE ? strlen(module) : 0;
    } else if (category == CATEGORY_OPERATOR || category == CATEGORY_ANNOTATION) {
        meaning.kind = category == CATEGORY_OPERATOR ? RANGE_OPERATOR : RANGE_REGION;
    }
    meaning.name = profile_string(builder->profile, name);
    return meaning;
}

struct meaning decode_key(struct builder *builder, const char *key, size_t length,
                          enum category category) {
    enum { CPU_MEMORY = 0 };
    if (*key == NAME_PURPOSE)
        return decode_name(builder, (struct json_span){key + 2, key + length}, category);
    struct event event;
    event_unpack(key, length, &event);
    struct meaning meaning = {.row = NO_ROW, .other = NO_ROW, .graph = UNKNOWN};
    switch ((enum purpose) * key) {
    case THREAD_PURPOSE:
        meaning.row = decode_thread(builder, &event);
        break;
    case PROCESS_PURPOSE:
        meaning.row = decode_process(builder, &event);
        break;
    case STREAM_PURPOSE:
        meaning.row = registry_stream(&builder->registry, decode_device(builder, &event),
                                      stream_number(builder, &event));
        if (amount(&event, FIELD_GRAPH) > 0)
            meaning.graph = amount(&event, FIELD_GRAPH);
        break;
    case WORK_PURPOSE:
        meaning.row = decode_config(builder, &event);
        meaning.other = decode_collective(builder, &event);
        break;
    case LAUNCH_PURPOSE:
        meaning.row = decode_config(builder, &event);
        meaning.kind = counts_work_items(&event);
        break;
    case INPUTS_PURPOSE:
        meaning.row = decode_inputs(builder, &event);
        break;
    case MEMORY_PURPOSE:
        if (event_number(&event, FIELD_MEMORY_KIND, 0) != CPU_MEMORY &&
            amount(&event, FIELD_MEMORY_DEVICE) != UNKNOWN)
            meaning.row = device_numbered(builder, &event, amount(&event, FIELD_MEMORY_DEVICE));
        break;
    case SYNC_PURPOSE:
        return decode_sync(builder, &event);
    default:
        decode_label(builder, &event);
    }
    return meaning;
}
