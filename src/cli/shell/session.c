// The loop that reads commands, from a terminal or a pipe.
#include "cli/shell/session.h"

#include <errno.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/shell/channel.h"
#include "cli/shell/line_editor.h"
#include "cli/shell/worker.h"
#include "engine/job.h"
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

static bool is_too_large(const struct session *session) {
    int64_t bytes = 0;
    VEC_EACH(file, &session->engine.captures.files)
        bytes += file->bytes;
    return is_a_job(&session->engine.captures) && bytes > session->most_job_bytes;
}

static bool load_captures_of(struct session *session, struct error *error) {
    const struct request *request = session->request;
    SCOPED(selection_free) struct selection trial = {0};
    return engine_open(&session->engine, request, request->captures, error) &&
           (is_too_large(session) ||
            (engine_load(&session->engine, request, PARTS_USUAL, error) &&
             selection_make(&trial, &session->engine.profile, &request->filter, error)));
}

bool run_shell(const struct request *request, int *status, struct error *error) {
    struct session session = {request, .channel = -1, .most_job_bytes = INT64_MAX};
    const word_list *paths = &request->captures;
    bool is_ready = open_channel(&session, error) && check_shell_captures(request, error) &&
                    load_captures_of(&session, error);
    VEC_EACH(path, paths)
        vec_push(&session.captures, *path);
    filter_extend(&session.filter, &request->filter, NULL);
    *status = EXIT_DONE;
    if (is_ready) {
        survive_interrupts();
        if (session.channel >= 0)
            follow_channel(&session);
        else if (isatty(STDIN_FILENO))
            converse(&session);
        else
            *status = follow_script(&session);
    }
    engine_free(&session.engine);
    vec_free(&session.captures);
    vec_free(&session.roots);
    filter_free(&session.filter);
    arena_free(&session.arena);
    return is_ready;
}
