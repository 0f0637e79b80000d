// A diff with its page: the two runs side by side.
#include "engine/engine.h"
#include "engine/job.h"
#include "render/page/publish.h"
#include "report/sections.h"

// A job is left for the diff to read rank by rank, and its first rank is drawn.
static bool draw_side(struct engine *engine, const struct request *request, word_list path,
                      const char *side, struct page *page, struct error *error) {
    SCOPED(engine_free) struct engine one_rank = {0};
    SCOPED(selection_free) struct selection selection = {0};
    SCOPED(result_free) struct result about = {0};
    if (!engine_open(engine, request, path, error))
        return false;
    struct request drawn = *request;
    struct number_span rank;
    if (is_a_job(&engine->captures)) {
        keep_rank(&drawn, &rank, first_rank_of(request, &engine->captures));
        result_note(&about, "%s, rank %lld", path.items[0], (long long)rank.first);
        if (!engine_open(engine = &one_rank, request, path, error))
            return false;
    } else {
        result_note(&about, "%s", path.items[0]);
    }
    if (!engine_load(engine, &drawn, request_parts(request), error) ||
        !engine_select(engine, &drawn, &selection, error))
        return false;
    add_result(page, "side", side, &about);
    add_side(page, &drawn, &selection, side);
    return true;
}

bool diff_with_page(const struct request *request, struct result *result, struct error *error) {
    SCOPED(page_free) struct page page = {0};
    word_list before = {request->captures.items, 1}, after = {request->captures.items + 1, 1};
    struct engine sides[2] = {0};
    bool done = draw_side(&sides[0], request, before, "before", &page, error) &&
                draw_side(&sides[1], request, after, "after", &page, error) &&
                compare_engines(sides, request, result, error);
    engine_free(&sides[0]);
    engine_free(&sides[1]);
    if (!done)
        return false;
    OWNED char *first = page_title(&before), *second = page_title(&after),
               *title = format_string("%s → %s", first, second);
    SCOPED(result_free) struct result no_losses = {0}; // the diff's own notes have them
    add_scope(&page, request, &no_losses);
    add_result(&page, "diff", NULL, result);
    return publish_page(&page, "diff", title, request_option(request, "--output"), false, result,
                        error);
}
