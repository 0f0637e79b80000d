#include "analysis/kernel/pm.h"
#include "base/file.h"
#include "engine/measured_options.h"
#include "engine/output_path.h"
#include "engine/verb.h"
#include "render/page/publish.h"
#include "render/plot/plot.h"

static row_id first_sampled(const struct profile *profile, row_id from) {
    while (from < profile->measured.count && !launch_is_sampled(profile, from))
        from++;
    return from < profile->measured.count ? from : NO_ROW;
}

static bool choose_launch(const struct profile *profile, const row_list *launches, row_id *chosen,
                          struct result *result, struct error *error) {
    size_t sampled = 0;
    VEC_EACH(launch, launches)
        if (launch_is_sampled(profile, *launch) && sampled++ == 0)
            *chosen = *launch;
    if (sampled > 0 && launches->count > 1)
        result_note(result,
                    "This is launch %u, the first of %zu with samples; --launch N or --kernel "
                    "PATTERN picks another.",
                    *chosen, sampled);
    if (sampled > 0)
        return true;
    row_id other = first_sampled(profile, 0);
    if (other != NO_ROW)
        return error_set(error, "%s; launch %u is the first with PM sampling",
                         launches->count ? "what was chosen has no samples"
                                         : "no measured launch passes the filters",
                         other);
    return error_set(error,
                     "%s: there is no PM sampling here; record a report that has it with `ncu "
                     "--section PmSampling --pm-sampling-interval 0 -o NAME COMMAND`, or with "
                     "`--set full`; or sample a whole run with `nsys profile "
                     "--gpu-metrics-devices all`",
                     text_of(profile, profile->sources.path[0]));
}

// NAME.pm_sampling.KIND beside the report, or NULL if that is no file. The caller frees it.
static char *default_path(const char *report, const char *kind) {
    const char *name = path_name(report),
               *ending = strstr(name, ".ncu-rep") ?: strstr(name, ".sqlite");
    if (equals(report, "-") || starts_with(report, "/dev/") || !path_exists(report))
        return NULL;
    if (!ending)
        ending = strrchr(name, '.');
    return format_string("%.*s.pm_sampling.%s",
                         (int)(ending ? (size_t)(ending - report) : strlen(report)), report, kind);
}

static bool wants_page(const struct request *request) {
    const char *path = request_option(request, "--output");
    return request_option(request, "--interactive") ||
           (path && plain_name_ends_with(path, ".html"));
}

static bool check(const struct request *request, struct error *error) {
    const char *path = request_option(request, "--output");
    int64_t launch;
    if (!wants_page(request))
        return check_measured_options(request, error);
    if (path && !plain_name_ends_with(path, ".html"))
        return error_usage(error, "--interactive writes a page, so --output must end in .html");
    return request_count(request, "--launch", &launch, error);
}

static bool save_page(const struct request *request, const struct profile *profile,
                      const char *report, const struct series_chart *chart, struct result *result,
                      struct error *error) {
    const char *asked = request_option(request, "--output");
    OWNED char *beside = default_path(report, "html");
    const char *path = asked ? asked : beside ? beside : "gpuscope.pm_sampling.html";
    SCOPED(page_free) struct page page = {0};
    page_add(&page, (struct section){"pm", NULL, result, chart});
    return check_output_path(request, profile, path, error) &&
           publish_page(&page, "pm", path_name(report), path,
                        request_option(request, "--interactive") != NULL, result, error);
}

// Sets the `source` that the series are from.
static bool analyze(const struct request *request, const struct selection *selection,
                    const struct pm_query *query, struct series_chart *chart, row_id *source,
                    struct result *result, struct error *error) {
    const struct profile *profile = selection->profile;
    SCOPED(measured_list_free) struct measured_list launches = {0};
    row_id launch = NO_ROW;
    if (profile->series_samples.count > 0 && first_sampled(profile, 0) == NO_ROW) {
        if (request_option(request, "--launch") || request->filter.kernels.count)
            return error_set(error, "these GPU metrics are of the whole capture, not of a launch; "
                                    "--from and --to pick a part");
        *source = profile->sampled_series.count ? profile->sampled_series.source[0] : NO_ROW;
        return analyze_capture_series(selection, query, chart, result, error);
    }
    if (!requested_launches(request, selection, &launches, error) ||
        !choose_launch(profile, &launches.rows, &launch, result, error))
        return false;
    if (profile->series_samples.count > 0)
        result_note(result, "The timeline has GPU metrics too, which `pm` shows of it alone.");
    *source = profile->measured.source[launch];
    return analyze_pm(profile, launch, query, chart, result, error);
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    const struct profile *profile = selection->profile;
    SCOPED(series_chart_free) struct series_chart chart = {0};
    struct pm_query query = {.wants_samples = request_option(request, "--samples") != NULL,
                             .is_brief = !wants_page(request) && !request->sort};
    VEC_EACH(option, &request->options)
        if (equals(option->spec->name, "--series"))
            vec_push(&query.patterns, option->value);
    row_id source = NO_ROW;
    bool done = analyze(request, selection, &query, &chart, &source, result, error);
    vec_free(&query.patterns);
    if (!done)
        return false;
    const char *report = text_of(profile, profile->sources.path[source == NO_ROW ? 0 : source]);
    if (wants_page(request))
        return save_page(request, profile, report, &chart, result, error);
    const char *asked = request_option(request, "--output");
    OWNED char *unasked = request->format == FORMAT_TEXT ? default_path(report, "png") : NULL;
    const char *path = asked ? asked : unasked;
    if (path && plot_series(&chart, path, error))
        result_note(result, "Saved the picture as %s.", path);
    else if (asked)
        return false;
    else if (path) // the text is still an answer
        result_warn(result, "no_picture", 1, "no picture was saved: %s", error->message);
    else if (request->format == FORMAT_TEXT)
        result_note(result, "--output FILE saves a picture of this.");
    return true;
}

static const struct option_spec options[] = {
    LAUNCH_OPTION,
    {"--output", "FILE", "save the picture here, as .png, .svg, .pdf or .html"},
    {"--interactive", NULL, "open the series in the browser, under one crosshair"},
    {"--series", "PATTERN", "only the series with this label or metric; may be repeated"},
    {"--samples", NULL, "also list every sample, with its time"},
    {"--chip", "NAME", "accepted and not needed: the report names its chip"},
    {0},
};

const struct verb pm_verb = {
    .name = "pm",
    .group = GROUP_KERNEL,
    .brief = "what each unit did over time, from sampled metrics",
    .description =
        "Shows the series that Nsight Compute's PM sampling recorded for one launch, and the "
        "launch's phases: ramp, steady and tail. Without --launch or --kernel it takes the first "
        "launch that has samples. Of an Nsight Systems capture it shows the GPU metrics.\n"
        "Text leads with the few series that tell most. JSON, CSV and the picture have all, "
        "labelled and grouped: Overview, SM, L1, L2, DRAM and Interconnect.\n"
        "A launch's samples from when another process had the GPU are left out.\n"
        "As text it also saves NAME.pm_sampling.png beside the report. The other formats "
        "save a picture only with --output.",
    .examples = "gpuscope pm run.ncu-rep\n"
                "gpuscope pm run.ncu-rep --kernel gemm --output gemm.pdf\n"
                "gpuscope pm run.sqlite --series DRAM --from 2s --to 3s\n"
                "gpuscope pm run.ncu-rep --launch 2 --samples --format csv",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PART_COUNTERS | PART_SERIES,
    .check = check,
    .answer = answer,
};
