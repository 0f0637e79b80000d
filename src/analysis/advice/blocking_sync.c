// The host waits for the GPU to drain, and the GPU then waits for the host to launch again.
#include "analysis/advice/rule.h"
#include "base/sort.h"

enum { LESSER_SITE = 4 }; // a site that costs under a quarter of the worst is left alone

// Where in the program a wait is. An example is an index into the gaps.
GROUP(site, TEXTS(source), NUMBERS(name), KEPT(struct tally, idle), SUMS(waits, is_dropped));

// Other rules speak for frees, allocations and large pageable copies.
static bool is_sync(const struct advisor *advisor, row_id call) {
    const struct dag *dag = advisor->dag;
    const struct calls *calls = &dag->profile->calls;
    node_id node = call == NO_ROW ? NO_NODE : dag->call_node[call];
    return node != NO_NODE && dag->is_selected[node] &&
           find_edge(dag, node, EDGE_SYNC) != NO_EDGE && calls->kind[call] != CALL_FREE &&
           calls->kind[call] != CALL_ALLOCATE &&
           !is_large_pageable_copy(dag->profile, calls->work[call]);
}

static struct site *site_of(struct advisor *advisor, struct aggregate *sites, row_id call) {
    const struct profile *profile = advisor->profile;
    row_id op = profile->calls.op[call];
    return group_at(sites, site, origin_source(&advisor->origins, call_place(profile, call)),
                    op == NO_ROW ? profile->calls.name[call] : profile->ranges.name[op]);
}

// What the host does after the wait, while the GPU has nothing queued.
static const char *describe_aftermath(struct advisor *advisor, struct window window) {
    SCOPED(path_free) struct path path;
    trace_path(advisor->recorded, advisor->recorded->run.final, window.from, window.to, &path);
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(advisor->selection, &path, true, &costs);
    const struct path_cost *cost = largest_cost(&costs, PATH_HOST);
    return cost && cost->name && cost->total > (window.to - window.from) / 2
               ? say(advisor, "; the longest such stretch is mostly %s", cost->name)
               : "";
}

// PyTorch waits after every upload that is not marked non_blocking, however small it is.
static bool waits_for_upload(const struct profile *profile, row_id call) {
    const struct calls *calls = &profile->calls;
    row_id work = calls->work[call];
    if (work == NO_ROW && call > 0 && calls->thread[call - 1] == calls->thread[call])
        work = calls->work[call - 1];
    return work != NO_ROW && profile->work.kind[work] == WORK_COPY &&
           profile->work.direction[work] == COPY_HTOD;
}

static const char *suggest_fix(const struct profile *profile, row_id call) {
    if (profile->calls.op[call] == NO_ROW)
        return "Let the host run ahead: queue the next work before waiting, copy without blocking, "
               "and wait on an event only when the result is needed, or a round later.";
    if (waits_for_upload(profile, call))
        return "The wait is for a copy to the GPU, which queues behind all earlier work. Make the "
               "tensor on the GPU or once outside the loop, or copy it from pinned memory with "
               "non_blocking=True.";
    return "Let the host run ahead: keep values on the GPU (no .item(), .cpu() or branch on a "
           "tensor), read results once in many steps or a step late, and order work with streams "
           "and events instead of waiting after each launch.";
}

static void describe(struct advisor *advisor, const struct site *worst, int64_t sites,
                     struct finding *finding) {
    const struct profile *profile = advisor->profile;
    const struct gap *gap = &advisor->gaps->gaps.items[worst->idle.example];
    row_id call = gap->sync_call;
    int64_t offset = clock_offset(profile, work_device(profile, gap->after));
    point_at_window(advisor, finding, gap->before,
                    (struct window){profile->calls.start[call], gap->end + offset});
    finding->headline = "the host keeps waiting for the GPU to drain";
    finding->evidence =
        say(advisor, "%s blocks the host %s. It then falls behind, and the GPU idles for %s%s.%s",
            text_of(profile, profile->calls.name[call]),
            worst->waits == 1 ? "once" : say(advisor, "%s times", show_count(worst->waits).text),
            show_duration(worst->idle.total).text,
            describe_aftermath(advisor, (struct window){gap->start + offset, gap->end + offset}),
            sites > 1 ? say(advisor, " %s more %s the same.", show_count(sites - 1).text,
                            plural(sites - 1, "place does", "places do"))
                      : "");
    finding->place = describe_place(advisor, call_place(profile, call));
    finding->fix = suggest_fix(profile, call);
    advisor->sureness = 0.6; // the program may need some of what it waits for
    finding->idle = advisor->gaps->by_cause[GAP_SYNC];
    finding->verb = "calls";
}

// A wait that follows the one to blame would only take its place, so it goes too. One that `gaps`
// holds blameless stays.
static void drop_waits(struct advisor *advisor, struct aggregate *sites, int64_t least) {
    OWNED bool *stays = NEW(bool, advisor->profile->calls.count);
    VEC_EACH(gap, &advisor->gaps->gaps) {
        if (!is_sync(advisor, gap->sync_call))
            continue;
        stays[gap->last_sync_call] |= gap->sync == 0;
        struct site *site = site_of(advisor, sites, gap->sync_call);
        if (gap->sync > 0 && site->idle.total >= least)
            site->is_dropped = site_of(advisor, sites, gap->last_sync_call)->is_dropped = true;
    }
    for (row_id call = 0; call < advisor->profile->calls.count; call++) {
        if (!is_sync(advisor, call))
            continue;
        struct site *site = site_of(advisor, sites, call);
        site->waits++;
        if (site->is_dropped && !stays[call])
            drop_waits_from(change(advisor), call);
    }
}

bool find_blocking_sync(struct advisor *advisor, struct finding *finding) {
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    VEC_EACH(gap, &advisor->gaps->gaps) {
        if (gap->sync == 0 || !is_sync(advisor, gap->sync_call))
            continue;
        struct site *site = site_of(advisor, &aggregate, gap->sync_call);
        tally_add(&site->idle, gap->sync, gap - advisor->gaps->gaps.items);
    }
    site_list sites = groups_as_added(&aggregate, site);
    rank_groups(sites, idle.total);
    if (sites.count == 0 || sites.items[0]->idle.total < advisor->least_saving / LESSER_SITE)
        return false;
    int64_t least = sites.items[0]->idle.total / LESSER_SITE;
    drop_waits(advisor, &aggregate, least);
    describe(advisor, sites.items[0],
             PARTITION_POINT(i, 0, sites.count, sites.items[i]->idle.total >= least), finding);
    return true;
}
