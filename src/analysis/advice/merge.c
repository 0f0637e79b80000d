// Findings in an aggregate: each rank is judged alone, and like findings are then merged.
#include "analysis/advice/rule.h"
#include "analysis/aggregate/once.h"
#include "base/parallel.h"

// Judging ranks one by one passes over the whole profile for each.
enum { MOST_RANKS_APART = 32 };
// Each takes memory by the size of the whole profile, and keeps two threads busy.
enum { MOST_RANKS_AT_ONCE = 8 };

// A rank's source keeps equal ranks apart. Each finding's texts are in the keys.
GROUP(rank_finding, TEXTS(kind, place), NUMBERS(rank),
      TEXTS(source, headline, evidence, fix, verb, argument, options, overlaps[MOST_FINDINGS]),
      KEPT(struct finding, figures));
GROUP(judged_rank, NUMBERS(rank), TEXTS(source, limit, basis), SUMS(time, joint_saving));
GROUP(advice_note, NUMBERS(rank), TEXTS(sentence));

static void reduce_rank(const struct selection *selection, enum advice_depth depth, int64_t rank,
                        struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    SCOPED(findings_free) struct findings findings;
    judge_selection(selection, depth, &findings);
    const char *source = profile->sources.count ? text_of(profile, profile->sources.path[0]) : NULL;
    group_at(aggregate, judged_rank, rank, source, findings.limit, findings.basis, findings.time,
             findings.joint_saving);
    VEC_EACH(finding, &findings.list) {
        const char *const *overlaps = finding->overlaps;
        group_at(aggregate, rank_finding, finding->kind, finding->place,
                 finding->rank == UNKNOWN ? rank : finding->rank, source, finding->headline,
                 finding->evidence, finding->fix, finding->verb, finding->argument,
                 finding->options, {overlaps[0], overlaps[1], overlaps[2], overlaps[3]}, *finding);
    }
    VEC_EACH(note, &findings.notes)
        group_at(aggregate, advice_note, rank, *note);
}

static int_list selected_ranks(const struct selection *selection) {
    const struct devices *devices = &selection->profile->devices;
    int_list ranks = {0};
    for (row_id device = 0; device < devices->count && ranks.count <= MOST_RANKS_APART; device++) {
        bool is_new = selection->device_start[device] < selection->device_start[device + 1];
        VEC_EACH(rank, &ranks)
            is_new &= *rank != devices->rank[device];
        if (is_new)
            vec_push(&ranks, devices->rank[device]);
    }
    return ranks;
}

struct judging {
    const struct selection *selection;
    enum advice_depth depth;
    const int64_t *ranks;
    unsigned threads_each;
    struct aggregate findings[MOST_RANKS_APART];
};

static void judge_one_rank(void *context, size_t index) {
    struct judging *job = context;
    int64_t rank = job->ranks[index];
    struct filter filter = *job->selection->filter;
    filter.ranks = (number_set){.items = &(struct number_span){rank, rank}, .count = 1};
    SCOPED(selection_free) struct selection own;
    struct error unused = {0}; // the same patterns have passed before
    if (!selection_make(&own, job->selection->profile, &filter, &unused))
        return;
    own.threads = job->threads_each;
    reduce_rank(&own, job->depth, rank, &job->findings[index]);
}

static void reduce_each_rank(const struct selection *selection, enum advice_depth depth,
                             struct aggregate *aggregate) {
    int_list ranks = selected_ranks(selection);
    if (ranks.count > 1 && ranks.count <= MOST_RANKS_APART) {
        unsigned at_once = min_size(min_size(ranks.count, MOST_RANKS_AT_ONCE),
                                    max_size(selection->threads / 2, 1));
        struct judging job = {selection, depth, ranks.items, selection->threads / at_once};
        parallel_for(ranks.count, at_once, judge_one_rank, &job);
        for (size_t i = 0; i < ranks.count; i++)
            aggregate_merge(aggregate, &job.findings[i]);
    } else if (ranks.count > 0 || selection->profile->work.count == 0) {
        reduce_rank(selection, depth, ranks.count == 1 ? ranks.items[0] : UNKNOWN, aggregate);
    }
    vec_free(&ranks);
}

static void reduce_in_full(const struct selection *selection, struct aggregate *aggregate) {
    reduce_each_rank(selection, ADVICE_IN_FULL, aggregate);
}

// `advise` usually follows `summary`, so what is kept is in full.
void reduce_findings(const struct selection *selection, enum advice_depth depth,
                     struct aggregate *aggregate) {
    if (selection_is_cached(selection))
        reduce_once(selection, "findings", reduce_in_full, aggregate);
    else
        reduce_each_rank(selection, depth, aggregate);
}

static const char *place_of(const struct rank_finding *one) {
    return one->place && starts_with(one->place, MANY_PLACES) ? MANY_PLACES : one->place;
}

// Findings with no saving and no place differ in their headlines alone.
GROUP(like_findings, TEXTS(kind, place, headline), LIST(struct rank_finding *, members));

// The rank with the median saving speaks for all that have the finding.
static void merge_alike(struct aggregate *aggregate, struct findings *findings) {
    FOR_EACH_GROUP(one, sorted_groups(aggregate, rank_finding)) {
        struct like_findings *alike =
            group_at(aggregate, like_findings, one->kind, place_of(one),
                     one->figures.saving == UNKNOWN ? one->headline : NULL);
        vec_push(&alike->members, one);
    }
    FOR_EACH_GROUP(alike, groups_as_added(aggregate, like_findings)) {
        rank_groups(alike->members, figures.saving);
        const struct rank_finding *one = alike->members.items[(alike->members.count - 1) / 2];
        struct finding finding = {one->kind,
                                  one->figures.saving,
                                  one->figures.saving_low,
                                  one->figures.saving_high,
                                  one->figures.idle,
                                  one->headline,
                                  one->evidence,
                                  one->fix,
                                  one->place,
                                  one->verb,
                                  one->argument,
                                  one->options,
                                  {0},
                                  (int64_t)alike->members.count,
                                  one->rank,
                                  one->figures.from,
                                  one->figures.to,
                                  one->figures.work,
                                  one->figures.leads};
        memcpy(finding.overlaps, one->overlaps, sizeof finding.overlaps);
        vec_push(&findings->list, finding);
        alike->members.count = 0;
    }
}

static void keep_few(struct findings *findings) {
    size_t kept = 0;
    VEC_EACH(finding, &findings->list)
        if (kept < MOST_FINDINGS || finding->saving == UNKNOWN)
            findings->list.items[kept++] = *finding;
    findings->list.count = kept;
}

void merge_findings(struct aggregate *aggregate, struct findings *findings) {
    judged_rank_list judged = sorted_groups(aggregate, judged_rank);
    *findings = (struct findings){.joint_saving = UNKNOWN, .ranks = (int64_t)judged.count};
    if (judged.count == 0)
        return;
    rank_groups(judged, time);
    findings->time = judged.items[0]->time;
    findings->limit = judged.items[0]->limit;
    findings->basis = judged.items[0]->basis;
    findings->joint_saving = judged.count == 1 ? judged.items[0]->joint_saving : UNKNOWN;
    merge_alike(aggregate, findings);
    add_straggler_finding(aggregate, findings);
    rank_findings(findings);
    keep_few(findings);
    // Notes hold counts, and so differ a little from rank to rank.
    FOR_EACH_GROUP(note, sorted_groups(aggregate, advice_note))
        if (judged.count == 1 ||
            (findings->list.count && note->rank == findings->list.items[0].rank))
            vec_push(&findings->notes, note->sentence);
}
