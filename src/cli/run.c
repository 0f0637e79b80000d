#include "cli/run.h"

#include "engine/verb_table.h"
#include "render/terminal.h"
#include "report/sections.h"

int run_request(struct engine *engine, const struct request *request) {
    SCOPED(result_free) struct result result;
    struct error error;
    start_result(request, &result);
    if (engine->is_loaded && !request->verb->run)
        result.captures = "";
    bool done = request->verb == &diff_verb && request_option(request, "--output")
                    ? diff_with_page(request, &result, &error)
                    : engine_answer(engine, request, &result, &error);
    return done ? present_result(request, &result) : report_error(&error);
}
