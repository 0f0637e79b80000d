// Measured launches as stand-ins for work, and the way back.
#include "base/map.h"
#include "base/sort.h"
#include "link/link.h"
#include "link/measured.h"
#include "model/schema.h"

struct promotion {
    struct profile *profile;
    struct map stream_of_device, device_of_source;
    bool makes_regions;
    row_id next_region; // in measured_regions
    row_list open;      // the ranges around the previous launch
    int64_t now;
};

static row_id device_for(struct promotion *promotion, row_id launch) {
    struct profile *profile = promotion->profile;
    row_id source = profile->measured.source[launch], *device = &profile->measured.device[launch];
    if (*device != NO_ROW)
        return *device;
    row_id *unnamed = map_at(&promotion->device_of_source, source);
    if (*unnamed == NO_ROW) {
        *unnamed = add_row(profile, devices);
        profile->devices.source[*unnamed] = source;
    }
    return *device = *unnamed;
}

static row_id stream_for(struct promotion *promotion, row_id launch) {
    struct profile *profile = promotion->profile;
    row_id *stream = &profile->measured.stream[launch];
    if (*stream != NO_ROW)
        return *stream;
    row_id device = device_for(promotion, launch);
    row_id *unnamed = map_at(&promotion->stream_of_device, device);
    if (*unnamed == NO_ROW) {
        *unnamed = add_row(profile, streams);
        profile->streams.device[*unnamed] = device;
    }
    return *stream = *unnamed;
}

// Neighbouring launches under the same annotations share their ranges. Returns the innermost.
static row_id open_regions(struct promotion *promotion, row_id launch, int64_t end) {
    struct profile *profile = promotion->profile;
    const struct measured_regions *regions = &profile->measured_regions;
    struct ranges *ranges = &profile->ranges;
    row_list *open = &promotion->open;
    row_id thread = profile->measured.thread[launch], row = promotion->next_region, outer = NO_ROW;
    while (row < regions->count && regions->measured[row] < launch)
        row++;
    size_t depth = 0;
    for (; row < regions->count && regions->measured[row] == launch; row++, depth++) {
        if (depth >= open->count || ranges->name[open->items[depth]] != regions->name[row] ||
            ranges->thread[open->items[depth]] != thread) {
            row_id range = add_row(profile, ranges);
            ranges->start[range] = promotion->now;
            ranges->kind[range] = RANGE_REGION;
            ranges->name[range] = regions->name[row];
            ranges->thread[range] = thread;
            ranges->parent[range] = ranges->below[range] = outer;
            open->count = depth;
            vec_push(open, range);
        }
        outer = open->items[depth];
        ranges->end[outer] = end;
    }
    open->count = depth;
    promotion->next_region = row;
    return outer;
}

static void add_launch_call(struct promotion *promotion, row_id launch, row_id work) {
    struct profile *profile = promotion->profile;
    struct calls *calls = &profile->calls;
    row_id call = profile->work.call[work] = add_row(profile, calls);
    calls->start[call] = calls->end[call] = promotion->now;
    calls->name[call] = profile_string(profile, "launch");
    calls->thread[call] = profile->measured.thread[launch];
    calls->kind[call] = CALL_LAUNCH;
    calls->range[call] = open_regions(promotion, launch, profile->work.end[work]);
    calls->work[call] = work;
}

static void promote_launch(struct promotion *promotion, row_id launch) {
    struct profile *profile = promotion->profile;
    struct measured *measured = &profile->measured;
    struct work *work = &profile->work;
    row_id row = measured->work[launch] = add_row(profile, work);
    work->start[row] = promotion->now;
    work->end[row] = promotion->now + measured->duration[launch];
    work->kind[row] = WORK_KERNEL;
    work->name[row] = measured->name[launch];
    work->stream[row] = stream_for(promotion, launch);
    work->config[row] = measured->config[launch];
    if (promotion->makes_regions && measured->thread[launch] != NO_ROW)
        add_launch_call(promotion, launch, row);
    promotion->now = work->end[row];
    profile->sources.timing[measured->source[launch]] = TIMING_DURATIONS;
}

static void group_rows(struct profile *profile, enum set_id set, const row_id *group,
                       size_t group_count) {
    size_t count = set_rows(profile, set);
    OWNED row_id *order = order_by_group(count, group, group_count, NULL, NULL);
    set_keep(profile, set, order, count, 1);
}

void promote_measured(struct profile *profile) {
    if (profile->measured.count == 0 || profile->work.count > 0 ||
        profile_timing(profile) == TIMING_TIMELINE)
        return;
    struct promotion promotion = {profile, .makes_regions = profile->measured_regions.count > 0 &&
                                                            profile->calls.count == 0 &&
                                                            profile->ranges.count == 0};
    for (row_id launch = 0; launch < profile->measured.count; launch++)
        if (is_usable_time(promotion.now, profile->measured.duration[launch]))
            promote_launch(&promotion, launch);
    OWNED row_id *device = NEW(row_id, profile->work.count);
    for (row_id row = 0; row < profile->work.count; row++)
        device[row] = work_device(profile, row);
    group_rows(profile, SET_work, device, profile->devices.count);
    if (promotion.makes_regions) {
        group_rows(profile, SET_calls, profile->calls.thread, profile->threads.count);
        group_rows(profile, SET_ranges, profile->ranges.thread, profile->threads.count);
    }
    map_free(&promotion.stream_of_device);
    map_free(&promotion.device_of_source);
    vec_free(&promotion.open);
    assign_ranks(profile, 0);
}

static void drop_rows(struct profile *profile, enum set_id set, const bool *dropped) {
    size_t count = 0;
    OWNED row_id *kept = allocate(set_rows(profile, set), sizeof *kept);
    for (row_id row = 0; row < set_rows(profile, set); row++)
        if (!dropped[row])
            kept[count++] = row;
    set_keep(profile, set, kept, count, 1);
}

static bool any_is_promoted(const struct measured *measured) {
    for (row_id launch = 0; launch < measured->count; launch++)
        if (measured->work[launch] != NO_ROW)
            return true;
    return false;
}

void demote_measured(struct profile *profile) {
    const struct measured *measured = &profile->measured;
    if (!any_is_promoted(measured))
        return;
    OWNED bool *work = NEW(bool, profile->work.count);
    OWNED bool *calls = NEW(bool, profile->calls.count);
    OWNED bool *ranges = NEW(bool, profile->ranges.count);
    for (row_id launch = 0; launch < measured->count; launch++) {
        if (measured->work[launch] == NO_ROW)
            continue;
        row_id call = profile->work.call[measured->work[launch]];
        work[measured->work[launch]] = true;
        profile->sources.timing[measured->source[launch]] = TIMING_NONE;
        if (call == NO_ROW)
            continue;
        calls[call] = true;
        for (row_id range = profile->calls.range[call]; range != NO_ROW && !ranges[range];
             range = profile->ranges.parent[range])
            ranges[range] = true;
    }
    drop_rows(profile, SET_work, work);
    drop_rows(profile, SET_calls, calls);
    drop_rows(profile, SET_ranges, ranges);
    assign_ranks(profile, 0);
}
