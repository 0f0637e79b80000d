// What can only be settled once all events are in.
#include "base/map.h"
#include "base/number.h"
#include "base/sort.h"
#include "model/schema.h"
#include "read/kineto/builder.h"

static void drop_rows_at_zero(struct profile *profile, enum set_id set, const int64_t *start,
                              const int64_t *end) {
    row_list kept = {0};
    for (row_id row = 0; row < set_rows(profile, set); row++)
        if (start[row] != 0 || end[row] != 0)
            vec_push(&kept, row);
    set_keep(profile, set, kept.items, kept.count, 1);
    vec_free(&kept);
}

// Zero is a real time only in a trace whose clock starts there.
static void settle_events_at_zero(struct builder *builder) {
    const int64_t one_minute = 60000000000;
    struct profile *profile = builder->profile;
    struct tally *tally = &builder->tally;
    bool is_real = tally->first_start < one_minute || tally->first_start == INT64_MAX;
    int64_t count = 0;
    for (int category = 0; category < CATEGORY_COUNT; category++) {
        count += tally->at_zero[category];
        tally->untimed[category] += is_real ? 0 : tally->at_zero[category];
    }
    if (count > 0 && is_real)
        tally->first_start = min_i64(tally->first_start, 0);
    if (count == 0 || is_real)
        return;
    drop_rows_at_zero(profile, SET_work, profile->work.start, profile->work.end);
    drop_rows_at_zero(profile, SET_calls, profile->calls.start, profile->calls.end);
    drop_rows_at_zero(profile, SET_ranges, profile->ranges.start, profile->ranges.end);
    drop_rows_at_zero(profile, SET_syncs, profile->syncs.start, profile->syncs.end);
    drop_rows_at_zero(profile, SET_allocations, profile->allocations.time,
                      profile->allocations.time);
}

static int64_t blocks_of(int64_t work_items, int64_t block) {
    return work_items > 0 && block > 0 ? (work_items - 1) / block + 1 : UNKNOWN;
}

static row_id completed_config(struct profile *profile, row_id own,
                               const struct call_detail *call) {
    struct config config = config_at(profile, own), given = config_at(profile, call->config);
#define COMPLETE(name) config.name = config.name == UNKNOWN ? given.name : config.name;
    CONFIG_COLUMNS(COMPLETE, , , , )
    if (call->counts_work_items) {
        config.grid_x = blocks_of(config.grid_x, config.block_x);
        config.grid_y = blocks_of(config.grid_y, config.block_y);
        config.grid_z = blocks_of(config.grid_z, config.block_z);
    }
    return profile_config(profile, &config);
}

static uint64_t id_key(const struct profile *profile, row_id process, int64_t correlation) {
    return (uint64_t)correlation +
           (profile->sources.ids_are_per_process[0] ? (uint64_t)process << 44 : 0);
}

static void apply_call_details(struct builder *builder) {
    struct profile *profile = builder->profile;
    struct work *work = &profile->work;
    SCOPED(map_free) struct map by_correlation = {0};
    VEC_EACH(call, &builder->call_details)
        *map_at(&by_correlation,
                id_key(profile, profile->threads.process[call->thread], call->correlation)) =
            (uint32_t)(call - builder->call_details.items);
    for (row_id row = 0; row < work->count && builder->call_details.count > 0; row++) {
        row_id process = profile->devices.process[work_device(profile, row)];
        uint32_t index = map_get(&by_correlation, id_key(profile, process, work->correlation[row]));
        if (index == MAP_ABSENT)
            continue;
        const struct call_detail *call = &builder->call_details.items[index];
        if (work->kind[row] == WORK_KERNEL)
            work->config[row] = completed_config(builder->profile, work->config[row], call);
        else if (work->bytes[row] == UNKNOWN && call->bytes >= 0)
            work->bytes[row] = call->bytes;
    }
}

static void apply_labels(struct builder *builder) {
    struct profile *profile = builder->profile;
    struct string_pool keys = {0};
    VEC(string_id) names = {0};
    VEC_EACH(label, &builder->labels) {
        if (pool_intern(&keys, (int64_t[]){label->pid, label->tid}, 16) > names.count)
            vec_push(&names, label->name);
    }
    for (row_id thread = 0; thread < profile->threads.count && names.count > 0; thread++) {
        row_id process = profile->threads.process[thread];
        int64_t pid = profile->processes.pid[process];
        string_id own = pool_find(&keys, (int64_t[]){pid, profile->threads.tid[thread]}, 16);
        string_id shared = pool_find(&keys, (int64_t[]){pid, UNKNOWN}, 16);
        if (own)
            profile->threads.name[thread] = names.items[own - 1];
        if (shared)
            profile->processes.name[process] = names.items[shared - 1];
    }
    pool_free(&keys);
    vec_free(&names);
}

// The order of first sight would depend on which parts were read.
static void order_by_number(struct profile *profile, enum set_id set, const row_id *owner,
                            size_t owner_count, int64_t *const *number) {
    size_t count = set_rows(profile, set);
    OWNED row_id *order = order_by_group(count, owner, owner_count, *number, NULL);
    set_keep(profile, set, order, count, 1);
    for (row_id row = 0; row < count; row++)
        if ((*number)[row] < LOWEST_REAL_ID)
            (*number)[row] = UNKNOWN;
}

static void count_untimed(const struct builder *builder, enum category first, enum category last,
                          unsigned part) {
    int64_t count = 0;
    for (enum category category = first; category <= last; category++)
        count += builder->tally.untimed[category];
    profile_untimed(builder->profile, part, count);
}

static void count_losses(const struct builder *builder) {
    struct profile *profile = builder->profile;
    const struct tally *tally = &builder->tally;
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", tally->mended,
                 "%s %s invalid JSON, which was mended", show_count(tally->mended).text,
                 plural(tally->mended, "event had", "events had"));
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", tally->lost,
                 "%s %s of invalid JSON could not be mended, and %s skipped",
                 show_count(tally->lost).text, plural(tally->lost, "stretch", "stretches"),
                 plural(tally->lost, "was", "were"));
    profile_loss(profile, LOSS_DAMAGE, 0, "unread_gpu_work", tally->like_gpu_work,
                 "%s %s like GPU work, but in a form that gpuscope does not read, so time shown as "
                 "idle may have been busy",
                 show_count(tally->like_gpu_work).text,
                 plural(tally->like_gpu_work, "event looks", "events look"));
    count_untimed(builder, CATEGORY_KERNEL, CATEGORY_GRAPH, 0);
    count_untimed(builder, CATEGORY_COUNTERS, CATEGORY_COUNTERS, PART_COUNTERS);
    count_untimed(builder, CATEGORY_CALL, CATEGORY_CALL, PART_CALLS);
    count_untimed(builder, CATEGORY_OPERATOR, CATEGORY_PYTHON, PART_RANGES);
    count_untimed(builder, CATEGORY_SYNC, CATEGORY_SYNC, PART_SYNCS);
    count_untimed(builder, CATEGORY_MEMORY, CATEGORY_MEMORY, PART_MEMORY);
    profile_loss(
        profile, LOSS_NOTE, 0, "unknown_events", tally->unknown,
        "%s %s of a kind that gpuscope does not read; the first has the category \"%.60s\".",
        show_count(tally->unknown).text, plural(tally->unknown, "event is", "events are"),
        builder->unknown_category ? text_of(profile, builder->unknown_category) : "");
}

void builder_finish(struct builder *builder) {
    struct profile *profile = builder->profile;
    settle_events_at_zero(builder);
    apply_labels(builder);
    finish_merged_ranks(builder);
    apply_call_details(builder);
    for (row_id row = 0; !builder->has_several_callers && row < profile->devices.count; row++)
        if (profile->devices.process[row] == NO_ROW)
            profile->devices.process[row] = builder->caller - 1;
    order_by_number(profile, SET_processes, profile->processes.source, 1, &profile->processes.pid);
    order_by_number(profile, SET_threads, profile->threads.process, profile->processes.count,
                    &profile->threads.tid);
    order_by_number(profile, SET_devices, profile->devices.process, profile->processes.count,
                    &profile->devices.number);
    order_by_number(profile, SET_streams, profile->streams.device, profile->devices.count,
                    &profile->streams.number);
    if (builder->tally.first_start != INT64_MAX)
        profile->sources.first_event[0] = builder->tally.first_start;
    count_losses(builder);
}
