#include "analysis/timeline/phases.h"

#include "base/number.h"
#include "base/sort.h"

struct step_cost {
    int64_t period, tokens, requests, busy, exposed_comm;
};

// A batch is counted in tokens, or else in requests, and rounded up to a power of two. All of a
// phase is under the size 0.
GROUP(batch_cost, NUMBERS(phase, size), LIST(struct step_cost, steps));

void reduce_phases_of(const struct step_list *list, struct aggregate *aggregate) {
    VEC_EACH(step, &list->steps) {
        if (step->phase == PHASE_UNKNOWN || step->mark == MARK_PARTIAL || step->devices == 0)
            continue;
        struct step_cost cost = {step->period, step->tokens, step->requests,
                                 step->split.busy / step->devices,
                                 step->split.exposed_comm / step->devices};
        int64_t size = 1;
        while (size < max_i64(step->tokens, step->requests))
            size *= 2;
        struct batch_cost *all = group_at(aggregate, batch_cost, step->phase, 0);
        struct batch_cost *alike = group_at(aggregate, batch_cost, step->phase, size);
        vec_push(&all->steps, cost);
        vec_push(&alike->steps, cost);
    }
}

void reduce_phases(const struct selection *selection, struct aggregate *aggregate) {
    const struct steps *steps = &selection->profile->steps;
    SCOPED(step_list_free) struct step_list list = {0};
    bool has_phases = false;
    for (row_id step = 0; step < steps->count; step++)
        has_phases |= steps->phase[step] != PHASE_UNKNOWN;
    if (has_phases)
        measure_steps(selection, &list);
    reduce_phases_of(&list, aggregate);
}

// Of one field; all unknown if any step lacks it.
static struct spread spread_at(const struct batch_cost *batch, size_t offset) {
    size_t count = batch->steps.count;
    OWNED int64_t *values = allocate(count, sizeof *values);
    bool is_known = true;
    for (size_t i = 0; i < count; i++) {
        memcpy(&values[i], (const char *)&batch->steps.items[i] + offset, sizeof *values);
        is_known &= values[i] != UNKNOWN;
    }
    return spread_of(values, is_known ? count : 0);
}
#define SPREAD_OF(batch, field) spread_at(batch, offsetof(struct step_cost, field))

static void list_costs(struct aggregate *aggregate, bool by_size, struct result *result) {
    static const struct column columns[] = {
        {"phase", COLUMN_TEXT},
        {"steps", COLUMN_COUNT},
        {"tokens", COLUMN_COUNT, SPARSE},
        {"min_tokens", COLUMN_COUNT, DATA_ONLY},
        {"max_tokens", COLUMN_COUNT, DATA_ONLY},
        {"requests", COLUMN_COUNT, OPTIONAL},
        {"period_ns", COLUMN_NS, 0, "per step"},
        {"p95_ns", COLUMN_NS, OPTIONAL},
        {"per_token_ns", COLUMN_NS, SPARSE},
        {"busy_pct", COLUMN_PERCENT, 0, "GPU busy"},
        {"exposed_comm_pct", COLUMN_PERCENT, 0, "exposed comm"},
        {"total_ns", COLUMN_NS, OPTIONAL},
    };
    struct table *table =
        by_size
            ? result_table(result, "batches", "The median step, by the size of its batch", columns)
            : result_table(result, "phases", "The median step of each phase", columns);
    FOR_EACH_GROUP(batch, sorted_groups(aggregate, batch_cost)) {
        if ((batch->size > 0) != by_size)
            continue;
        struct spread period = SPREAD_OF(batch, period), tokens = SPREAD_OF(batch, tokens);
        table_text(table, phase_name((enum phase)batch->phase));
        const int64_t figures[] = {period.count,
                                   tokens.median,
                                   tokens.min,
                                   tokens.max,
                                   SPREAD_OF(batch, requests).median,
                                   period.median,
                                   period.p95,
                                   rounded_mean(period.total, tokens.total)};
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            table_int(table, figures[i]);
        table_real(table, fmin(percent_of(SPREAD_OF(batch, busy).total, period.total), 100));
        table_real(table, percent_of(SPREAD_OF(batch, exposed_comm).total, period.total));
        table_int(table, period.total);
    }
    table->layout = table_rows(table) > (by_size ? 1 : 0) ? LAYOUT_GRID : LAYOUT_HIDDEN;
}

void conclude_phases(struct aggregate *aggregate, struct result *result) {
    list_costs(aggregate, false, result);
}

void conclude_batches(struct aggregate *aggregate, struct result *result) {
    list_costs(aggregate, true, result);
}
