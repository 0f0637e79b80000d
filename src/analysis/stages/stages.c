#include "analysis/stages/stages.h"

static double exact_quantile(const int_list *sorted, double q) {
    double position = (double)(sorted->count - 1) * q;
    size_t below = (size_t)position, above = min_size(below + 1, sorted->count - 1);
    return (double)sorted->items[below] +
           (double)(sorted->items[above] - sorted->items[below]) * (position - (double)below);
}

// Frees the values, of which there is at least one.
static struct timings take_timings(int_list *values) {
    struct timings timings = {spread_of(values->items, values->count)};
    timings.median = exact_quantile(values, 0.5);
    timings.p95 = exact_quantile(values, 0.95);
    vec_free(values);
    return timings;
}

static void summarize_host_stages(const struct profile *profile, struct stage_summary *summary) {
    const struct stage_samples *samples = &profile->stage_samples;
    OWNED uint32_t *number_of_name = NEW(uint32_t, pool_id_limit(&profile->strings));
    VEC(int_list) durations = {0};
    for (row_id row = 0; row < samples->count; row++) {
        uint32_t *number = &number_of_name[samples->name[row]];
        if (*number == 0) {
            vec_push(&summary->stages, (struct stage_group){samples->name[row]});
            vec_push(&durations, (int_list){0});
            *number = (uint32_t)durations.count;
        }
        vec_push(&durations.items[*number - 1], samples->duration[row]);
    }
    for (size_t i = 0; i < durations.count; i++)
        summary->stages.items[i].cpu = take_timings(&durations.items[i]);
    vec_free(&durations);
}

struct launch_times {
    int_list gpu, enqueue, completion;
};

struct launch_grouper {
    const struct launch_setups *setups;
    struct stage_summary *summary;
    struct string_pool groups, configurations;
    VEC(struct launch_times) times; // by group
};

// Returns the group's number, from 1.
static uint32_t add_setup(struct launch_grouper *grouper, row_id setup) {
    const struct launch_setups *setups = grouper->setups;
    const uint32_t identity[] = {setups->name[setup], setups->backend[setup], setups->phase[setup],
                                 setups->serializing[setup] == SERIALIZING_NO};
    uint32_t number = pool_intern(&grouper->groups, identity, sizeof identity);
    if (number > grouper->times.count) {
        vec_push(&grouper->summary->launches, (struct launch_group){setup});
        vec_push(&grouper->times, (struct launch_times){0});
    }
#define SETUP_ID(field) setups->field[setup],
    const uint32_t configuration[] = {number, SETUP_FIELDS(SETUP_ID)};
    size_t known = grouper->configurations.entries.count;
    if (pool_intern(&grouper->configurations, configuration, sizeof configuration) > known)
        vec_push(&grouper->summary->launches.items[number - 1].configurations, setup);
    return number;
}

static int compare_texts(const struct profile *profile, string_id a, string_id b) {
    return strcmp(a ? text_of(profile, a) : "", b ? text_of(profile, b) : "");
}

static int compare_configurations(const void *left, const void *right, void *context) {
    const struct profile *profile = context;
    const struct launch_setups *setups = &profile->launch_setups;
#define SETUP_COLUMN(field) setups->field,
    const string_id *const columns[] = {SETUP_FIELDS(SETUP_COLUMN)};
    int order = 0;
    for (size_t i = 0; order == 0 && i < COUNT_OF(columns); i++)
        order = compare_texts(profile, columns[i][*(const row_id *)left],
                              columns[i][*(const row_id *)right]);
    return order;
}

static int compare_launch_groups(const void *left, const void *right) {
    const struct launch_group *a = left, *b = right;
    int order = compare_i64(b->gpu.spread.total, a->gpu.spread.total);
    return order ? order : compare_i64(a->setup, b->setup);
}

static void summarize_launches(const struct selection *selection, row_id kernel,
                               struct stage_summary *summary) {
    const struct profile *profile = selection->profile;
    const struct launch_samples *samples = &profile->launch_samples;
    struct launch_grouper grouper = {&profile->launch_setups, summary};
    OWNED uint32_t *group_of_setup = NEW(uint32_t, profile->launch_setups.count);
    OWNED bool *passes = NEW(bool, profile->work.count);
    FOR_EACH_SELECTED(row, selection)
        passes[row] = kernel == NO_ROW || profile->work.kernel[row] == kernel;
    for (row_id row = 0; row < samples->count; row++) {
        if (!passes[samples->work[row]])
            continue;
        uint32_t *number = &group_of_setup[samples->setup[row]];
        if (*number == 0)
            *number = add_setup(&grouper, samples->setup[row]);
        struct launch_times *times = &grouper.times.items[*number - 1];
        vec_push(&times->gpu, work_duration(profile, samples->work[row]));
        vec_push(&times->enqueue, samples->enqueue[row]);
        vec_push(&times->completion, samples->completion[row]);
    }
    size_t deferred = 0;
    for (size_t i = 0; i < grouper.times.count; i++) {
        struct launch_group *group = &summary->launches.items[i];
        group->gpu = take_timings(&grouper.times.items[i].gpu);
        group->enqueue = take_timings(&grouper.times.items[i].enqueue);
        group->completion = take_timings(&grouper.times.items[i].completion);
        qsort_r(group->configurations.items, group->configurations.count, sizeof(row_id),
                compare_configurations, (void *)profile);
        deferred += profile->launch_setups.serializing[group->setup] == SERIALIZING_NO;
    }
    summary->mixes_sampling = deferred > 0 && deferred < grouper.times.count;
    vec_sort(&summary->launches, compare_launch_groups);
    pool_free(&grouper.groups);
    pool_free(&grouper.configurations);
    vec_free(&grouper.times);
}

void summarize_stages(const struct selection *selection, row_id kernel,
                      struct stage_summary *summary) {
    if (kernel == NO_ROW)
        summarize_host_stages(selection->profile, summary);
    if (selection->profile->launch_samples.count > 0)
        summarize_launches(selection, kernel, summary);
}

void stage_summary_free(struct stage_summary *summary) {
    VEC_EACH(group, &summary->launches)
        vec_free(&group->configurations);
    vec_free(&summary->launches);
    vec_free(&summary->stages);
}

row_id find_logged_resource(const struct profile *profile, row_id setup,
                            const struct profile *metadata) {
    const char *symbol = text_of(profile, profile->launch_setups.symbol[setup]);
    string_id name = symbol ? pool_find(&metadata->strings, symbol, strlen(symbol)) : NO_STRING;
    for (row_id row = metadata->resources.count; name && row-- > 0;)
        if (metadata->resources.name[row] == name)
            return row;
    return NO_ROW;
}
