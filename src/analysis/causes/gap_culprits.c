// Names what is behind each part of a gap.
#include <ctype.h>

#include "analysis/aggregate/event_cells.h"
#include "analysis/causes/gaps.h"
#include "base/parallel.h"
#include "link/os_activity.h"
#include "link/seek.h"
#include "link/steps.h"

string_id op_or_label(const struct profile *profile, row_id work) {
    row_id op = work_op(profile, work);
    return op == NO_ROW ? work_label_id(profile, work) : profile->ranges.name[op];
}

static struct culprit blame_call(struct blamer *blamer, enum gap_cause cause, row_id call) {
    const struct profile *profile = blamer->profile;
    const struct calls *calls = &profile->calls;
    row_id around = calls->op[call] != NO_ROW ? calls->op[call] : calls->range[call];
    bool has_name = around != NO_ROW && !is_step_range(profile, around);
    blamer->place = call_place(profile, call);
    return (struct culprit){cause, CULPRIT_CALL, calls->name[call],
                            has_name ? profile->ranges.name[around] : NO_STRING,
                            has_name && profile->ranges.kind[around] == RANGE_REGION};
}

static bool covers_half(int64_t start, int64_t end, int64_t from, int64_t to) {
    return min_i64(end, to) - max_i64(start, from) > (to - from) / 2;
}

static bool is_framework_frame(struct blamer *blamer, row_id range, int64_t time) {
    enum { UNSEEN, USER, FRAMEWORK };
    const struct profile *profile = blamer->profile;
    if (profile->ranges.kind[range] != RANGE_FRAME)
        return false;
    blamer->frame_owners = blamer->frame_owners ?: NEW(uint8_t, pool_id_limit(&profile->strings));
    uint8_t *owner = &blamer->frame_owners[profile->ranges.name[range]];
    if (*owner == UNSEEN) {
        const char *source = origin_source(
            &blamer->origins, (struct place){range, profile->ranges.thread[range], time});
        *owner = source && same_text(source, range_name(profile, range)) ? USER : FRAMEWORK;
    }
    return *owner == FRAMEWORK;
}

// Looks on the thread of `near` for the innermost thing that covers most of a stretch, and that
// must therefore be open at its middle. The framework's own frames are only a last resort.
static struct culprit blame_thread(struct blamer *blamer, row_id near, int64_t from, int64_t to) {
    static const enum culprit_kind kinds[] = {[RANGE_OPERATOR] = CULPRIT_OPERATOR,
                                              [RANGE_MODULE] = CULPRIT_MODULE,
                                              [RANGE_FRAME] = CULPRIT_FRAME,
                                              [RANGE_REGION] = CULPRIT_REGION};
    const struct profile *profile = blamer->profile;
    const struct calls *calls = &profile->calls;
    const struct ranges *ranges = &profile->ranges;
    row_id thread = calls->thread[near], found = NO_ROW;
    int64_t middle = from + (to - from) / 2;
    row_id call = rows_before(calls, near, thread, middle + 1) - 1;
    if (call != NO_ROW && calls->thread[call] == thread &&
        covers_half(calls->start[call], calls->end[call], from, to))
        return blame_call(blamer, GAP_HOST, call);
    struct place place = place_at(profile, thread, middle, &blamer->range_hint);
    FOR_EACH_OPEN_RANGE(range, profile, place) {
        if (!covers_half(ranges->start[range], ranges->end[range], from, to) ||
            is_step_range(profile, range))
            continue;
        bool is_telling = !is_framework_frame(blamer, range, middle);
        found = is_telling || found == NO_ROW ? range : found;
        if (is_telling)
            break;
    }
    if (found == NO_ROW) {
        found = innermost_of_kind(profile, outer_place(profile, place), RANGE_REGION);
        bool fits = found != NO_ROW && profile->threads.is_process_wide[ranges->thread[found]] &&
                    covers_half(ranges->start[found], ranges->end[found], from, to) &&
                    !is_step_range(profile, found);
        found = fits ? found : NO_ROW;
    }
    blamer->place = range_place(profile, found);
    // An operator or a frame says more than the function that it happened to be in.
    bool is_vague = found == NO_ROW || ranges->kind[found] == RANGE_REGION;
    string_id os_call = os_call_filling(profile, thread, from, to);
    string_id name = os_call || !is_vague ? os_call : function_filling(profile, thread, from, to);
    if (name)
        return (struct culprit){GAP_HOST, os_call ? CULPRIT_OS_CALL : CULPRIT_FUNCTION, name,
                                found == NO_ROW ? NO_STRING : ranges->name[found],
                                found != NO_ROW && is_vague};
    return found == NO_ROW
               ? (struct culprit){0}
               : (struct culprit){GAP_HOST, kinds[ranges->kind[found]], ranges->name[found],
                                  .has_region = ranges->kind[found] == RANGE_REGION};
}

static struct culprit blame_host(struct blamer *blamer, const struct gap *gap) {
    const struct profile *profile = blamer->profile;
    row_id launch = profile->work.call[gap->after], earlier = profile->work.call[gap->before];
    int64_t from = gap->start + clock_offset(profile, work_device(profile, gap->after));
    int64_t to = from + gap->sync + gap->host;
    struct culprit culprit = blame_thread(blamer, launch, from, to);
    // A thread that is in nothing may be waiting for the one that launched before it.
    if (!culprit.kind && earlier != NO_ROW &&
        profile->calls.thread[earlier] != profile->calls.thread[launch])
        culprit = blame_thread(blamer, earlier, from, to);
    return culprit.kind
               ? culprit
               : (struct culprit){GAP_HOST, CULPRIT_UNTRACED, op_or_label(profile, gap->after)};
}

struct culprit gap_culprit(struct blamer *blamer, const struct gap *gap, enum gap_cause cause) {
    const struct profile *profile = blamer->profile;
    row_id launch = profile->work.call[gap->after];
    blamer->place = NOWHERE;
    if (cause == GAP_HOST)
        return blame_host(blamer, gap);
    if (cause == GAP_SYNC)
        return blame_call(blamer, cause, gap->sync_call);
    if (cause == GAP_STREAM_WAIT) {
        bool is_local = work_device(profile, gap->awaited) == work_device(profile, gap->after);
        return (struct culprit){cause, CULPRIT_WORK,
                                is_local ? work_label_id(profile, gap->awaited) : NO_STRING};
    }
    if (cause == GAP_PROFILER)
        return (struct culprit){cause, CULPRIT_OVERHEAD, profile->overheads.name[gap->awaited]};
    if (cause != GAP_LATENCY)
        return (struct culprit){cause, CULPRIT_NONE};
    if (launch == profile->work.call[gap->before] &&
        profile->calls.kind[launch] == CALL_GRAPH_LAUNCH)
        return (struct culprit){cause, CULPRIT_GRAPH};
    return (struct culprit){cause, gap->host + gap->sync == 0 ? CULPRIT_QUEUE : CULPRIT_LAUNCH};
}

void blamer_free(struct blamer *blamer) {
    origins_free(&blamer->origins);
    free(blamer->frame_owners);
}

GROUP(culprit_total, KEY(struct culprit, culprit), KEPT(struct tally, idle));
GROUP(culprit_series, TEXTS(stem), SUMS(names));

// "load 17" and "load 18" are both "load N".
static struct culprit_series *series_of(struct aggregate *aggregate, const char *name) {
    SCOPED(text_free) struct text stem = {0};
    for (const char *at = name; *at; at++)
        if (!isdigit((unsigned char)*at) || !isdigit((unsigned char)at[1]))
            text_add_char(&stem, isdigit((unsigned char)*at) ? 'N' : *at);
    return group_at(aggregate, culprit_series, text_string(&stem));
}

struct blaming {
    const struct profile *profile;
    const struct gap *gaps;
    struct aggregate *totals; // by span
};

static void blame_gaps(void *context, size_t first, size_t end) {
    const struct blaming *job = context;
    SCOPED(blamer_free) struct blamer blamer = {job->profile, {job->profile}};
    struct aggregate totals = {0};
    for (const struct gap *gap = job->gaps + first; gap < job->gaps + end; gap++) {
        const enum gap_cause causes[] = {GAP_HOST, GAP_SYNC, gap->rest_cause};
        for (size_t i = 0; i < COUNT_OF(causes); i++)
            if (gap_part(gap, causes[i]) > 0)
                tally_add(
                    &group_at(&totals, culprit_total, gap_culprit(&blamer, gap, causes[i]))->idle,
                    gap_part(gap, causes[i]), gap - job->gaps);
    }
    job->totals[first / SPAN_ITEMS] = totals;
}

named_culprit_list rank_culprits(const struct selection *selection, const struct gap_list *list,
                                 struct aggregate *aggregate) {
    enum { FEWEST_IN_A_SERIES = 5 };
    OWNED struct aggregate *totals = NEW(struct aggregate, span_count(list->gaps.count));
    parallel_spans(list->gaps.count, selection->threads, blame_gaps,
                   &(struct blaming){selection->profile, list->gaps.items, totals});
    for (size_t i = 0; i < span_count(list->gaps.count); i++) {
        FOR_EACH_GROUP(total, groups_as_added(&totals[i], culprit_total))
            tally_merge(&group_at(aggregate, culprit_total, total->culprit)->idle, &total->idle);
        aggregate_free(&totals[i]);
    }
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH_GROUP(total, groups_as_added(aggregate, culprit_total)) {
            SCOPED(text_free) struct text name = {0};
            add_culprit(&name, selection->profile, total->culprit);
            struct culprit_series *series = series_of(aggregate, text_string(&name));
            if (pass == 0)
                series->names += total->culprit.has_region;
            else
                tally_merge(
                    &group_at(aggregate, named_culprit, total->culprit.cause, total->culprit.kind,
                              series->names >= FEWEST_IN_A_SERIES ? series->stem : name.bytes)
                         ->idle,
                    &total->idle);
        }
    }
    named_culprit_list culprits = groups_as_added(aggregate, named_culprit);
    rank_groups(culprits, idle.total);
    return culprits;
}

void add_culprit(struct text *out, const struct profile *profile, struct culprit culprit) {
    static const char *const phrases[CULPRIT_FUNCTION + 1] = {
        [CULPRIT_UNTRACED] = "code before ",
        [CULPRIT_WORK] = "another stream's ",
        [CULPRIT_LAUNCH] = "from the launch call to the start",
        [CULPRIT_QUEUE] = "between queued launches",
        [CULPRIT_GRAPH] = "inside graph replays"};
    text_add(out, phrases[culprit.kind] ? phrases[culprit.kind] : "");
    if (culprit.name != NO_STRING)
        text_add(out, text_of(profile, culprit.name));
    else if (culprit.kind == CULPRIT_WORK)
        text_add(out, "work on another device");
    if (culprit.within != NO_STRING)
        text_format(out, " in %s", text_of(profile, culprit.within));
}

const char *culprit_kind_name(enum culprit_kind kind) {
    static const char *const names[] = {NULL,     "call",     "operator", "module",  "frame",
                                        "region", "untraced", "work",     "launch",  "queue",
                                        "graph",  "overhead", "os_call",  "function"};
    return names[kind];
}
