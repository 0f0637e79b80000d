// Hardware counters, compared kernel by kernel and metric by metric.
#include "analysis/diff/code.h"
#include "base/pattern.h"
#include "table/chart.h"

struct metric {
    const struct item *kernel;
    const char *name, *unit;
    struct moments samples[SIDES];
    struct change change;
    size_t prominence; // its place among `key_metrics`, or past them
};

typedef VEC(struct metric) metric_list;

// These are listed first, and even where they did not change.
static const char *const key_metrics[] = {
    "gpu__time_duration.sum",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
    "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    "l1tex__t_sector_hit_rate.pct",
    "lts__t_sector_hit_rate.pct",
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "smsp__inst_executed.sum",
    "launch__registers_per_thread",
    "launch__shared_mem_per_block",
};

static struct moments moments_of_values(const struct metric_samples *samples) {
    struct moments moments = {0};
    VEC_EACH(value, &samples->values)
        moments = moments_join(moments, (struct moments){1, *value});
    return moments;
}

static void collect(const struct comparison *comparison, metric_list *metrics) {
    const item_list *kernels = &comparison->kernels;
    SCOPED(pool_free) struct string_pool keys = {0};
    for (enum side side = BEFORE; side < SIDES; side++) {
        SCOPED(pool_free) struct string_pool names = {0};
        VEC_EACH(item, kernels)
            pool_intern(&names, name_on(item, side), strlen(name_on(item, side)));
        FOR_EACH_GROUP(samples, sorted_groups(comparison->aggregates[side], metric_samples)) {
            string_id id = pool_find(&names, samples->kernel, strlen(samples->kernel));
            if (id == NO_STRING || !samples->metric)
                continue;
            OWNED char *key =
                format_string("%u %s %s", id, samples->metric, samples->unit ? samples->unit : "");
            size_t index = pool_intern(&keys, key, strlen(key)) - 1;
            if (index >= metrics->count)
                vec_push(metrics,
                         (struct metric){&kernels->items[id - 1], samples->metric, samples->unit});
            struct metric *metric = &metrics->items[index];
            metric->samples[side] = moments_join(metric->samples[side], moments_of_values(samples));
        }
    }
}

// From 0 for no change to 1 for a value that appears or vanishes.
static double size_of_change(const struct change *change) {
    double sum = fabs(change->before) + fabs(change->after);
    return sum > 0 ? fabs(change->after - change->before) / sum : 0;
}

static int by_importance(const void *left, const void *right) {
    const struct metric *a = left, *b = right;
    int order = (a->prominence == COUNT_OF(key_metrics)) - (b->prominence == COUNT_OF(key_metrics));
    double sizes[] = {size_of_change(&a->change), size_of_change(&b->change)};
    order = order ? order : compare_i64(a->kernel - b->kernel, 0);
    order = order ? order : compare_i64((int64_t)a->prominence, (int64_t)b->prominence);
    order = order ? order : (sizes[0] < sizes[1]) - (sizes[0] > sizes[1]);
    return order ? order : strcmp(a->name, b->name);
}

// Keeps those that both sides have, and returns how many only one has.
static size_t keep_shared(metric_list *metrics) {
    size_t kept = 0, count = metrics->count;
    VEC_EACH(metric, metrics) {
        const struct moments *before = &metric->samples[BEFORE], *after = &metric->samples[AFTER];
        if (before->count == 0 || after->count == 0)
            continue;
        metric->change =
            change_between(mean_of(*before, before->count), mean_of(*after, after->count));
        if (before->count < 2 || after->count < 2)
            metric->change.verdict = VERDICT_UNKNOWN;
        while (metric->prominence < COUNT_OF(key_metrics) &&
               !equals(metric->name, key_metrics[metric->prominence]))
            metric->prominence++;
        metrics->items[kept++] = *metric;
    }
    metrics->count = kept;
    vec_sort(metrics, by_importance);
    return count - kept;
}

static bool choose(const metric_list *metrics, const word_list *patterns, bool *chosen,
                   struct error *error) {
    OWNED struct candidate *names = NEW(struct candidate, metrics->count);
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];
        names[i].name = metric->name;
        chosen[i] = patterns->count == 0 && (metric->prominence < COUNT_OF(key_metrics) ||
                                             size_of_change(&metric->change) > 1e-12);
    }
    VEC_EACH(pattern, patterns)
        if (!pattern_match(*pattern, names, metrics->count, chosen, error))
            return false;
    return true;
}

static void list_metrics(const metric_list *metrics, const bool *chosen, struct result *result) {
    static const struct column columns[] = {
        {"name", COLUMN_TEXT, DATA_ONLY},
        {"after_name", COLUMN_TEXT, DATA_ONLY},
        {"short_name", COLUMN_TEXT, DATA_ONLY},
        {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE, "kernel"},
        {"metric", COLUMN_TEXT, WRAPS},
        {"unit", COLUMN_TEXT, DATA_ONLY},
        {"before", COLUMN_REAL, DATA_ONLY},
        {"after", COLUMN_REAL, DATA_ONLY},
        {"shown_before", COLUMN_TEXT, TEXT_ONLY | PLAIN | NEVER_CUT, "before"},
        {"shown_after", COLUMN_TEXT, TEXT_ONLY | PLAIN | NEVER_CUT, "after"},
        CHANGE_COLUMNS,
    };
    bool is_one_kernel = metrics->count > 0;
    VEC_EACH(metric, metrics)
        is_one_kernel &= metric->kernel == metrics->items[0].kernel;
    const char *title = is_one_kernel ? arena_format(&result->arena, "Metrics of %s, per launch",
                                                     metrics->items[0].kernel->short_name)
                                      : "Metrics, per launch";
    struct table *table = result_table(result, "metrics", title, columns);
    table->folds = true;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];

        if (!chosen[i])
            continue;
        table_text(table, metric->kernel->name);
        table_text(table, name_on(metric->kernel, AFTER));
        table_text(table, metric->kernel->short_name);
        table_text(table, is_one_kernel ? NULL : metric->kernel->short_name);
        table_text(table, metric->name);
        table_text(table, metric->unit);
        table_real(table, metric->change.before);
        table_real(table, metric->change.after);
        table_text(table, show_amount(metric->change.before, metric->unit).text);
        table_text(table, show_amount(metric->change.after, metric->unit).text);
        table_change(table, &metric->change, false);
    }
}

bool compare_metrics(const struct comparison *comparison, const word_list *patterns,
                     struct error *error) {
    struct result *result = comparison->result;
    metric_list metrics = {0};
    compare_code(comparison);
    collect(comparison, &metrics);
    size_t lonely = keep_shared(&metrics);
    OWNED bool *chosen = NEW(bool, metrics.count);
    bool done = choose(&metrics, patterns, chosen, error);
    if (done && metrics.count + patterns->count > 0)
        list_metrics(&metrics, chosen, result);
    if (metrics.count > 0 && patterns->count == 0)
        result_note(result,
                    "Of the %s readings that both sides have, the main ones and those that "
                    "changed are listed; --metric PATTERN picks others.",
                    show_count((int64_t)metrics.count).text);
    if (lonely > 0)
        result_note(result,
                    "%s readings of counters are on one side only. To compare two kernels with "
                    "different names, keep only those: --kernel ONE --kernel OTHER.",
                    show_count((int64_t)lonely).text);
    vec_free(&metrics);
    return done;
}
