// Large copies from or to memory that is not pinned: they are slower, and they block the host.
#include "analysis/advice/rule.h"

enum { TELLING_BYTES = 1 << 20, PINNED_LATENCY = 10000 };

// Bytes a nanosecond: as the capture's own pinned copies show, else NAN.
static double measured_pinned_rate(const struct profile *profile) {
    const struct work *work = &profile->work;
    double bytes = 0, time = 0;
    for (row_id row = 0; row < work->count; row++) {
        if (work->host_memory[row] == HOST_MEMORY_PINNED && work->bytes[row] >= TELLING_BYTES) {
            bytes += (double)work->bytes[row];
            time += (double)work_duration(profile, row);
        }
    }
    return time > 0 ? bytes / time : NAN;
}

// About three quarters of a 16-lane link of the PCIe generation that came with the GPU.
static double usual_pinned_rate(const struct profile *profile, row_id device) {
    const char *architecture = text_of(profile, profile->devices.architecture[device]);
    int64_t number = 80;
    if (architecture && starts_with(architecture, "sm_"))
        parse_integer(architecture + strlen("sm_"), &number);
    return number >= 90 ? 48 : number >= 80 ? 24 : 12;
}

double pinned_rate(const struct profile *profile, row_id device, bool *is_measured) {
    double measured = measured_pinned_rate(profile);
    *is_measured = !isnan(measured);
    return *is_measured ? measured : usual_pinned_rate(profile, device);
}

static void pin(struct advisor *advisor, row_id work, double rate) {
    const struct profile *profile = advisor->profile;
    struct scenario *scenario = change(advisor);
    node_id node = advisor->dag->work_node[work];
    scenario->duration[node] =
        (int64_t)fmin((double)scenario->duration[node], (double)profile->work.bytes[work] / rate);
    edge_id launch = find_edge(advisor->dag, node, EDGE_LAUNCH);
    if (launch == NO_EDGE)
        return;
    scenario->lag[launch] = min_i64(scenario->lag[launch], PINNED_LATENCY);
    // The host presumably needs what it downloads, so only an upload stops blocking.
    if (profile->work.direction[work] == COPY_HTOD)
        drop_waits_from(scenario, profile->work.call[work]);
}

bool find_pageable_copy(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    int64_t count = 0, bytes = 0, time = 0;
    row_id longest = NO_ROW;
    double rate = NAN;
    bool is_measured = false;
    FOR_EACH_SELECTED(row, advisor->selection) {
        if (!is_large_pageable_copy(profile, row) || !is_in_time(advisor, row))
            continue;
        rate = isnan(rate) ? pinned_rate(profile, work_device(profile, row), &is_measured) : rate;
        pin(advisor, row, rate);
        count++;
        add_to(&bytes, profile->work.bytes[row]);
        add_to(&time, work_duration(profile, row));
        if (longest == NO_ROW || work_duration(profile, row) > work_duration(profile, longest))
            longest = row;
    }
    if (count == 0)
        return false;
    point_at_work(advisor, finding, longest);
    finding->headline = "copies use pageable host memory";
    finding->evidence =
        say(advisor, "%s %s %s in %s (%s), and the host waits meanwhile. Pinned memory %s %s.",
            show_count(count).text, plural(count, "copy moves", "copies move"),
            show_bytes(bytes).text, show_duration(time).text,
            show_rate((double)bytes / (double)max_i64(time, 1) * 1e9, "B/s").text,
            !is_measured ? "is assumed to reach" : "reaches, in this capture,",
            show_rate(rate * 1e9, "B/s").text);
    finding->place = describe_place(advisor, work_place(profile, longest));
    finding->fix = "Pin the host buffer and copy asynchronously: pin_memory=True and "
                   "non_blocking=True in PyTorch, cudaHostAlloc or hipHostMalloc otherwise.";
    advisor->sureness = is_measured ? 0.9 : 0.6;
    finding->verb = "transfers";
    return true;
}
