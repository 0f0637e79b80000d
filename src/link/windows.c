#include "link/windows.h"

#include "base/file.h"
#include "base/number.h"
#include "link/link.h"
#include "link/unrecorded.h"
#include "model/schema.h"

int64_t source_epoch(const struct profile *profile, row_id source) {
    int64_t base = profile->sources.base_time[source];
    return base > 0 && base < LATEST_TIME ? base : 0;
}

static int compare_starts(const void *left, const void *right) {
    const struct profile *a = left, *b = right;
    return compare_i64(source_epoch(a, 0) + a->sources.first_event[0],
                       source_epoch(b, 0) + b->sources.first_event[0]);
}

static void shift_times(struct profile *profile, int64_t shift) {
    for (enum set_id set = 0; shift != 0 && set < SET_COUNT; set++) {
        for (size_t i = 0; i < profile_schema[set].column_count; i++) {
            const struct column_schema *column = &profile_schema[set].columns[i];
            bool is_time = column->type == VALUE_INT &&
                           (equals(column->name, "start") || equals(column->name, "end") ||
                            equals(column->name, "time"));
            int64_t *times = set_column(profile, set, i);
            for (row_id row = 0; is_time && row < set_rows(profile, set); row++)
                times[row] = times[row] == UNKNOWN ? UNKNOWN : add_capped(times[row], shift);
        }
    }
}

// The joined source has the path of the first.
static void name_losses(struct profile *window) {
    for (row_id row = 0; row < window->losses.count; row++) {
        OWNED char *message = format_string("in its window %s, %s",
                                            path_name(text_of(window, window->sources.path[0])),
                                            text_of(window, window->losses.message[row]));
        window->losses.message[row] = profile_string(window, message);
    }
}

// Rows with equal keys become the first of them. `owner` and `number` may be NULL.
static void merge_rows(struct profile *profile, enum set_id set, const row_id *owner,
                       const int64_t *number, const uint8_t *flag) {
    size_t count = set_rows(profile, set);
    SCOPED(pool_free) struct string_pool keys = {0};
    OWNED row_id *first = NEW(row_id, count);
    OWNED row_id *kept = NEW(row_id, count);
    for (row_id row = 0; row < count; row++) {
        const int64_t key[] = {owner ? owner[row] : 0, number ? number[row] : 0, flag && flag[row]};
        size_t known = keys.entries.count, index = pool_intern(&keys, key, sizeof key) - 1;
        kept[index] = index == known ? row : kept[index];
        first[row] = kept[index];
    }
    set_redirect(profile, set, first);
    set_keep(profile, set, kept, keys.entries.count, 1);
}

static void merge_processes(struct profile *profile) {
    struct processes *processes = &profile->processes;
    for (row_id row = 0; row < processes->count; row++)
        for (row_id later = row; processes->stated_rank[row] == UNKNOWN && later < processes->count;
             later++)
            if (processes->pid[later] == processes->pid[row])
                processes->stated_rank[row] = processes->stated_rank[later];
    merge_rows(profile, SET_processes, NULL, processes->pid, NULL);
}

// Each device's work is still that of one window, and a device's windows come in order.
static void mark_pauses(struct profile *profile) {
    struct devices *devices = &profile->devices;
    SCOPED(pool_free) struct string_pool keys = {0};
    OWNED struct {
        row_id device;
        int64_t reach;
    } *earlier = allocate_zeroed(devices->count, sizeof *earlier);
    for (row_id device = 0; device < devices->count; device++) {
        const int64_t key[] = {devices->process[device], devices->number[device]};
        size_t known = keys.entries.count, index = pool_intern(&keys, key, sizeof key) - 1;
        if (index == known)
            earlier[index].device = device, earlier[index].reach = UNKNOWN;
        int64_t *reach = &earlier[index].reach,
                *offset = &devices->clock_offset[earlier[index].device];
        row_id row = work_before_device(profile, device),
               end = work_before_device(profile, device + 1);
        if (row < end && *reach != UNKNOWN)
            add_unrecorded(profile, device, *reach, profile->work.start[row], false);
        for (; row < end; row++)
            *reach = max_i64(*reach, profile->work.end[row]);
        *offset = max_i64(*offset, devices->clock_offset[device]);
    }
}

void join_windows(struct profile *windows, size_t count, unsigned parts, unsigned threads) {
    if (count < 2)
        return;
    qsort(windows, count, sizeof *windows, compare_starts);
    struct profile *profile = windows;
    int64_t joined = max_i64(profile->sources.windows[0], 1);
    for (struct profile *window = windows + 1; window < windows + count; window++) {
        joined = add_capped(joined, max_i64(window->sources.windows[0], 1));
        shift_times(window, source_epoch(window, 0) - source_epoch(profile, 0));
        name_losses(window);
        profile_absorb(profile, window);
    }
    merge_rows(profile, SET_sources, NULL, NULL, NULL);
    merge_processes(profile);
    mark_pauses(profile);
    merge_rows(profile, SET_threads, profile->threads.process, profile->threads.tid,
               profile->threads.is_process_wide);
    merge_rows(profile, SET_devices, profile->devices.process, profile->devices.number, NULL);
    merge_rows(profile, SET_streams, profile->streams.device, profile->streams.number, NULL);
    profile->sources.windows[0] = joined;
    order_events(profile, threads);
    settle_unrecorded(profile);
    note_windows(profile);
    profile_relink(profile, parts, threads);
}
