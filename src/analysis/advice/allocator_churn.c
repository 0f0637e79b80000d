// Memory that is taken from the driver and given back again while the run is under way.
#include "analysis/advice/rule.h"

enum { FEWEST_EACH = 2, FEWEST_ALONE = 16 };

static bool is_churn(const struct advisor *advisor, row_id call) {
    const struct calls *calls = &advisor->profile->calls;
    return (calls->kind[call] == CALL_ALLOCATE || calls->kind[call] == CALL_FREE) &&
           calls->start[call] >= advisor->recorded->run.start &&
           calls->start[call] < advisor->recorded->run.end &&
           selection_has_call(advisor->selection, call) &&
           explained_time(advisor, (struct window){calls->start[call], calls->end[call]}) == 0;
}

bool find_allocator_churn(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    const struct calls *calls = &profile->calls;
    int64_t allocations = 0, frees = 0, total = 0, longest = -1;
    row_id slowest = NO_ROW;
    for (row_id call = 0; call < calls->count; call++) {
        if (!is_churn(advisor, call))
            continue;
        int64_t duration = calls->end[call] - calls->start[call];
        *(calls->kind[call] == CALL_FREE ? &frees : &allocations) += 1;
        add_to(&total, duration);
        slowest = duration > longest ? call : slowest;
        longest = max_i64(longest, duration);
    }
    if (min_i64(allocations, frees) < FEWEST_EACH && allocations < FEWEST_ALONE)
        return false;
    for (row_id call = 0; call < calls->count; call++)
        if (is_churn(advisor, call))
            remove_call(change(advisor), call);
    point_at_window(advisor, finding, advisor->dag->nodes[advisor->recorded->run.last].row,
                    (struct window){calls->start[slowest], calls->end[slowest]});
    finding->work = NO_ROW;
    advisor->sureness = 0.75;
    finding->headline = "memory keeps being allocated from the driver";
    finding->evidence = say(
        advisor, "%s allocations and %s frees take %s on the host; the longest, %s, takes %s.%s",
        show_count(allocations).text, show_count(frees).text, show_duration(total).text,
        text_of(profile, calls->name[slowest]), show_duration(longest).text,
        frees ? " A free also waits for the GPU." : "");
    finding->place = describe_place(advisor, call_place(profile, slowest));
    finding->fix = "Allocate once and reuse, or use a pool (cudaMallocAsync). In PyTorch, drop "
                   "empty_cache() from the loop, and try "
                   "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True if shapes vary.";
    finding->verb = "calls";
    return true;
}
