#include "analysis/causes/wording.h"

#include "base/number.h"
#include "link/time_split.h"

enum { NOTEWORTHY_HOST_PERCENT = 10 };

const char *describe_time(const struct simulation *recorded, struct arena *arena) {
    const struct dag *dag = recorded->scenario->dag;
    if (!dag->counts_step || recorded->run.last == NO_NODE)
        return dag->is_timeline ? "from the first GPU work to the last" : "that the GPU work takes";
    int64_t count = 0;
    for (row_id step = 0; step < dag->profile->steps.count; step++)
        count += dag->counts_step[step] &&
                 dag->profile->steps.process[step] == node_process(dag, recorded->run.last);
    return count == 1 ? "that the step takes"
                      : arena_format(arena, "that the %s steps take", show_count(count).text);
}

static void note_time_outside(struct result *result, const struct simulation *recorded) {
    const struct dag *dag = recorded->scenario->dag;
    struct extent run = recorded->run;
    const struct extent *all =
        &recorded->devices[work_device(dag->profile, dag->nodes[run.last].row)];
    int64_t outside = max_i64(run.start - all->start, 0) + max_i64(all->end - run.end, 0);
    if (dag->assumed.cut_waits)
        result_note(
            result,
            "The first step's work waited, for no visible reason, long after its launch: it was "
            "queued behind work that is not in the capture. That wait is left out.");
    else if (all->last != NO_NODE && outside > recorded->time / 2)
        result_note(
            result,
            "The GPU's span has %s more, before and after the steps. --from 0 takes in all of it.",
            show_duration(outside).text);
}

static void note_profiler(struct result *result, const struct simulation *recorded) {
    const struct dag *dag = recorded->scenario->dag;
    const struct overheads *all = &dag->profile->overheads;
    row_id source = dag->profile->processes.source[node_process(dag, recorded->run.last)];
    struct coverage inside = NO_COVERAGE;
    VEC_EACH(row, &dag->overheads) {
        int64_t start = max_i64(all->start[*row], recorded->run.start),
                end = min_i64(all->end[*row], recorded->run.end);
        if (start < end && all->source[*row] == source)
            coverage_add(&inside, start, end);
    }
    if (inside.total > recorded->time / 50)
        result_note(
            result,
            "The profiler's own work took %s of the host's time, which is no fault of the program.",
            show_duration(inside.total).text);
}

void note_assumptions(struct result *result, const struct simulation *recorded) {
    const struct assumptions *assumed = &recorded->scenario->dag->assumed;
    if (recorded->run.last == NO_NODE || !recorded->scenario->dag->is_timeline)
        return;
    note_time_outside(result, recorded);
    note_profiler(result, recorded);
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
    if (percent_of(path->totals[PATH_HOST], path->length) >= NOTEWORTHY_HOST_PERCENT &&
        has_python_stacks(profile))
        result_note(result, "This capture has Python stacks, and recording them inflates host "
                            "time. Confirm its size in a run without them (with_stack=False).");
}

void describe_limit(struct text *out, const struct path *path, const struct path_costs *costs) {
    enum path_part part = largest_part(path);
    int64_t length = path->length;
    text_format(out, "%s (%s of the critical path)", path_part_words(part),
                show_percent(percent_of(path->totals[part], length)).text);
    const struct path_cost *cost = largest_cost(costs, part);
    if (cost && cost->name)
        text_format(out, ", above all %s (%s)", cost->name,
                    show_percent(percent_of(cost->total, length)).text);
}
