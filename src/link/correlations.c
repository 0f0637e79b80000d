// Ties GPU work and sync records to the host calls that caused them.
#include <stdatomic.h>

#include "base/number.h"
#include "base/parallel.h"
#include "link/link.h"

struct linker {
    struct profile *profile;
    bool per_process;
    // Ordered by process if ids are per process, and then by id. Several that share an id reuse it.
    row_id *calls;
    bool *is_contested; // by call
    size_t *first;      // by process: where its calls begin
    atomic_llong contested, unlinked;
};

// Ids may start again in each window of a merged trace. Calls inside one another are no such case.
static bool reuses_id(const struct calls *calls, row_id row, row_id rival) {
    return calls->kind[row] == calls->kind[rival] && calls->kind[row] != CALL_OTHER &&
           (calls->start[row] > calls->end[rival] || calls->start[rival] > calls->end[row]);
}

// The last of the `count` calls so far has the same id as `row`. Returns the new count.
static size_t offer_call(struct linker *linker, size_t count, row_id row) {
    const struct calls *calls = &linker->profile->calls;
    const row_id *process_of = linker->profile->threads.process;
    row_id rival = linker->calls[count - 1];
    if (linker->is_contested[rival])
        return count;
    if (process_of[calls->thread[rival]] != process_of[calls->thread[row]])
        linker->is_contested[rival] = true;
    else if (calls->kind[rival] == CALL_OTHER && calls->kind[row])
        linker->calls[count - 1] = row;
    else if (reuses_id(calls, row, rival))
        linker->calls[count++] = row;
    return count;
}

static void index_calls(struct linker *linker, unsigned threads) {
    const struct profile *profile = linker->profile;
    const struct calls *calls = &profile->calls;
    size_t owners = linker->per_process ? profile->processes.count : 1, count = 0, next = 0;
    OWNED row_id *owner = allocate(calls->count, sizeof *owner);
    for (row_id row = 0; row < calls->count; row++)
        owner[row] = calls->correlation[row] == UNKNOWN ? NO_ROW
                     : linker->per_process ? profile->threads.process[calls->thread[row]]
                                           : 0;
    row_id *index = linker->calls =
        order_on_threads(calls->count, owner, owners, calls->correlation, NULL, threads);
    linker->is_contested = NEW(bool, calls->count);
    linker->first = NEW(size_t, owners + 1);
    for (size_t i = 0; i < owners; linker->first[++i] = count) {
        for (; next < calls->count && owner[index[next]] == i; next++) {
            row_id row = index[next];
            if (count > linker->first[i] &&
                calls->correlation[index[count - 1]] == calls->correlation[row])
                count = offer_call(linker, count, row);
            else
                index[count++] = row;
        }
    }
}

// The place after the last call with an id, or 0. `*hint` is where the last search ended.
static size_t find_id(const struct linker *linker, row_id device, int64_t id, size_t *hint) {
    const struct profile *profile = linker->profile;
    row_id owner = device == NO_ROW      ? NO_ROW
                   : linker->per_process ? profile->devices.process[device]
                                         : 0;
    if (owner == NO_ROW)
        return 0;
    size_t first = linker->first[owner], count = linker->first[owner + 1] - first;
    const row_id *index = linker->calls + first;
    const int64_t *ids = profile->calls.correlation;
    *hint = PARTITION_POINT_NEAR(i, *hint, count, ids[index[i]] <= id);
    return *hint > 0 && ids[index[*hint - 1]] == id ? first + *hint : 0;
}

static row_id call_for(const struct linker *linker, row_id device, int64_t id, size_t *hint) {
    size_t after = find_id(linker, device, id, hint);
    return after && !linker->is_contested[linker->calls[after - 1]] ? linker->calls[after - 1]
                                                                    : NO_ROW;
}

// Of the calls with one id, the one that started last before the work did.
static row_id closest_call(const struct linker *linker, size_t after, int64_t start) {
    enum { MOST_TRIED = 64 }; // keeps linking linear
    const struct calls *calls = &linker->profile->calls;
    const row_id *process_of = linker->profile->threads.process;
    const int64_t *starts = calls->start;
    row_id best = linker->calls[after - 1];
    for (size_t at = after - 1; at-- > 0 && after - at <= MOST_TRIED + 1;) {
        row_id call = linker->calls[at];
        if (calls->correlation[call] != calls->correlation[best] ||
            process_of[calls->thread[call]] != process_of[calls->thread[best]])
            break;
        if (starts[best] > start ? starts[call] < starts[best]
                                 : starts[call] > starts[best] && starts[call] <= start)
            best = call;
    }
    return best;
}

static void find_launches(void *context, size_t first, size_t end) {
    struct linker *linker = context;
    struct work *work = &linker->profile->work;
    int64_t contested = 0, unlinked = 0;
    for (size_t row = first, hint = 0; row < end; row++) {
        size_t after =
            find_id(linker, work_device(linker->profile, row), work->correlation[row], &hint);
        if (!after)
            unlinked += work->kind[row] == WORK_KERNEL;
        else if (linker->is_contested[linker->calls[after - 1]])
            contested++;
        else
            work->call[row] = closest_call(linker, after, work->start[row]);
    }
    linker->contested += contested;
    linker->unlinked += unlinked;
}

static void link_work(struct linker *linker, unsigned threads) {
    struct profile *profile = linker->profile;
    parallel_spans(profile->work.count, threads, find_launches, linker);
    for (row_id row = 0; row < profile->work.count; row++) {
        row_id call = profile->work.call[row], device = work_device(profile, row);
        if (call == NO_ROW)
            continue;
        if (profile->calls.work[call] == NO_ROW)
            profile->calls.work[call] = row;
        if (profile->devices.process[device] == NO_ROW)
            profile->devices.process[device] =
                profile->threads.process[profile->calls.thread[call]];
    }
    int64_t contested = linker->contested, unlinked = linker->unlinked;
    profile_loss(profile, LOSS_WARNING, PART_CALLS, "ambiguous_launches", contested,
                 "several processes claim the ids of %s GPU %s, which count but have no origin",
                 show_count(contested).text, plural(contested, "event", "events"));
    profile_loss(profile, LOSS_NOTE, PART_CALLS, "unlinked", unlinked,
                 "%s %s no launch call in the capture: counted, but with no origin.",
                 show_count(unlinked).text, plural(unlinked, "kernel has", "kernels have"));
}

void link_correlations(struct profile *profile, unsigned threads) {
    struct syncs *syncs = &profile->syncs;
    struct allocations *allocations = &profile->allocations;
    if (profile->calls.count == 0)
        return;
    struct linker linker = {profile, profile->sources.ids_are_per_process[0]};
    index_calls(&linker, threads);
    size_t hint = 0;
    for (row_id row = 0; row < syncs->count; row++) {
        syncs->call[row] = call_for(&linker, syncs->device[row], syncs->correlation[row], &hint);
        syncs->record_call[row] =
            call_for(&linker, syncs->device[row], syncs->record_correlation[row], &hint);
    }
    for (row_id row = 0; row < allocations->count; row++) {
        row_id call =
            call_for(&linker, allocations->device[row], allocations->correlation[row], &hint);
        if (call != NO_ROW)
            allocations->thread[row] = profile->calls.thread[call];
    }
    link_work(&linker, threads);
    free(linker.calls);
    free(linker.is_contested);
    free(linker.first);
}
