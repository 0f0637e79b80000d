// The part of a report that is about all ranks.
#include "analysis/totals/totals.h"
#include "analysis/advice/findings.h"
#include "analysis/job/ranks.h"
#include "base/parallel.h"
#include "engine/engine.h"
#include "report/sections.h"

struct halves {
    const struct selection *selection;
    struct aggregate *totals, findings;
};

static void reduce_half(void *context, size_t half) {
    struct halves *halves = context;
    const struct selection *selection = halves->selection;
    if (half == 0) {
        reduce_findings(selection, ADVICE_IN_FULL, &halves->findings);
        return;
    }
    reduce_recorded(selection, halves->totals);
    if (selection->is_rank_of_job || selection->profile->devices.count > 1)
        reduce_ranks(selection, halves->totals);
    else
        reduce_devices(selection, halves->totals);
    reduce_kernels(selection, KERNELS_BY_NAME, halves->totals);
    reduce_kernels(selection, KERNELS_BY_FAMILY, halves->totals);
    reduce_ops(selection, false, halves->totals);
}

void reduce_totals(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate) {
    struct halves halves = {selection, aggregate};
    parallel_for(2, request->read.threads, reduce_half, &halves);
    aggregate_merge(aggregate, &halves.findings);
}

int64_t add_totals(struct page *page, const struct request *request, struct aggregate *aggregate,
                   bool is_job, struct result *advice) {
    enum { SUMMARY, RANKS, KERNELS, FAMILIES, OPS, SECTIONS };
    static const char *const names[] = {"summary", "ranks", "kernels", "families", "ops"};
    const char *subject = is_job ? "job" : NULL;
    SCOPED(findings_free) struct findings findings;
    merge_findings(aggregate, &findings);
    start_result(request, advice);
    list_findings(&findings, advice);
    list_verdict(&findings, advice);
    add_result(page, "findings", subject, advice);

    device_time_list devices = sorted_groups(aggregate, device_time);
    bool has_ranks =
        devices.count && devices.items[0]->rank != devices.items[devices.count - 1]->rank;
    for (int section = 0; section < SECTIONS; section++) {
        SCOPED(result_free) struct result result;
        start_result(request, &result);
        if (section == SUMMARY) {
            conclude_recorded(aggregate, &result);
            conclude_devices(aggregate, &result);
        } else if (section == RANKS) {
            conclude_ranks(aggregate, &result);
        } else if (section == OPS) {
            conclude_ops(aggregate, 0, &result);
            conclude_notes(aggregate, "ops", &result);
        } else {
            conclude_kernels(aggregate, section == KERNELS ? KERNELS_BY_NAME : KERNELS_BY_FAMILY,
                             &result);
        }
        if (section != RANKS || is_job || has_ranks)
            add_result(page, names[section], subject, &result);
    }
    VEC_EACH(finding, &findings.list)
        if (finding->rank != UNKNOWN)
            return finding->rank;
    return devices.count ? devices.items[0]->rank : UNKNOWN;
}

int64_t first_rank_of(const struct request *request, const struct capture_list *list) {
    const number_set *admitted = &request->filter.ranks;
    int64_t first = INT64_MAX;
    VEC_EACH(file, &list->files)
        if (!file->problem && file->likely_rank != UNKNOWN &&
            number_set_admits(admitted, file->likely_rank))
            first = min_i64(first, file->likely_rank);
    return first < INT64_MAX ? first : admitted->count ? admitted->items[0].first : 0;
}

void keep_rank(struct request *copy, struct number_span *room, int64_t rank) {
    *room = (struct number_span){rank, rank};
    copy->filter.ranks = (number_set){room, 1, 1};
}
