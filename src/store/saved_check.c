// What readers promise of a profile, checked for one that comes from a file.
#include "link/link.h"
#include "store/columns.h"
#include "store/saved_format.h"

// Columns that always have a value.
static const struct {
    enum set_id set;
    const char *column;
} required[] = {
    {SET_sources, "path"},
    {SET_sources, "format"},
    {SET_losses, "code"},
    {SET_losses, "message"},
    {SET_processes, "source"},
    {SET_threads, "process"},
    {SET_devices, "source"},
    {SET_streams, "device"},
    {SET_work, "stream"},
    {SET_calls, "thread"},
    {SET_ranges, "thread"},
    {SET_overheads, "source"},
    {SET_os_calls, "thread"},
    {SET_work_spreads, "work"},
    {SET_held_blocks, "device"},
    {SET_segments, "device"},
    {SET_unrecorded, "device"},
    {SET_files, "path"},
    {SET_files, "role"},
    {SET_measured, "source"},
    {SET_measured_regions, "measured"},
    {SET_counters, "measured"},
    {SET_counters, "metric"},
    {SET_counter_instances, "counter"},
    {SET_rule_results, "measured"},
    {SET_resources, "source"},
    {SET_resources, "name"},
    {SET_stage_samples, "name"},
    {SET_launch_setups, "name"},
    {SET_launch_samples, "work"},
    {SET_launch_samples, "setup"},
    {SET_telemetry, "source"},
    {SET_telemetry, "gpu"},
};

static bool refuse_row(enum set_id set, row_id row, const char *fault, struct error *error) {
    return error_set(error, "row %u of " SAVED_PREFIX "%s %s", row, profile_schema[set].name,
                     fault);
}

static bool check_required(const struct profile *profile, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(required); i++) {
        enum set_id set = required[i].set;
        size_t column = (size_t)find_column(set, required[i].column, strlen(required[i].column));
        const uint32_t *values = set_column(profile, set, column);
        uint32_t absent = profile_schema[set].columns[column].type == VALUE_LINK ? NO_ROW : 0;
        for (row_id row = 0; row < set_rows(profile, set); row++) {
            if (values[row] == absent) {
                OWNED char *fault = format_string("has no %s", required[i].column);
                return refuse_row(set, row, fault, error);
            }
        }
    }
    return true;
}

// `end` is NULL for moments.
static bool check_times(const struct profile *profile, enum set_id set, const int64_t *start,
                        const int64_t *end, struct error *error) {
    for (row_id row = 0; row < set_rows(profile, set); row++) {
        int64_t duration = 0;
        if ((end && __builtin_sub_overflow(end[row], start[row], &duration)) ||
            !is_usable_time(start[row], duration))
            return refuse_row(set, row, "has an impossible time", error);
    }
    return true;
}

// By rising group, then rising start, then falling end, as far as those are given.
static bool check_order(const struct profile *profile, enum set_id set, const row_id *group,
                        const int64_t *start, const int64_t *end, struct error *error) {
    for (row_id row = 1; row < set_rows(profile, set); row++) {
        int order = compare_i64(group[row - 1], group[row]);
        if (order == 0 && start)
            order = compare_i64(start[row - 1], start[row]);
        if (order == 0 && end)
            order = compare_i64(end[row], end[row - 1]);
        if (order > 0)
            return refuse_row(set, row, "is out of order", error);
    }
    return true;
}

static bool check_work(const struct profile *profile, struct error *error) {
    const struct work *work = &profile->work;
    OWNED row_id *device = allocate(work->count, sizeof *device);
    for (row_id row = 0; row < work->count; row++) {
        device[row] = work_device(profile, row);
        if (work_repeats(profile, row) < 0)
            return refuse_row(SET_work, row, "has a negative count", error);
    }
    for (row_id row = 0; row < profile->devices.count; row++) {
        int64_t offset = profile->devices.clock_offset[row];
        if (offset != UNKNOWN && (offset < 0 || offset >= LATEST_TIME))
            return refuse_row(SET_devices, row, "has an impossible clock offset", error);
    }
    const struct unrecorded *gaps = &profile->unrecorded;
    return check_times(profile, SET_unrecorded, gaps->start, NULL, error) &&
           check_times(profile, SET_unrecorded, gaps->end, NULL, error) &&
           check_times(profile, SET_work, work->start, work->end, error) &&
           check_order(profile, SET_work, device, work->start, NULL, error);
}

// Each source's allocations are in the order of its own clock.
static bool check_allocations(const struct profile *profile, struct error *error) {
    const struct allocations *events = &profile->allocations;
    for (row_id row = 1, clocks = 1; row < events->count; row++)
        if (events->time[row] < events->time[row - 1] && ++clocks > profile->sources.count)
            return refuse_row(SET_allocations, row, "is out of order", error);
    return check_times(profile, SET_allocations, events->time, NULL, error);
}

static bool check_host(const struct profile *profile, struct error *error) {
    const struct calls *calls = &profile->calls;
    const struct ranges *ranges = &profile->ranges;
    return check_times(profile, SET_calls, calls->start, calls->end, error) &&
           check_order(profile, SET_calls, calls->thread, calls->start, NULL, error) &&
           check_times(profile, SET_ranges, ranges->start, ranges->end, error) &&
           check_order(profile, SET_ranges, ranges->thread, ranges->start, ranges->end, error) &&
           check_times(profile, SET_syncs, profile->syncs.start, profile->syncs.end, error) &&
           check_times(profile, SET_overheads, profile->overheads.start, profile->overheads.end,
                       error) &&
           check_allocations(profile, error);
}

static bool check_counters(const struct profile *profile, struct error *error) {
    return check_order(profile, SET_measured_regions, profile->measured_regions.measured, NULL,
                       NULL, error) &&
           check_order(profile, SET_counter_instances, profile->counter_instances.counter, NULL,
                       NULL, error) &&
           check_order(profile, SET_rule_results, profile->rule_results.measured, NULL, NULL,
                       error);
}

static bool check_launch_samples(const struct profile *profile, struct error *error) {
    for (row_id row = 0; row < profile->launch_samples.count; row++)
        if (profile->work.kind[profile->launch_samples.work[row]] != WORK_KERNEL)
            return refuse_row(SET_launch_samples, row, "belongs to no kernel", error);
    return true;
}

// Measured launches stand in for work only where there is no other.
static bool check_stand_ins(const struct profile *profile, struct error *error) {
    row_id count = 0, last = 0;
    for (row_id row = 0; row < profile->measured.count; row++) {
        count += profile->measured.work[row] != NO_ROW;
        last = profile->measured.work[row] != NO_ROW ? row : last;
    }
    return count == 0 || (count == profile->work.count && profile->launch_samples.count == 0) ||
           refuse_row(SET_measured, last, "stands in for work beside real work", error);
}

bool check_recorded_columns(const struct profile *profile, struct error *error) {
    if (profile->sources.count == 0)
        return error_set(error, "it holds no capture");
    return check_required(profile, error) &&
           check_times(profile, SET_sources, profile->sources.first_event, NULL, error) &&
           check_work(profile, error) && check_host(profile, error) &&
           check_counters(profile, error) && check_launch_samples(profile, error) &&
           check_stand_ins(profile, error) && check_limits(profile, error);
}
