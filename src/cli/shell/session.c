// The loop that reads commands, from a terminal or a pipe.
#include "cli/shell/session.h"

#include <errno.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/shell/line_editor.h"
#include "cli/shell/worker.h"
#include "engine/load.h"
#include "render/fit.h"
#include "render/terminal.h"

bool check_shell_captures(const struct request *request, struct error *error) {
    VEC_EACH(path, &request->captures)
        if (equals(*path, "-"))
            return error_usage(error, "the shell reads its commands from standard input, so a "
                                      "capture cannot come from there");
    return true;
}

void describe_profile(const struct profile *profile) {
    const struct {
        int64_t count;
        const char *one, *many;
    } layers[] = {{profile->work.count, "GPU event", "GPU events"},
                  {profile->calls.count, "API call", "API calls"},
                  {profile->ranges.count, "host range", "host ranges"},
                  {profile->measured.count, "measured launch", "measured launches"},
                  {profile->resources.count, "compiled kernel", "compiled kernels"},
                  {profile->telemetry.count, "telemetry sample", "telemetry samples"}};
    printf("%s %s", show_count(profile->sources.count).text,
           plural(profile->sources.count, "capture", "captures"));
    for (size_t i = 0, shown = 0; i < COUNT_OF(layers); i++)
        if (layers[i].count > 0)
            printf("%s %s %s", shown++ ? "," : ":", show_count(layers[i].count).text,
                   plural(layers[i].count, layers[i].one, layers[i].many));
    puts(".");
}

static void make_prompt(struct text *prompt, const struct session *session) {
    SCOPED(text_free) struct text filters = {0};
    filter_describe(&filters, &session->filter);
    text_truncate(prompt, 0);
    text_add(prompt, "gpuscope");
    if (filters.length > 0) {
        text_add(prompt, " [");
        add_cut(prompt, filters.bytes, terminal_width() / 2, 0.5);
        text_add(prompt, "]");
    }
    text_add(prompt, "> ");
}

static void converse(struct session *session) {
    SCOPED(text_free) struct text prompt = {0};
    struct line_editor *editor = line_editor_open(&session->engine.profile);
    if (session->engine.profile.sources.count > 0)
        describe_profile(&session->engine.profile);
    puts("`help` lists the commands, Tab completes, and Ctrl-D leaves.");
    while (!session->is_over) {
        make_prompt(&prompt, session);
        const char *line = line_editor_read(editor, prompt.bytes);
        if (!line)
            break;
        run_line(session, line);
    }
    line_editor_close(editor);
}

// A script goes on after a command that fails, but not after Ctrl-C.
static int follow_script(struct session *session) {
    OWNED char *line = NULL;
    size_t room = 0;
    int failure = EXIT_DONE;
    while (!session->is_over && failure != STATUS_CANCELLED) {
        if (getline(&line, &room, stdin) < 0)
            return ferror(stdin) && errno == EINTR ? STATUS_CANCELLED : failure;
        line[strcspn(line, "\r\n")] = '\0';
        int status = run_line(session, line);
        failure = status == EXIT_DONE ? failure : status;
    }
    return failure;
}

bool run_shell(const struct request *request, int *status, struct error *error) {
    struct session session = {request};
    const word_list *paths = &request->captures;
    SCOPED(selection_free) struct selection trial = {0};
    bool is_ready = check_shell_captures(request, error) &&
                    engine_open(&session.engine, request, *paths, error) &&
                    engine_load(&session.engine, request, PARTS_USUAL, error) &&
                    selection_make(&trial, &session.engine.profile, &request->filter, error);
    selection_free(&trial);
    VEC_EACH(path, paths)
        vec_push(&session.captures, *path);
    filter_extend(&session.filter, &request->filter, NULL);
    *status = EXIT_DONE;
    if (is_ready) {
        survive_interrupts();
        if (isatty(STDIN_FILENO))
            converse(&session);
        else
            *status = follow_script(&session);
    }
    engine_free(&session.engine);
    vec_free(&session.captures);
    filter_free(&session.filter);
    arena_free(&session.arena);
    return is_ready;
}
