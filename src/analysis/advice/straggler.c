// One rank holds up the others. Unlike the other rules, it judges the job and not a rank.
#include "analysis/advice/rule.h"
#include "analysis/job/stragglers.h"

void reduce_for_straggler(const struct selection *selection, struct aggregate *aggregate) {
    if (!selection->is_rank_of_job && selection->profile->devices.count < 2)
        return;
    reduce_collectives(selection, aggregate);
    FOR_EACH_SELECTED(row, selection) {
        if (work_family(selection, row) == FAMILY_COMMUNICATION) {
            reduce_costs(selection, aggregate);
            return;
        }
    }
}

// Judged alone, each peer took its waiting for communication, and the straggler took its own
// faults for a gain of the whole job.
static void correct_others(struct finding *straggler, struct findings *findings) {
    size_t kept = 0;
    VEC_EACH(finding, &findings->list) {
        bool is_its_own = finding->ranks == 1 && finding->rank == straggler->rank;
        if (equals(finding->kind, "exposed_communication") && !is_its_own) {
            reduce_saving(finding, straggler->saving);
            if (finding->saving < findings->time / 50)
                continue;
        } else if (is_its_own && finding->saving != UNKNOWN) {
            cap_saving(finding, straggler->saving);
            add_overlap(finding, straggler->kind);
            add_overlap(straggler, finding->kind);
        }
        findings->list.items[kept++] = *finding;
    }
    findings->list.count = kept;
}

void add_straggler_finding(struct aggregate *aggregate, struct findings *findings) {
    SCOPED(matching_free) struct matching matching;
    match_collectives(aggregate, &matching);
    SCOPED(stragglers_free) straggler_list stragglers = find_stragglers(&matching);
    if (stragglers.count == 0)
        return;
    const struct straggler *worst = &stragglers.items[0];
    SCOPED(text_free) struct text names = {0};
    SCOPED(text_free) struct text evidence = {0};
    add_straggler_names(&names, &stragglers);
    add_straggler_evidence(&evidence, aggregate, &stragglers);
    struct finding finding = new_finding("straggler");
    struct excess excesses[MOST_EXCESSES];
    if (explain_straggler(aggregate, worst, excesses) && excesses[0].is_host &&
        excesses[0].own - excesses[0].peers > worst->cost / 2)
        finding.place = arena_string(&findings->arena, excesses[0].name);
    finding.saving = finding.saving_low = finding.saving_high = worst->cost;
    finding.rank = worst->member->rank;
    finding.ranks = (int64_t)stragglers.count;
    finding.headline = arena_format(&findings->arena, "the job waits for %s", text_string(&names));
    finding.evidence = arena_string(&findings->arena, text_string(&evidence));
    finding.fix = worst->is_on_host
                      ? "Find what only this rank's host does or suffers: logging, uneven data, "
                        "slow storage, or cores shared with another process."
                      : "Balance the work between ranks. If it is even, check this GPU's clocks "
                        "and throttling with `gpuscope monitor`.";
    finding.verb = "ranks";
    correct_others(&finding, findings);
    // It goes first, so that it leads a finding of its own rank with the same saving.
    vec_push(&findings->list, finding);
    memmove(findings->list.items + 1, findings->list.items,
            (findings->list.count - 1) * sizeof finding);
    findings->list.items[0] = finding;
}
