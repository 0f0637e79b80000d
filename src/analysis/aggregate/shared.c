#include "analysis/aggregate/shared.h"

#include "link/kernel_name.h"

void conclude_notes(struct aggregate *aggregate, const char *topic, struct result *result) {
    FOR_EACH_GROUP(note, sorted_groups(aggregate, note))
        if (equals(note->topic, topic))
            result_note(result, "%s", note->sentence);
}

void reduce_kernel_names(const struct profile *profile, struct aggregate *aggregate) {
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++)
        group_at(aggregate, kernel_name, text_of(profile, profile->kernels.name[kernel]));
}

void shorten_kernel_names(struct aggregate *aggregate) {
    kernel_name_list names = groups_as_added(aggregate, kernel_name);
    OWNED const char **whole = NEW(const char *, names.count);
    OWNED struct text *labels = NEW(struct text, names.count);
    for (size_t i = 0; i < names.count; i++)
        kernel_label(&labels[i], whole[i] = names.items[i]->whole);
    make_short_names(whole, labels, names.count);
    for (size_t i = 0; i < names.count; i++) {
        names.items[i]->shortened = arena_string(&aggregate->arena, text_string(&labels[i]));
        text_free(&labels[i]);
    }
}

const char *short_name_of(struct aggregate *aggregate, const char *whole) {
    const struct kernel_name *name = find_group(aggregate, kernel_name, whole);
    return name ? name->shortened : whole;
}

void reduce_devices(const struct selection *selection, struct aggregate *aggregate) {
    static const struct time_split untimed = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                                              UNKNOWN, UNKNOWN, UNKNOWN};
    const struct profile *profile = selection->profile;
    const struct devices *devices = &profile->devices;
    for (row_id device = 0; device < devices->count; device++)
        if (selection->device_start[device] < selection->device_start[device + 1])
            group_at(aggregate, device_time, devices->rank[device], devices->number[device],
                     text_of(profile, devices->name[device]),
                     profile->processes.pid[devices->process[device]],
                     profile->sources.timing[devices->source[device]] == TIMING_TIMELINE
                         ? split_device(selection, device)
                         : untimed);
}
