// Ties GPU work and sync records to the host calls that caused them.
#include "base/map.h"
#include "base/number.h"
#include "link/link.h"

enum { WANTED = NO_ROW - 1, CONTESTED = NO_ROW - 2 };
enum { ROWS_AHEAD = 16 };

struct linker {
    struct profile *profile;
    bool per_process;
    struct map calls; // only the ids that something asks for
    row_id *earlier;  // by call: another one with its id, plus one. NULL while no id comes again
};

static uint64_t key_of(const struct linker *linker, row_id process, int64_t correlation) {
    return (uint64_t)correlation + (linker->per_process ? (uint64_t)process << 44 : 0);
}

static void want(struct linker *linker, row_id device, int64_t correlation) {
    if (correlation != UNKNOWN && device != NO_ROW) {
        row_id process = linker->profile->devices.process[device];
        *map_at(&linker->calls, key_of(linker, process, correlation)) = WANTED;
    }
}

// A row of calls, or WANTED, CONTESTED or NO_ROW.
static row_id claimant(const struct linker *linker, row_id device, int64_t correlation) {
    if (correlation == UNKNOWN || device == NO_ROW)
        return NO_ROW;
    row_id process = linker->profile->devices.process[device];
    return map_get(&linker->calls, key_of(linker, process, correlation));
}

static row_id call_for(const struct linker *linker, row_id device, int64_t correlation) {
    row_id call = claimant(linker, device, correlation);
    return call < CONTESTED ? call : NO_ROW;
}

static void prefetch_work(const struct linker *linker, size_t row) {
    const struct profile *profile = linker->profile;
    if (row >= profile->work.count)
        return;
    row_id process = profile->devices.process[work_device(profile, (row_id)row)];
    map_prefetch(&linker->calls, key_of(linker, process, profile->work.correlation[row]));
}

// Ids may start again in each window of a merged trace. Calls inside one another are no such case.
static bool reuses_id(const struct calls *calls, row_id row, row_id rival) {
    return calls->kind[row] == calls->kind[rival] && calls->kind[row] != CALL_OTHER &&
           (calls->start[row] > calls->end[rival] || calls->start[rival] > calls->end[row]);
}

// The one that started last before the work did.
static row_id closest_call(const struct linker *linker, row_id call, int64_t start) {
    enum { MOST_TRIED = 64 }; // keeps linking linear
    const int64_t *starts = linker->profile->calls.start;
    row_id best = call;
    for (int tried = 0; linker->earlier && linker->earlier[call] && tried < MOST_TRIED; tried++) {
        call = linker->earlier[call] - 1;
        if (starts[best] > start ? starts[call] < starts[best]
                                 : starts[call] > starts[best] && starts[call] <= start)
            best = call;
    }
    return best;
}

static void offer_calls(struct linker *linker) {
    const struct calls *calls = &linker->profile->calls;
    const row_id *process_of = linker->profile->threads.process;
    for (row_id row = 0; row < calls->count; row++) {
        size_t ahead = min_size((size_t)row + ROWS_AHEAD, calls->count - 1);
        map_prefetch(&linker->calls,
                     key_of(linker, process_of[calls->thread[ahead]], calls->correlation[ahead]));
        row_id process = process_of[calls->thread[row]];
        uint64_t key = key_of(linker, process, calls->correlation[row]);
        row_id rival = calls->correlation[row] == UNKNOWN ? NO_ROW : map_get(&linker->calls, key);
        if (rival == NO_ROW || rival == CONTESTED)
            continue;
        if (rival != WANTED && process_of[calls->thread[rival]] != process)
            *map_at(&linker->calls, key) = CONTESTED;
        else if (rival == WANTED || (calls->kind[rival] == CALL_OTHER && calls->kind[row]))
            *map_at(&linker->calls, key) = row;
        else if (reuses_id(calls, row, rival)) {
            linker->earlier = linker->earlier ?: NEW(row_id, calls->count);
            linker->earlier[row] = rival + 1;
            *map_at(&linker->calls, key) = row;
        }
    }
}

static void link_work(struct linker *linker) {
    struct profile *profile = linker->profile;
    struct work *work = &profile->work;
    int64_t contested = 0, unlinked = 0;
    for (row_id row = 0; row < work->count; row++) {
        prefetch_work(linker, (size_t)row + ROWS_AHEAD);
        row_id device = work_device(profile, row);
        row_id call = claimant(linker, device, work->correlation[row]);
        if (call >= CONTESTED) {
            contested += call == CONTESTED;
            unlinked += call != CONTESTED && work->kind[row] == WORK_KERNEL;
            continue;
        }
        work->call[row] = call = closest_call(linker, call, work->start[row]);
        if (profile->calls.work[call] == NO_ROW)
            profile->calls.work[call] = row;
        if (profile->devices.process[device] == NO_ROW)
            profile->devices.process[device] =
                profile->threads.process[profile->calls.thread[call]];
    }
    profile_loss(profile, LOSS_WARNING, PART_CALLS, "ambiguous_launches", contested,
                 "several processes claim the ids of %s GPU %s, which count but have no origin",
                 show_count(contested).text, plural(contested, "event", "events"));
    profile_loss(profile, LOSS_NOTE, PART_CALLS, "unlinked", unlinked,
                 "%s %s no launch call in the capture: counted, but with no origin.",
                 show_count(unlinked).text, plural(unlinked, "kernel has", "kernels have"));
}

void link_correlations(struct profile *profile) {
    struct syncs *syncs = &profile->syncs;
    struct allocations *allocations = &profile->allocations;
    if (profile->calls.count == 0)
        return;
    struct linker linker = {profile, profile->sources.ids_are_per_process[0], {0}};
    map_reserve(&linker.calls, profile->work.count + syncs->count);
    for (row_id row = 0; row < profile->work.count; row++) {
        prefetch_work(&linker, (size_t)row + ROWS_AHEAD);
        want(&linker, work_device(profile, row), profile->work.correlation[row]);
    }
    for (row_id row = 0; row < syncs->count; row++) {
        want(&linker, syncs->device[row], syncs->correlation[row]);
        want(&linker, syncs->device[row], syncs->record_correlation[row]);
    }
    for (row_id row = 0; row < allocations->count; row++)
        want(&linker, allocations->device[row], allocations->correlation[row]);
    offer_calls(&linker);
    for (row_id row = 0; row < syncs->count; row++) {
        syncs->call[row] = call_for(&linker, syncs->device[row], syncs->correlation[row]);
        syncs->record_call[row] =
            call_for(&linker, syncs->device[row], syncs->record_correlation[row]);
    }
    for (row_id row = 0; row < allocations->count; row++) {
        row_id call = call_for(&linker, allocations->device[row], allocations->correlation[row]);
        if (call != NO_ROW)
            allocations->thread[row] = profile->calls.thread[call];
    }
    link_work(&linker);
    map_free(&linker.calls);
    free(linker.earlier);
}
