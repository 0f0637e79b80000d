// Repeated runs of small elementwise kernels, which one kernel could do in one pass.
#include "analysis/advice/rule.h"
#include "base/hash.h"
#include "base/sort.h"

enum { SHORTEST_CHAIN = 3, FEWEST_REPEATS = 2, SMALL_KERNEL = 50000, LONGEST_PAUSE = 200000 };

GROUP(chain_kind, KEY(uint64_t, signature), KEPT(struct tally, time));

struct chain {
    size_t first, length; // in the work ordered by stream
    const struct tally *kind;
};

static bool is_link(const struct advisor *advisor, row_id row) {
    enum family family = work_family(advisor->selection, row);
    node_id node = advisor->dag->work_node[row];
    return (family == FAMILY_ELEMENTWISE || family == FAMILY_COPY) && node != NO_NODE &&
           advisor->dag->is_selected[node] && is_in_time(advisor, row) &&
           work_duration(advisor->profile, row) < SMALL_KERNEL;
}

// Both on the GPU and on the host, one must follow closely on the other.
static bool continues(const struct profile *profile, row_id before, row_id row) {
    const struct work *work = &profile->work;
    row_id earlier = work->call[before], call = work->call[row];
    if (work->stream[before] != work->stream[row] ||
        work->start[row] - work->end[before] > LONGEST_PAUSE)
        return false;
    return earlier == call ||
           (earlier != NO_ROW && call != NO_ROW &&
            profile->calls.thread[earlier] == profile->calls.thread[call] &&
            profile->calls.start[call] - profile->calls.end[earlier] <= LONGEST_PAUSE);
}

// The longest kernel stands for the fused one.
static void fuse(struct advisor *advisor, const row_id *rows, size_t length) {
    int64_t longest = 0;
    for (size_t i = 0; i < length; i++)
        longest =
            max_i64(longest, advisor->dag->recorded.duration[advisor->dag->work_node[rows[i]]]);
    fuse_work(change(advisor), rows, length, longest);
}

static const char *link_name(const struct profile *profile, row_id work) {
    return range_name(profile, work_op(profile, work)) ?: work_label(profile, work);
}

// The first few distinct ones.
static void name_links(struct text *out, const struct profile *profile, const row_id *rows,
                       size_t length) {
    enum { NAMES_SHOWN = 3 };
    const char *shown[NAMES_SHOWN];
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        const char *name = link_name(profile, rows[i]);
        size_t at = 0;
        while (at < count && shown[at] != name)
            at++;
        if (at == NAMES_SHOWN) {
            text_add(out, ", …");
            return;
        }
        if (at == count) {
            text_format(out, "%s%s", count ? ", " : "", name);
            shown[count++] = name;
        }
    }
}

static void describe(struct advisor *advisor, const row_id *rows, size_t length,
                     const struct tally *time, int64_t others, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    SCOPED(text_free) struct text names = {0};
    name_links(&names, profile, rows, length);
    point_at_window(
        advisor, finding, rows[0],
        (struct window){profile->work.start[rows[0]], profile->work.end[rows[length - 1]]});
    finding->headline = "runs of small elementwise kernels could be fused";
    finding->evidence =
        say(advisor, "A run of %zu kernels (%s) occurs %s times and spans %s in all.%s", length,
            text_string(&names), show_count(time->count).text, show_duration(time->total).text,
            others ? say(advisor, " %s other %s too.", show_count(others).text,
                         plural(others, "run repeats", "runs repeat"))
                   : "");
    finding->place = describe_place(advisor, work_place(profile, rows[length / 2]));
    finding->fix =
        "Fuse each run into one kernel: torch.compile, a fused or foreach optimizer, or "
        "a kernel of your own. The saving assumes that it takes as long as the run's longest.";
    advisor->sureness = 0.6; // the fused kernel still reads every input
    finding->verb = "launches";
    finding->options = window_options(advisor, finding);
}

bool find_fusable_chain(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    const struct work *work = &profile->work;
    OWNED row_id *rows =
        order_by_group(work->count, work->stream, profile->streams.count, NULL, NULL);
    SCOPED(aggregate_free) struct aggregate kinds = {0};
    VEC(struct chain) chains = {0};
    for (size_t first = 0, end = 0; first < work->count; first = end = max_size(end, first + 1)) {
        uint64_t signature = 0;
        while (end < work->count && is_link(advisor, rows[end]) &&
               (end == first || continues(profile, rows[end - 1], rows[end])))
            signature = hash_mix(signature, work->kernel[rows[end++]]);
        if (end - first < SHORTEST_CHAIN)
            continue;
        int64_t time = work->end[rows[end - 1]] - work->start[rows[first]];
        struct tally *kind = &group_at(&kinds, chain_kind, signature)->time;
        tally_add(kind, time, chains.count);
        vec_push(&chains, (struct chain){first, end - first, kind});
    }
    VEC_EACH(chain, &chains)
        if (chain->kind->count >= FEWEST_REPEATS)
            fuse(advisor, rows + chain->first, chain->length);
    const struct tally *worst = NULL;
    int64_t repeated = 0;
    FOR_EACH_GROUP(kind, groups_as_added(&kinds, chain_kind)) {
        const struct tally *time = &kind->time;
        repeated += time->count >= FEWEST_REPEATS;
        if (time->count >= FEWEST_REPEATS && (!worst || time->total > worst->total))
            worst = time;
    }
    if (worst && chains.items) {
        const struct chain *chain = &chains.items[worst->example];
        describe(advisor, rows + chain->first, chain->length, worst, repeated - 1, finding);
    }
    vec_free(&chains);
    return worst != NULL;
}
