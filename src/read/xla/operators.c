// In XLA's profiles the work names its own operator. In the model, an operator is a range around
// the launch call; this finds that range, or makes it.
#include <ctype.h>

#include "base/map.h"
#include "base/sort.h"
#include "read/xla/builder.h"

// Beside indexes of origins.
enum { NO_WORK = UINT32_MAX, MIXED = UINT32_MAX - 1 };

struct attribution {
    struct xla_builder *builder;
    struct profile *profile;
    row_id *call_of_work;
    uint32_t *origin_of_call;
};

static const struct xla_origin *call_origin(const struct attribution *job, row_id call) {
    uint32_t index = job->origin_of_call[call];
    return index == 0 || index >= MIXED ? NULL : &job->builder->origins.items[index];
}

// On NVIDIA's GPUs, a launch call bears its kernel's name.
static void match_calls(struct attribution *job) {
    struct calls *calls = &job->profile->calls;
    const struct work *work = &job->profile->work;
    string_id launch = profile_string(job->profile, "launch");
    SCOPED(map_free) struct map by_correlation = {0};
    map_reserve(&by_correlation, calls->count);
    for (row_id row = calls->count; row-- > 0;) {
        *map_at(&by_correlation, (uint64_t)calls->correlation[row]) = row;
        job->origin_of_call[row] = NO_WORK;
    }
    for (row_id row = 0; row < work->count; row++) {
        row_id call = job->call_of_work[row] =
            map_get(&by_correlation, (uint64_t)work->correlation[row]);
        if (call == NO_ROW)
            continue;
        uint32_t origin = job->builder->origin_of_work.items[row],
                 *known = &job->origin_of_call[call];
        *known = *known == NO_WORK || *known == origin ? origin : MIXED;
        if (work->kind[row] == WORK_KERNEL && calls->name[call] == work->name[row]) {
            calls->name[call] = launch;
            calls->kind[call] = CALL_LAUNCH;
        }
    }
}

// The ranges that bear the name of some operator, by that name and then by start.
static row_id *order_operator_ranges(const struct attribution *job, size_t *count) {
    const struct ranges *ranges = &job->profile->ranges;
    size_t names = pool_id_limit(&job->profile->strings);
    OWNED bool *is_operator = NEW(bool, names);
    VEC_EACH(origin, &job->builder->origins)
        is_operator[origin->range] = true;
    OWNED uint32_t *group = NEW(uint32_t, ranges->count);
    *count = 0;
    for (row_id row = 0; row < ranges->count; row++) {
        group[row] = is_operator[ranges->name[row]] ? ranges->name[row] : NO_ROW;
        *count += group[row] != NO_ROW;
    }
    return order_by_group(ranges->count, group, names, ranges->start, NULL);
}

struct votes {
    struct map by_pair; // a thread of calls and a thread of ranges
    struct tally_of_thread {
        uint32_t asked, most;
        row_id winner;
        bool is_tied;
    } * threads;
};

static void vote(struct votes *votes, row_id own, row_id other) {
    struct tally_of_thread *tally = &votes->threads[own];
    uint32_t *count = map_at(&votes->by_pair, pair_key(own, other));
    *count = *count == MAP_ABSENT ? 1 : *count + 1;
    if (*count >= tally->most)
        *tally = (struct tally_of_thread){tally->asked, *count, other, *count == tally->most};
}

// The GPU tracer and the host tracer may number one thread differently. Its calls then stand on a
// line of their own, and belong to the one line on which their operators were running.
static void move_calls_to_their_threads(const struct attribution *job) {
    enum { MOST_ASKED = 256, LOOK_BACK = 32 };
    const struct ranges *ranges = &job->profile->ranges;
    struct calls *calls = &job->profile->calls;
    size_t count;
    OWNED row_id *order = order_operator_ranges(job, &count);
    OWNED struct tally_of_thread *threads =
        NEW(struct tally_of_thread, job->profile->threads.count);
    struct votes votes = {.threads = threads};
    for (row_id call = 0; call < calls->count; call++) {
        const struct xla_origin *origin = call_origin(job, call);
        if (!origin || threads[calls->thread[call]].asked == MOST_ASKED)
            continue;
        threads[calls->thread[call]].asked++;
        size_t end = PARTITION_POINT(i, 0, count,
                                     ranges->name[order[i]] < origin->range ||
                                         (ranges->name[order[i]] == origin->range &&
                                          ranges->start[order[i]] <= calls->start[call]));
        for (size_t i = end;
             i-- > 0 && end - i <= LOOK_BACK && ranges->name[order[i]] == origin->range;)
            if (ranges->end[order[i]] >= calls->end[call])
                vote(&votes, calls->thread[call], ranges->thread[order[i]]);
    }
    for (row_id call = 0; call < calls->count; call++) {
        const struct tally_of_thread *tally = &threads[calls->thread[call]];
        if (!tally->is_tied && tally->most * 2 > tally->asked)
            calls->thread[call] = tally->winner;
    }
    map_free(&votes.by_pair);
}

static row_id add_named_range(struct profile *profile, row_id thread, int64_t start, int64_t end,
                              enum range_kind kind, string_id name) {
    row_id row = add_row(profile, ranges);
    profile->ranges.start[row] = start;
    profile->ranges.end[row] = end;
    profile->ranges.thread[row] = thread;
    profile->ranges.kind[row] = kind;
    profile->ranges.name[row] = name;
    return row;
}

// Returns the operator, which lies inside its scope.
static row_id add_operator(struct profile *profile, const struct xla_origin *origin, row_id thread,
                           int64_t start, int64_t end) {
    if (origin->scope)
        add_named_range(profile, thread, start, end, RANGE_MODULE, origin->scope);
    return add_named_range(profile, thread, start, end, RANGE_OPERATOR, origin->op);
}

// `open` has the ranges around the call, outermost first, and perhaps some that have ended.
static void enclose_call(const struct attribution *job, row_id call, const row_list *open,
                         uint32_t *origin_of_range) {
    enum { DEEPEST = 64 };
    struct profile *profile = job->profile;
    struct ranges *ranges = &profile->ranges;
    const struct xla_origin *origin = call_origin(job, call);
    int64_t start = profile->calls.start[call];
    for (size_t i = open->count; i-- > 0 && open->count - i <= DEEPEST;) {
        row_id row = open->items[i];
        if (ranges->end[row] <= start)
            continue;
        if (origin_of_range[row] == job->origin_of_call[call])
            return;
        if (origin_of_range[row])
            break;
        if (ranges->name[row] != origin->range || ranges->kind[row] != RANGE_REGION)
            continue;
        // Of two ranges with one extent the earlier is the outer, so this one becomes the scope.
        origin_of_range[row] = job->origin_of_call[call];
        ranges->kind[row] = origin->scope ? RANGE_MODULE : RANGE_OPERATOR;
        ranges->name[row] = origin->scope ?: origin->op;
        if (origin->scope)
            add_named_range(profile, ranges->thread[row], ranges->start[row], ranges->end[row],
                            RANGE_OPERATOR, origin->op);
        return;
    }
    add_operator(profile, origin, profile->calls.thread[call], start,
                 max_i64(profile->calls.end[call], start + 1));
}

static void enclose_calls(const struct attribution *job) {
    const struct ranges *ranges = &job->profile->ranges;
    const struct calls *calls = &job->profile->calls;
    size_t threads = job->profile->threads.count, count = ranges->count, next = 0;
    OWNED row_id *range_order =
        order_by_group(count, ranges->thread, threads, ranges->start, ranges->end);
    OWNED row_id *call_order =
        order_by_group(calls->count, calls->thread, threads, calls->start, NULL);
    OWNED uint32_t *origin_of_range = NEW(uint32_t, count);
    row_list open = {0};
    for (row_id i = 0; i < calls->count; i++) {
        row_id call = call_order[i], thread = calls->thread[call];
        if (i > 0 && thread != calls->thread[call_order[i - 1]])
            open.count = 0;
        for (; next < count && ranges->thread[range_order[next]] <= thread; next++) {
            row_id row = range_order[next];
            if (ranges->thread[row] == thread && ranges->start[row] > calls->start[call])
                break;
            if (ranges->thread[row] == thread && ranges->end[row] > calls->start[call])
                vec_push(&open, row);
        }
        while (open.count > 0 && ranges->end[vec_last(&open)] <= calls->start[call])
            open.count--;
        if (call_origin(job, call))
            enclose_call(job, call, &open, origin_of_range);
    }
    vec_free(&open);
}

// The nodes of a graph share one call, and some work has none: these point at their operators.
static void add_origins(const struct attribution *job) {
    struct profile *profile = job->profile;
    struct xla_builder *builder = job->builder;
    SCOPED(map_free) struct map known = {0};
    for (row_id row = 0; row < profile->work.count; row++) {
        uint32_t index = builder->origin_of_work.items[row];
        row_id call = job->call_of_work[row];
        if (index == 0 || (call != NO_ROW && job->origin_of_call[call] != MIXED))
            continue;
        row_id *op = map_at(&known, index);
        if (*op == NO_ROW) {
            row_id thread = registry_thread(&builder->registry, builder->process, UNKNOWN);
            int64_t start = builder->first_start + index;
            profile->threads.is_origin[thread] = true;
            *op = add_operator(profile, &builder->origins.items[index], thread, start, start + 1);
        }
        set_rare(profile, work, origin, row, *op);
        set_rare(profile, work, origin_op, row, *op);
    }
}

// TensorFlow's nodes that launched nothing are operators too: "dense/Reshape:Reshape".
static void name_idle_operators(struct profile *profile) {
    struct ranges *ranges = &profile->ranges;
    OWNED string_id *types = NEW(string_id, pool_id_limit(&profile->strings));
    for (row_id row = 0; row < ranges->count; row++) {
        string_id name = ranges->name[row];
        if (ranges->kind[row] != RANGE_REGION)
            continue;
        if (!types[name]) {
            const char *text = text_of(profile, name), *colon = strchr(text, ':');
            bool is_node = colon && !strchr(text, ' ') &&
                           (isupper((unsigned char)colon[1]) || colon[1] == '_') &&
                           !strpbrk(colon + 1, ":/");
            types[name] = is_node ? profile_string(profile, colon + 1) : name;
        }
        ranges->kind[row] = types[name] == name ? RANGE_REGION : RANGE_OPERATOR;
        ranges->name[row] = types[name];
    }
}

// With several GPUs, the runtime's threads launch while the program's own thread waits.
static void share_the_programs_regions(const struct xla_builder *builder) {
    const int_list *dispatches = &builder->dispatches;
    size_t busiest = 0;
    for (size_t thread = 1; thread < dispatches->count; thread++)
        busiest = dispatches->items[thread] > dispatches->items[busiest] ? thread : busiest;
    if (dispatches->count > 0 && dispatches->items[busiest] > 0)
        builder->profile->threads.is_process_wide[busiest] = true;
}

void xla_attribute(struct xla_builder *builder) {
    struct profile *profile = builder->profile;
    OWNED row_id *call_of_work = NEW(row_id, profile->work.count);
    OWNED uint32_t *origin_of_call = NEW(uint32_t, profile->calls.count);
    struct attribution job = {builder, profile, call_of_work, origin_of_call};
    match_calls(&job);
    move_calls_to_their_threads(&job);
    enclose_calls(&job);
    add_origins(&job);
    bool is_tensorflow = false;
    VEC_EACH(origin, &builder->origins)
        is_tensorflow |= origin->range != origin->op;
    if (is_tensorflow)
        name_idle_operators(profile);
    share_the_programs_regions(builder);
}
