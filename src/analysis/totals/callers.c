#include "analysis/totals/totals.h"

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/cells.h"

GROUP(origin_total, TEXTS(op, inputs, module, source, region, forward_module, forward_source),
      SUMS(launches, kernel));

static const char *keep(struct text *room, const char *string) {
    text_truncate(room, 0);
    text_add(room, string ? string : "");
    return string ? room->bytes : NULL;
}

static void collect(const struct selection *selection, const bool *wanted, bool by_shape,
                    struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    SCOPED(origins_free) struct origins origins = {.profile = profile};
    SCOPED(text_free) struct text inputs = {0}, module = {0}, region = {0};
    struct origin_total *origin = NULL;
    row_id last_call = NO_ROW, last_origin = NO_ROW;
    FOR_EACH_SELECTED(row, selection) {
        if (profile->work.kind[row] != WORK_KERNEL || !wanted[profile->work.kernel[row]])
            continue;
        if (!origin || profile->work.call[row] != last_call ||
            rare_at(profile->work.origin, row) != last_origin) {
            struct place place = work_place(profile, row), forward = forward_place(profile, place);
            row_id op = work_op(profile, row);
            const char *name = range_name(profile, op), *source = origin_source(&origins, place);
            text_truncate(&inputs, 0);
            const char *shapes = by_shape && add_inputs(&inputs, profile, op) ? inputs.bytes : NULL;
            const char *modules = keep(&module, origin_path(&origins, place, RANGE_MODULE));
            // Regions only stand in where nothing better was recorded.
            const char *regions =
                name || source ? NULL : keep(&region, origin_path(&origins, place, RANGE_REGION));
            origin = group_at(aggregate, origin_total, name, shapes, modules, source, regions,
                              origin_path(&origins, forward, RANGE_MODULE),
                              origin_source(&origins, forward));
            last_call = profile->work.call[row];
            last_origin = rare_at(profile->work.origin, row);
        }
        add_to(&origin->launches, work_repeats(profile, row));
        add_to(&origin->kernel, work_duration(profile, row));
    }
}

// A backward kernel shows where its forward operator ran.
static void add_shown_origin(struct table *table, const char *own, const char *forward) {
    if (forward)
        table_format(table, "%s (backward)", forward);
    else
        table_text(table, own);
}

// "Block_3/Linear_12" becomes "Block_*/Linear_*".
static const char *without_numbers(struct text *room, const char *path) {
    text_truncate(room, 0);
    for (const char *at = path; at && *at; at++) {
        size_t digits = *at == '_' ? strspn(at + 1, "0123456789") : 0;
        bool is_number = digits && (at[digits + 1] == '/' || !at[digits + 1]);
        text_append(room, is_number ? "_*" : at, is_number ? 2 : 1);
        at += is_number ? digits : 0;
    }
    return path ? text_string(room) : NULL;
}

// In a deep model, a row for each layer would bury the few real origins.
static void fold_layers(struct aggregate *aggregate) {
    enum { MOST_UNFOLDED = 8 };
    origin_total_list all = groups_as_added(aggregate, origin_total);
    if (all.count <= MOST_UNFOLDED)
        return;
    SCOPED(text_free) struct text module = {0}, forward_module = {0};
    struct aggregate folded = {0};
    FOR_EACH_GROUP(one, all) {
        struct origin_total *origin =
            group_at(&folded, origin_total, one->op, one->inputs,
                     without_numbers(&module, one->module), one->source, one->region,
                     without_numbers(&forward_module, one->forward_module), one->forward_source);
        add_to(&origin->launches, one->launches);
        add_to(&origin->kernel, one->kernel);
    }
    aggregate_free(aggregate);
    *aggregate = folded;
}

struct table *list_callers(const struct selection *selection, const bool *wanted, bool by_shape,
                           struct result *result) {
    static const struct column columns[] = {
        {"op", COLUMN_TEXT, 0, "operator"},
        {"inputs", COLUMN_TEXT, SPARSE | WRAPS | FEW_LINES},
        {"module", COLUMN_TEXT, DATA_ONLY},
        {"source", COLUMN_TEXT, DATA_ONLY},
        {"region", COLUMN_TEXT, SPARSE | KEEPS_END},
        {"forward_module", COLUMN_TEXT, DATA_ONLY},
        {"forward_source", COLUMN_TEXT, DATA_ONLY},
        {"shown_module", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE | KEEPS_END, "module"},
        {"shown_source", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE | KEEPS_END, "source"},
        {"launches", COLUMN_COUNT},
        {"kernel_ns", COLUMN_NS, 0, "time"},
        {"share_pct", COLUMN_PERCENT, OPTIONAL},
    };
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    collect(selection, wanted, by_shape, &aggregate);
    if (by_shape)
        fold_layers(&aggregate);
    origin_total_list origins = sorted_groups(&aggregate, origin_total);
    rank_groups(origins, kernel);
    int64_t total = 0;
    bool has_stacks = false;
    FOR_EACH_GROUP(origin, origins) {
        add_to(&total, origin->kernel);
        has_stacks |= origin->source || origin->forward_source;
    }
    struct table *table = result_table(result, by_shape ? "origins" : "callers", NULL, columns);
    FOR_EACH_GROUP(origin, origins) {
        const char *texts[] = {
            origin->op,     origin->inputs,         origin->module,        origin->source,
            origin->region, origin->forward_module, origin->forward_source};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            table_text(table, texts[i]);
        add_shown_origin(table, origin->module, origin->forward_module);
        add_shown_origin(table, origin->source, origin->forward_source);
        table_int(table, origin->launches);
        table_int(table, origin->kernel);
        table_real(table, percent_of(origin->kernel, total));
    }
    bool could_have_stacks = !by_shape || profile_timing(selection->profile) == TIMING_TIMELINE;
    if (origins.count > 0 && !has_stacks && could_have_stacks)
        result_note(result, "No Python stack leads to these launches. For modules and source "
                            "lines, record with torch.profiler and with_stack=True.");
    return table;
}
