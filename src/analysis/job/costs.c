#include "analysis/job/costs.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"
#include "link/blocking.h"
#include "link/seek.h"
#include "link/time_split.h"

enum { KEPT_PER_RANK = 48 };

struct own_cost {
    uint64_t identity;
    int64_t time;
};

GROUP(cost, NUMBERS(is_host), TEXTS(name), SUMS(time));
GROUP(rank_costs, NUMBERS(rank), LIST(struct own_cost, largest));

static uint64_t identity_of(const struct cost *cost) {
    return hash_bytes(cost->name, strlen(cost->name)) ^ (uint64_t)cost->is_host;
}

static void add_kernel_times(const struct selection *selection, int64_t rank, int64_t *times) {
    const struct profile *profile = selection->profile;
    for (row_id device = 0; device < profile->devices.count; device++) {
        size_t last =
            profile->devices.rank[device] == rank ? selection->device_start[device + 1] : 0;
        for (size_t i = selection->device_start[device]; i < last; i++) {
            row_id work = selection->work.items[i], kernel = profile->work.kernel[work];
            string_id name =
                kernel == NO_ROW ? profile->work.name[work] : profile->kernels.name[kernel];
            if (work_class(selection, work) != CLASS_COMMUNICATION)
                add_to(&times[name], work_duration(profile, work));
        }
    }
}

static void add_signed(int64_t *sum, int64_t amount) {
    *sum = max_i64(min_i64(*sum + amount, LATEST_TIME / 2), -LATEST_TIME / 2);
}

// Waiting for the GPU is left out: it is an effect, and never the cause.
static void add_host_times(const struct selection *selection, row_id thread, int64_t *times) {
    const struct profile *profile = selection->profile;
    const struct calls *calls = &profile->calls;
    const struct ranges *ranges = &profile->ranges;
    row_id first = rows_before(calls, 0, thread, INT64_MIN), launch = first;
    row_id end = rows_before(calls, first, thread, INT64_MAX);
    while (launch < end && calls->work[launch] == NO_ROW)
        launch++;
    if (launch == end)
        return;
    for (row_id range = rows_before(ranges, 0, thread, INT64_MIN);
         range < ranges->count && ranges->thread[range] == thread; range++) {
        if (!selection_has_range(selection, range))
            continue;
        int64_t duration = ranges->end[range] - ranges->start[range];
        add_signed(&times[ranges->name[range]], duration);
        if (ranges->parent[range] != NO_ROW)
            add_signed(&times[ranges->name[ranges->parent[range]]], -duration);
    }
    for (row_id call = first; call < end; call++) {
        if (!selection_has_call(selection, call))
            continue;
        int64_t duration = calls->end[call] - calls->start[call];
        add_signed(&times[calls->name[call]], call_blocks(profile, call) ? 0 : duration);
        if (calls->range[call] != NO_ROW)
            add_signed(&times[ranges->name[calls->range[call]]], -duration);
    }
}

// An object's address differs from rank to rank, and a step's number from step to step.
static void add_common_name(struct text *out, const char *name) {
    const char *address = strstr(name, " at 0x");
    out->length = 0;
    if (starts_with(name, "ProfilerStep#"))
        text_add(out, "code that the capture does not name");
    else if (address)
        text_format(out, "%.*s>", (int)(address - name), name);
    else
        text_add(out, name);
}

static void reduce_place(const struct profile *profile, bool is_host, const int64_t *times,
                         struct aggregate *own) {
    SCOPED(text_free) struct text name = {0};
    for (string_id id = 1; id < pool_id_limit(&profile->strings); id++) {
        if (times[id] <= 0)
            continue;
        add_common_name(&name, text_of(profile, id));
        add_to(&group_at(own, cost, is_host, text_string(&name))->time, times[id]);
    }
}

static void reduce_rank(const struct selection *selection, int64_t rank,
                        struct aggregate *aggregate) {
    size_t names = pool_id_limit(&selection->profile->strings);
    OWNED int64_t *on_gpu = NEW(int64_t, names);
    OWNED int64_t *on_host = NEW(int64_t, names);
    struct aggregate own = {0};
    add_kernel_times(selection, rank, on_gpu);
    const struct profile *profile = selection->profile;
    for (row_id thread = 0; thread < profile->threads.count; thread++)
        if (profile->processes.rank[profile->threads.process[thread]] == rank)
            add_host_times(selection, thread, on_host);
    reduce_place(selection->profile, false, on_gpu, &own);
    reduce_place(selection->profile, true, on_host, &own);
    cost_list costs = sorted_groups(&own, cost);
    rank_groups(costs, time);
    struct rank_costs *kept = group_at(aggregate, rank_costs, rank);
    for (size_t i = 0; i < min_size(costs.count, KEPT_PER_RANK); i++)
        vec_push(&kept->largest,
                 (struct own_cost){identity_of(costs.items[i]), costs.items[i]->time});
    aggregate_merge(aggregate, &own);
}

void reduce_costs(const struct selection *selection, struct aggregate *aggregate) {
    const struct devices *devices = &selection->profile->devices;
    for (row_id device = 0; device < devices->count; device++)
        if (selection->device_start[device] < selection->device_start[device + 1] &&
            !find_group(aggregate, rank_costs, devices->rank[device]))
            reduce_rank(selection, devices->rank[device], aggregate);
    reduce_kernel_names(selection->profile, aggregate);
}

static int compare_excesses(const void *left, const void *right) {
    const struct excess *a = left, *b = right;
    int order = compare_i64(b->own - b->peers, a->own - a->peers);
    return order ? order : strcmp(a->name, b->name);
}

size_t find_excesses(struct aggregate *aggregate, int64_t rank, int64_t least,
                     struct excess excesses[MOST_EXCESSES]) {
    const struct rank_costs *kept = group_at(aggregate, rank_costs, rank);
    int64_t others = (int64_t)groups_as_added(aggregate, rank_costs).count - 1;
    cost_list costs = groups_as_added(aggregate, cost);
    SCOPED(map_free) struct map place_of = {0};
    for (size_t i = 0; i < costs.count; i++)
        *map_at(&place_of, identity_of(costs.items[i])) = (uint32_t)i;
    struct excess found[KEPT_PER_RANK];
    size_t count = 0;
    for (size_t i = 0; others > 0 && i < min_size(kept->largest.count, KEPT_PER_RANK); i++) {
        struct own_cost own = kept->largest.items[i];
        const struct cost *cost = costs.items[map_get(&place_of, own.identity)];
        int64_t peers = rounded_mean(cost->time - own.time, others);
        if (own.time - peers >= least)
            found[count++] = (struct excess){cost->name, cost->is_host, own.time, peers};
    }
    qsort(found, count, sizeof *found, compare_excesses);
    count = min_size(count, MOST_EXCESSES);
    memcpy(excesses, found, count * sizeof *found);
    return count;
}
