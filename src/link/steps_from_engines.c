// The steps that an inference engine annotates.
#include "base/sort.h"
#include "link/batch.h"
#include "link/steps.h"

// The outermost annotations, by process and then start.
struct annotation {
    row_id process, range;
    row_id fullest; // itself, or one inside it that tells more
};
typedef VEC(struct annotation) annotation_list;

static int facts_in(const struct profile *profile, row_id range) {
    struct step_batch batch;
    parse_batch(range_name(profile, range), &batch);
    return (batch.tokens != UNKNOWN) + (batch.prefill.qk != UNKNOWN && batch.decode.qk != UNKNOWN);
}

static row_list annotating_ranges(const struct profile *profile) {
    const struct ranges *ranges = &profile->ranges;
    enum { UNSEEN, ANNOTATES, OTHER };
    OWNED uint8_t *kind_of_name = NEW(uint8_t, pool_id_limit(&profile->strings));
    row_list rows = {0};
    for (row_id row = 0; row < ranges->count; row++) {
        if (ranges->kind[row] != RANGE_REGION)
            continue;
        uint8_t *kind = &kind_of_name[ranges->name[row]];
        struct step_batch batch;
        if (*kind == UNSEEN)
            *kind = parse_batch(range_name(profile, row), &batch) ? ANNOTATES : OTHER;
        if (*kind == ANNOTATES)
            vec_push(&rows, row);
    }
    sort_rows(rows.items, rows.count, ranges->start, ranges->end);
    return rows;
}

static annotation_list find_annotations(const struct profile *profile) {
    const struct ranges *ranges = &profile->ranges;
    row_list rows = annotating_ranges(profile);
    OWNED row_id *process = allocate(rows.count, sizeof *process);
    for (size_t i = 0; i < rows.count; i++)
        process[i] = profile->threads.process[ranges->thread[rows.items[i]]];
    OWNED row_id *order = order_by_group(rows.count, process, profile->processes.count, NULL, NULL);
    annotation_list found = {0};
    for (size_t i = 0; i < rows.count; i++) {
        row_id range = rows.items[order[i]];
        struct annotation *outer = found.count ? &vec_last(&found) : NULL;
        if (!outer || outer->process != process[order[i]] ||
            ranges->end[outer->range] <= ranges->start[range])
            vec_push(&found, (struct annotation){process[order[i]], range, range});
        else if (facts_in(profile, range) > facts_in(profile, outer->fullest))
            outer->fullest = range;
    }
    vec_free(&rows);
    return found;
}

static void describe_step(struct profile *profile, row_id step, row_id annotation) {
    struct steps *steps = &profile->steps;
    steps->annotation[step] = annotation;
    struct step_batch batch = {.tokens = UNKNOWN, .requests = UNKNOWN};
    batch_of_step(profile, step, &batch);
    steps->phase[step] = batch.phase;
    steps->tokens[step] = batch.tokens;
    steps->requests[step] = batch.requests;
}

void add_engine_steps(struct profile *profile, const bool *wanted) {
    const struct ranges *ranges = &profile->ranges;
    annotation_list found = find_annotations(profile);
    OWNED int64_t *numbers = NEW(int64_t, profile->processes.count);
    VEC_EACH(one, &found) {
        struct step_batch batch;
        parse_batch(range_name(profile, one->range), &batch);
        if (!wanted[one->process] || batch.phase == PHASE_UNKNOWN)
            continue;
        int64_t *number = &numbers[one->process];
        *number = batch.number == UNKNOWN ? *number + 1 : batch.number;
        row_id step = add_step(profile, STEPS_RECORDED, one->process, *number,
                               ranges->start[one->range], ranges->end[one->range]);
        bool is_last = one == &vec_last(&found) || one[1].process != one->process;
        profile->steps.until[step] = is_last ? LATEST_TIME : ranges->start[one[1].range];
        profile->steps.range[step] = one->range;
        describe_step(profile, step, one->fullest);
    }
    vec_free(&found);
}

// A profiler's step around several of the engine's has no one batch.
void describe_profiler_steps(struct profile *profile) {
    annotation_list found = find_annotations(profile);
    OWNED bool *has_one = NEW(bool, profile->steps.count);
    VEC_EACH(one, &found) {
        row_id step = step_at(profile, one->process, profile->ranges.start[one->range]);
        if (step == NO_ROW || is_engine_step(profile, step))
            continue;
        describe_step(profile, step, has_one[step] ? NO_ROW : one->fullest);
        has_one[step] = true;
    }
    vec_free(&found);
}
