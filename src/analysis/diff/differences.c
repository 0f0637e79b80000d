// What makes two runs incomparable.
#include "analysis/diff/comparison.h"

// It is said before the figures too, since warnings go to another stream.
static void warn(struct result *result, const char *code, int64_t count, const char *headline,
                 const char *detail) {
    result_warn(result, code, count, "%s: %s", headline, detail);
    vec_push(&result->introduction, arena_format(&result->arena, "Take care: %s.", headline));
}

static void add_names(struct text *out, struct aggregate *aggregate, bool by_runtime) {
    FOR_EACH_GROUP(model, sorted_groups(aggregate, gpu_model))
        if (model->is_by_runtime == by_runtime)
            text_format(out, "%s%s", out->length ? " and " : "", model->name);
}

// Returns whether both sides have names.
static bool warn_of_models(const struct comparison *comparison, bool by_runtime) {
    SCOPED(text_free) struct text before = {0};
    SCOPED(text_free) struct text after = {0};
    add_names(&before, comparison->aggregates[BEFORE], by_runtime);
    add_names(&after, comparison->aggregates[AFTER], by_runtime);
    if (!before.length || !after.length)
        return false;
    OWNED char *detail = format_string("%s before, %s after", before.bytes, after.bytes);
    if (!equals(before.bytes, after.bytes))
        warn(comparison->result, "different_devices", 1, "the runs used different GPUs", detail);
    return true;
}

static void warn_of_scale(const struct comparison *comparison) {
    int64_t before = comparison->facts[BEFORE].devices;
    int64_t after = comparison->facts[AFTER].devices;
    if (before == 0 || after == 0 || before == after)
        return;
    OWNED char *detail =
        format_string("%s before, %s after", show_count(before).text, show_count(after).text);
    warn(comparison->result, "different_scale", 1, "the runs used different numbers of GPUs",
         detail);
}

// Inferred steps are cut where the work repeats, so they cannot show that it changed.
static double launches_on(const struct comparison *comparison, const struct item *item,
                          enum side side) {
    return comparison->steps_are_marked ? item->on[side].launches_per_step
                                        : (double)item->on[side].launches;
}

static void warn_of_work(const struct comparison *comparison) {
    enum { LARGE_SHARE_PERCENT = 5, LARGE_CHANGE_PERCENT = 5 };
    int64_t totals[SIDES] = {0}, count = 0;
    VEC_EACH(item, &comparison->kernels)
        for (enum side side = BEFORE; side < SIDES; side++)
            add_to(&totals[side], item->on[side].total);
    const struct item *largest = NULL;
    double largest_share = 0;
    VEC_EACH(item, &comparison->kernels) {
        double share = fmax(percent_of(item->on[BEFORE].total, totals[BEFORE]),
                            percent_of(item->on[AFTER].total, totals[AFTER]));
        double before = launches_on(comparison, item, BEFORE);
        if (!(share > LARGE_SHARE_PERCENT) ||
            fabs(launches_on(comparison, item, AFTER) - before) * 100 <=
                before * LARGE_CHANGE_PERCENT)
            continue;
        count++;
        if (share > largest_share)
            largest = item, largest_share = share;
    }
    if (!largest)
        return;
    OWNED char *detail =
        format_string("%s, with %s of the kernel time, went from %.10g to %.10g launches %s",
                      largest->short_name, show_percent(largest_share).text,
                      round(launches_on(comparison, largest, BEFORE) * 100) / 100,
                      round(launches_on(comparison, largest, AFTER) * 100) / 100,
                      comparison->steps_are_marked ? "a step" : "in all");
    warn(comparison->result, "different_work", count,
         comparison->ops_say_more ? "the runs launched different kernels"
                                  : "the runs did different work",
         detail);
}

static void warn_of_recording(const struct comparison *comparison) {
    const struct facts *facts = comparison->facts;
    const struct {
        bool before, after;
        const char *what;
    } ways[] = {
        {facts[BEFORE].has_stacks, facts[AFTER].has_stacks,
         "recorded Python stacks, which slows the host"},
        {facts[BEFORE].is_under_counters, facts[AFTER].is_under_counters,
         "was timed by a counter collector, which runs each kernel alone"},
        {facts[BEFORE].is_unserialized, facts[AFTER].is_unserialized,
         "logged launches without waiting for them (serializing=0)"},
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (ways[i].before == ways[i].after)
            continue;
        OWNED char *detail =
            format_string("only the run %s %s", ways[i].before ? "before" : "after", ways[i].what);
        warn(comparison->result, "different_recording", 1, "the runs were recorded differently",
             detail);
        return;
    }
}

void warn_of_differences(const struct comparison *comparison) {
    if (!warn_of_models(comparison, false))
        warn_of_models(comparison, true);
    warn_of_scale(comparison);
    warn_of_work(comparison);
    warn_of_recording(comparison);
}
