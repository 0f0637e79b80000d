#include "analysis/kernel/metrics.h"

#include "analysis/aggregate/cells.h"
#include "base/number.h"
#include "base/pattern.h"
#include "base/sort.h"

static void table_value(struct table *table, const char *text, int64_t integer, double real) {
    if (text)
        table_borrowed_text(table, text);
    else if (integer != UNKNOWN)
        table_int(table, integer);
    else if (real == trunc(real) && fabs(real) < 0x1p53)
        table_int(table, (int64_t)real);
    else
        table_real(table, real);
}

void table_counter_value(struct table *table, const struct profile *profile, row_id counter) {
    enum { LONGEST_SHOWN = 22 }; // some texts are long lists, and a column is as wide as its widest
    const struct counters *counters = &profile->counters;
    const char *text = text_of(profile, counters->text[counter]);
    const char *unit = text_of(profile, counters->unit[counter]);
    table_value(table, text, counters->integer[counter], counters->real[counter]);
    if (text)
        table_format(table, "%.*s%s", LONGEST_SHOWN, text, strlen(text) > LONGEST_SHOWN ? "…" : "");
    else
        table_text(table, show_real(counter_number(profile, counter)).text);
    table_borrowed_text(table, unit);
    table_borrowed_text(table, unit);
}

void note_missing_counters(const struct profile *profile, struct result *result) {
    if (profile->measured.count == 0)
        result_note(result, "There are no hardware counters here. Record them with `ncu --set full "
                            "-o NAME COMMAND` or `rocprofv3 --pmc COUNTER... -- COMMAND`, and name "
                            "the result beside this capture.");
}

void note_joins(const struct profile *profile, const row_list *launches, struct result *result) {
    static const char *const meanings[] = {
        [JOIN_EXACT] = "exactly, by name and launch shape",
        [JOIN_BY_NAME] = "by name alone, so the shape may differ",
        [JOIN_AMBIGUOUS] = "not at all, as several kernels fit",
        [JOIN_UNMATCHED] = "not at all, as no kernel fits",
    };
    int64_t counts[COUNT_OF(meanings)] = {0};
    SCOPED(text_free) struct text list = {0};
    VEC_EACH(launch, launches)
        counts[profile->measured.join[*launch]]++;
    for (size_t join = JOIN_EXACT; join < COUNT_OF(meanings); join++)
        if (counts[join])
            text_format(&list, "%s%s %s", list.length ? "; " : "", show_count(counts[join]).text,
                        meanings[join]);
    if (list.length)
        result_note(result, "Measured launches join the timeline: %s.", list.bytes);
}

static int compare_names(const void *left, const void *right, void *profile) {
    return strcmp(text_of(profile, *(const string_id *)left),
                  text_of(profile, *(const string_id *)right));
}

// By string id: a wanted metric's place in the alphabet, and UNKNOWN for everything else.
static int64_t *place_wanted_metrics(const struct profile *profile, const word_list *patterns,
                                     struct error *error) {
    const struct counters *counters = &profile->counters;
    size_t limit = pool_id_limit(&profile->strings), count = 0;
    OWNED struct candidate *candidates = NEW(struct candidate, limit);
    OWNED bool *matched = NEW(bool, limit);
    OWNED string_id *wanted = NEW(string_id, limit);
    for (row_id row = 0; row < counters->count; row++)
        candidates[counters->metric[row]] =
            (struct candidate){counter_name(profile, row), text_of(profile, counters->label[row])};
    VEC_EACH(pattern, patterns)
        if (!pattern_match(*pattern, candidates, limit, matched, error))
            return NULL;
    int64_t *places = NEW(int64_t, limit);
    for (string_id id = 0; id < limit; id++) {
        places[id] = UNKNOWN;
        if (candidates[id].name && (matched[id] || patterns->count == 0))
            wanted[count++] = id;
    }
    qsort_r(wanted, count, sizeof *wanted, compare_names, (void *)profile);
    for (size_t place = 0; place < count; place++)
        places[wanted[place]] = (int64_t)place;
    return places;
}

static bool has_room(struct table *table, const struct result *result) {
    bool is_full = result->row_budget && table_rows(table) >= result->row_budget;
    table->omitted_rows += is_full;
    return !is_full;
}

static void add_instances(const struct profile *profile, row_id counter, struct table *table,
                          const struct result *result) {
    const struct counter_instances *instances = &profile->counter_instances;
    struct row_span span = counter_instances(profile, counter);
    for (row_id row = span.first; row < span.end; row++) {
        if (!has_room(table, result))
            continue;
        table_int(table, profile->counters.measured[counter]);
        table_borrowed_text(table, counter_name(profile, counter));
        table_int(table, row - span.first);
        table_value(table, text_of(profile, instances->label[row]), instances->key[row], NAN);
        table_value(table, text_of(profile, instances->text[row]), instances->integer[row],
                    instances->real[row]);
        table_borrowed_text(table, text_of(profile, profile->counters.unit[counter]));
    }
}

static void add_metric(const struct profile *profile, row_id counter, struct table *table) {
    const struct counters *counters = &profile->counters;
    table_int(table, counters->measured[counter]);
    table_borrowed_text(table, measured_label(profile, counters->measured[counter]));
    table_borrowed_text(table, counter_name(profile, counter));
    table_counter_value(table, profile, counter);
    table_borrowed_text(table, text_of(profile, counters->label[counter]));
    table_int(table, counters->instances[counter] > 0 ? counters->instances[counter] : UNKNOWN);
}

static void list_launches(const struct profile *profile, const row_list *launches,
                          struct result *result) {
    static const char *const kinds[] = {"kernel", "range", "command list", "graph"};
    static const struct column columns[] = {
        {"launch", COLUMN_ID},         KERNEL_NAME_COLUMNS,
        {"kind", COLUMN_TEXT},         SHAPE_COLUMNS,
        {"duration_ns", COLUMN_NS},    {"regions", COLUMN_LIST, SPARSE},
        {"join", COLUMN_TEXT, SPARSE},
    };
    const struct measured *measured = &profile->measured;
    const struct measured_regions *regions = &profile->measured_regions;
    struct table *table = result_table(result, "launches", NULL, columns);
    table->layout = LAYOUT_HIDDEN;
    word_list names = {0};
    VEC_EACH(launch, launches) {
        struct row_span span = rows_linking_to(regions->measured, regions->count, *launch);
        names.count = 0;
        for (row_id row = span.first; row < span.end; row++)
            vec_push(&names, text_of(profile, regions->name[row]));
        table_int(table, *launch);
        table_kernel_name(table, profile, measured->kernel[*launch]);
        table_borrowed_text(table, kinds[measured->kind[*launch]]);
        table_shape(table, profile, measured->config[*launch]);
        table_int(table, measured->duration[*launch]);
        table_list(table, names.items, names.count);
        table_borrowed_text(table, join_name(measured->join[*launch]));
    }
    vec_free(&names);
}

bool analyze_metrics(const struct profile *profile, const row_list *launches,
                     const struct metrics_query *query, struct result *result,
                     struct error *error) {
    static const struct column metric_columns[] = {
        {"launch", COLUMN_ID},
        {"short_name", COLUMN_TEXT, OPTIONAL, "kernel"},
        {"metric", COLUMN_TEXT},
        COUNTER_VALUE_COLUMNS,
        {"label", COLUMN_TEXT, OPTIONAL | SPARSE},
        {"instances", COLUMN_COUNT, OPTIONAL | SPARSE},
    };
    static const struct column instance_columns[] = {
        {"launch", COLUMN_ID}, {"metric", COLUMN_TEXT}, {"instance", COLUMN_ID},
        {"key", COLUMN_ANY},   {"value", COLUMN_ANY},   {"unit", COLUMN_TEXT, SPARSE},
    };
    OWNED int64_t *places = place_wanted_metrics(profile, &query->patterns, error);
    if (!places)
        return false;
    struct table *metrics = result_table(result, "metrics", NULL, metric_columns),
                 *instances = NULL;
    metrics->text_limit = 50;
    if (query->wants_instances) {
        instances = result_table(result, "instances", "Instances", instance_columns);
        result->main_table = "instances";
    }
    VEC_EACH(launch, launches) {
        struct row_span span = readings_of(profile, *launch).rows;
        size_t count = 0;
        OWNED int64_t *place = allocate(span.end - span.first, sizeof *place);
        OWNED row_id *order = allocate(span.end - span.first, sizeof *order);
        for (row_id i = 0; i < span.end - span.first; i++)
            if ((place[i] = places[profile->counters.metric[span.first + i]]) != UNKNOWN)
                order[count++] = i;
        sort_rows(order, count, place, NULL);
        for (size_t i = 0; i < count; i++) {
            if (has_room(metrics, result))
                add_metric(profile, span.first + order[i], metrics);
            if (instances)
                add_instances(profile, span.first + order[i], instances, result);
        }
    }
    list_launches(profile, launches, result);
    if (table_rows(metrics) == 0 && launches->count > 0 && query->patterns.count > 0)
        result_note(result, "No metric matches; without --metric, all are listed.");
    else if (launches->count == 0 && profile->measured.count > 0)
        result_note(result, "No measured launch passes the filters.");
    note_missing_counters(profile, result);
    note_joins(profile, launches, result);
    return true;
}
