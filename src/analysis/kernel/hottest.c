#include "analysis/aggregate/aggregate.h"
#include "analysis/kernel/kernel.h"

static int64_t launch_number(const struct profile *profile, row_id work) {
    int64_t number = 0;
    for (row_id row = 0; row <= work; row++)
        number += profile->work.kernel[row] == profile->work.kernel[work] &&
                  work_device(profile, row) == work_device(profile, work);
    return number;
}

GROUP(hot_name, NUMBERS(kernel), SUMS(time));
GROUP(hot_shape, NUMBERS(kernel, config), KEPT(row_id, first), SUMS(time));

void find_hottest_kernels(const struct selection *selection, size_t most,
                          hot_kernel_list *kernels) {
    const struct profile *profile = selection->profile;
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    FOR_EACH_SELECTED(row, selection) {
        row_id kernel = profile->work.kernel[row];
        if (kernel == NO_ROW || work_family(selection, row) == FAMILY_COMMUNICATION)
            continue;
        int64_t time = work_duration(profile, row);
        add_to(&group_at(&aggregate, hot_name, kernel)->time, time);
        add_to(&group_at(&aggregate, hot_shape, kernel, profile->work.config[row], row)->time,
               time);
    }
    hot_name_list names = groups_as_added(&aggregate, hot_name);
    hot_shape_list shapes = groups_as_added(&aggregate, hot_shape);
    rank_groups(names, time);
    rank_groups(shapes, time);
    for (size_t i = 0; i < names.count && i < most; i++) {
        struct hot_shape **shape = shapes.items;
        while ((*shape)->kernel != names.items[i]->kernel)
            shape++;
        vec_push(kernels,
                 (struct hot_kernel){text_of(profile, profile->kernels.name[(*shape)->kernel]),
                                     launch_number(profile, (*shape)->first)});
    }
}
