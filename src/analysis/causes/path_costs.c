#include "analysis/causes/path_costs.h"

#include "analysis/aggregate/aggregate.h"
#include "base/hash.h"
#include "base/map.h"
#include "link/os_activity.h"
#include "link/seek.h"
#include "link/steps.h"

// Names and sources are interned, so their addresses tell them apart.
GROUP(cost_total, KEY(key_text, name), NUMBERS(part), KEPT(row_id, work), SUMS(time, source_time),
      KEPT(key_text, source));
GROUP(cost_at_source, KEY(const void *, cost), KEY(key_text, source), SUMS(time));
GROUP(source_total, KEY(key_text, source), SUMS(time));

struct ledger {
    const struct profile *profile;
    struct path_costs *costs;
    bool has_stacks;
    row_id next_range, next_call; // where the last search ended
    struct aggregate totals;
    struct cost_total *recent[256];
};

// A path has millions of pieces and few names.
static struct cost_total *cost_of(struct ledger *ledger, const char *name, enum path_part part,
                                  row_id work) {
    struct cost_total **recent =
        &ledger->recent[hash_mix((uintptr_t)name, part) % COUNT_OF(ledger->recent)];
    if (!*recent || (*recent)->name != name || (*recent)->part != part)
        *recent = group_at(&ledger->totals, cost_total, name, part, work);
    return *recent;
}

static void add_host_cost(struct ledger *ledger, const char *name, const char *source,
                          int64_t time) {
    if (time <= 0)
        return;
    struct cost_total *cost = cost_of(ledger, name, PATH_HOST, NO_ROW);
    cost->time += time;
    if (!source)
        return;
    group_at(&ledger->totals, source_total, source)->time += time;
    int64_t at_source = group_at(&ledger->totals, cost_at_source, cost, source)->time += time;
    if (at_source > cost->source_time) {
        cost->source_time = at_source;
        cost->source = source;
    }
}

// Where no range names it, the OS call or the sampled function that fills it may.
static void add_own_code(struct ledger *ledger, row_id thread, const char *name, const char *source,
                         int64_t from, int64_t to) {
    enum { WORTH_A_LOOK = 100000 };
    const struct profile *profile = ledger->profile;
    if (!name && to - from >= WORTH_A_LOOK)
        name = text_of(profile, os_call_filling(profile, thread, from, to)
                                    ?: function_filling(profile, thread, from, to));
    add_host_cost(ledger, name, source, to - from);
}

// An interval with no range boundary in it. An operator takes all of it; else API calls take
// their share, and the rest goes to the user's frame or the innermost range.
static void add_stretch(struct ledger *ledger, row_id thread, struct place place, int64_t to,
                        row_id *call) {
    const struct profile *profile = ledger->profile;
    const struct calls *calls = &profile->calls;
    const char *source = ledger->has_stacks ? origin_source(&ledger->costs->origins, place) : NULL;
    if (place.range != NO_ROW && profile->ranges.kind[place.range] == RANGE_OPERATOR) {
        add_host_cost(ledger, range_name(profile, place.range), source, to - place.time);
        return;
    }
    const char *name = source
                           ?: place.range == NO_ROW || is_step_range(profile, place.range)
                              ? NULL
                              : range_name(profile, place.range);
    int64_t time = place.time;
    for (; *call < calls->count && calls->thread[*call] == thread && calls->start[*call] < to;
         ++*call) {
        int64_t start = max_i64(calls->start[*call], time), end = min_i64(calls->end[*call], to);
        if (end <= start)
            continue;
        add_own_code(ledger, thread, name, source, time, start);
        add_host_cost(ledger, text_of(profile, calls->name[*call]), source, end - start);
        time = end;
        if (calls->end[*call] > to)
            break;
    }
    add_own_code(ledger, thread, name, source, time, to);
}

static void add_host_piece(struct ledger *ledger, const struct path_piece *piece) {
    const struct profile *profile = ledger->profile;
    const struct ranges *ranges = &profile->ranges;
    row_id thread = piece->thread;
    struct place place = place_at(profile, thread, piece->start, &ledger->next_range);
    row_id next = ledger->next_range;
    row_id call = ledger->next_call =
        rows_before(&profile->calls, ledger->next_call, thread, piece->start + 1);
    call -= call > 0 && profile->calls.thread[call - 1] == thread;

    while (place.time < piece->end) {
        int64_t to = piece->end;
        if (next < ranges->count && ranges->thread[next] == thread)
            to = min_i64(to, ranges->start[next]);
        if (place.range != NO_ROW)
            to = min_i64(to, ranges->end[place.range]);
        add_stretch(ledger, thread, place, to, &call);
        while (next < ranges->count && ranges->thread[next] == thread && ranges->start[next] <= to)
            place.range = next++;
        place = (struct place){open_range_from(profile, place.range, to), thread, to};
    }
}

static int by_cost(const void *a, const void *b) {
    const struct path_cost *left = a, *right = b;
    return compare_i64(right->total, left->total)
               ?: compare_i64(left->part, right->part)
                      ?: strcmp(left->name ?: "", right->name ?: "");
}

static int by_source_cost(const void *a, const void *b) {
    const struct source_cost *left = a, *right = b;
    return compare_i64(right->total, left->total) ?: strcmp(left->source, right->source);
}

static bool has_python_frames(const struct profile *profile) {
    return profile->ranges.count &&
           memchr(profile->ranges.kind, RANGE_FRAME, profile->ranges.count);
}

static bool has_operator_stacks(const struct profile *profile) {
    for (row_id row = 0; row < profile->inputs.count; row++)
        if (profile->inputs.stack[row])
            return true;
    return false;
}

bool has_python_stacks(const struct profile *profile) {
    return has_python_frames(profile) || has_operator_stacks(profile);
}

void find_path_costs(const struct profile *profile, const struct path *path, bool names_host,
                     struct path_costs *costs) {
    *costs = (struct path_costs){.origins = {.profile = profile}};
    struct ledger ledger = {profile, costs, names_host && has_python_stacks(profile)};
    VEC_EACH(piece, &path->pieces) {
        bool runs = piece->part == PATH_KERNEL || piece->part == PATH_COPY ||
                    piece->part == PATH_COMMUNICATION;
        if (piece->part == PATH_HOST && names_host)
            add_host_piece(&ledger, piece);
        else
            cost_of(&ledger, runs ? work_label(profile, piece->work) : NULL, piece->part,
                    runs ? piece->work : NO_ROW)
                ->time += piece->end - piece->start;
    }
    FOR_EACH_GROUP(cost, groups_as_added(&ledger.totals, cost_total)) {
        if (cost->work != NO_ROW && ledger.has_stacks)
            cost->source = origin_source(&costs->origins, work_place(profile, cost->work));
        vec_push(&costs->list,
                 (struct path_cost){cost->part, cost->name, cost->source, cost->work, cost->time});
    }
    FOR_EACH_GROUP(source, groups_as_added(&ledger.totals, source_total))
        vec_push(&costs->sources, (struct source_cost){source->source, source->time});
    vec_sort(&costs->list, by_cost);
    vec_sort(&costs->sources, by_source_cost);
    aggregate_free(&ledger.totals);
}

void path_costs_free(struct path_costs *costs) {
    vec_free(&costs->list);
    vec_free(&costs->sources);
    origins_free(&costs->origins);
}

const struct path_cost *largest_cost(const struct path_costs *costs, enum path_part part) {
    VEC_EACH(cost, &costs->list)
        if (cost->part == part)
            return cost;
    return NULL;
}
