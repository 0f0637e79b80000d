// What the capture lacks, where that keeps the rules from judging it.
#include "analysis/advice/rule.h"

static void add(struct findings *findings, const char *headline, const char *evidence,
                const char *fix) {
    struct finding finding = new_finding("missing_data");
    finding.headline = headline;
    finding.evidence = evidence;
    finding.fix = fix;
    finding.verb = "record";
    finding.options = "-- COMMAND";
    vec_push(&findings->list, finding);
}

bool has_unexplained_idle(const struct gap_list *gaps) {
    return gaps->by_cause[GAP_UNKNOWN] > max_i64(gaps->idle / 3, gaps->span / 10);
}

void find_missing_data(const struct selection *selection, const struct gap_list *gaps,
                       struct findings *findings) {
    const struct profile *profile = selection->profile;
    if (profile_timing(profile) != TIMING_TIMELINE) {
        add(findings, "without a timeline, only the kernels themselves can be judged",
            "The capture has no start times, so nothing shows whether the GPU or the host sets the "
            "pace.",
            "Record a timeline (`gpuscope record -- COMMAND`), and give both captures.");
        // There is more to see before recording again.
        vec_last(&findings->list).verb = profile->measured.count    ? "roofline"
                                         : profile->work.count      ? "kernels"
                                         : profile->resources.count ? "resources"
                                                                    : "monitor";
        vec_last(&findings->list).options = NULL;
        if (profile->allocations.count && !profile->work.count && !profile->measured.count) {
            vec_last(&findings->list).headline = "without a timeline, only memory can be judged";
            vec_last(&findings->list).verb = "memory";
        }
        return;
    }
    int64_t all = 0, unlinked = 0, opaque = 0;
    FOR_EACH_SELECTED(row, selection) {
        int64_t duration = work_duration(profile, row);
        add_to(&all, duration);
        unlinked += profile->work.call[row] == NO_ROW &&
                    profile->work.host_memory[row] != HOST_MEMORY_FAULTED;
        add_to(&opaque, profile->work.kind[row] == WORK_GRAPH ? duration : 0);
    }
    size_t found = findings->list.count;
    if (profile->work.count == 0)
        add(findings, "the capture holds no GPU work", "No kernel, copy or graph was recorded.",
            "Record with ProfilerActivity.CUDA, `nsys profile -t cuda` or `rocprofv3 "
            "--kernel-trace`.");
    else if (profile_has_loss(profile, "missing_gpu_work"))
        add(findings, "some of the GPU work was not recorded",
            "Its records were lost (the warning says how many), so time without GPU work may have "
            "been busy and was not judged.",
            "Record a shorter stretch, synchronize before the profiler stops, and let only one "
            "profiler attach.");
    else if ((size_t)unlinked * 2 > selection->work.count)
        add(findings, "the host's launches were not recorded",
            arena_format(&findings->arena,
                         "%s of %s GPU events have no launch call, so the %s of idle time between "
                         "them (%s of the span) has no known cause.",
                         show_count(unlinked).text, show_count((int64_t)selection->work.count).text,
                         show_duration(gaps->idle).text,
                         show_percent(percent_of(gaps->idle, gaps->span)).text),
            "Record the host too: ProfilerActivity.CPU, `nsys profile -t cuda,nvtx` or "
            "`rocprofv3 --hip-trace`.");
    else if (has_unexplained_idle(gaps))
        add(findings, "much of the idle time has no cause in the capture",
            arena_format(
                &findings->arena,
                "For %s (%s of the span), work that was launched did not start. It waited for "
                "something that is not in the file, so host time may be waiting too, and was not "
                "judged.",
                show_duration(gaps->by_cause[GAP_UNKNOWN]).text,
                show_percent(percent_of(gaps->by_cause[GAP_UNKNOWN], gaps->span)).text),
            "Record all streams and all API calls, with their waits (enable_cuda_sync_events), and "
            "do not trim the "
            "trace. Check that no other process uses the GPU.");
    if (findings->list.count > found &&
        (profile_has_loss(profile, "missing_gpu_work") || has_unexplained_idle(gaps)))
        vec_last(&findings->list).leads = true;
    if (opaque > all / 10)
        add(findings, "graphs were recorded without their kernels",
            arena_format(&findings->arena, "%s of the GPU's time is inside whole graphs.",
                         show_percent(percent_of(opaque, all)).text),
            "Record with `nsys profile --cuda-graph-trace=node`.");
}
