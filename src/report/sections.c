#include "report/sections.h"

#include "analysis/advice/findings.h"
#include "analysis/kernel/kernel.h"
#include "analysis/kernel/pm.h"
#include "analysis/source/costs.h"
#include "analysis/source/source.h"
#include "analysis/totals/totals.h"
#include "base/number.h"
#include "base/parallel.h"
#include "engine/engine.h"
#include "engine/verb_table.h"
#include "report/outline/outline.h"

// These keep a page under 20 MB.
enum {
    MOST_EVENTS = 320000,
    MOST_ROWS = 2000,
    MOST_HEAT_CELLS = 32768,
    MOST_LEVELS = 120000, // samples of memory, and as many of telemetry
    MOST_PM_SAMPLES = 200000,
    MOST_PM_LAUNCHES = 12,
    MOST_LISTINGS = 12,
    MOST_MEASURED_KERNELS = 100,
};

struct task {
    const struct recipe *recipe;
    const struct request *request;
    const struct selection *selection;
    const char *side; // NULL in a report
    const struct table *findings;
    struct page page;
};

struct recipe {
    const char *name;
    void (*make)(struct task *task);
    const struct verb *verb; // for add_answer
};

void add_result(struct page *page, const char *name, const char *subject,
                const struct result *result) {
    size_t most_rows = equals(name, "ranks") ? MOST_HEAT_CELLS : MOST_ROWS;
    page_add(page, (struct section){name, subject, result, .most_rows = most_rows});
}

static void add_patterns(struct text *out, const char *option, const word_list *patterns) {
    VEC_EACH(pattern, patterns) {
        text_format(out, " %s ", option);
        text_add_shell_word(out, *pattern);
    }
}

static void add_numbers(struct text *out, const char *option, const number_set *numbers) {
    VEC_EACH(span, numbers) {
        text_format(out, " %s %lld", option, (long long)span->first);
        if (span->last != span->first)
            text_format(out, "-%lld", (long long)span->last);
    }
}

void add_scope(struct page *page, const struct request *request, struct result *losses) {
    const struct filter *filter = &request->filter;
    SCOPED(text_free) struct text options = {0};
    add_patterns(&options, "--kernel", &filter->kernels);
    add_patterns(&options, "--ignore", &filter->ignored);
    add_patterns(&options, "--region", &filter->regions);
    add_numbers(&options, "--step", &filter->steps);
    for (enum phase phase = PHASE_PREFILL; phase <= PHASE_MIXED; phase++)
        if (filter->phases >> phase & 1)
            text_format(&options, " --phase %s", phase_name(phase));
    add_numbers(&options, "--device", &filter->devices);
    add_numbers(&options, "--rank", &filter->ranks);
    add_numbers(&options, "--stream", &filter->streams);
    if (filter->has_from)
        text_format(&options, " --from %s", show_moment(filter->from).text);
    if (filter->has_to)
        text_format(&options, " --to %s", show_moment(filter->to).text);
    if (options.length > 0)
        vec_push(&losses->introduction, arena_format(&losses->arena, "only%s", options.bytes));
    add_result(page, "scope", NULL, losses);
}

static void start(const struct task *task, struct result *result) {
    start_result(task->request, result);
    result->row_budget = MOST_ROWS;
}

// What the verb answers on the command line, with the same filters.
static void add_answer(struct task *task) {
    const struct recipe *recipe = task->recipe;
    struct request request = *task->request;
    request.verb = recipe->verb;
    request.format = FORMAT_JSON;
    request.options.count = 0;
    SCOPED(selection_free) struct selection selection = {0};
    SCOPED(result_free) struct result result;
    struct error error;
    start(task, &result);
    if (!selection_make(&selection, task->selection->profile, &request.filter, &error) ||
        !answer_selection(&request, &selection, &result, &error))
        result_note(&result, "%s.", error.message);
    add_result(&task->page, recipe->name, task->side, &result);
}

static void add_stages(struct task *task) {
    if (task->selection->profile->stage_samples.count > 0)
        add_answer(task);
}

static void add_resources(struct task *task) {
    if (task->selection->profile->resources.count > 0)
        add_answer(task);
}

static void add_devices(struct task *task) {
    SCOPED(result_free) struct result result;
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    start(task, &result);
    reduce_recorded(task->selection, &aggregate);
    reduce_devices(task->selection, &aggregate);
    conclude_recorded(&aggregate, &result);
    conclude_devices(&aggregate, &result);
    add_result(&task->page, "summary", task->side, &result);
}

static void add_timeline(struct task *task) {
    SCOPED(result_free) struct result result = {0};
    SCOPED(path_free) struct path path = {0};
    if (profile_timing(task->selection->profile) == TIMING_TIMELINE)
        find_critical_path(task->selection, &path);
    outline_timeline(
        task->selection,
        (struct outline_options){task->side ? MOST_EVENTS / 2 : MOST_EVENTS, task->findings, &path},
        &result);
    page_add(&task->page, (struct section){"timeline", task->side, &result});
}

static void add_stacks(struct task *task) {
    SCOPED(result_free) struct result result = {0};
    outline_stacks(task->selection, &result);
    page_add(&task->page, (struct section){"stacks", NULL, &result});
}

// `most` is for all of its series together.
static void add_chart(struct task *task, const char *name, struct series_chart *chart, size_t most,
                      struct result *result) {
    enum { FEWEST_SAMPLES = 100, MOST_SAMPLES = 20000 };
    most =
        min_size(max_size(most / max_size(chart->series.count, 1), FEWEST_SAMPLES), MOST_SAMPLES);
    if (thin_series(chart, most, &result->arena))
        result_note(result,
                    "Long series are summarised: each of %s points is the highest sample in "
                    "its stretch of time.",
                    show_count((int64_t)most).text);
    page_add(&task->page, (struct section){name, NULL, result, chart});
}

static void add_levels(struct task *task) {
    SCOPED(result_free) struct result result = {0};
    SCOPED(series_chart_free) struct series_chart chart = {0};
    outline_memory(task->selection, &chart, &result.arena);
    add_chart(task, "levels", &chart, MOST_LEVELS, &result);
}

static void add_telemetry(struct task *task) {
    SCOPED(result_free) struct result result = {0};
    SCOPED(series_chart_free) struct series_chart chart = {0};
    bool is_on_timeline = outline_telemetry(task->selection, &chart, &result.arena);
    if (chart.series.count == 0)
        result_note(&result,
                    "This capture holds no telemetry. `gpuscope record -- COMMAND` samples "
                    "it; or name a log of `gpuscope monitor` or nvidia-smi beside the capture.");
    else if (!is_on_timeline && drawn_source(task->selection) != NO_ROW)
        result_note(&result,
                    "No sample is dated within the timeline, so these are not drawn on it.");
    add_chart(task, is_on_timeline ? "timeline_telemetry" : "telemetry", &chart, MOST_LEVELS,
              &result);
}

static void choose_measured(const struct task *task, struct measured_list *launches) {
    struct error unused; // only asking for one launch can fail
    select_measured(task->selection, UNKNOWN, launches, &unused);
}

// A section for each of the costliest kernels that have counters.
static void add_counters(struct task *task) {
    const struct profile *profile = task->selection->profile;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    choose_measured(task, &launches);
    size_t count, added = 0;
    OWNED struct measured_group *groups = group_measured(profile, &launches.rows, &count);
    OWNED bool *is_added = NEW(bool, profile->kernels.count);
    for (size_t i = 0; i < count && added < MOST_MEASURED_KERNELS; i++) {
        row_id kernel = profile->measured.kernel[groups[i].typical];
        if (is_added[kernel])
            continue;
        is_added[kernel] = true;
        added++;
        SCOPED(result_free) struct result result;
        start(task, &result);
        inspect_counters(task->selection, kernel, &result);
        add_result(&task->page, "counters", measured_label(profile, groups[i].typical), &result);
    }
}

// A section for each of the costliest launch shapes that were counted per instruction.
static void add_source(struct task *task) {
    const struct profile *profile = task->selection->profile;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    choose_measured(task, &launches);
    size_t count, added = 0;
    OWNED struct measured_group *groups = group_measured(profile, &launches.rows, &count);
    for (size_t i = 0; i < count && added < MOST_LISTINGS; i++) {
        if (!has_instruction_counts(profile, groups[i].typical))
            continue;
        added++;
        SCOPED(result_free) struct result result;
        start(task, &result);
        annotate_source(profile, groups[i].typical, &result);
        add_result(&task->page, "source", measured_label(profile, groups[i].typical), &result);
    }
}

// A section for each of the first launches that have samples.
static void add_pm(struct task *task) {
    const struct profile *profile = task->selection->profile;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    choose_measured(task, &launches);
    size_t sampled = 0;
    VEC_EACH(launch, &launches.rows)
        if (launch_is_sampled(profile, *launch))
            launches.rows.items[sampled++] = *launch;
    size_t shown = min_size(sampled, MOST_PM_LAUNCHES);
    for (size_t i = 0; i < max_size(shown, 1); i++) {
        SCOPED(result_free) struct result result;
        SCOPED(series_chart_free) struct series_chart chart = {0};
        start(task, &result);
        if (sampled > 0)
            analyze_pm(profile, launches.rows.items[i], &(struct pm_query){0}, &chart, &result,
                       &(struct error){0}); // only a pattern can fail
        else
            result_note(&result,
                        "This capture holds no PM sampling. Record it with `ncu --section "
                        "PmSampling -o NAME COMMAND`, and name the report beside this capture.");
        if (shown < sampled)
            result_note(&result,
                        "These are the first %zu of %zu sampled launches; `gpuscope pm "
                        "--interactive --launch N` shows any.",
                        shown, sampled);
        add_chart(task, "pm", &chart, MOST_PM_SAMPLES / max_size(shown, 1), &result);
    }
}

static void run_task(void *tasks, size_t index) {
    struct task *task = (struct task *)tasks + index;
    task->recipe->make(task);
}

// `like` has all that the tasks share.
static void add_all(struct page *page, const struct recipe *recipes, size_t count,
                    struct task like) {
    OWNED struct task *tasks = allocate(count, sizeof *tasks);
    for (size_t i = 0; i < count; i++) {
        tasks[i] = like;
        tasks[i].recipe = &recipes[i];
    }
    parallel_for(count, like.request->read.threads, run_task, tasks);
    for (size_t i = 0; i < count; i++)
        page_join(page, &tasks[i].page);
}

void add_details(struct page *page, const struct request *request,
                 const struct selection *selection, const struct table *findings) {
    // The slowest come first.
    static const struct recipe recipes[] = {
        {"timeline", add_timeline},
        {"flops", add_answer, &flops_verb},
        {"layers", add_answer, &layers_verb},
        {"roofline", add_answer, &roofline_verb},
        {"memory", add_answer, &memory_verb},
        {"stacks", add_stacks},
        {"steps", add_answer, &steps_verb},
        {"levels", add_levels},
        {"telemetry", add_telemetry},
        {"counters", add_counters},
        {"source", add_source},
        {"pm", add_pm},
        {"stages", add_stages, &stages_verb},
        {"resources", add_resources, &resources_verb},
    };
    add_all(page, recipes, COUNT_OF(recipes),
            (struct task){NULL, request, selection, .findings = findings});
}

void add_side(struct page *page, const struct request *request, const struct selection *selection,
              const char *side) {
    static const struct recipe recipes[] = {
        {"timeline", add_timeline}, {"steps", add_answer, &steps_verb}, {"summary", add_devices}};
    add_all(page, recipes, COUNT_OF(recipes), (struct task){NULL, request, selection, side});
}
