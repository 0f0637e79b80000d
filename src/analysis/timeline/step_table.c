// The answer of `steps`.
#include "analysis/aggregate/cells.h"
#include "analysis/aggregate/event_cells.h"
#include "analysis/timeline/phases.h"
#include "base/number.h"
#include "table/drawing.h"

GROUP(step_totals, SUMS(found, launches_outside, kernel_time_outside));
GROUP(basis_note, TEXTS(sentence));

typedef VEC(const struct step *) step_rows;

void reduce_steps(const struct selection *selection, struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    SCOPED(step_list_free) struct step_list list = {0};
    measure_steps(selection, &list);
    reduce_phases_of(&list, aggregate);
    struct process_steps *series = NULL;
    VEC_EACH(step, &list.steps) {
        if (!series || step[-1].process != step->process) {
            series =
                group_at(aggregate, process_steps, step->rank,
                         text_of(profile, profile->sources.path[step_source(profile, step->row)]),
                         profile->processes.pid[step->process]);
            OWNED char *sentence = step_basis_sentence(profile, step->row);
            group_at(aggregate, basis_note, sentence);
        }
        vec_push(&series->steps, *step);
    }
    group_at(aggregate, step_totals, profile->steps.count, list.outside.launches,
             list.outside.kernel_time);
}

void note_step_basis(struct aggregate *aggregate, struct result *result) {
    // Ranks differ at most in the name that they cite.
    const struct basis_note *first = sorted_groups(aggregate, basis_note).items[0];
    if (first && first->sentence)
        result_note(result, "%s", first->sentence);
}

static bool has_several_ranks(const step_rows *steps) {
    return steps->count > 0 && steps->items[0]->rank != vec_last(steps)->rank;
}

static void list_steps(const step_rows *steps, struct result *result) {
    enum { BAR_WIDTH = 12, TEXT_ROWS = 40 };
    static const struct column columns[] = {
        {"rank", COLUMN_ID, DATA_ONLY},
        {"shown_rank", COLUMN_ID, TEXT_ONLY | SPARSE, "rank"},
        {"step", COLUMN_ID},
        {"phase", COLUMN_TEXT, SPARSE},
        {"tokens", COLUMN_COUNT, SPARSE},
        {"requests", COLUMN_COUNT, SPARSE | OPTIONAL},
        {"start_ns", COLUMN_NS, OPTIONAL | MOMENT},
        {"period_start_ns", COLUMN_NS, DATA_ONLY},
        {"period_ns", COLUMN_NS},
        {"duration_ns", COLUMN_NS, OPTIONAL},
        {"compute_ns", COLUMN_NS},
        {"exposed_comm_ns", COLUMN_NS, 0, "comm"},
        {"exposed_transfer_ns", COLUMN_NS, 0, "transfer"},
        {"idle_ns", COLUMN_NS},
        {"span_ns", COLUMN_NS, OPTIONAL, "GPU span"},
        {"busy_ns", COLUMN_NS, DATA_ONLY},
        {"launches", COLUMN_COUNT, OPTIONAL},
        {"kernel_ns", COLUMN_NS, DATA_ONLY},
        {"devices", COLUMN_COUNT, DATA_ONLY},
        {"inferred", COLUMN_BOOL, DATA_ONLY},
        {"partial", COLUMN_BOOL, DATA_ONLY},
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
        MARK_COLUMNS,
    };
    struct table *table = result_table(result, "steps", NULL, columns);
    table->text_limit = TEXT_ROWS;
    int64_t longest = 0;
    VEC_EACH(step, steps)
        longest = max_i64(longest, (*step)->period);
    for (size_t i = 0; i < rows_wanted(result, steps->count); i++) {
        const struct step *step = steps->items[i];
        table_int(table, step->rank);
        table_int(table, has_several_ranks(steps) ? step->rank : UNKNOWN);
        table_int(table, step->number);
        table_text(table, phase_name(step->phase));
        table_int(table, step->tokens);
        table_int(table, step->requests);
        table_int(table, step->start - step->origin);
        table_int(table, step->period_start - step->origin);
        table_int(table, step->period);
        table_int(table, step->duration);
        table_split(table, &step->split);
        table_int(table, step->split.span);
        table_int(table, step->split.busy);
        table_int(table, step->launches);
        table_int(table, step->kernel_time);
        table_int(table, step->devices);
        table_bool(table, step->basis != STEPS_RECORDED);
        table_bool(table, step->mark == MARK_PARTIAL);
        table_bar(table, percent_of(step->period, longest), BAR_WIDTH);
        table_mark(table, step->mark);
    }
    table->omitted_rows = steps->count - table_rows(table);
}

static void note_typical_step(const step_rows *steps, struct result *result) {
    OWNED int64_t *durations = allocate(steps->count, sizeof *durations);
    size_t count = 0;
    VEC_EACH(step, steps)
        if (mark_is_steady((*step)->mark) && (*step)->phase == PHASE_UNKNOWN)
            durations[count++] = (*step)->period;
    struct spread steady = spread_of(durations, count);
    if (count > 1)
        result_note(result, "The median period of %s steps%s is %s; they range from %s to %s.",
                    show_count(steady.count).text,
                    count < steps->count ? " (warm-up and partial ones aside)" : "",
                    show_duration(steady.median).text, show_duration(steady.min).text,
                    show_duration(steady.max).text);
}

static void note_worst_outlier(const step_rows *steps, struct result *result) {
    const struct step *worst = NULL;
    int64_t outliers = 0;
    VEC_EACH(step, steps) {
        if ((*step)->mark != MARK_OUTLIER)
            continue;
        outliers++;
        worst = !worst || (*step)->period > worst->period ? *step : worst;
    }
    if (!worst)
        return;
    SCOPED(text_free) struct text options = {0};
    // What held a step up may lie before its first work or after its last.
    text_format(&options, "--step %lld-%lld", (long long)max_i64(worst->number, 1) - 1,
                (long long)add_capped(worst->number, 1));
    if (has_several_ranks(steps) && worst->rank != UNKNOWN)
        text_format(&options, " --rank %lld", (long long)worst->rank);
    result_note(result, "%s %s; look around step %lld (%s) with `%s`.", show_count(outliers).text,
                plural(outliers, "step is an outlier", "steps are outliers"),
                (long long)worst->number, show_duration(worst->period).text,
                result_command(result, "gaps", NULL, options.bytes));
}

static void note_time_between(const step_rows *steps, struct result *result) {
    int64_t spans = 0, durations = 0;
    VEC_EACH(step, steps) {
        add_to(&spans, (*step)->split.span);
        add_to(&durations, (*step)->period);
    }
    if (spans > 0 && spans < durations / 3 * 2)
        result_note(result,
                    "Their GPU spans cover only %s of the steps; `gaps` also explains the idle "
                    "time between them.",
                    show_percent(percent_of(spans, durations)).text);
}

static void note_steps(struct aggregate *aggregate, const step_rows *steps, struct result *result) {
    const struct step_totals *totals = group_at(aggregate, step_totals);
    if (totals->found == 0) {
        result_note(result, "This capture marks no steps, and no region or sequence of kernels "
                            "repeats three times. Call torch.profiler's step() after each "
                            "iteration, or wrap it in an NVTX or ROCTx range.");
        return;
    }
    note_step_basis(aggregate, result);
    note_typical_step(steps, result);
    note_worst_outlier(steps, result);
    if (steps->count > 0)
        result_note(result, "A period runs from the end of the step before to its own, on host and "
                            "GPU; a duration is "
                            "the range's alone. Compute, exposed communication, exposed transfer "
                            "and idle add up to "
                            "the GPU span of a step's own work.");
    note_time_between(steps, result);
    if (totals->launches_outside > 0)
        result_note(result, "In no step: %s %s, taking %s.",
                    show_count(totals->launches_outside).text,
                    plural(totals->launches_outside, "launch", "launches"),
                    show_duration(totals->kernel_time_outside).text);
}

void conclude_steps(struct aggregate *aggregate, struct result *result) {
    step_rows steps = {0};
    FOR_EACH_GROUP(process, sorted_groups(aggregate, process_steps))
        VEC_EACH(step, &process->steps)
            vec_push(&steps, step);
    list_steps(&steps, result);
    conclude_batches(aggregate, result);
    note_steps(aggregate, &steps, result);
    vec_free(&steps);
}
