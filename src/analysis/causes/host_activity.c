#include "analysis/causes/host_activity.h"

#include "link/seek.h"

static enum activity activity_named(const char *name) {
    static const char *const input[] = {"DataLoader",         "data_load",       "load_data",
                                        "load_batch",         "next_batch",      "get_batch",
                                        "preprocess",         "collate",         "image_processing",
                                        "feature_extraction", "IteratorGetNext", NULL};
    // "Compiled" alone also names the running of compiled code.
    static const char *const compiling[] = {"dynamo_timed",
                                            "_dynamo/convert_frame",
                                            "_inductor/compile_fx",
                                            "triton/compiler/compiler",
                                            "triton/runtime/autotuner.py",
                                            "XlaCompile",
                                            "XlaAutotuner",
                                            "XlaPass",
                                            "nvrtc",
                                            "hiprtc",
                                            "cuModuleLoad",
                                            "cuLibraryLoad",
                                            "cuLinkComplete",
                                            "hipModuleLoad",
                                            "clBuildProgram",
                                            "zeModuleCreate",
                                            NULL};
    return !name                        ? ACTIVITIES
           : holds_any(name, compiling) ? ACTIVITY_COMPILING
           : holds_any(name, input)     ? ACTIVITY_INPUT
                                        : ACTIVITIES;
}

struct search {
    const struct dag *dag;
    uint8_t *activity_plus_one; // by string id
    struct activities *found;
};

static enum activity activity_of(struct search *search, string_id name) {
    if (!search->activity_plus_one[name])
        search->activity_plus_one[name] = 1 + activity_named(text_of(search->dag->profile, name));
    return search->activity_plus_one[name] - 1;
}

static bool launches_kernels(const struct profile *profile, const struct stretch *stretch) {
    const struct calls *calls = &profile->calls;
    for (row_id call = rows_before(calls, 0, stretch->thread, stretch->from);
         call < calls->count && calls->thread[call] == stretch->thread &&
         calls->start[call] < stretch->to;
         call++)
        if (calls->kind[call] == CALL_LAUNCH || calls->kind[call] == CALL_GRAPH_LAUNCH)
            return true;
    return false;
}

// Of a range that also launches kernels, only the parts that do not can be told apart.
static void consider(struct search *search, enum activity activity, struct stretch stretch) {
    const struct dag *dag = search->dag;
    if (activity == ACTIVITIES || dag->lane_nodes[dag->lane_of_thread[stretch.thread]].count == 0)
        return;
    for (enum activity other = 0; other < ACTIVITIES; other++) {
        const stretch_list *list = &search->found->of[other];
        if (list->count && vec_last(list).thread == stretch.thread &&
            vec_last(list).to > stretch.from)
            return;
    }
    if (!launches_kernels(dag->profile, &stretch))
        vec_push(&search->found->of[activity], stretch);
}

void find_activities(const struct dag *dag, struct activities *activities) {
    const struct ranges *ranges = &dag->profile->ranges;
    const struct calls *calls = &dag->profile->calls;
    OWNED uint8_t *known = NEW(uint8_t, pool_id_limit(&dag->profile->strings));
    struct search search = {dag, known, activities};
    *activities = (struct activities){0};
    row_id range = 0;
    for (row_id call = 0; dag->is_timeline && call <= calls->count; call++) {
        enum activity activity =
            call < calls->count ? activity_of(&search, calls->name[call]) : ACTIVITIES;
        if (call < calls->count && activity == ACTIVITIES)
            continue;
        row_id until = call < calls->count
                           ? rows_before(ranges, range, calls->thread[call], calls->start[call] + 1)
                           : ranges->count;
        for (; range < until; range++)
            if (activity_of(&search, ranges->name[range]) != ACTIVITIES)
                consider(&search, activity_of(&search, ranges->name[range]),
                         (struct stretch){ranges->start[range], ranges->end[range],
                                          ranges->thread[range], range, NO_ROW});
        if (call < calls->count)
            consider(&search, activity,
                     (struct stretch){calls->start[call], calls->end[call], calls->thread[call],
                                      NO_ROW, call});
    }
}

void activities_free(struct activities *activities) {
    for (enum activity activity = 0; activity < ACTIVITIES; activity++)
        vec_free(&activities->of[activity]);
}

void cut_stretches(struct scenario *scenario, const stretch_list *stretches, double share) {
    VEC_EACH(stretch, stretches)
        cut_host_time(scenario, stretch->thread, stretch->from, stretch->to, share);
}
