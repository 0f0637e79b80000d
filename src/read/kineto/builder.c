#include "read/kineto/builder.h"

#include "read/range_counters.h"

#include "base/map.h"

void builder_start(struct builder *builder, struct profile *profile) {
    *builder = (struct builder){profile, {.profile = profile}, {.first_start = INT64_MAX}};
}

void builder_free(struct builder *builder) {
    registry_free(&builder->registry);
    pool_free(&builder->keys);
    pool_free(&builder->input_keys);
    pool_free(&builder->collective_keys);
    vec_free(&builder->meanings);
    vec_free(&builder->call_details);
    vec_free(&builder->labels);
    vec_free(&builder->merged_ranks);
    vec_free(&builder->windows);
    text_free(&builder->key);
    text_free(&builder->scratch);
}

// `category` is given for a name, whose meaning depends on it, and is 0 for a packed key.
static string_id learn_key(struct builder *builder, const struct batch *batch, string_id id,
                           enum category category) {
    struct text *key = &builder->key;
    key->length = 0;
    if (category)
        text_append(key, (char[]){NAME_PURPOSE, (char)category}, 2);
    text_append(key, pool_string(&batch->keys, id), pool_length(&batch->keys, id));
    json_pad(key);
    string_id own = pool_intern(&builder->keys, key->bytes, key->length);
    if (own > builder->meanings.count)
        vec_push(&builder->meanings, decode_key(builder, key->bytes, key->length, category));
    return own;
}

static inline struct meaning meaning_of(struct builder *builder, struct batch *batch, string_id id,
                                        enum category category) {
    if (id == NO_STRING)
        return (struct meaning){.row = NO_ROW, .other = NO_ROW};
    uint64_t *known = &batch->meanings.items[id];
    if (UNLIKELY(*known == 0 || (uint32_t)*known != category))
        *known = pair_key(learn_key(builder, batch, id, category), category);
    return builder->meanings.items[(*known >> 32) - 1];
}

#define NAME_OF(record) meaning_of(builder, batch, (record)->name, (record)->category)
#define PLACE_OF(record) meaning_of(builder, batch, (record)->place, 0)
#define DETAIL_OF(record) meaning_of(builder, batch, (record)->detail, 0)

// Of the event that was added last.
static void add_arguments(struct profile *profile, const char *object, enum category category) {
    struct event_arguments *arguments = &profile->event_arguments;
    row_id row = add_row(profile, event_arguments);
    arguments->object[row] = profile_string(profile, object);
    if (category <= CATEGORY_GRAPH)
        arguments->work[row] = profile->work.count - 1;
    else if (category == CATEGORY_CALL)
        arguments->call[row] = profile->calls.count - 1;
    else
        arguments->range[row] = profile->ranges.count - 1;
}

static void add_work(struct builder *builder, struct batch *batch, const struct record *record) {
    struct meaning name = NAME_OF(record), place = PLACE_OF(record), detail = DETAIL_OF(record);
    struct work *work = &builder->profile->work;
    row_id row = add_row(builder->profile, work);
    work->start[row] = record->start;
    work->end[row] = record->start + record->duration;
    work->kind[row] = WORK_KERNEL + (record->category - CATEGORY_KERNEL);
    work->name[row] = name.name;
    work->stream[row] = place.row;
    set_rare(builder->profile, work, graph, row, place.graph);
    work->correlation[row] = record->id ?: UNKNOWN; // ROCm writes 0 where it lacks one
    work->config[row] = detail.row;
    set_rare(builder->profile, work, collective, row, detail.other);
    work->bytes[row] = record->bytes < 0 ? UNKNOWN : record->bytes;
    work->direction[row] = name.kind;
    work->host_memory[row] = name.host_memory;
}

static void note_caller(struct builder *builder, row_id process) {
    builder->has_several_callers |= builder->caller && builder->caller != process + 1;
    builder->caller = process + 1;
}

static void add_call(struct builder *builder, struct batch *batch, const struct record *record) {
    if (record->detail && record->id != UNKNOWN) {
        struct meaning detail = DETAIL_OF(record);
        vec_push(&builder->call_details, (struct call_detail){record->id, record->bytes, detail.row,
                                                              PLACE_OF(record).row, detail.kind});
    }
    if (!(batch->parts & PART_CALLS)) {
        row_id thread = PLACE_OF(record).row;
        note_caller(builder, builder->profile->threads.process[thread]);
        return;
    }
    struct calls *calls = &builder->profile->calls;
    row_id row = add_row(builder->profile, calls);
    calls->start[row] = record->start;
    calls->end[row] = record->start + record->duration;
    calls->name[row] = NAME_OF(record).name;
    calls->thread[row] = PLACE_OF(record).row;
    calls->correlation[row] = record->id;
    set_rare(builder->profile, calls, launched, row,
             meaning_of(builder, batch, record->launched, CATEGORY_KERNEL).name);
}

static void add_range(struct builder *builder, struct batch *batch, const struct record *record) {
    struct meaning name = NAME_OF(record);
    struct ranges *ranges = &builder->profile->ranges;
    row_id row = add_row(builder->profile, ranges);
    ranges->start[row] = record->start;
    ranges->end[row] = record->start + record->duration;
    ranges->kind[row] = name.kind;
    ranges->name[row] = name.name;
    ranges->thread[row] = PLACE_OF(record).row;
    set_rare(builder->profile, ranges, inputs, row, DETAIL_OF(record).row);
    set_rare(builder->profile, ranges, sequence, row, record->id < 0 ? UNKNOWN : record->id);
}

static void add_sync(struct builder *builder, struct batch *batch, const struct record *record) {
    struct meaning detail = DETAIL_OF(record);
    struct syncs *syncs = &builder->profile->syncs;
    row_id row = add_row(builder->profile, syncs);
    syncs->start[row] = record->start;
    syncs->end[row] = record->start + record->duration;
    syncs->kind[row] = detail.kind;
    syncs->device[row] = detail.device;
    syncs->stream[row] = detail.row;
    syncs->event_stream[row] = detail.other;
    syncs->correlation[row] = record->id;
    syncs->record_correlation[row] = record->awaited_id < 0 ? UNKNOWN : record->awaited_id;
}

// CUPTI files the driver's own delays under the same category.
static void add_overhead(struct builder *builder, struct batch *batch,
                         const struct record *record) {
    static const char *const drivers[] = {"Loading", "Command Buffer Full", "Compiler", NULL};
    struct overheads *overheads = &builder->profile->overheads;
    string_id name = NAME_OF(record).name;
    if (holds_any(text_of(builder->profile, name) ?: "", drivers))
        return;
    row_id row = add_row(builder->profile, overheads);
    overheads->start[row] = record->start;
    overheads->end[row] = record->start + record->duration;
    overheads->name[row] = name;
    overheads->source[row] = 0;
}

static void add_allocation(struct builder *builder, struct batch *batch,
                           const struct record *record) {
    struct allocations *allocations = &builder->profile->allocations;
    row_id row = add_row(builder->profile, allocations);
    allocations->time[row] = record->start;
    allocations->thread[row] = PLACE_OF(record).row;
    allocations->device[row] = DETAIL_OF(record).row;
    allocations->address[row] = record->id;
    allocations->bytes[row] = record->bytes;
    allocations->total_allocated[row] = record->allocated;
    allocations->total_reserved[row] = record->reserved;
}

static void add_counters(struct builder *builder, struct batch *batch,
                         const struct record *record) {
    row_id stream = PLACE_OF(record).row;
    add_range_counters(builder->profile, NAME_OF(record).name,
                       builder->profile->streams.device[stream],
                       pool_string(&batch->keys, record->detail));
}

static void add_tally(struct tally *sum, const struct tally *more) {
    sum->mended += more->mended;
    sum->lost += more->lost;
    sum->unknown += more->unknown;
    sum->like_gpu_work += more->like_gpu_work;
    sum->first_start = min_i64(sum->first_start, more->first_start);
    for (int category = 0; category < CATEGORY_COUNT; category++) {
        sum->untimed[category] += more->untimed[category];
        sum->at_zero[category] += more->at_zero[category];
    }
}

void builder_take(void *context, struct batch *batch) {
    struct builder *builder = context;
    if (batch->unknown_category && !builder->unknown_category)
        builder->unknown_category =
            meaning_of(builder, batch, batch->unknown_category, CATEGORY_IGNORED).name;
    add_tally(&builder->tally, &batch->tally);
    VEC_EACH(record, &batch->records) {
        if (record->category <= CATEGORY_GRAPH)
            add_work(builder, batch, record);
        else if (record->category == CATEGORY_CALL)
            add_call(builder, batch, record);
        else if (record->category <= CATEGORY_PYTHON)
            add_range(builder, batch, record);
        else if (record->category == CATEGORY_SYNC)
            add_sync(builder, batch, record);
        else if (record->category == CATEGORY_OVERHEAD)
            add_overhead(builder, batch, record);
        else if (record->category == CATEGORY_MEMORY)
            add_allocation(builder, batch, record);
        else if (record->category == CATEGORY_COUNTERS)
            add_counters(builder, batch, record);
        else if (record->category == CATEGORY_PROCESS && record->id == CATEGORY_CALL)
            note_caller(builder, DETAIL_OF(record).row);
        else if (record->category == CATEGORY_WINDOW)
            vec_push(&builder->windows, (struct window){DETAIL_OF(record).row, record->start,
                                                        record->start + record->duration});
        else
            DETAIL_OF(record);
        if (UNLIKELY(record->arguments))
            add_arguments(builder->profile, pool_string(&batch->keys, record->arguments),
                          record->category);
    }
}
