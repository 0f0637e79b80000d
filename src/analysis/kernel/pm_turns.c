#include "analysis/kernel/pm_turns.h"

static bool list_holds(const char *list, const char *name) {
    size_t length = strlen(name);
    while (list && *list) {
        size_t item = strcspn(list, ",");
        if (item == length && memcmp(list, name, length) == 0)
            return true;
        list += item + (list[item] == ',');
    }
    return false;
}

// The instances of one metric list what each pass sampled.
static row_id find_trace(const struct readings *readings, row_id counter) {
    const struct profile *profile = readings->profile;
    const struct counter_instances *instances = &profile->counter_instances;
    struct row_span passes =
        counter_instances(profile, find_counter(readings, "profiler__pmsampler_pass_groups"));
    for (row_id row = passes.first; row < passes.end; row++) {
        if (!list_holds(text_of(profile, instances->text[row]), counter_name(profile, counter)))
            continue;
        OWNED char *trace =
            format_string("profiler__pmsampler_ctxsw_%lld", (long long)instances->key[row]);
        return find_counter(readings, trace);
    }
    return NO_ROW;
}

static bool starts_turn(const struct counter_instances *switches, row_id row) {
    return number_of(switches->integer[row], switches->real[row]) > 0;
}

struct turns turns_of_series(const struct readings *readings, row_id counter) {
    const struct counter_instances *switches = &readings->profile->counter_instances;
    struct row_span rows = counter_instances(readings->profile, find_trace(readings, counter));
    while (rows.first < rows.end && !starts_turn(switches, rows.first))
        rows.first++;
    bool is_usable = rows.first < rows.end && is_sample_time(switches->key[rows.first]);
    return (struct turns){switches, rows, is_usable ? switches->key[rows.first] : UNKNOWN};
}

bool turns_include(struct turns *turns, int64_t start, int64_t end) {
    const int64_t *times = turns->switches->key;
    struct row_span *rows = &turns->rows;
    if (turns->first_start == UNKNOWN)
        return true;
    while (rows->first + 1 < rows->end && times[rows->first + 1] <= start)
        rows->first++;
    for (row_id row = rows->first; row < rows->end && times[row] < end; row++)
        if (starts_turn(turns->switches, row))
            return true;
    return false;
}
