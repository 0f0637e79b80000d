#include "link/counters.h"

#include "base/sort.h"

static bool runs_where_wanted(const struct selection *selection, row_id launch) {
    const struct profile *profile = selection->profile;
    row_id device = profile->measured.device[launch], stream = profile->measured.stream[launch];
    return number_set_admits(&selection->filter->devices,
                             device == NO_ROW ? UNKNOWN : profile->devices.number[device]) &&
           number_set_admits(&selection->filter->streams,
                             stream == NO_ROW ? UNKNOWN : profile->streams.number[stream]);
}

bool select_measured(const struct selection *selection, int64_t only, struct measured_list *list,
                     struct error *error) {
    const struct profile *profile = selection->profile;
    const struct measured *measured = &profile->measured;
    if (only != UNKNOWN && only >= measured->count && measured->count > 0)
        return error_set(error, "there is no launch %lld; the measured launches are 0 to %u",
                         (long long)only, measured->count - 1);
    OWNED bool *work_passes = NEW(bool, profile->work.count);
    OWNED bool *kernel_has_work = NEW(bool, profile->kernels.count);
    FOR_EACH_SELECTED(row, selection) {
        work_passes[row] = true;
        if (profile->work.kernel[row] != NO_ROW)
            kernel_has_work[profile->work.kernel[row]] = true;
    }
    // Beside a timeline, steps, regions, ranks and times are the timeline's: they pick kernels.
    bool asks_where = filter_parts(selection->filter) != 0;
    for (row_id launch = 0; launch < measured->count; launch++) {
        row_id work = measured->work[launch], kernel = measured->kernel[launch];
        if ((only == UNKNOWN || only == launch) && selection->kernel_passes[kernel] &&
            runs_where_wanted(selection, launch) &&
            (!asks_where || (work == NO_ROW ? kernel_has_work[kernel] : work_passes[work])))
            vec_push(&list->rows, launch);
    }
    return true;
}

void measured_list_free(struct measured_list *list) {
    vec_free(&list->rows);
}

static int compare_groups(const void *left, const void *right) {
    const struct measured_group *a = left, *b = right;
    int order = compare_i64(b->total_ns, a->total_ns);
    return order ? order : compare_i64(a->typical, b->typical);
}

struct measured_group *group_measured(const struct profile *profile, const row_list *launches,
                                      size_t *count) {
    const struct measured *measured = &profile->measured;
    struct string_pool keys = {0};
    OWNED uint32_t *group = NEW(uint32_t, launches->count);
    OWNED int64_t *duration = NEW(int64_t, launches->count);
    for (size_t i = 0; i < launches->count; i++) {
        row_id launch = launches->items[i];
        const row_id key[] = {measured->kernel[launch], measured->config[launch],
                              measured->device[launch]};
        group[i] = pool_intern(&keys, key, sizeof key) - 1;
        duration[i] = measured->duration[launch];
    }
    *count = keys.entries.count;
    pool_free(&keys);
    struct measured_group *groups = NEW(struct measured_group, *count);
    OWNED uint32_t *order = order_by_group(launches->count, group, *count, duration, NULL);
    for (size_t start = 0, end = 0; start < launches->count; start = end) {
        struct measured_group *made = &groups[group[order[start]]];
        size_t timed = start; // those with no duration come first
        for (; end < launches->count && group[order[end]] == group[order[start]]; end++) {
            timed += duration[order[end]] == UNKNOWN;
            add_to(&made->total_ns, max_i64(duration[order[end]], 0));
        }
        made->launches = (int64_t)(end - start);
        made->typical = launches->items[order[timed == end ? start : (timed + end - 1) / 2]];
    }
    qsort(groups, *count, sizeof *groups, compare_groups);
    return groups;
}

const char *join_name(enum join_kind join) {
    static const char *const names[] = {NULL, "exact", "by name", "ambiguous", "unmatched"};
    return names[join];
}
