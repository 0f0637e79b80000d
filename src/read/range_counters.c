#include "read/range_counters.h"

#include "codec/json_tree.h"
#include "read/ncu/launches.h"

static void add_counter(struct profile *profile, row_id launch, const struct json *metric) {
    struct counters *counters = &profile->counters;
    SCOPED(text_free) struct text unit = {0};
    add_metric_unit(&unit, metric->key);
    double value = json_real(metric);
    row_id row = add_row(profile, counters);
    counters->measured[row] = launch;
    counters->metric[row] = profile_string(profile, metric->key);
    counters->unit[row] = profile_string(profile, unit.bytes);
    if (value == trunc(value))
        counters->integer[row] = json_integer(metric);
    if (counters->integer[row] == UNKNOWN)
        counters->real[row] = value;
}

// The event's own length is no duration: Kineto shares the session out evenly among the ranges.
void add_range_counters(struct profile *profile, string_id kernel, row_id device,
                        const char *arguments) {
    struct measured *measured = &profile->measured;
    row_id launch = add_row(profile, measured);
    measured->source[launch] = 0;
    measured->device[launch] = device;
    measured->name[launch] = kernel;
    SCOPED(arena_free) struct arena arena = {0};
    struct error ignored;
    const struct json *object =
        arguments ? json_parse(arguments, strlen(arguments), &arena, &ignored) : NULL;
    for (const struct json *item = object ? object->first : NULL; item; item = item->next)
        if (item->type == JSON_NUMBER)
            add_counter(profile, launch, item);
    int64_t duration = json_integer(json_member(object, "gpu__time_duration.sum"));
    if (is_usable_time(0, duration))
        measured->duration[launch] = duration;
}
