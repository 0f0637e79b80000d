#include "analysis/kernel/kernel.h"

#include "analysis/aggregate/cells.h"
#include "analysis/kernel/resources.h"
#include "analysis/totals/totals.h"
#include "base/number.h"
#include "base/sort.h"
#include "table/drawing.h"

enum { SHOWN_ROWS = 5 };

struct kernel_total {
    int64_t launches, time;
};

// By kernel row, then one for all kernels. The caller frees it.
static struct kernel_total *total_kernels(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    struct kernel_total *totals = NEW(struct kernel_total, (size_t)profile->kernels.count + 1);
    FOR_EACH_SELECTED(row, selection) {
        if (profile->work.kind[row] != WORK_KERNEL)
            continue;
        row_id places[] = {profile->work.kernel[row], profile->kernels.count};
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            struct kernel_total *total = &totals[places[i]];
            add_to(&total->launches, work_repeats(profile, row));
            add_to(&total->time, work_duration(profile, row));
        }
    }
    return totals;
}

row_list rank_matches(const struct selection *selection, const bool *matched) {
    size_t count = selection->profile->kernels.count;
    OWNED struct kernel_total *totals = total_kernels(selection);
    OWNED int64_t *times = NEW(int64_t, count);
    bool any_launched = false;
    for (row_id kernel = 0; kernel < count; kernel++) {
        times[kernel] = totals[kernel].time;
        any_launched |= matched[kernel] && totals[kernel].launches > 0;
    }
    OWNED row_id *order = order_descending(count, times);
    bool drops_unlaunched = any_launched && filter_is_set(selection->filter);
    row_list ranked = {0};
    for (size_t i = 0; i < count; i++)
        if (matched[order[i]] && (totals[order[i]].launches > 0 || !drops_unlaunched))
            vec_push(&ranked, order[i]);
    return ranked;
}

void list_matches(const struct selection *selection, const row_list *kernels,
                  struct result *result) {
    static const struct column columns[] = {
        {"pick", COLUMN_ID},           KERNEL_NAME_COLUMNS,        {"total_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT}, {"launches", COLUMN_COUNT},
    };
    const struct profile *profile = selection->profile;
    OWNED struct kernel_total *totals = total_kernels(selection);
    struct table *table = result_table(result, "matches", NULL, columns);
    VEC_EACH(kernel, kernels) {
        table_int(table, kernel - kernels->items + 1);
        table_kernel_name(table, profile, *kernel);
        table_int(table, totals[*kernel].time);
        table_real(table, percent_of(totals[*kernel].time, totals[profile->kernels.count].time));
        table_int(table, totals[*kernel].launches);
    }
}

// How many launches fall where between the shortest and the longest, on a logarithmic scale.
static void add_histogram(struct table *table, const struct durations *durations,
                          const struct spread *spread) {
    enum { CELLS = 24 };
    if (spread->min == UNKNOWN || spread->count < 3 || spread->max == spread->min) {
        table_null(table);
        return;
    }
    double counts[CELLS] = {0}, top = 0, low = log((double)spread->min + 1);
    double scale = CELLS / fmax(log((double)spread->max + 1) - low, 1e-12);
    VEC_EACH(value, &durations->values)
        top = fmax(
            top, ++counts[lround(fmin(floor((log((double)*value + 1) - low) * scale), CELLS - 1))]);
    for (size_t i = 0; i < CELLS; i++)
        counts[i] = counts[i] > 0 ? counts[i] : NAN;
    table_sparkline(table, counts, CELLS, top);
    const char *drawn = vec_last(&table->cells).text;
    table->cells.count--;
    table_format(table, "%s [%s] %s", show_duration(spread->min).text, drawn,
                 show_duration(spread->max).text);
}

GROUP(config_total, NUMBERS(config), DURATIONS(durations));

struct one_kernel {
    row_id row;
    struct durations durations;
    struct aggregate configs;
};

static void gather(const struct selection *selection, struct one_kernel *kernel) {
    const struct profile *profile = selection->profile;
    const struct work *work = &profile->work;
    FOR_EACH_SELECTED(row, selection) {
        if (work->kind[row] != WORK_KERNEL || work->kernel[row] != kernel->row)
            continue;
        durations_add_work(&kernel->durations, profile, row);
        durations_add_work(&group_at(&kernel->configs, config_total, work->config[row])->durations,
                           profile, row);
    }
}

static void add_overview(const struct selection *selection, struct one_kernel *kernel,
                         int64_t all_kernels, struct table *table, struct result *result) {
    const struct profile *profile = selection->profile;
    struct modes modes = durations_modes(&kernel->durations);
    struct config most = config_at(profile, NO_ROW);
    FOR_EACH_GROUP(group, groups_as_added(&kernel->configs, config_total)) {
        struct config config = config_at(profile, group->config);
        most.registers = max_i64(most.registers, config.registers);
        most.shared_bytes = max_i64(most.shared_bytes, config.shared_bytes);
        most.local_bytes = max_i64(most.local_bytes, config.local_bytes);
    }
    const char *short_name = text_of(profile, profile->kernels.short_name[kernel->row]);
    const char *name = text_of(profile, profile->kernels.name[kernel->row]);
    enum { LONGEST_SHOWN_NAME = 400 };
    table_kernel_name(table, profile, kernel->row);
    if (equals(name, short_name))
        table_null(table);
    else
        table_format(table, "%.*s%s", LONGEST_SHOWN_NAME, name,
                     strlen(name) > LONGEST_SHOWN_NAME ? "…" : "");
    table_text(table, family_name(selection->families[kernel->row]));
    struct spread spread = table_durations(table, &kernel->durations, all_kernels);
    add_histogram(table, &kernel->durations, &spread);
    table_int(table, most.registers);
    table_int(table, most.shared_bytes);
    table_int(table, most.local_bytes);
    note_two_speeds(result, short_name, &modes, spread.mean);
}

static void add_configs(const struct profile *profile, struct one_kernel *kernel, bool is_named,
                        struct table *table) {
    config_total_list configs = groups_as_added(&kernel->configs, config_total);
    rank_groups(configs, durations.total);
    rank_groups(configs, durations.count);
    for (size_t i = 0; i < configs.count; i++) {
        struct config_total *group = configs.items[i];
        struct config config = config_at(profile, group->config);
        if (group->config == NO_ROW && configs.count == 1)
            return;
        if (is_named && i >= SHOWN_ROWS) {
            table->omitted_rows++;
            continue;
        }
        table_text(table,
                   is_named ? text_of(profile, profile->kernels.short_name[kernel->row]) : NULL);
        table_shape(table, profile, group->config);
        table_int(table, config_threads_per_block(&config));
        table_durations(table, &group->durations, kernel->durations.total);
        table_int(table, config.registers);
        table_int(table, config.shared_bytes);
    }
}

void analyze_kernel(const struct selection *selection, row_id kernel, row_id rival,
                    struct result *result) {
    static const struct column overview_columns[] = {
        KERNEL_NAME_COLUMNS,
        {"shown_name", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE, "whole name"},
        {"family", COLUMN_TEXT},
        {"total_ns", COLUMN_NS},
        {"share_pct", COLUMN_PERCENT, 0, "of kernel time"},
        {"launches", COLUMN_COUNT},
        {"mean_ns", COLUMN_NS},
        {"median_ns", COLUMN_NS, SPARSE},
        {"p95_ns", COLUMN_NS, SPARSE},
        {"min_ns", COLUMN_NS, SPARSE},
        {"max_ns", COLUMN_NS, SPARSE},
        {"stddev_ns", COLUMN_NS, SPARSE},
        {"histogram", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE, "spread"},
        {"registers", COLUMN_COUNT, SPARSE, "registers per thread"},
        {"shared_bytes", COLUMN_BYTES, SPARSE, "shared memory per block"},
        {"local_bytes", COLUMN_BYTES, SPARSE, "local memory per thread"},
    };
    static const struct column config_columns[] = {
        {"short_name", COLUMN_TEXT, SPARSE, "kernel"},
        SHAPE_COLUMNS,
        {"threads_per_block", COLUMN_COUNT, SPARSE, "threads"},
        SPREAD_COLUMNS("launches"),
        {"registers", COLUMN_COUNT, OPTIONAL | SPARSE},
        {"shared_bytes", COLUMN_BYTES, OPTIONAL | SPARSE},
    };
    const struct profile *profile = selection->profile;
    OWNED struct kernel_total *totals = total_kernels(selection);
    OWNED bool *wanted = NEW(bool, profile->kernels.count);
    struct table *overview = result_table(result, "kernel", NULL, overview_columns);
    struct table *configs =
        result_table(result, "configs", "Commonest launch shapes", config_columns);
    overview->layout = LAYOUT_RECORD;
    configs->text_limit = rival == NO_ROW ? SHOWN_ROWS : 0;
    row_id rows[] = {kernel, rival};
    for (size_t i = 0; i < COUNT_OF(rows) && rows[i] != NO_ROW; i++) {
        struct one_kernel one = {rows[i]};
        gather(selection, &one);
        add_overview(selection, &one, totals[profile->kernels.count].time, overview, result);
        add_configs(profile, &one, rival != NO_ROW, configs);
        vec_free(&one.durations.values);
        aggregate_free(&one.configs);
    }
    for (size_t i = 0; i < COUNT_OF(rows) && rows[i] != NO_ROW; i++) {
        size_t first_table = result->tables.count;
        wanted[rows[i]] = true;
        if (profile->calls.count > 0) {
            struct table *origins = list_callers(selection, wanted, true, result);
            origins->title = "Origin";
            origins->text_limit = SHOWN_ROWS;
        }
        wanted[rows[i]] = false;
        inspect_counters(selection, rows[i], result);
        inspect_resources(selection, rows[i], result);
        for (size_t k = first_table; rival != NO_ROW && k < result->tables.count; k++) {
            struct table *table = result->tables.items[k];
            table->name = i ? arena_format(&result->arena, "versus_%s", table->name) : table->name;
            table->title = arena_format(&result->arena, "%s: %s",
                                        text_of(profile, profile->kernels.short_name[rows[i]]),
                                        table->title ? table->title : table->name);
        }
    }
}
