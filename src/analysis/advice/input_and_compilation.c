// The GPU waits while the launching thread prepares input, or compiles.
#include "analysis/advice/host_time.h"
#include "base/sort.h"

#define HANDOVER 0.1 // the share that stays when workers prepare the input

struct activity_cost {
    int64_t count, total, on_path;
    const struct stretch *longest;
    const char *name, *parts; // of the longest; of all that is on the path
};

// Takes a share of the activity out of the run. False if too little of it is on the critical path.
static bool remove_activity(struct advisor *advisor, enum activity activity, double share,
                            struct activity_cost *cost, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    struct extent run = advisor->recorded->run;
    window_list windows = {0};
    VEC_EACH(stretch, &advisor->activities->of[activity]) {
        struct window window = {max_i64(stretch->from, run.start), min_i64(stretch->to, run.end)};
        int64_t length = window.to - window.from;
        if (length <= 0 || explained_time(advisor, window) > length / 2 ||
            profile->threads.process[stretch->thread] != node_process(advisor->dag, run.last))
            continue;
        vec_push(&windows, window);
        cost->count++;
        add_to(&cost->total, length);
        if (!cost->longest || length > cost->longest->to - cost->longest->from)
            cost->longest = stretch;
    }
    order_windows(&windows);
    SCOPED(path_free) struct path path;
    cost->on_path = host_time_inside(advisor, windows.items, windows.count, &path);
    VEC_EACH(window, &windows)
        vec_push(&advisor->explained, *window);
    vec_free(&windows);
    if (!cost->longest || cost->on_path < advisor->least_saving)
        return false;
    cut_stretches(change(advisor), &advisor->activities->of[activity], share);
    SCOPED(path_costs_free) struct path_costs costs;
    find_path_costs(advisor->selection, &path, true, &costs);
    row_id range = cost->longest->range, call = cost->longest->call;
    cost->name =
        range == NO_ROW ? text_of(profile, profile->calls.name[call]) : range_name(profile, range);
    cost->parts = costs.list.count > 1 ? name_largest_parts(advisor, &costs, cost->on_path) : "";
    const char *source =
        origin_source(&advisor->origins,
                      range == NO_ROW ? call_place(profile, call) : range_place(profile, range));
    finding->place = source && !equals(source, cost->name)
                         ? say(advisor, "%s, in %s", source, cost->name)
                         : say(advisor, "%s", cost->name);
    point_at_host(advisor, finding, (struct window){cost->longest->from, cost->longest->to});
    finding->verb = "critical-path";
    return true;
}

static const char *describe_cost(struct advisor *advisor, const struct activity_cost *cost,
                                 const char *doing) {
    return say(advisor, "The launching thread spends %s %s, %s, and that sets the pace for %s.%s",
               show_duration(cost->total).text, doing,
               cost->count == 1
                   ? "in one stretch"
                   : say(advisor, "in %s stretches of up to %s", show_count(cost->count).text,
                         show_duration(cost->longest->to - cost->longest->from).text),
               show_duration(cost->on_path).text, cost->parts);
}

static const char *suggest_for_input(const char *name) {
    if (strstr(name, "_MultiProcessingDataLoaderIter"))
        return "The DataLoader's workers do not keep up. Give it more (num_workers, "
               "persistent_workers=True), or make "
               "each sample cheaper: store it decoded, read from faster storage, or augment on the "
               "GPU.";
    if (strstr(name, "_SingleProcessDataLoaderIter"))
        return "The DataLoader has no workers, so the GPU waits while each batch is made. Give it "
               "num_workers and "
               "pin_memory=True.";
    return "Prepare the next input while the GPU works on this one, in a DataLoader's workers or "
           "in threads of your "
           "own, or do the preprocessing on the GPU.";
}

bool find_input_pipeline(struct advisor *advisor, struct finding *finding) {
    struct activity_cost cost = {0};
    if (!remove_activity(advisor, ACTIVITY_INPUT, 1 - HANDOVER, &cost, finding))
        return false;
    advisor->sureness = 0.75; // the workers must keep up
    cut_stretches(bold_change(advisor), &advisor->activities->of[ACTIVITY_INPUT], 1);
    finding->headline = "the GPU waits for its input";
    finding->evidence = describe_cost(advisor, &cost, "loading or preprocessing input");
    finding->fix = suggest_for_input(cost.name);
    return true;
}

bool find_compilation(struct advisor *advisor, struct finding *finding) {
    struct activity_cost cost = {0};
    if (!remove_activity(advisor, ACTIVITY_COMPILING, 1, &cost, finding))
        return false;
    advisor->sureness = 0.9;
    finding->headline = "the GPU waits for compilation";
    finding->evidence = describe_cost(advisor, &cost, "compiling, tuning or loading kernels");
    finding->fix = "Measure after a warm-up, and keep the compiler's cache between runs. If it "
                   "goes on in later steps, shapes "
                   "or guards are changing: pad them or mark them dynamic (TORCH_LOGS=recompiles, "
                   "JAX_LOG_COMPILES=1).";
    return true;
}
