// Kernel time by the user's own code. Backward kernels count where their forward operator ran.
#include "analysis/totals/totals.h"

GROUP(line_and_op, TEXTS(source, op), SUMS(launches, kernel, backward));
GROUP(line_total, TEXTS(source), KEPT(key_text, main_op), SUMS(launches, kernel, backward));

void reduce_source_lines(const struct selection *selection, struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    SCOPED(origins_free) struct origins origins = {.profile = profile};
    bool any_source = false;
    FOR_EACH_SELECTED(row, selection) {
        if (profile->work.kind[row] != WORK_KERNEL)
            continue;
        struct place place = work_place(profile, row);
        const char *source = origin_source(&origins, forward_place(profile, place));
        bool is_backward = source != NULL;
        source = source ? source : origin_source(&origins, place);
        any_source |= source != NULL;
        const char *op = range_name(profile, work_op(profile, row));
        struct line_and_op *line = group_at(aggregate, line_and_op, source, op);
        int64_t time = work_duration(profile, row);
        add_to(&line->launches, work_repeats(profile, row));
        add_to(&line->kernel, time);
        add_to(&line->backward, is_backward ? time : 0);
    }
    if (!any_source && !filter_is_set(selection->filter))
        group_at(aggregate, note, "ops",
                 "No kernel has a Python stack. Record them with torch.profiler and "
                 "with_stack=True.");
}

void conclude_source_lines(struct aggregate *aggregate, struct result *result) {
    static const struct column columns[] = {
        {"source", COLUMN_TEXT, DATA_ONLY},
        {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN | KEEPS_END, "source"},
        {"self_kernel_ns", COLUMN_NS, 0, "kernel time"},
        {"share_pct", COLUMN_PERCENT},
        {"launches", COLUMN_COUNT},
        {"backward_ns", COLUMN_NS, OPTIONAL | SPARSE},
        {"main_op", COLUMN_TEXT, OPTIONAL | SPARSE, "mostly in"},
    };
    line_and_op_list by_op = sorted_groups(aggregate, line_and_op);
    rank_groups(by_op, kernel);
    int64_t total = 0;
    FOR_EACH_GROUP(part, by_op) {
        struct line_total *line = group_at(aggregate, line_total, part->source, part->op);
        add_to(&line->launches, part->launches);
        add_to(&line->kernel, part->kernel);
        add_to(&line->backward, part->backward);
        add_to(&total, part->kernel);
    }
    line_total_list ranked = sorted_groups(aggregate, line_total);
    rank_groups(ranked, kernel);
    struct table *table = result_table(result, "sources", NULL, columns);
    FOR_EACH_GROUP(line, ranked) {
        const char *source = line->source;
        table_text(table, source);
        table_text(table, source ? source : "(no source)");
        table_int(table, line->kernel);
        table_real(table, percent_of(line->kernel, total));
        table_int(table, line->launches);
        table_int(table, line->backward ? line->backward : UNKNOWN);
        table_text(table, line->main_op);
    }
}
