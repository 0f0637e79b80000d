// From the options to the commands.
#include <ctype.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/vendor_tools.h"
#include "cli/record/session.h"
#include "record/counters.h"
#include "record/raw_folder.h"
#include "render/terminal.h"

enum { USUAL_COUNTER_KERNELS = 5, MOST_COUNTER_KERNELS = 100 };
#define LONGEST_WINDOW_NS (INT64_C(30) * 24 * 3600 * 1000000000)

static bool read_counters(struct record_session *session, struct error *error) {
    const char *given = request_option(session->request, "--counters");
    int64_t count = given ? USUAL_COUNTER_KERNELS : 0;
    if (given && *given && !request_count(session->request, "--counters", &count, error))
        return false;
    if (given && (count < 1 || count > MOST_COUNTER_KERNELS))
        return error_usage(error, "--counters takes from 1 to %d kernels", MOST_COUNTER_KERNELS);
    session->counter_kernels = (size_t)count;
    session->recording.wants_counters = count > 0;
    session->recording.locks_clocks = request_option(session->request, "--lock-clocks");
    return given || !session->recording.locks_clocks ||
           error_usage(error, "--lock-clocks is for the run that --counters makes");
}

static bool read_steps(const char *given, struct recording *recording, struct error *error) {
    const char *dash = strchr(given, '-');
    OWNED char *first = format_string("%.*s", (int)strcspn(given, "-"), given);
    return (parse_integer(first, &recording->first_step) &&
            parse_integer(dash ? dash + 1 : first, &recording->last_step) &&
            recording->first_step >= 1 && recording->first_step <= recording->last_step) ||
           error_usage(error, "--steps takes a first and a last step, from 1, such as 10-15");
}

static bool read_size(const char *given, int64_t *bytes, struct error *error) {
    static const char units[] = "KMGT";
    int64_t thousandths = 0;
    const char *unit = parse_scaled(given, given + strlen(given), 3, &thousandths);
    const char *power = unit && *unit ? strchr(units, toupper((unsigned char)*unit)) : NULL;
    if (!power || thousandths <= 0 || thousandths > 100000000 ||
        !(!unit[1] || strcasecmp(unit + 1, "B") == 0 || strcasecmp(unit + 1, "iB") == 0))
        return error_usage(error, "--max-size takes a size, such as 500M or 8G");
    *bytes = (int64_t)ceil(ldexp((double)thousandths / 1000, 10 * (int)(power - units + 1)));
    return true;
}

static bool read_window(const struct request *request, struct recording *recording,
                        struct error *error) {
    static const int signals[] = {0, SIGUSR1, SIGUSR2};
    const char *steps = request_option(request, "--steps");
    const char *size = request_option(request, "--max-size");
    recording->signal = signals[request_choice(request, "--signal", -1) + 1];
    if (!request_duration(request, "--delay", &recording->delay_ns, error) ||
        !request_duration(request, "--duration", &recording->duration_ns, error) ||
        (steps && !read_steps(steps, recording, error)) ||
        (size && !read_size(size, &recording->limit_bytes, error)))
        return false;
    if (recording->duration_ns == 0)
        return error_usage(error, "--duration must be more than 0");
    if (max_i64(recording->delay_ns, recording->duration_ns) > LONGEST_WINDOW_NS)
        return error_usage(error, "--delay and --duration can be 30 days at most");
    if ((recording->delay_ns > 0) + !!recording->signal + !!steps > 1)
        return error_usage(error, "only one of --delay, --signal and --steps can open the window");
    return !steps || recording->duration_ns == UNKNOWN ||
           error_usage(error, "--steps closes the window too, so it takes no --duration");
}

static bool read_options(struct record_session *session, struct error *error) {
    const struct request *request = session->request;
    struct recording *recording = &session->recording;
    if (request->command.count == 0 || request->captures.count > 0)
        return error_usage(error, "the program goes after --, as in `gpuscope record -- python "
                                  "train.py`");
    const char *output = request_option(request, "--output");
    const char *names = request_option(request, "--with");
    session->output = output ? output : "run.gpuscope";
    session->replaces = request_option(request, "--force");
    *recording = (struct recording){.duration_ns = UNKNOWN,
                                    .wants_stacks = request_option(request, "--stacks"),
                                    .wants_memory = request_option(request, "--memory"),
                                    .is_cuda_source = ends_with(request->command.items[0], ".cu"),
                                    .nsys = request->read.nsys};
    if (!read_window(request, recording, error) || !read_counters(session, error) ||
        (names && !name_collectors(names, &session->collectors, error)))
        return false;
    if (!*path_name(session->output) || equals(session->output, "-") ||
        path_is_folder(session->output))
        return error_usage(error, "--output must name a file, such as run.gpuscope");
    return true;
}

static bool plan_compiler(struct record_session *session, struct error *error) {
    struct launch *launch = &session->compiler;
    const char *source = session->program.items[0], *name = path_name(source);
    OWNED char *nvcc = find_nvcc();
    if (access(source, R_OK) != 0)
        return error_system(error, "cannot read %s", source);
    if (!nvcc)
        return error_set(error,
                         "%s needs nvcc, which was not found; install the CUDA toolkit, or "
                         "put it on PATH",
                         source);
    session->program.items[0] = arena_format(&launch->arena, "%s/%.*s.out", session->folder,
                                             (int)(strlen(name) - strlen(".cu")), name);
    launch_add(launch, "%s", nvcc);
    launch_add_words(launch, "-O3", "-lineinfo", "-arch=native", "-o", session->program.items[0]);
    launch_add(launch, "%s%s", *source == '-' ? "./" : "", source);
    return true;
}

static bool check_collectors(struct record_session *session, struct error *error) {
    SCOPED(launch_free) struct launch trial = {0};
    return check_options(&session->collectors, &session->recording, error) &&
           (!session->counter_kernels ||
            prepare_counters(&session->recording, NULL, session->counter_kernels, &trial, error));
}

static void settle_collectors(struct record_session *session) {
    struct collector_list *list = &session->collectors;
    SCOPED(text_free) struct text obstacle = {0};
    if (list->count == 0) {
        choose_collectors(&session->recording, list, &obstacle);
        if (obstacle.length)
            result_warn(session->result, "collector_skipped", 1, "%s, so %s records instead",
                        text_string(&obstacle), list->items[0]->name);
    } else if (list->items[0] == &nsys_collector &&
               !nsys_collector.suits(&session->recording, &obstacle) && obstacle.length) {
        text_add(&obstacle, "; it runs all the same, as --with says");
        print_message(NULL, text_string(&obstacle));
    }
}

bool session_plan(struct record_session *session, struct error *error) {
    struct recording *recording = &session->recording;
    if (!read_options(session, error) ||
        !(session->folder = raw_folder_path(session->output, error)))
        return false;
    for (size_t i = 0; i <= session->request->command.count; i++)
        vec_push(&session->program, session->request->command.items[i]);
    recording->program = session->program.items;
    recording->folder = session->folder;
    if (recording->is_cuda_source && !plan_compiler(session, error))
        return false;
    int status = gpuscope_open(NULL, &session->gpus);
    if (status != GPUSCOPE_OK)
        return error_set(error, "cannot look for GPUs: %s", gpuscope_status_text(status));
    recording->gpus = session->gpus;
    settle_collectors(session);
    return check_collectors(session, error) &&
           prepare_collectors(&session->collectors, recording, &session->timeline, error);
}

static void describe(const struct record_session *session, struct table *table, const char *phase,
                     const struct launch *launch) {
    SCOPED(text_free) struct text line = {0};
    if (launch->words.count == 0)
        return;
    launch_describe(launch, &line);
    if (session->request->format == FORMAT_TEXT) { // as a script, since a table would be cut
        printf("# %s\n%s\n", phase, text_string(&line));
        table->layout = LAYOUT_HIDDEN;
    }
    table_text(table, phase);
    table_text(table, text_string(&line));
}

bool session_describe(struct record_session *session, struct error *error) {
    static const struct column columns[] = {{"phase", COLUMN_TEXT},
                                            {"command", COLUMN_TEXT, NEVER_CUT}};
    SCOPED(launch_free) struct launch folders = {0};
    SCOPED(launch_free) struct launch counters = {0};
    launch_add_words(&folders, "mkdir", "-p");
    for (size_t i = 0; i < session->collectors.count; i++)
        launch_add(&folders, "%s/%s", session->folder, session->collectors.items[i]->name);
    if (session->counter_kernels) {
        launch_add(&folders, "%s/ncu", session->folder);
        if (!prepare_counters(&session->recording, NULL, session->counter_kernels, &counters,
                              error))
            return false;
    }
    struct table *table = result_table(session->result, "commands", NULL, columns);
    describe(session, table, "prepare", &folders);
    describe(session, table, "compile", &session->compiler);
    describe(session, table, "record", &session->timeline);
    describe(session, table, "counters", &counters);
    return true;
}

void session_free(struct record_session *session) {
    launch_free(&session->compiler);
    launch_free(&session->timeline);
    vec_free(&session->program);
    free(session->folder);
    gpuscope_close(session->gpus);
    profile_free(&session->profile);
}
