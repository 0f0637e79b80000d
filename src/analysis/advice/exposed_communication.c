// Communication that runs while no computation does.
#include "analysis/advice/rule.h"

bool find_exposed_communication(struct advisor *advisor, struct finding *finding) {
    const struct selection *selection = advisor->selection;
    const struct profile *profile = advisor->profile;
    int64_t exposed = 0, total = 0;
    row_id longest = NO_ROW;
    for (row_id device = 0; device < profile->devices.count; device++) {
        struct coverage communication = NO_COVERAGE;
        row_id its_longest = NO_ROW;
        for (size_t i = selection->device_start[device]; i < selection->device_start[device + 1];
             i++) {
            row_id row = selection->work.items[i];
            if (work_class(selection, row) != CLASS_COMMUNICATION)
                continue;
            scale_work(change(advisor), row, 0);
            coverage_add(&communication, profile->work.start[row], profile->work.end[row]);
            if (its_longest == NO_ROW ||
                work_duration(profile, row) > work_duration(profile, its_longest))
                its_longest = row;
        }
        int64_t its_exposed =
            its_longest == NO_ROW ? 0 : split_device(selection, device).exposed_comm;
        if (its_exposed > exposed) {
            exposed = its_exposed;
            total = communication.total;
            longest = its_longest;
        }
    }
    if (longest == NO_ROW)
        return false;
    // Hidden or not, communication takes its time.
    advisor->most_saving = min_i64(exposed, advisor->time - total);
    advisor->sureness = 0.5;
    point_at_work(advisor, finding, longest);
    finding->headline = "computation waits for communication";
    finding->evidence =
        say(advisor,
            "%s of %s of communication runs with no computation beside it. The longest "
            "kernel is %s (%s). These times include waiting for other ranks.",
            show_duration(exposed).text, show_duration(total).text, work_label(profile, longest),
            show_duration(work_duration(profile, longest)).text);
    finding->place = describe_place(advisor, work_place(profile, longest));
    finding->fix = "Start collectives early and wait for them late (async_op=True, DDP's buckets, "
                   "FSDP's prefetching), or send less. First check that no rank arrives late: "
                   "`gpuscope ranks` on all their captures.";
    finding->verb = "streams";
    return true;
}
