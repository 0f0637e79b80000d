#include "cli/run.h"

#include <unistd.h>

#include "engine/verb_table.h"
#include "render/terminal.h"
#include "report/sections.h"

static int answer(struct engine *engine, const struct request *request, bool at_prompt) {
    SCOPED(result_free) struct result result;
    struct error error;
    start_result(request, &result);
    if (at_prompt && !request->verb->run)
        result.captures = "";
    if (request->format == FORMAT_ARROW && isatty(STDOUT_FILENO)) {
        error_usage(&error, "--format arrow is binary: send it to a file or a pipe");
        return report_error(&error);
    }
    bool done = request->verb == &diff_verb && request_option(request, "--output")
                    ? diff_with_page(request, &result, &error)
                    : engine_answer(engine, request, &result, &error);
    return done ? present_result(request, &result) : report_error(&error);
}

int run_request(struct engine *engine, const struct request *request) {
    return answer(engine, request, false);
}

int run_at_prompt(struct engine *engine, const struct request *request) {
    return answer(engine, request, true);
}
