#include "analysis/causes/wording.h"

#include "base/number.h"

enum { NOTEWORTHY_HOST_PERCENT = 10 };

void note_assumptions(struct result *result, const struct assumptions *assumed) {
    const struct {
        int64_t count;
        const char *one, *many;
    } kinds[] = {
        {assumed->stream_waits, "wait between streams", "waits between streams"},
        {assumed->host_waits, "wait of the host for the GPU", "waits of the host for the GPU"},
        {assumed->full_queues, "launch held up by a full queue",
         "launches held up by a full queue"},
        {assumed->handoffs, "handover between host threads", "handovers between host threads"},
    };
    SCOPED(text_free) struct text list = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            text_format(&list, "%s%s %s", list.length ? ", " : "", show_count(kinds[i].count).text,
                        plural(kinds[i].count, kinds[i].one, kinds[i].many));
    if (list.length)
        result_note(result, "Assumed from the timing, since no record states it: %s.%s", list.bytes,
                    assumed->stream_waits + assumed->host_waits == 0
                        ? ""
                        : " Waits are recorded with PyTorch's enable_cuda_sync_events, or with "
                          "`nsys profile --cuda-event-trace=true`.");
    if (assumed->unlinked_work)
        result_note(result,
                    "%s GPU %s no launch call, and %s assumed to follow the work before %s.",
                    show_count(assumed->unlinked_work).text,
                    plural(assumed->unlinked_work, "event has", "events have"),
                    plural(assumed->unlinked_work, "is", "are"),
                    plural(assumed->unlinked_work, "it", "them"));
}

void note_stack_overhead(struct result *result, const struct profile *profile,
                         const struct path *path) {
    if (percent_of(path->totals[PATH_HOST], path->end - path->start) >= NOTEWORTHY_HOST_PERCENT &&
        has_python_frames(profile))
        result_note(result, "This capture has Python stacks, and recording them inflates host "
                            "time. Confirm its size in a run without them (with_stack=False).");
}

void describe_limit(struct text *out, const struct path *path, const struct path_costs *costs) {
    enum path_part part = largest_part(path);
    int64_t length = path->end - path->start;
    text_format(out, "%s (%s of the critical path)", path_part_words(part),
                show_percent(percent_of(path->totals[part], length)).text);
    const struct path_cost *cost = largest_cost(costs, part);
    if (cost && cost->name)
        text_format(out, ", above all %s (%s)", cost->name,
                    show_percent(percent_of(cost->total, length)).text);
}
