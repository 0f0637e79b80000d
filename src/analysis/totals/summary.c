#include "analysis/totals/totals.h"

#include "analysis/advice/findings.h"
#include "analysis/aggregate/cells.h"
#include "analysis/aggregate/once.h"
#include "analysis/timeline/phases.h"
#include "base/parallel.h"
#include "link/time_split.h"

enum { TOP_ROWS = 5 };

// Solid for compute, shaded for communication and transfers, and dotted for idle.
static void add_split_bar(struct table *table, const struct time_split *split) {
    enum { WIDTH = 20 };
    static const char *const fills[] = {"█", "▓", "▒", "·"};
    const int64_t parts[] = {split->compute, split->exposed_comm, split->exposed_transfer,
                             split->idle};
    SCOPED(text_free) struct text bar = {0};
    double share = 0;
    for (size_t i = 0, drawn = 0; split->span > 0 && i < COUNT_OF(parts); i++) {
        share += (double)parts[i] / (double)split->span;
        size_t reach = (size_t)lround(share * WIDTH);
        text_repeat(&bar, fills[i], reach - drawn);
        drawn = reach;
    }
    table_text(table, bar.bytes);
}

void conclude_devices(struct aggregate *aggregate, struct result *result) {
    static const struct column columns[] = {
        {"rank", COLUMN_ID},
        {"device", COLUMN_ID, OPTIONAL},
        {"name", COLUMN_TEXT, SPARSE | OPTIONAL},
        {"span_ns", COLUMN_NS, SPARSE},
        {"busy_ns", COLUMN_NS, DATA_ONLY},
        {"busy_pct", COLUMN_PERCENT, SPARSE},
        {"compute_ns", COLUMN_NS, SPARSE, "█ compute"},
        {"exposed_comm_ns", COLUMN_NS, SPARSE, "▓ comm"},
        {"exposed_transfer_ns", COLUMN_NS, SPARSE, "▒ transfer"},
        {"idle_ns", COLUMN_NS, SPARSE, "· idle"},
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | SPARSE | NEVER_CUT, ""},
    };

    struct table *table =
        result_table(result, "devices",
                     "Each GPU's time (communication and transfers where not hidden)", columns);
    table->text_limit = 8;
    table->layout = LAYOUT_HIDDEN;
    FOR_EACH_GROUP(device, sorted_groups(aggregate, device_time)) {
        const struct time_split *split = &device->split;
        table_int(table, device->rank);
        table_int(table, device->number);
        table_text(table, device->name);
        table_int(table, split->span);
        table_int(table, split->busy);
        table_real(table, percent_of(split->busy, split->span));
        table_split(table, split);
        add_split_bar(table, split);
        if (split->span != UNKNOWN)
            table->layout = LAYOUT_GRID;
    }
}

struct halves {
    const struct selection *selection;
    struct aggregate *totals, verdict;
};

static void reduce_totals(const struct selection *selection, struct aggregate *aggregate) {
    reduce_devices(selection, aggregate);
    reduce_for_straggler(selection, aggregate);
    reduce_phases(selection, aggregate);
    reduce_kernels(selection, KERNELS_BY_NAME, aggregate);
    reduce_ops(selection, false, aggregate);
}

static void reduce_half(void *context, size_t half) {
    struct halves *halves = context;
    const struct selection *selection = halves->selection;
    if (half == 0) {
        reduce_findings(selection, ADVICE_FOR_VERDICT, &halves->verdict);
        return;
    }
    reduce_recorded(selection, halves->totals);
    reduce_once(selection, "totals", reduce_totals, halves->totals);
}

void reduce_summary(const struct selection *selection, struct aggregate *aggregate) {
    struct halves halves = {selection, aggregate};
    parallel_for(2, selection->threads, reduce_half, &halves);
    aggregate_merge(aggregate, &halves.verdict);
}

void conclude_summary(struct aggregate *aggregate, struct result *result) {
    conclude_recorded(aggregate, result);
    conclude_devices(aggregate, result);
    conclude_phases(aggregate, result);
    conclude_top_kernels(aggregate, TOP_ROWS, result);
    conclude_ops(aggregate, TOP_ROWS, result);
    SCOPED(findings_free) struct findings findings;
    merge_findings(aggregate, &findings);
    list_verdict(&findings, result);
    result->main_table = "devices";
}
