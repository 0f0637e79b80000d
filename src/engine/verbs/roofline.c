#include "analysis/flops/roofline.h"
#include "analysis/kernel/kernel.h"
#include "engine/measured_options.h"
#include "engine/peak_options.h"
#include "engine/verb.h"
#include "render/plot/plot.h"

static bool save_picture(const struct roofline_chart *chart, const char *path,
                         struct result *result, struct error *error) {
    if (chart->points.count == 0)
        return error_set(error,
                         "%s: nothing to draw, as no kernel has both floating-point operations and "
                         "memory traffic counted; without --output, roofline says why",
                         path);
    if (!plot_roofline(chart, path, error))
        return false;
    result_note(result, "Saved the picture as %s.", path);
    return true;
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    SCOPED(measured_list_free) struct measured_list launches = {0};
    SCOPED(roofline_chart_free) struct roofline_chart chart = {0};
    const char *path = request_option(request, "--output");
    if (!requested_launches(request, selection, &launches, error))
        return false;
    if (selection->profile->measured.count > 0 ||
        !derive_roofline(selection, request_peaks(request), &chart, result))
        analyze_roofline(selection->profile, &launches.rows, &chart, result);
    return !path || save_picture(&chart, path, result, error);
}

static bool check(const struct request *request, struct error *error) {
    return check_measured_options(request, error) && check_peak_options(request, error);
}

static const struct option_spec options[] = {
    LAUNCH_OPTION,
    PEAK_OPTIONS,
    {"--output", "FILE", "draw the roofline, as .png, .svg or .pdf"},
    {0},
};

const struct verb roofline_verb = {
    .name = "roofline",
    .group = GROUP_KERNEL,
    .brief = "compute, memory or latency bound, and by which unit",
    .description =
        "For each kernel that has hardware counters: whether compute, memory or latency "
        "bounds it, the unit that is the limit, its arithmetic intensity, and what kind "
        "of change would help.\n"
        "A kernel is latency bound if no unit reaches 60% of its peak; otherwise the "
        "busiest unit decides.\n"
        "Without counters, the roofline of a PyTorch trace is derived from its operators' shapes "
        "and the device's data sheet, which the --peak options replace.",
    .examples = "gpuscope roofline run.ncu-rep\n"
                "gpuscope roofline run.ncu-rep --output roofline.svg",
    .options = options,
    .flags = VERB_FILTERS,
    .parts = PART_COUNTERS | PARTS_ORIGIN,
    .check = check,
    .answer = answer,
};
