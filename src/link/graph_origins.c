// Chooses, for each replay, the launches that it most likely came from.
#include "link/graph_origins.h"

#include "base/sort.h"
#include "link/graph_sources.h"

// One way to match a replay.
struct fit {
    const struct stretch *stretch; // NULL for none
    size_t matched;
    bool has_shapes; // the launches had the replay's batch size, as far as can be told
    bool is_own_rank;
    uint32_t end;    // the index after its last launch
    row_id *matches; // by kernel of the replay
};

// All that a fit depends on. It has no padding.
struct question {
    int64_t graph, kernels, tokens, rank;
    int64_t cursor; // piecewise graphs replay in the order of capture, so look from here on
};

struct matcher {
    const struct profile *profile;
    struct graph_sources sources;
    row_id *by_kernel; // indexes of the sources' kernels: by falling name, then rising
    int_list sizes;    // of the captured graphs, rising
    struct launch_order nodes;
    struct string_pool questions;
    VEC(struct fit) answers;
    struct origin_choice *choices; // by row of work
};

static int64_t tokens_of(const struct profile *profile, row_id call) {
    row_id step = call == NO_ROW ? NO_ROW : profile->calls.step[call];
    return step == NO_ROW ? UNKNOWN : profile->steps.tokens[step];
}

// An engine pads a batch up to the next size that it captured, which the sources may lack.
static int64_t padded_size(const struct matcher *matcher, int64_t tokens) {
    const int_list *sizes = &matcher->sizes;
    size_t next = PARTITION_POINT(i, 0, sizes->count, sizes->items[i] < tokens);
    bool is_there = next < sizes->count && (next > 0 || sizes->items[0] / 2 < tokens);
    return tokens != UNKNOWN && is_there ? sizes->items[next] : tokens;
}

// A grid follows the shapes. Without grids, the steps' tokens tell.
static bool eager_shapes_hold(const struct matcher *matcher, const struct fit *fit,
                              int64_t tokens) {
    const struct profile *source = matcher->sources.profile;
    size_t compared = 0;
    int64_t own_tokens = UNKNOWN;
    for (size_t i = 0; i < matcher->nodes.kernels.count; i++) {
        if (fit->matches[i] == NO_ROW)
            continue;
        const struct launch_record *launch = &matcher->sources.order.kernels.items[fit->matches[i]];
        struct config one = config_at(matcher->profile, matcher->nodes.kernels.items[i].config);
        struct config other = config_at(source, launch->config);
        own_tokens = tokens_of(source, launch->row);
        if (config_blocks(&one) == UNKNOWN || config_blocks(&other) == UNKNOWN)
            continue;
        if (config_blocks(&one) != config_blocks(&other))
            return false;
        compared++;
    }
    if (tokens != UNKNOWN && own_tokens != UNKNOWN)
        return padded_size(matcher, own_tokens) == tokens;
    return compared > 0 || source != matcher->profile;
}

static int compare_fits(const struct fit *a, const struct fit *b) {
    return compare_i64((int64_t)a->matched, (int64_t)b->matched)
               ?: a->has_shapes - b->has_shapes ?: a->is_own_rank - b->is_own_rank;
}

// Of equal fits the first stays. Either way, `*other` is left with a buffer to use again.
static void keep_better(struct fit *best, struct fit *other) {
    if (compare_fits(other, best) <= 0)
        return;
    struct fit worse = *best;
    *best = *other;
    *other = worse;
}

static void try_captures(const struct matcher *matcher, const struct question *question,
                         struct fit *best, struct fit *trial) {
    const struct graph_sources *sources = &matcher->sources;
    const launch_records *nodes = &matcher->nodes.kernels;
    size_t count = sources->stretches.count;
    size_t next =
        PARTITION_POINT(i, 0, count, sources->stretches.items[i].first < question->cursor);
    bool is_unsure = false;
    for (size_t i = 0; i < count; i++) {
        const struct stretch *stretch = &sources->stretches.items[(next + i) % count];
        if (!stretch->is_captured)
            continue;
        size_t matched = match_capture(sources, stretch, matcher->profile, nodes, trial->matches);
        bool has_sizes = stretch->size != UNKNOWN && question->tokens != UNKNOWN;
        *trial =
            (struct fit){stretch,
                         matched,
                         has_sizes ? stretch->size == question->tokens : matched == nodes->count,
                         stretch->rank == question->rank,
                         stretch->end,
                         trial->matches};
        // Graphs of two sizes can hold the same kernels, and then only tokens tell them apart.
        int order = compare_fits(trial, best);
        if (order == 0 && best->stretch && !has_sizes)
            is_unsure |= stretch->size != best->stretch->size ||
                         (stretch->size == UNKNOWN && stretch->shapes != best->stretch->shapes);
        is_unsure &= order <= 0;
        keep_better(best, trial);
    }
    best->has_shapes &= !is_unsure;
}

// The places in `by_kernel` of a kernel's launches in a stretch, from the index `from` on.
static struct row_span launches_of(const struct matcher *matcher, const struct stretch *stretch,
                                   string_id kernel, int64_t from) {
    const launch_records *all = &matcher->sources.order.kernels;
    const row_id *order = matcher->by_kernel;
#define FIRST_FROM(index)                                                                          \
    PARTITION_POINT(i, 0, all->count,                                                              \
                    all->items[order[i]].kernel > kernel ||                                        \
                        (all->items[order[i]].kernel == kernel && order[i] < (index)))
    return (struct row_span){FIRST_FROM(min_i64(max_i64(from, stretch->first), stretch->end)),
                             FIRST_FROM(stretch->end)};
}

// The replay's kernel that has the fewest places to be.
static size_t rarest_node(const struct matcher *matcher, const struct stretch *stretch) {
    const launch_records *nodes = &matcher->nodes.kernels;
    size_t rarest = 0, fewest = SIZE_MAX;
    for (size_t i = 0; i < nodes->count; i++) {
        struct row_span all = launches_of(matcher, stretch, nodes->items[i].kernel, 0);
        if (all.end > all.first && all.end - all.first < fewest)
            rarest = i, fewest = all.end - all.first;
    }
    return rarest;
}

static void try_eager(const struct matcher *matcher, const struct question *question,
                      const struct stretch *stretch, struct fit *best, struct fit *trial) {
    enum { MOST_TRIES = 256 };
    const launch_records *nodes = &matcher->nodes.kernels;
    size_t node = rarest_node(matcher, stretch);
    string_id kernel = nodes->items[node].kernel;
    struct row_span all = launches_of(matcher, stretch, kernel, 0);
    size_t count = all.end - all.first;
    size_t next = launches_of(matcher, stretch, kernel, question->cursor).first - all.first;
    for (size_t i = 0; i < min_size(count, MOST_TRIES); i++) {
        row_id launch = matcher->by_kernel[all.first + (next + i) % count];
        size_t matched =
            match_around(&matcher->sources, stretch, nodes, node, launch, trial->matches);
        // A run's own eager kernels need not be the graph's at all.
        if (matched < nodes->count && matcher->sources.profile == matcher->profile)
            continue;
        *trial = (struct fit){stretch, matched,       false, stretch->rank == question->rank,
                              0,       trial->matches};
        trial->has_shapes = eager_shapes_hold(matcher, trial, question->tokens);
        for (size_t at = 0; at < nodes->count; at++)
            trial->end = trial->matches[at] == NO_ROW ? trial->end : trial->matches[at] + 1;
        keep_better(best, trial);
        if (best->matched == nodes->count && best->has_shapes && (best->is_own_rank || i > 0))
            return;
    }
}

static struct fit find_fit(const struct matcher *matcher, const struct question *question) {
    size_t count = matcher->nodes.kernels.count;
    struct fit best = {.matches = NEW(row_id, count)}, trial = {.matches = NEW(row_id, count)};
    try_captures(matcher, question, &best, &trial);
    VEC_EACH(stretch, &matcher->sources.stretches)
        if (!stretch->is_captured && !(best.matched == count && best.stretch->is_captured))
            try_eager(matcher, question, stretch, &best, &trial);
    free(trial.matches);
    bool is_by_position = best.stretch && !best.stretch->is_named && best.matched > 0;
    best.stretch = is_by_position || best.matched * 2 > count ? best.stretch : NULL;
    return best;
}

// The copies and memsets before a kernel go with those before its launch, if they are as many.
static void choose_transfers(struct matcher *matcher, const struct fit *fit) {
    const launch_records *own = &matcher->nodes.transfers, *all = &matcher->sources.order.transfers;
    size_t kernels = matcher->nodes.kernels.count;
    for (size_t first = 0, end = 0; first < own->count; first = end) {
        uint32_t next = own->items[first].before;
        while (end < own->count && own->items[end].before == next)
            end++;
        row_id launch = fit->matches[next < kernels ? next : kernels - 1];
        if (launch == NO_ROW)
            continue;
        launch += next == kernels;
        size_t low = PARTITION_POINT(i, 0, all->count, all->items[i].before < launch);
        size_t high = PARTITION_POINT(i, low, all->count, all->items[i].before == launch);
        for (size_t i = 0; high - low == end - first && i < end - first; i++)
            matcher->choices[own->items[first + i].row] =
                (struct origin_choice){all->items[low + i].row, fit->has_shapes};
    }
}

// Returns where the next replay of the step is to look first.
static uint32_t match_replay(struct matcher *matcher, const struct replay *replay,
                             uint32_t cursor) {
    const struct profile *profile = matcher->profile;
    const launch_records *nodes = &matcher->nodes.kernels;
    read_replay(&matcher->nodes, profile, replay);
    if (nodes->count == 0)
        return cursor;
    struct question question = {replay->graph, (int64_t)nodes->count,
                                padded_size(matcher, tokens_of(profile, replay->call)),
                                profile->devices.rank[replay->device], cursor};
    // Branches take turns differently from one replay to the next, so the order is in the key.
    SCOPED(text_free) struct text key = {0};
    text_append(&key, (const char *)&question, sizeof question);
    VEC_EACH(node, nodes)
        text_append(&key, (const char *)&node->kernel, sizeof node->kernel);
    string_id id = pool_intern(&matcher->questions, key.bytes, key.length);
    if (id > matcher->answers.count)
        vec_push(&matcher->answers, find_fit(matcher, &question));
    const struct fit *fit = &matcher->answers.items[id - 1];
    if (!fit->stretch)
        return cursor;
    for (size_t i = 0; i < nodes->count; i++)
        if (fit->matches[i] != NO_ROW)
            matcher->choices[nodes->items[i].row] = (struct origin_choice){
                matcher->sources.order.kernels.items[fit->matches[i]].row, fit->has_shapes};
    choose_transfers(matcher, fit);
    return fit->end;
}

// Whether `cut` is the start or the end of `whole`, and if so takes its choices. Without its call,
// a replay is known by its kernels alone.
static bool complete_from(struct matcher *matcher, const struct replay *cut,
                          const struct replay *whole, bool lacks_head) {
    const struct work *work = &matcher->profile->work;
    row_list pairs = {0};
    size_t at = 0;
    for (size_t i = 0; i < whole->work_count && at < cut->work_count; i++) {
        row_id own = cut->work[lacks_head ? cut->work_count - 1 - at : at];
        row_id other = whole->work[lacks_head ? whole->work_count - 1 - i : i];
        if (work->kernel[own] == work->kernel[other] && work->config[own] == work->config[other]) {
            vec_push(&pairs, own);
            vec_push(&pairs, other);
            at++;
        } else if (work->kind[other] == WORK_KERNEL) {
            break;
        }
    }
    bool fits = at == cut->work_count && whole->work_count > cut->work_count;
    for (size_t i = 0; fits && i < pairs.count; i += 2)
        matcher->choices[pairs.items[i]] = matcher->choices[pairs.items[i + 1]];
    vec_free(&pairs);
    return fits;
}

// A recording can begin or end inside a replay, whose kernels alone do not tell their layer.
static void complete_cut_replays(struct matcher *matcher, const struct replay *first,
                                 const struct replay *last) {
    enum { MOST_TRIES = 256 };
    ptrdiff_t others = (ptrdiff_t)min_size((size_t)(last - first), MOST_TRIES);
    for (ptrdiff_t i = 1; first->call == NO_ROW && i <= others; i++)
        if (complete_from(matcher, first, first + i, true))
            break;
    for (ptrdiff_t i = 1; matcher->choices[last->work[0]].call == NO_ROW && i <= others; i++)
        if (complete_from(matcher, last, last - i, false))
            break;
}

static bool has_origins(const struct profile *profile, const struct replay *replay) {
    for (size_t i = 0; i < replay->work_count; i++)
        if (rare_at(profile->work.origin, replay->work[i]) != NO_ROW)
            return true;
    return false;
}

static void match_replays(struct matcher *matcher, const struct replay_list *list) {
    const row_id *step_of = matcher->profile->work.step;
    const struct replay *first = list->replays.items;
    uint32_t cursor = 0;
    VEC_EACH(replay, &list->replays) {
        bool starts_step =
            replay == first || step_of[replay->work[0]] != step_of[replay[-1].work[0]];
        cursor = match_replay(matcher, replay, starts_step ? 0 : cursor);
        if (replay == &vec_last(&list->replays) || replay[1].device != replay->device) {
            complete_cut_replays(matcher, first, replay);
            first = replay + 1;
        }
    }
}

static void index_sources(struct matcher *matcher) {
    const launch_records *all = &matcher->sources.order.kernels;
    matcher->by_kernel = order_by_kernel(all->items, all->count);
    VEC_EACH(stretch, &matcher->sources.stretches)
        if (stretch->size != UNKNOWN)
            vec_push(&matcher->sizes, stretch->size);
    sort_integers(matcher->sizes.items, matcher->sizes.count);
}

static void matcher_free(struct matcher *matcher) {
    graph_sources_free(&matcher->sources);
    free(matcher->by_kernel);
    vec_free(&matcher->sizes);
    vec_free(&matcher->nodes.kernels);
    vec_free(&matcher->nodes.transfers);
    pool_free(&matcher->questions);
    VEC_EACH(answer, &matcher->answers)
        free(answer->matches);
    vec_free(&matcher->answers);
    free(matcher->choices);
}

static struct origin_tally tally_origins(const struct matcher *matcher,
                                         const struct replay_list *list) {
    const struct profile *profile = matcher->profile;
    struct origin_tally tally = {0};
    VEC_EACH(replay, &list->replays) {
        for (const row_id *row = replay->work; row < replay->work + replay->work_count; row++) {
            if (profile->work.kind[*row] != WORK_KERNEL)
                continue;
            bool is_matched = rare_at(profile->work.origin, *row) != NO_ROW;
            tally.kernels++;
            tally.time += work_duration(profile, *row);
            tally.matched += is_matched;
            tally.matched_time += is_matched ? work_duration(profile, *row) : 0;
            tally.without_shapes += is_matched && !matcher->choices[*row].has_shapes;
        }
    }
    return tally;
}

static void find_open_replays(const struct profile *profile, struct replay_list *list) {
    SCOPED(selection_free) struct selection everything = {0};
    struct error impossible;
    selection_make(&everything, profile, NULL, &impossible);
    find_replays(&everything, list);
    size_t kept = 0;
    VEC_EACH(replay, &list->replays)
        if (!replay->is_opaque && !has_origins(profile, replay))
            list->replays.items[kept++] = *replay;
    list->replays.count = kept;
}

struct origin_tally find_graph_origins(struct profile *profile, const struct profile *source) {
    SCOPED(replay_list_free) struct replay_list list = {0};
    SCOPED(matcher_free) struct matcher matcher = {profile};
    find_open_replays(profile, &list);
    if (list.replays.count == 0)
        return (struct origin_tally){0};
    matcher.choices = allocate(profile->work.count, sizeof *matcher.choices);
    for (row_id row = 0; row < profile->work.count; row++)
        matcher.choices[row] = (struct origin_choice){NO_ROW};
    read_graph_sources(&matcher.sources, source, profile);
    index_sources(&matcher);
    match_replays(&matcher, &list);
    copy_origins(profile, source, matcher.choices);
    return tally_origins(&matcher, &list);
}

static bool lacks_origin(const struct profile *profile, row_id row) {
    return profile->work.kind[row] == WORK_KERNEL && rare_at(profile->work.origin, row) == NO_ROW &&
           is_graph_node(profile, row);
}

bool lacks_graph_origins(const struct profile *profile) {
    for (row_id row = 0; row < profile->work.count; row++)
        if (lacks_origin(profile, row))
            return true;
    return false;
}

bool selection_lacks_origins(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    int64_t all = 0, lacking = 0;
    FOR_EACH_SELECTED(row, selection) {
        all += profile->work.kind[row] == WORK_KERNEL ? work_duration(profile, row) : 0;
        lacking += lacks_origin(profile, row) ? work_duration(profile, row) : 0;
    }
    return lacking > 0 && lacking >= all / 10;
}
