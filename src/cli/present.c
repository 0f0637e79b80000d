// Prints a result, with its warnings.
#include <unistd.h>

#include "base/file.h"
#include "cli/arrange.h"
#include "cli/run.h"
#include "render/terminal.h"

static bool print_result(const struct request *request, struct result *result,
                         struct error *error) {
    static void (*const renderers[])(FILE *, const struct result *,
                                     const struct render_options *) = {
        [FORMAT_TEXT] = render_text,   [FORMAT_JSON] = render_json,
        [FORMAT_CSV] = render_csv,     [FORMAT_MARKDOWN] = render_markdown,
        [FORMAT_ARROW] = render_arrow,
    };
    struct table *only;
    if (!arrange_result(request, result, &only, error))
        return false;
    struct render_options options = {request->format, only, terminal_width(),
                                     wants_colour(STDOUT_FILENO)};
    if (!result->took_stdout)
        renderers[request->format](stdout, result, &options);
    return flush_all(stdout) || error_system(error, "cannot write the answer");
}

int present_result(const struct request *request, struct result *result) {
    struct error error;
    if (!print_result(request, result, &error))
        return report_error(&error);
    VEC_EACH(warning, &result->warnings) {
        OWNED char *message = format_string("%s [%s]", warning->message, warning->code);
        print_message("warning", message);
    }
    bool notes_are_unshown = prints_one_table(request->format) || result->took_stdout;
    for (size_t i = 0; notes_are_unshown && i < result->notes.count; i++)
        print_message("note", result->notes.items[i]);
    return result->exit_status;
}
