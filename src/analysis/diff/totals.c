// The change of the run as a whole: its table, the verdict and the gate.
#include "analysis/diff/measures.h"

static const char *const basis_words[] = {
    [PER_STEP] = " a step", [FOR_SAME_WORK] = " for the same work", [IN_ALL] = " in all"};

static void list_measures(const measure_list *measures, struct result *result) {
    static const char *const titles[] = {"Per step", "For the same work", "In all"};
    static const char *const bases[] = {"step", "same_work", "run"};
    static const struct column columns[] = {
        {"measure", COLUMN_TEXT, DATA_ONLY},
        {"per", COLUMN_TEXT, DATA_ONLY},
        {"depth", COLUMN_COUNT, TEXT_ONLY | INDENTS},
        {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN, "time"},
        {"before_ns", COLUMN_NS},
        {"after_ns", COLUMN_NS},
        CHANGE_COLUMNS,
    };
    struct table *table = result_table(
        result, "totals", measures->count ? titles[measures->items[0].basis] : NULL, columns);
    VEC_EACH(measure, measures) {
        table_text(table, measure->name);
        table_text(table, bases[measure->basis]);
        table_int(table, measure->is_part);
        table_text(table, measure->label);
        table_int(table, whole(measure->change.before));
        table_int(table, whole(measure->change.after));
        table_change(table, &measure->change, true);
    }
}

static const char *describe(const struct measure *measure, struct arena *arena) {
    enum { NOTABLE_PERCENT = 5 };
    static const char *const openings[] = {"Too few repeats to test", "No change beyond noise",
                                           "Slower", "Faster"};
    const struct change *change = &measure->change;
    bool is_step = equals(measure->name, "step");
    bool is_unclear = change->verdict == VERDICT_NOISE && fabs(change->percent) > NOTABLE_PERCENT;
    struct shown shown = show_change(change);
    return arena_format(
        arena, "%s: %s went from %s to %s%s%s%s%s.",
        is_unclear ? "Too noisy to tell" : openings[change->verdict],
        is_step ? "a step" : measure->label, show_duration(whole(change->before)).text,
        show_duration(whole(change->after)).text, is_step ? "" : basis_words[measure->basis],
        *shown.text ? " (" : "", shown.text, *shown.text ? ")" : "");
}

// Names the part of the step, or else the kernel, operator or stage, that makes up over half of a
// significant change.
static void name_cause(const struct comparison *comparison, const measure_list *measures,
                       const struct measure *measure) {
    if (measure->change.verdict != VERDICT_UP && measure->change.verdict != VERDICT_DOWN)
        return;
    double all = measure->change.after - measure->change.before, effect = all / 2;
    const char *cause = NULL;
    VEC_EACH(part, measures) {
        double own = part->change.after - part->change.before;
        if (measure == measures->items && part->is_part && !equals(part->name, "compute") &&
            own / effect > 1)
            cause = equals(part->name, "idle") ? "idle time" : part->label, effect = own;
    }
    const item_list *items = equals(measure->name, "stages") ? &comparison->stages
                             : comparison->ops_say_more      ? &comparison->ops
                                                             : &comparison->kernels;
    const struct item *top = items->items;
    if (!cause && items->count > 1 && top->change.verdict != VERDICT_NOISE &&
        top->effect / effect > 1)
        cause = top->short_name, effect = top->effect;
    if (cause)
        vec_push(&comparison->result->introduction,
                 arena_format(&comparison->result->arena, "The main cause is %s, with %s %s%s.",
                              cause, show_duration(whole(fabs(effect))).text,
                              effect > 0 ? "more" : "less", basis_words[measure->basis]));
}

// Time that appears from nothing is above any percentage.
static bool is_over_limits(const struct change *change, const struct diff_options *options) {
    double rise = change->after - change->before;
    return rise > change->before * options->fail_above_pct / 100 &&
           rise >= (double)options->min_change;
}

static bool apply_gate(const measure_list *measures, const struct diff_options *options,
                       struct result *result) {
    static const struct column columns[] = {
        {"measure", COLUMN_TEXT},       {"limit_pct", COLUMN_PERCENT}, {"min_change_ns", COLUMN_NS},
        {"change_pct", COLUMN_PERCENT}, {"significant", COLUMN_BOOL},  {"failed", COLUMN_BOOL}};
    struct table *table = result_table(result, "gate", "Gate", columns);
    table->layout = LAYOUT_HIDDEN;
    bool fails = false, is_inconclusive = false, has_spread = true;
    VEC_EACH(measure, measures) {
        if (!measure->decides)
            continue;
        bool is_over = is_over_limits(&measure->change, options) &&
                       (!measure->confirms || is_over_limits(&measures->items[0].change, options));
        bool significant = measure->change.verdict == VERDICT_UP;
        // A single step holds whatever the host happened to do, so there its GPU work decides.
        bool is_bare = measure->change.verdict == VERDICT_UNKNOWN && !equals(measure->name, "step");
        has_spread &= !is_bare;
        table_text(table, measure->name);
        table_real(table, options->fail_above_pct);
        table_int(table, options->min_change);
        table_real(table, measure->change.percent);
        table_bool(table, significant);
        table_bool(table, is_over && (significant || is_bare));
        fails |= is_over && (significant || is_bare);
        is_inconclusive |= is_over && !significant;
    }
    if (is_inconclusive && !fails)
        result_warn(result, "inconclusive", 1,
                    "the change is above the limit, but these samples cannot tell it from noise; "
                    "record more steps or launches");
    if (!has_spread)
        result_note(result,
                    "With too few repeats there is no spread to go by, so the threshold alone "
                    "decides the gate. Set it above the noise between two runs of the same code.");
    bool has_floor = options->min_change > 0;
    vec_push(&result->introduction,
             arena_format(&result->arena, "The gate %s %sregression above %g%%%s%s.",
                          fails ? "FAILS: there is a" : "passes: there is no",
                          has_spread ? "significant " : "", options->fail_above_pct,
                          has_floor ? " and " : "",
                          has_floor ? show_duration(options->min_change).text : ""));
    return fails;
}

bool compare_totals(const struct comparison *comparison, const struct diff_options *options,
                    bool lacks_a_side) {
    struct result *result = comparison->result;
    measure_list measures =
        lacks_a_side ? (measure_list){0} : find_measures(comparison, options->picks_work);
    list_measures(&measures, result);
    VEC_EACH(measure, &measures) {
        if (!measure->decides)
            continue;
        vec_push(&result->introduction, describe(measure, &result->arena));
        name_cause(comparison, &measures, measure);
    }
    bool fails = !isnan(options->fail_above_pct) && apply_gate(&measures, options, result);
    vec_free(&measures);
    return fails;
}
