#include "analysis/job/collectives.h"

#include <ctype.h>

#include "base/map.h"
#include "catalog/data_types.h"
#include "link/hidden_time.h"
#include "link/windows.h"

// The first whose spelling a name holds is meant, so `reduce` follows the two that contain it.
const struct operation operations[] = {
    {"all_reduce", {"allreduce", "crossdevicereduce"}, 2},
    {"reduce_scatter", {"reducescatter"}, 1},
    {"all_gather", {"allgather"}, 1},
    {"alltoall", {"alltoall"}, 1, .has_uneven_sizes = true},
    {"broadcast", {"broadcast"}},
    {"reduce", {"reduce"}},
    {"gather", {"gather"}, 1, .has_uneven_sizes = true},
    {"scatter", {"scatter"}, 1, .has_uneven_sizes = true},
    {"barrier", {"barrier"}},
    {"sendrecv", {"send", "recv"}, .is_point_to_point = true, .has_uneven_sizes = true},
    {"other", .has_uneven_sizes = true},
};
enum { OTHER = COUNT_OF(operations) - 1 };

// nccl-tests, doc/PERFORMANCE.md: each lap moves (n - 1) / n of the data over every link.
double bus_factor(const struct operation *operation, int64_t group_size) {
    if (operation == &operations[OTHER] || (operation->bus_laps && group_size <= 0))
        return NAN;
    return operation->bus_laps ? operation->bus_laps * (1 - 1 / (double)group_size) : 1;
}

static int64_t operation_named(const char *name) {
    char letters[256];
    size_t length = 0;
    for (; name && *name && length + 1 < sizeof letters; name++)
        if (*name != '_')
            letters[length++] = (char)tolower((unsigned char)*name);
    letters[length] = '\0';
    int64_t found = 0;
    while (found < OTHER && !holds_any(letters, operations[found].spellings))
        found++;
    return found;
}

// nccl-tests counts the larger side: all that a gather gives, and all that a scatter takes.
static int64_t bytes_of(const struct profile *profile, row_id description) {
    const struct collectives *set = &profile->collectives;
    const struct data_type *type = find_scalar_type(text_of(profile, set->type[description]));
    int64_t bytes;
    int64_t elements = max_i64(set->elements_in[description], set->elements_out[description]);
    return !type || elements < 0 || __builtin_mul_overflow(type->bytes, elements, &bytes) ? UNKNOWN
                                                                                          : bytes;
}

// On the kernel itself, or else on the operator that launched it.
static row_id description_of(const struct profile *profile, row_id work) {
    if (rare_at(profile->work.collective, work) != NO_ROW)
        return rare_at(profile->work.collective, work);
    FOR_EACH_OPEN_RANGE(range, profile, work_place(profile, work)) {
        row_id inputs = rare_at(profile->ranges.inputs, range);
        if (inputs != NO_ROW && profile->inputs.collective[inputs] != NO_ROW)
            return profile->inputs.collective[inputs];
    }
    return NO_ROW;
}

// PyTorch's "nccl:all_to_all" says more than the SendRecv kernel that carries it out.
static const char *best_name(const struct profile *profile, row_id work, row_id description) {
    if (description != NO_ROW)
        return text_of(profile, profile->collectives.name[description]);
    FOR_EACH_OPEN_RANGE(range, profile, work_place(profile, work))
        if (range_name(profile, range) && starts_with(range_name(profile, range), "nccl:"))
            return range_name(profile, range);
    return text_of(profile, profile->kernels.name[profile->work.kernel[work]]);
}

static struct collective_series *series_of(const struct profile *profile, row_id work,
                                           row_id description, struct aggregate *aggregate) {
    const struct collectives *set = &profile->collectives;
    row_id device = work_device(profile, work);
    bool has_group =
        description != NO_ROW && (set->group[description] || set->group_ranks[description]);
    return group_at(
        aggregate, collective_series, has_group ? text_of(profile, set->group[description]) : NULL,
        has_group ? text_of(profile, set->group_ranks[description]) : NULL,
        description == NO_ROW ? UNKNOWN : set->group_size[description],
        has_group ? NULL : text_of(profile, profile->kernels.name[profile->work.kernel[work]]),
        profile->devices.rank[device], profile->devices.number[device]);
}

static void reduce_collective(const struct profile *profile, row_id work, int64_t hidden,
                              struct map *operation_of_name, struct aggregate *aggregate) {
    row_id description = description_of(profile, work);
    row_id step = profile->work.step[work];
    const char *name = best_name(profile, work, description);
    uint32_t *operation = map_at(operation_of_name, (uintptr_t)name);
    if (*operation == MAP_ABSENT)
        *operation = (uint32_t)operation_named(name);
    int64_t epoch = source_epoch(profile, profile->devices.source[work_device(profile, work)]);
    bool is_described = description != NO_ROW;
    struct collective one = {min_i64(add_capped(epoch, profile->work.end[work]), LATEST_TIME),
                             work_duration(profile, work),
                             *operation,
                             step == NO_ROW ? UNKNOWN : profile->steps.number[step],
                             is_described ? bytes_of(profile, description) : UNKNOWN,
                             is_described ? profile->collectives.sequence[description] : UNKNOWN,
                             hidden};
    struct collective_series *series = series_of(profile, work, description, aggregate);
    vec_push(&series->list, one);
}

void reduce_collectives(const struct selection *selection, struct aggregate *aggregate) {
    const struct profile *profile = selection->profile;
    SCOPED(map_free) struct map operation_of_name = {0};
    SCOPED(hiding_free) struct hiding hiding = {selection};
    FOR_EACH_SELECTED(row, selection)
        if (work_class(selection, row) == CLASS_COMMUNICATION &&
            profile->sources.timing[profile->devices.source[work_device(profile, row)]] ==
                TIMING_TIMELINE)
            reduce_collective(profile, row, hidden_time(&hiding, row), &operation_of_name,
                              aggregate);
}
