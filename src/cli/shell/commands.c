// One line at the prompt: a command of the shell's own, or any verb.
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "base/number.h"
#include "base/words.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "cli/run.h"
#include "cli/shell/confinement.h"
#include "cli/shell/session.h"
#include "cli/shell/worker.h"
#include "engine/engine.h"
#include "engine/load.h"
#include "render/fit.h"
#include "render/terminal.h"

// The shell's own commands take the options of `gpuscope shell`; their operands become `captures`.
static bool parse_own(struct request *request, const word_list *words, struct error *error) {
    OWNED const char **items = NEW(const char *, words->count);
    memcpy(items, words->items, words->count * sizeof *items);
    items[0] = "shell";
    return request_parse(request, items, words->count, false, error);
}

static void print_shell_help(void) {
    enum { COLUMN = 34 };
    SCOPED(text_free) struct text help = {0};
    size_t width = min_size(terminal_width(), 100);
    add_wrapped(&help,
                "Every verb works as on the command line, without the captures: `kernels --limit "
                "5`. `help VERB` gives its options.",
                0, width);
    for (enum verb_group group = 0; group <= GROUP_SHARE; group++) {
        SCOPED(text_free) struct text names = {0};
        for (const struct verb *const *verb = all_verbs(); *verb; verb++)
            if ((*verb)->group == group && !equals((*verb)->name, "shell"))
                text_format(&names, "%s%s", names.length ? " " : "", (*verb)->name);
        text_format(&help, "%s  %-*s", group ? "" : "\n", COLUMN - 2, verb_group_title(group));
        add_wrapped(&help, text_string(&names), COLUMN, width);
    }
    text_add(&help, "\n");
    for (const struct shell_command *command = shell_commands; command->name; command++) {
        OWNED char *usage = format_string("%s %s", command->name, command->operands);
        text_format(&help, "  %-*s", COLUMN - 2, usage);
        add_wrapped(&help, command->brief, COLUMN, width);
    }
    text_add(&help, "\nTab completes verbs, options and names. Ctrl-C cancels a command.\n");
    fputs(help.bytes, stdout);
}

static int show_filters(const struct session *session) {
    SCOPED(text_free) struct text described = {0};
    filter_describe(&described, &session->filter);
    puts(described.length ? described.bytes : "No filter is set.");
    return EXIT_DONE;
}

// A filter with a bad pattern is refused here, or every later command would fail.
static bool try_filter(const struct session *session, const struct filter *filter,
                       struct error *error) {
    SCOPED(selection_free) struct selection selection = {0};
    if (!selection_make(&selection, &session->engine.profile, filter, error))
        return false;
    if (selection.work.count == 0 && session->engine.profile.work.count > 0)
        print_message("note", "no GPU work passes the filters; `reset` clears them");
    return true;
}

static int set_filter(struct session *session, const word_list *words) {
    const char *name = words->items[0];
    SCOPED(request_free) struct request request = {0};
    struct error error;
    if (words->count == 1)
        return show_filters(session);
    if (!parse_own(&request, words, &error))
        return report_error(&error);
    word_list *patterns = equals(name, "focus")    ? &request.filter.kernels
                          : equals(name, "ignore") ? &request.filter.ignored
                                                   : &request.filter.regions;
    VEC_EACH(pattern, &request.captures)
        vec_push(patterns, *pattern);
    struct filter next = {0};
    filter_extend(&next, &session->filter, NULL);
    next.kernels.count = request.filter.kernels.count ? 0 : next.kernels.count;
    next.regions.count = request.filter.regions.count ? 0 : next.regions.count;
    filter_extend(&next, &request.filter, &session->arena);
    bool is_usable = try_filter(session, &next, &error);
    filter_free(is_usable ? &session->filter : &next);
    if (is_usable)
        session->filter = next;
    return is_usable ? EXIT_DONE : report_error(&error);
}

static int refuse_operands(const word_list *words) {
    struct error error;
    error_usage(&error, "%s does not expect '%s'", words->items[0], words->items[1]);
    return report_error(&error);
}

static int reset(struct session *session, const word_list *words) {
    if (words->count > 1)
        return refuse_operands(words);
    filter_free(&session->filter);
    session->filter = (struct filter){0};
    return EXIT_DONE;
}

static int quit(struct session *session, const word_list *words) {
    session->is_over = words->count == 1;
    return session->is_over ? EXIT_DONE : refuse_operands(words);
}

struct job {
    struct session *session;
    struct request request;
};

static void inherit_reading_options(struct request *request, const struct request *shell) {
    request->strict |= shell->strict;
    request->no_cache |= shell->no_cache;
    request->read.threads = (unsigned)min_size(request->read.threads, shell->read.threads);
    request->read.nsys = request->read.nsys ? request->read.nsys : shell->read.nsys;
    VEC_EACH(path, &shell->origins)
        vec_push(&request->origins, *path);
}

static int load_more(void *context) {
    struct job *job = context;
    struct session *session = job->session;
    const word_list *paths = &job->request.captures;
    struct error error;
    inherit_reading_options(&job->request, session->request);
    if (!engine_open(&session->engine, &job->request, *paths, &error) ||
        !engine_load(&session->engine, &job->request, PARTS_USUAL, &error))
        return report_error(&error);
    VEC_EACH(path, paths)
        vec_push(&session->captures, arena_string(&session->arena, *path));
    return EXIT_DONE;
}

static void release_profile(void *context) {
    engine_free(&((struct job *)context)->session->engine);
    malloc_trim(0);
}

static int load(struct session *session, const word_list *words) {
    struct job job = {session};
    struct error error;
    bool is_valid =
        parse_own(&job.request, words, &error) &&
        (job.request.captures.count > 0 || error_usage(&error, "usage: load CAPTURE...")) &&
        check_shell_captures(&job.request, &error);
    int status =
        is_valid ? change_in_worker(load_more, release_profile, &job) : report_error(&error);
    if (status == EXIT_DONE && isatty(STDIN_FILENO))
        describe_profile(&session->engine.profile);
    request_free(&job.request);
    return status;
}

const struct shell_command shell_commands[] = {
    {"focus", "PATTERN... [FILTERS]",
     "from now on, only these kernels; filters such as --step 3 are kept too", set_filter},
    {"ignore", "PATTERN...", "leave these kernels out too", set_filter},
    {"region", "PATTERN...", "only work launched in these regions", set_filter},
    {"reset", "", "clear all filters", reset},
    {"load", "CAPTURE...", "add a layer or a rank", load},
    {"quit", "", "leave; so do exit and Ctrl-D", quit},
    {0},
};

static int answer_verb(void *context) {
    struct job *job = context;
    struct session *session = job->session;
    struct request *request = &job->request;
    // The rest of a script is not the command's to read.
    if (!isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (request->origins.count > 0) // they are joined while loading
        engine_free(&session->engine);
    inherit_reading_options(request, session->request);
    if (request->verb->flags & VERB_FILTERS)
        filter_inherit(&request->filter, &session->filter);
    if (!request->verb->run)
        request->captures = session->captures;
    if (session->channel >= 0)
        close(session->channel); // so that Python sees at once if the shell dies
    return (session->channel < 0 ? run_at_prompt : run_request)(&session->engine, request);
}

// What a worker derives ends with it, so what later commands can share is derived first.
static int answer_in_worker(struct job *job) {
    if (job->request.verb->flags & VERB_DAG && job->session->engine.is_loaded)
        engine_derive(&job->session->engine, job->request.read.threads);
    return run_in_worker(answer_verb, job);
}

static bool check_verb(const struct session *session, const struct verb *verb,
                       struct error *error) {
    if (equals(verb->name, "shell"))
        return error_usage(error, "this is the shell already; `load` adds a capture");
    if (is_confined() && !verb_only_reads(verb))
        return error_usage(error, "%s does more than read captures", verb->name);
    return verb->run || session->captures.count > 0 ||
           error_set(error, "nothing is loaded yet: load CAPTURE...");
}

int run_verb(struct session *session, const word_list *words) {
    struct job job = {session};
    const struct request *request = &job.request;
    struct error error;
    int status = EXIT_DONE;
    bool is_parsed = request_parse(&job.request, words->items, words->count, true, &error);
    if (is_parsed && request->wants_version)
        puts("gpuscope " GPUSCOPE_VERSION);
    else if (is_parsed && request->wants_help && request->verb)
        print_help(stdout, request->verb);
    else if (is_parsed && request->wants_help)
        print_shell_help();
    else if (is_parsed && check_verb(session, request->verb, &error))
        status = answer_in_worker(&job);
    else
        status = report_error(&error);
    request_free(&job.request);
    return status;
}

static const struct shell_command *find_command(const char *name) {
    for (const struct shell_command *command = shell_commands; command->name; command++)
        if (equals(command->name, equals(name, "exit") ? "quit" : name))
            return command;
    return NULL;
}

static int run_words(struct session *session, const word_list *words) {
    const struct shell_command *command = find_command(words->items[0]);
    const char *second = words->count > 1 ? words->items[1] : "";
    if (command ? equals(second, "--help") || equals(second, "-h")
                : equals(words->items[0], "help") && find_command(second)) {
        print_shell_help();
        return EXIT_DONE;
    }
    return command ? command->run(session, words) : run_verb(session, words);
}

int run_line(struct session *session, const char *line) {
    SCOPED(arena_free) struct arena arena = {0};
    word_list words = {0};
    struct error error;
    int status = split_words(line, &arena, &words, &error) ? EXIT_DONE : report_error(&error);
    // Habit, or a pasted line, may put the program's name first.
    size_t first = words.count > 1 && equals(words.items[0], "gpuscope");
    if (status == EXIT_DONE && words.count > 0)
        status = run_words(session, &(word_list){words.items + first, words.count - first});
    vec_free(&words);
    fflush(stdout);
    return status;
}
