#include "base/file.h"
#include "engine/engine.h"
#include "engine/job.h"
#include "engine/load.h"
#include "engine/output_path.h"
#include "render/page/publish.h"
#include "report/sections.h"

// NAME.report.html in the current folder. The caller frees it.
static char *default_path(const char *capture) {
    OWNED char *whole = path_is_folder(capture) ? path_resolve(capture) : NULL;
    const char *name = path_name(whole ? whole : capture);
    size_t length = plain_name_length(name);
    const char *ending = whole ? NULL : memrchr(name, '.', length);
    length = ending ? (size_t)(ending - name) : length;
    return length == 0 || equals(name, "-") ? copy_string("gpuscope.report.html")
                                            : format_string("%.*s.report.html", (int)length, name);
}

static bool check(const struct request *request, struct error *error) {
    const char *path = request_option(request, "--output");
    return !path || check_page_path(path, error);
}

// `profile` is the whole capture, or one rank of a job.
static bool publish(const struct request *request, const struct profile *profile,
                    const struct page *page, struct result *result, struct error *error) {
    static const struct column columns[] = {{"path", COLUMN_TEXT}, {"size_bytes", COLUMN_BYTES}};
    const char *asked = request_option(request, "--output");
    const char *loaded = text_of(profile, profile->sources.path[0]);
    word_list captures = request->captures.count ? request->captures : (word_list){&loaded, 1};
    OWNED char *path = asked ? copy_string(asked) : default_path(captures.items[0]);
    OWNED char *title = page_title(&captures);
    if (!check_output_path(request, profile, path, error) ||
        !publish_page(page, "report", title, path, request_option(request, "--open") != NULL,
                      result, error))
        return false;
    struct table *table = result_table(result, "report", NULL, columns);
    table->layout = LAYOUT_HIDDEN;
    table_text(table, path);
    table_int(table, written_bytes(path));
    return true;
}

// Also a job with layers beside it, which is loaded whole.
static bool holds_several_timelines(const struct profile *profile) {
    size_t count = 0;
    for (row_id source = 0; source < profile->sources.count; source++)
        count += profile->sources.timing[source] == TIMING_TIMELINE;
    return count > 1;
}

// The tables of all ranks, and one rank in full, for which a job's file is read once more.
static bool ask(struct engine *engine, const struct request *request, struct result *result,
                struct error *error) {
    SCOPED(page_free) struct page page = {0};
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    SCOPED(result_free) struct result losses = {0}, advice = {0};
    SCOPED(selection_free) struct selection selection = {0};
    bool is_by_rank =
        !engine->is_loaded && is_a_job(&engine->captures) && !names_one_rank(&request->filter);
    if (!is_by_rank && !engine->is_loaded && !engine_load(engine, request, PARTS_USUAL, error))
        return false;
    bool is_job = is_by_rank || holds_several_timelines(&engine->profile);
    if (!is_job)
        engine_derive(engine, request->read.threads);
    if (!engine_reduce(engine, request, &aggregate, error))
        return false;
    report_reduced_losses(request, &aggregate, &losses);
    add_scope(&page, request, &losses);
    int64_t rank = add_totals(&page, request, &aggregate, is_job, &advice);

    struct request drawn = *request;
    struct number_span room;
    if (is_job)
        keep_rank(&drawn, &room,
                  rank == UNKNOWN ? first_rank_of(request, &engine->captures) : rank);
    if ((is_by_rank && !engine_load(engine, &drawn, PARTS_USUAL, error)) ||
        !engine_select(engine, &drawn, &selection, error))
        return false;
    add_details(&page, &drawn, &selection, result_find_table(&advice, "findings"));
    report_reduced_losses(request, &aggregate, result);
    return publish(request, &engine->profile, &page, result, error);
}

static const struct option_spec options[] = {
    {"--output", "FILE", "write here, and not to NAME.report.html; - is standard output"},
    {"--open", NULL, "open the page in the browser"},
    {0},
};

const struct verb report_verb = {
    .name = "report",
    .group = GROUP_SHARE,
    .brief = "one HTML file with the findings, a timeline and all tables",
    .description =
        "Writes a page that works offline and can be attached to a ticket: the verdict and the "
        "findings, the time split, a timeline with the critical path, kernels and operators, a "
        "flame graph, the roofline, memory, telemetry and PM sampling.\n"
        "A large capture is drawn from summaries, with a typical and the slowest step in full. "
        "Filters apply, so --step 7 gives any other step in full.\n"
        "For a job it has the tables of all ranks, a heat map of ranks by steps, and one rank's "
        "timeline: that of the first finding.",
    .examples = "gpuscope report trace.json.gz --open\n"
                "gpuscope report run.sqlite run.ncu-rep --output report.html",
    .options = options,
    .flags = VERB_FILTERS | VERB_WRITES,
    .parts = PARTS_USUAL,
    .check = check,
    .reduce = reduce_totals,
    .ask = ask,
};
