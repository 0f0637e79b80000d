// Shares of two launches cannot be compared: if one stall shrinks, all others grow. So each is
// turned into its part of the launch's duration.
#include "analysis/diff/code.h"

#include "analysis/source/costs.h"
#include "analysis/source/source_text.h"
#include "link/counters.h"

enum { MOST_KERNELS = 20, MOST_LINES = 300, NOTABLE_PERCENT = 1 };

// Times add up over the `launches`, of which each rank gives one.
GROUP(kernel_stalls, TEXTS(kernel), SUMS(launches, time, launches_with_lines),
      SUMS(of[STALL_REASONS]));
GROUP(line_time, TEXTS(kernel, file, code), NUMBERS(line), SUMS(time));

static void reduce_lines(const struct profile *profile, row_id launch, struct kernel_stalls *kernel,
                         struct aggregate *aggregate) {
    SCOPED(launch_code_free) struct launch_code code;
    SCOPED(source_texts_free)
    struct source_texts texts = {profile, profile->measured.source[launch]};
    int64_t duration = profile->measured.duration[launch];
    measure_code(profile, launch, &code);
    if (!code.has_lines || code.total.of[COST_SAMPLES] == 0)
        return;
    kernel->launches_with_lines++;
    rank_groups(code.places, costs.of[COST_SAMPLES]);
    size_t count = 0;
    FOR_EACH_GROUP(place, code.places) {
        if (place->caller || place->costs.of[COST_SAMPLES] == 0 || count++ >= MOST_LINES)
            continue;
        const char *text = source_line(&texts, place->file, place->line);
        add_to(&group_at(aggregate, line_time, kernel->kernel,
                         place->file ? source_file_name(place->file) : NULL,
                         text ? text + strspn(text, " \t") : NULL, place->line)
                    ->time,
               llround((double)duration *
                       percent_of(place->costs.of[COST_SAMPLES], code.total.of[COST_SAMPLES]) /
                       100));
    }
}

void reduce_code(const struct selection *selection, struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    SCOPED(measured_list_free) struct measured_list list = {0};
    struct error unused; // only asking for one launch can fail
    select_measured(selection, UNKNOWN, &list, &unused);
    size_t count, kernels = 0;
    OWNED struct measured_group *groups = group_measured(profile, &list.rows, &count);
    OWNED bool *is_done = NEW(bool, profile->kernels.count);
    for (size_t i = 0; i < count && kernels < MOST_KERNELS; i++) {
        row_id launch = groups[i].typical, kernel = profile->measured.kernel[launch];
        int64_t duration = profile->measured.duration[launch];
        struct readings readings = readings_of(profile, launch);
        double percent[STALL_REASONS];
        if (is_done[kernel] || !is_usable_time(0, duration) || !measure_stalls(&readings, percent))
            continue;
        is_done[kernel] = true;
        kernels++;
        struct kernel_stalls *stalls =
            group_at(aggregate, kernel_stalls, text_of(profile, profile->kernels.name[kernel]));
        stalls->launches++;
        add_to(&stalls->time, duration);
        for (enum stall_reason reason = 0; reason < STALL_REASONS; reason++)
            add_to(&stalls->of[reason], llround((double)duration * percent[reason] / 100));
        reduce_lines(profile, launch, stalls, aggregate);
    }
}

// clang-format off
#define KERNEL_COLUMNS_OF_DIFF                                                                     \
    {"name", COLUMN_TEXT, DATA_ONLY}, {"short_name", COLUMN_TEXT, OPTIONAL, "kernel"}
#define TIME_COLUMNS                                                                               \
    {"before_ns", COLUMN_NS}, {"after_ns", COLUMN_NS}, {"change_ns", COLUMN_NS},                   \
    {"size_ns", COLUMN_NS, DATA_ONLY}
// clang-format on

struct pair {
    const struct item *item;
    const struct kernel_stalls *on[SIDES];
    int64_t least; // a smaller change is not listed
};

static void table_times(struct table *table, const int64_t *times) {
    table_int(table, times[BEFORE]);
    table_int(table, times[AFTER]);
    table_int(table, times[AFTER] - times[BEFORE]);
    table_int(table, llabs(times[AFTER] - times[BEFORE]));
}

static void list_stalls(const struct pair *pair, struct table *table) {
    for (enum stall_reason reason = 0; reason < STALL_REASONS; reason++) {
        int64_t times[SIDES];
        for (enum side side = BEFORE; side < SIDES; side++)
            times[side] = pair->on[side]->of[reason] / pair->on[side]->launches;
        if (llabs(times[AFTER] - times[BEFORE]) < pair->least)
            continue;
        table_text(table, pair->item->name);
        table_text(table, pair->item->short_name);
        table_borrowed_text(table, stall_reason_name(reason));
        table_times(table, times);
    }
}

static void add_line(const struct pair *pair, const struct line_time *before,
                     const struct line_time *after, struct table *table) {
    int64_t times[] = {before ? before->time / pair->on[BEFORE]->launches_with_lines : 0,
                       after ? after->time / pair->on[AFTER]->launches_with_lines : 0};
    const struct line_time *latest = after ?: before;
    if (!latest || llabs(times[AFTER] - times[BEFORE]) < pair->least)
        return;
    table_text(table, pair->item->name);
    table_text(table, pair->item->short_name);
    table_text(table, latest->file);
    table_int(table, before ? before->line : UNKNOWN);
    table_int(table, after ? after->line : UNKNOWN);
    table_times(table, times);
    table_text(table, after && after->code ? after->code : before ? before->code : NULL);
}

enum likeness { SAME_CODE_AND_PLACE, SAME_CODE, SAME_PLACE, LIKENESSES };

// An edit moves the lines below it, so their code counts for more than their numbers.
static bool are_alike(const struct line_time *a, const struct line_time *b, enum likeness how) {
    return (how == SAME_PLACE || (a->code && same_text(a->code, b->code))) &&
           (how == SAME_CODE || (a->line == b->line && same_text(a->file, b->file)));
}

// Returns whether some lines had to be paired without their code.
static bool list_lines(const struct comparison *comparison, const struct pair *pair,
                       struct table *table) {
    VEC(const struct line_time *) left[SIDES] = {0};
    bool lacks_code = false;
    for (enum side side = BEFORE; side < SIDES; side++)
        FOR_EACH_GROUP(line, sorted_groups(comparison->aggregates[side], line_time))
            if (equals(line->kernel, pair->on[side]->kernel))
                vec_push(&left[side], line);
    for (enum likeness how = 0; how < LIKENESSES; how++)
        VEC_EACH(before, &left[BEFORE])
            VEC_EACH(after, &left[AFTER])
                if (*before && *after && are_alike(*before, *after, how)) {
                    lacks_code |= (*before)->file && (!(*before)->code || !(*after)->code);
                    add_line(pair, *before, *after, table);
                    *before = *after = NULL;
                }
    for (enum side side = BEFORE; side < SIDES; side++) {
        VEC_EACH(line, &left[side])
            if (*line)
                add_line(pair, side == BEFORE ? *line : NULL, side == AFTER ? *line : NULL, table);
        vec_free(&left[side]);
    }
    return lacks_code;
}

static void finish(struct table *table) {
    if (!table)
        return;
    table->text_limit = 6;
    table_sort(table, (size_t)table_find_column(table, "size_ns"), true);
}

void compare_code(const struct comparison *comparison) {
    static const struct column stall_columns[] = {
        KERNEL_COLUMNS_OF_DIFF, {"reason", COLUMN_TEXT, NEVER_CUT}, TIME_COLUMNS};
    static const struct column line_columns[] = {KERNEL_COLUMNS_OF_DIFF,
                                                 {"file", COLUMN_TEXT, OPTIONAL | KEEPS_END},
                                                 {"before_line", COLUMN_ID, 0, "was line"},
                                                 {"after_line", COLUMN_ID, 0, "is line"},
                                                 TIME_COLUMNS,
                                                 {"code", COLUMN_TEXT, SPARSE}};
    struct result *result = comparison->result;
    struct table *stalls = NULL, *lines = NULL;
    bool lacks_code = false;
    VEC_EACH(item, &comparison->kernels) {
        struct pair pair = {item};
        for (enum side side = BEFORE; side < SIDES; side++)
            pair.on[side] =
                find_group(comparison->aggregates[side], kernel_stalls, name_on(item, side));
        if (!pair.on[BEFORE] || !pair.on[AFTER])
            continue;
        pair.least = 1 + max_i64(pair.on[BEFORE]->time / pair.on[BEFORE]->launches,
                                 pair.on[AFTER]->time / pair.on[AFTER]->launches) /
                             100 * NOTABLE_PERCENT;
        stalls = stalls ?: result_table(result, "stalls", "Stalls that changed", stall_columns);
        list_stalls(&pair, stalls);
        if (!pair.on[BEFORE]->launches_with_lines || !pair.on[AFTER]->launches_with_lines)
            continue;
        lines = lines ?: result_table(result, "lines", "Lines that changed", line_columns);
        lacks_code |= list_lines(comparison, &pair, lines);
    }
    finish(stalls);
    finish(lines);
    if (stalls && table_rows(stalls) + (lines ? table_rows(lines) : 0) > 0)
        result_note(result, "The time of a stall or a line is its share of the warps' time, times "
                            "the duration of a typical launch.");
    if (lacks_code && table_rows(lines) > 0)
        result_note(result, "Lines are paired by number, which an edit can shift. With `ncu "
                            "--import-source yes` they are paired by their code.");
}
