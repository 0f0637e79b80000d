#include "analysis/causes/path_costs.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "link/os_activity.h"
#include "link/seek.h"
#include "link/steps.h"

// Texts go by their addresses until a ledger is closed, which is quicker.
GROUP(ledger_entry, KEY(key_text, name, source), NUMBERS(part), KEPT(row_id, work), SUMS(time));
GROUP(cost_total, TEXTS(name), NUMBERS(part), KEPT(row_id, work), SUMS(time, source_time),
      KEPT(key_text, source));
GROUP(cost_at_source, TEXTS(name, source), SUMS(time));
GROUP(source_total, TEXTS(source), SUMS(time));

// Of one span of the path.
struct ledger {
    const struct profile *profile;
    bool has_stacks;
    row_id next_range, next_call; // where the last search ended
    struct origins origins;
    struct aggregate entries;
    struct ledger_entry *recent[256];
};

// A path has millions of pieces and few names.
static struct ledger_entry *entry_of(struct ledger *ledger, const char *name, const char *source,
                                     enum path_part part, row_id work) {
    struct ledger_entry **recent =
        &ledger->recent[hash_mix((uintptr_t)name, (uintptr_t)source + part) %
                        COUNT_OF(ledger->recent)];
    if (!*recent || (*recent)->name != name || (*recent)->source != source ||
        (*recent)->part != part)
        *recent = group_at(&ledger->entries, ledger_entry, name, source, part, work);
    return *recent;
}

static void add_host_cost(struct ledger *ledger, const char *name, const char *source,
                          int64_t time) {
    if (time > 0)
        entry_of(ledger, name, source, PATH_HOST, NO_ROW)->time += time;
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
    const char *source = ledger->has_stacks ? origin_source(&ledger->origins, place) : NULL;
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

struct costing {
    const struct path *path;
    bool names_host;
    struct ledger *ledgers;
};

static void add_pieces(void *context, size_t first, size_t end) {
    const struct costing *costing = context;
    struct ledger *ledger = &costing->ledgers[first / SPAN_ITEMS];
    for (size_t i = first; i < end; i++) {
        const struct path_piece *piece = &costing->path->pieces.items[i];
        bool runs = piece->part == PATH_KERNEL || piece->part == PATH_COPY ||
                    piece->part == PATH_COMMUNICATION;
        if (piece->part == PATH_HOST && costing->names_host)
            add_host_piece(ledger, piece);
        else
            entry_of(ledger, runs ? work_label(ledger->profile, piece->work) : NULL, NULL,
                     piece->part, runs ? piece->work : NO_ROW)
                ->time += piece->end - piece->start;
    }
}

static void close_ledger(struct ledger *ledger, struct aggregate *totals) {
    FOR_EACH_GROUP(entry, groups_as_added(&ledger->entries, ledger_entry)) {
        struct cost_total *cost =
            group_at(totals, cost_total, entry->name, entry->part, entry->work);
        if (cost->time == 0 && cost->work != NO_ROW && ledger->has_stacks)
            cost->source = arena_string(
                &totals->arena,
                origin_source(&ledger->origins, work_place(ledger->profile, cost->work)));
        cost->time += entry->time;
        if (!entry->source)
            continue;
        group_at(totals, source_total, entry->source)->time += entry->time;
        struct cost_at_source *at = group_at(totals, cost_at_source, entry->name, entry->source);
        if ((at->time += entry->time) > cost->source_time) {
            cost->source_time = at->time;
            cost->source = at->source;
        }
    }
    aggregate_free(&ledger->entries);
    origins_free(&ledger->origins);
}

void find_path_costs(const struct selection *selection, const struct path *path, bool names_host,
                     struct path_costs *costs) {
    const struct profile *profile = selection->profile;
    *costs = (struct path_costs){0};
    bool has_stacks = names_host && has_python_stacks(profile);
    size_t spans = span_count(path->pieces.count);
    OWNED struct ledger *ledgers = allocate(spans, sizeof *ledgers);
    for (size_t i = 0; i < spans; i++)
        ledgers[i] = (struct ledger){profile, has_stacks, .origins = {profile}};
    parallel_spans(path->pieces.count, selection->threads, add_pieces,
                   &(struct costing){path, names_host, ledgers});
    for (size_t i = 0; i < spans; i++)
        close_ledger(&ledgers[i], &costs->totals);
    FOR_EACH_GROUP(cost, groups_as_added(&costs->totals, cost_total))
        vec_push(&costs->list,
                 (struct path_cost){cost->part, cost->name, cost->source, cost->work, cost->time});
    FOR_EACH_GROUP(source, groups_as_added(&costs->totals, source_total))
        vec_push(&costs->sources, (struct source_cost){source->source, source->time});
    vec_sort(&costs->list, by_cost);
    vec_sort(&costs->sources, by_source_cost);
}

void path_costs_free(struct path_costs *costs) {
    vec_free(&costs->list);
    vec_free(&costs->sources);
    aggregate_free(&costs->totals);
}

const struct path_cost *largest_cost(const struct path_costs *costs, enum path_part part) {
    VEC_EACH(cost, &costs->list)
        if (cost->part == part)
            return cost;
    return NULL;
}
