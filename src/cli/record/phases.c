// Compiling, recording, saving and measuring counters, each of which keeps the work of the last.
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "analysis/kernel/kernel.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/record/session.h"
#include "live/threads.h"
#include "record/counters.h"
#include "record/raw_folder.h"
#include "record/telemetry.h"
#include "record/tool_log.h"
#include "record/window.h"
#include "render/terminal.h"
#include "store/saved.h"

// With a shell's statuses, and before anything is replaced.
static bool can_run(struct record_session *session) {
    const char *program = session->request->command.items[0];
    OWNED char *found = strchr(program, '/') ? copy_string(program) : find_program(program, NULL);
    errno = found && path_is_folder(found) ? EISDIR : ENOENT;
    if (session->recording.is_cuda_source || (found && errno != EISDIR && access(found, X_OK) == 0))
        return true;
    struct error error;
    session->result->exit_status = errno == ENOENT ? 127 : 126;
    error_system(&error, "cannot run %s", program);
    print_message(NULL, error.message);
    return false;
}

static bool create_folders(struct record_session *session, struct error *error) {
    if (path_exists(session->output) && !session->replaces)
        return error_set(error,
                         "%s exists already; choose another --output, or replace it with "
                         "--force",
                         session->output);
    bool done = raw_folder_create(session->folder, session->replaces, error);
    for (size_t i = 0; done && i < session->collectors.count; i++)
        done = raw_folder_add(session->folder, session->collectors.items[i]->name, error);
    return done && raw_folder_add(session->folder, "telemetry", error);
}

static bool compile(struct record_session *session, struct error *error) {
    struct outcome outcome = {0};
    if (session->compiler.words.count > 0 && !launch_run(&session->compiler, &outcome, error))
        return false;
    return outcome.status == 0 || error_set(error, "compiling %s failed: nvcc ended with status %d",
                                            session->request->command.items[0], outcome.status);
}

static void announce(const struct record_session *session) {
    int signal = session->recording.signal;
    if (!(signal || isatty(STDERR_FILENO)) || request_option(session->request, "--quiet"))
        return;
    SCOPED(text_free) struct text message = {0};
    for (size_t i = 0; i < session->collectors.count; i++)
        text_format(&message, "%s %s", i ? " and" : "recording with",
                    session->collectors.items[i]->name);
    if (signal)
        text_format(&message, "; `kill -USR%d %d` opens the window, and then closes it",
                    signal == SIGUSR1 ? 1 : 2, getpid());
    if (session->recording.duration_ns != UNKNOWN)
        text_add(&message, "; the program runs on after --duration, until it ends or Ctrl-C");
    print_message(NULL, text_string(&message));
}

static void report_ending(struct record_session *session, const char *phase,
                          const struct outcome *outcome) {
    struct result *result = session->result;
    if (outcome->interruption)
        result_warn(result, "interrupted", 1, "%s was interrupted (%s)", phase,
                    strsignal(outcome->interruption));
    else if (outcome->signal)
        result_warn(result, "program_failed", 1,
                    "during %s, the program was ended by signal %d (%s)", phase, outcome->signal,
                    strsignal(outcome->signal));
    else if (outcome->status != 0)
        result_warn(result, "program_failed", 1, "during %s, the program exited with status %d",
                    phase, outcome->status);
    if (outcome->stopped)
        result_warn(result, "processes_stopped", (int64_t)outcome->stopped,
                    "the program left %zu %s running, which gpuscope ended", outcome->stopped,
                    plural((int64_t)outcome->stopped, "process", "processes"));
}

static bool explain_no_start(const struct record_session *session, struct error *error) {
    SCOPED(text_free) struct text output = {0};
    read_tool_log(session->timeline.relay_log, &output);
    return error_set(error,
                     "%s failed before it started the program: %.400s; all that it said is "
                     "in %s",
                     session->collectors.items[0]->name, tool_complaint(&output),
                     session->timeline.relay_log);
}

static bool record_timeline(struct record_session *session, struct outcome *outcome,
                            struct error *error) {
    if (!window_wait_for_signal(&session->recording, error))
        return false;
    int64_t start_ns = wall_now();
    launch_set(&session->timeline, "GPUSCOPE_RECORD_START_NS=%lld", (long long)start_ns);
    OWNED char *log = format_string("%s/telemetry/gpus.csv", session->folder);
    struct side_telemetry telemetry = {0};
    struct error trouble;
    if (gpuscope_device_count(session->gpus) > 0 &&
        !side_telemetry_start(&telemetry, session->gpus, &session->recording, log, start_ns,
                              &trouble))
        session_fail(session, "telemetry_failed", "telemetry", trouble.message);
    announce(session);
    bool done = launch_run(&session->timeline, outcome, error);
    session->was_signalled = window_finish(&session->recording);
    if (!side_telemetry_finish(&telemetry, &trouble))
        session_fail(session, "telemetry_failed", "telemetry", trouble.message);
    if (done && !outcome->has_run)
        return explain_no_start(session, error);
    if (done)
        report_ending(session, "the recording", outcome);
    return done;
}

static bool save(struct record_session *session) {
    struct error error;
    bool done = path_exists(session->output) && !session->replaces
                    ? error_set(&error, "%s has appeared meanwhile", session->output)
                    : save_profile(&session->profile, session->output, &error);
    if (!done)
        session_fail(session, "save_failed", "saving", error.message);
    return session->replaces = done; // from now on the file is ours
}

static bool prepare_hottest(struct record_session *session, struct launch *launch,
                            struct error *error) {
    SCOPED(selection_free) struct selection selection = {0};
    if (!selection_make(&selection, &session->profile, NULL, error))
        return false;
    hot_kernel_list hottest = {0};
    find_hottest_kernels(&selection, session->counter_kernels, &hottest);
    size_t count = hottest.count;
    OWNED struct counter_target *targets = NEW(struct counter_target, count);
    for (size_t i = 0; i < count; i++)
        targets[i] = (struct counter_target){hottest.items[i].name, hottest.items[i].launch};
    vec_free(&hottest);
    session->counter_kernels = count;
    return count ? prepare_counters(&session->recording, targets, count, launch, error)
                 : error_set(error, "the timeline has no kernel to measure, so the program did "
                                    "not run again");
}

static bool measure_counters(struct record_session *session, struct error *error) {
    SCOPED(launch_free) struct launch launch = {0};
    struct outcome outcome;
    if (!prepare_hottest(session, &launch, error) ||
        !raw_folder_add(session->folder, "ncu", error) || !launch_run(&launch, &outcome, error))
        return false;
    OWNED char *report = find_counter_report(&session->recording, error);
    if (report || outcome.interruption) { // else the status is ncu's, and not the program's
        report_ending(session, "the run under ncu", &outcome);
        session->result->exit_status = outcome.status;
    }
    if (!report || !session_load(session, report, &session->profile, error))
        return false;
    if (session->profile.measured.count >= most_replays(session->counter_kernels))
        result_warn(session->result, "recording_cut_short", 1,
                    "ncu: it stopped at %u launches, so later kernels may have no counters",
                    session->profile.measured.count);
    return true;
}

static void finish_recording(struct record_session *session, const struct outcome *outcome,
                             off_t input_position) {
    bool had_profile = session->replaces && path_exists(session->output);
    session->result->exit_status = outcome->status;
    session_gather(session);
    bool is_saved = session->profile.sources.count > 0 && save(session);
    if (session->counter_kernels && (outcome->status != 0 || outcome->interruption)) {
        result_note(session->result, "The program did not end well, so it did not run again for "
                                     "--counters.");
    } else if (session->counter_kernels) {
        struct error error;
        if (input_position >= 0)
            lseek(STDIN_FILENO, input_position, SEEK_SET);
        if (measure_counters(session, &error))
            save(session);
        else
            session_fail(session, "counters_failed", "measuring counters", error.message);
    }
    session->is_saved = is_saved;
    if (!is_saved && had_profile && path_exists(session->output))
        session_fail(session, "save_failed", "replacing the profile",
                     "no new one was saved, so it still holds the earlier recording");
    if (session->has_failed && session->result->exit_status == 0)
        session->result->exit_status = EXIT_COULD_NOT;
}

bool session_run(struct record_session *session, struct error *error) {
    if (!can_run(session))
        return true;
    if (!create_folders(session, error))
        return false;
    struct outcome outcome;
    off_t input_position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    bool done = compile(session, error) && record_timeline(session, &outcome, error);
    if (done)
        finish_recording(session, &outcome, input_position);
    session->has_raw_files = raw_folder_tidy(session->folder);
    return done;
}
