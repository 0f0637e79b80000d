#include "analysis/aggregate/event_cells.h"

struct gpu_labels gpu_labels(const struct profile *profile, row_id device) {
    if (device == NO_ROW || profile->work.count == 0)
        return (struct gpu_labels){UNKNOWN, UNKNOWN};
    const int64_t *ranks = profile->devices.rank, *numbers = profile->devices.number;
    row_id first = work_device(profile, 0), last = work_device(profile, profile->work.count - 1);
    bool one_rank = ranks[device] == ranks[first] && ranks[device] == ranks[last];
    bool one_number = numbers[device] == numbers[first] && numbers[device] == numbers[last];
    return (struct gpu_labels){one_rank ? UNKNOWN : ranks[device],
                               one_number ? UNKNOWN : numbers[device]};
}

void table_gpu(struct table *table, const struct profile *profile, row_id device) {
    struct gpu_labels shown = gpu_labels(profile, device);
    table_int(table, device == NO_ROW ? UNKNOWN : profile->devices.rank[device]);
    table_int(table, device == NO_ROW ? UNKNOWN : profile->devices.number[device]);
    table_int(table, shown.rank);
    table_int(table, shown.device);
}

void table_work_name(struct table *table, const struct profile *profile, row_id work) {
    row_id kernel = profile->work.kernel[work];
    string_id name = kernel == NO_ROW ? profile->work.name[work] : profile->kernels.name[kernel];
    table_borrowed_text(table, text_of(profile, name));
    table_borrowed_text(table, work_label(profile, work));
}

struct caller caller_at(struct origins *origins, struct place place, row_id op) {
    const struct profile *profile = origins->profile;
    row_id region = innermost_of_kind(profile, place, RANGE_REGION);
    return (struct caller){op == NO_ROW ? NO_STRING : profile->ranges.name[op],
                           region == NO_ROW ? NO_STRING : profile->ranges.name[region],
                           origin_source(origins, place)};
}

void table_caller(struct table *table, const struct profile *profile, struct caller caller) {
    table_text(table, text_of(profile, caller.op));
    table_text(table, caller.source);
    table_text(table, text_of(profile, caller.region));
    table_text(table, caller.source ? caller.source : text_of(profile, caller.region));
}
