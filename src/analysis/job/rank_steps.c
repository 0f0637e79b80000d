#include "analysis/job/rank_steps.h"

#include "analysis/job/stragglers.h"

enum { STEP, DURATION, COMPUTE, EXPOSED_COMM, EXPOSED_TRANSFER, IDLE, RANK, WAIT, LATE, FIELDS };

struct rank_step {
    int64_t fields[FIELDS];
    bool is_outlier;
};

typedef VEC(struct rank_step) rank_step_list;

static int compare_steps(const void *left, const void *right) {
    const int64_t *a = ((const struct rank_step *)left)->fields;
    const int64_t *b = ((const struct rank_step *)right)->fields;
    return a[STEP] != b[STEP] ? compare_i64(a[STEP], b[STEP]) : compare_i64(a[RANK], b[RANK]);
}

static rank_step_list gather(struct aggregate *aggregate, const struct matching *matching) {
    rank_step_list all = {0};
    FOR_EACH_GROUP(process, sorted_groups(aggregate, process_steps))
        VEC_EACH(step, &process->steps)
            if (step->rank != UNKNOWN)
                vec_push(&all,
                         (struct rank_step){{step->number, step->duration, step->split.compute,
                                             step->split.exposed_comm, step->split.exposed_transfer,
                                             step->split.idle, step->rank, UNKNOWN, UNKNOWN}});
    vec_sort(&all, compare_steps);
    VEC_EACH(member, &matching->members) {
        VEC_EACH(waits, &member->steps) {
            struct rank_step key = {{[STEP] = waits->number, [RANK] = member->rank}};
            struct rank_step *step =
                all.count ? bsearch(&key, all.items, all.count, sizeof key, compare_steps) : NULL;
            if (step) {
                step->fields[WAIT] = add_capped(max_i64(step->fields[WAIT], 0), waits->wait);
                step->fields[LATE] = max_i64(step->fields[LATE], waits->late);
            }
        }
    }
    return all;
}

// The median is UNKNOWN where no rank has a value.
static struct norm norm_in_step(const struct rank_step *steps, size_t count, size_t field) {
    OWNED int64_t *values = NEW(int64_t, count);
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (steps[i].fields[field] != UNKNOWN)
            values[known++] = steps[i].fields[field];
    return known ? norm_of(values, known) : (struct norm){UNKNOWN};
}

static void add_job_step(struct table *table, struct rank_step *steps, size_t count) {
    struct norm norms[FIELDS];
    for (size_t field = DURATION; field < FIELDS; field++)
        norms[field] = norm_in_step(steps, count, field);
    const struct rank_step *latest = steps;
    int64_t outliers = 0;
    for (struct rank_step *step = steps; step < steps + count; step++) {
        const int64_t *fields = step->fields;
        step->is_outlier =
            count > 2 && (exceeds_norm(norms[COMPUTE], fields[COMPUTE], fields[DURATION]) ||
                          exceeds_norm(norms[IDLE], fields[IDLE], fields[DURATION]));
        outliers += step->is_outlier;
        latest = fields[LATE] > latest->fields[LATE] ? step : latest;
    }
    table_int(table, steps->fields[STEP]);
    table_int(table, (int64_t)count);
    for (size_t field = DURATION; field <= IDLE; field++)
        table_int(table, norms[field].median);
    table_int(table, norms[WAIT].median);
    table_int(table, latest->fields[LATE] > 0 ? latest->fields[RANK] : UNKNOWN);
    table_int(table, latest->fields[LATE] > 0 ? latest->fields[LATE] : UNKNOWN);
    table_int(table, outliers);
}

// clang-format off
#define STEP_SPLIT_COLUMNS                                                                         \
    {"duration_ns", COLUMN_NS}, {"compute_ns", COLUMN_NS}, {"exposed_comm_ns", COLUMN_NS},  \
    {"exposed_transfer_ns", COLUMN_NS, OPTIONAL, "transfer"}, {"idle_ns", COLUMN_NS, OPTIONAL},    \
    {"wait_ns", COLUMN_NS, SPARSE, "waiting"}
// clang-format on

void conclude_rank_steps(struct aggregate *aggregate, const struct matching *matching,
                         struct result *result) {
    static const struct column job_columns[] = {{"step", COLUMN_ID},
                                                {"ranks", COLUMN_COUNT, OPTIONAL},
                                                STEP_SPLIT_COLUMNS,
                                                {"latest_rank", COLUMN_ID, SPARSE},
                                                {"late_ns", COLUMN_NS, SPARSE, "late by"},
                                                {"outliers", COLUMN_COUNT, OPTIONAL}};
    static const struct column columns[] = {{"rank", COLUMN_ID},
                                            {"step", COLUMN_ID},
                                            STEP_SPLIT_COLUMNS,
                                            {"late_ns", COLUMN_NS, SPARSE, "late by"},
                                            {"outlier", COLUMN_BOOL, SPARSE}};
    rank_step_list all = gather(aggregate, matching);
    struct table *job =
        result_table(result, "job_steps", "Each step, on the median rank", job_columns);
    job->text_limit = 8;
    for (size_t first = 0, last = 0; first < all.count; first = last) {
        while (last < all.count && all.items[last].fields[STEP] == all.items[first].fields[STEP])
            last++;
        add_job_step(job, all.items + first, last - first);
    }
    struct table *table = result_table(result, "steps", "Each step on each rank", columns);
    table->layout = LAYOUT_HIDDEN;
    VEC_EACH(step, &all) {
        table_int(table, step->fields[RANK]);
        for (size_t field = STEP; field < FIELDS; field++)
            if (field != RANK)
                table_int(table, step->fields[field]);
        table_bool(table, step->is_outlier);
    }
    vec_free(&all);
}
