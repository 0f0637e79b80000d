#include "monitor/watch.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/number.h"
#include "live/threads.h"
#include "monitor/backends.h"
#include "monitor/panel.h"
#include "monitor/summary.h"
#include "record/child.h"
#include "render/terminal.h"

// Where samples go as they come.
struct outlets {
    struct telemetry_writer log;
    struct panel panel;
    struct server *server;
};

static void pass_on(void *context, const struct gpuscope_sample *const *samples, size_t count) {
    struct outlets *outlets = context;
    if (outlets->log.path)
        telemetry_writer_add(&outlets->log, samples, count);
    if (outlets->server)
        server_update(outlets->server, samples, count);
    panel_add(&outlets->panel, samples, count);
}

static void close_outlets(struct outlets *outlets) {
    panel_close(&outlets->panel);
    server_stop(outlets->server);
    telemetry_writer_abandon(&outlets->log);
}

static bool open_outlets(struct outlets *outlets, const struct watch_plan *plan,
                         struct gpuscope *scope, struct error *error) {
    if (plan->log_path &&
        !telemetry_writer_open(&outlets->log, plan->log_path, plan->log_syntax, scope, error))
        return false;
    if (plan->address &&
        !(outlets->server = server_start(plan->address, plan->has_dcgm_names, scope, error)))
        return false;
    bool streams_to_stdout = plan->log_path && equals(plan->log_path, "-");
    if (!(streams_to_stdout && isatty(STDOUT_FILENO)))
        panel_open(&outlets->panel, scope);
    if (streams_to_stdout) // the log has it to itself
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return true;
}

// Those that end the watch. One that is ignored, as under nohup, stays so.
static sigset_t ending_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, endings[i]);
    }
    return set;
}

static void await_end(const struct watch_plan *plan, const struct outlets *outlets) {
    // They stay blocked, so that a second Ctrl-C cannot cost the summary.
    sigset_t endings = ending_signals();
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    int64_t end =
        plan->duration_ns == UNKNOWN ? INT64_MAX : add_capped(steady_now(), plan->duration_ns);
    for (int64_t left; !outlets->log.failure && (left = end - steady_now()) > 0;) {
        const struct timespec most = as_timespec(min_i64(left, NS_PER_S));
        if (sigtimedwait(&endings, NULL, &most) > 0)
            return;
    }
}

static bool start_command(const struct watch_plan *plan, struct child *child, struct error *error) {
    int own_stdout = plan->keeps_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
    if (own_stdout >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool started = child_start(child, plan->command, NULL, error);
    if (own_stdout >= 0) {
        dup2(own_stdout, STDOUT_FILENO);
        close(own_stdout);
    }
    return started;
}

static void follow_command(const struct watch_plan *plan, struct gpuscope *scope,
                           struct child *child, struct result *result) {
    bool has_ended = child_wait(child, plan->duration_ns);
    gpuscope_stop(scope);
    // What it left running on purpose, such as a server, is none of a watcher's business.
    if (has_ended && !child->interruption)
        child_let_go(child);
    else
        child_finish(child);
    result->exit_status = has_ended ? child->status : EXIT_DONE;
    if (!has_ended)
        result_note(result, "The command was stopped when the --duration of %s was over.",
                    show_duration(plan->duration_ns).text);
    else if (child->signal)
        result_note(result, "The command was ended by signal %d (%s).", child->signal,
                    strsignal(child->signal));
    else if (child->status)
        result_note(result, "The command failed with exit status %d.", child->status);
    if (has_ended && child->stopped)
        result_note(result, "%zu %s that the command left behind had to be stopped.",
                    child->stopped, plural((int64_t)child->stopped, "process", "processes"));
}

static void explain_sampling(const struct watch_plan *plan, const struct gpuscope_summary *figures,
                             struct result *result) {
    int64_t missed = figures->missed_samples;
    if (figures->samples + figures->stalled_samples + figures->lost_samples == 0 &&
        figures->duration_ns < add_capped(plan->interval_ns, plan->interval_ns))
        result_note(result,
                    "The run was too short to sample: the first sample is due after %s. Run it "
                    "for longer, or lower --interval.",
                    show_duration(plan->interval_ns).text);
    if (missed)
        result_warn(result, "missed_samples", missed,
                    "%s %s never taken, because sampling fell behind; raise --interval",
                    show_count(missed).text, plural(missed, "sample was", "samples were"));
}

static void summarize(const struct watch_plan *plan, struct gpuscope *scope,
                      struct result *result) {
    size_t count = gpuscope_device_count(scope);
    OWNED struct gpu_summary *gpus = NEW(struct gpu_summary, count);
    SCOPED(text_free) struct text command = {0};
    for (size_t i = 0; i < count; i++) {
        const struct gpuscope_device *device = gpuscope_get_device(scope, i);
        gpus[i] = (struct gpu_summary){device->id, device->name};
        gpuscope_summarize(scope, i, &gpus[i].figures, sizeof gpus[i].figures);
    }
    for (const char *const *word = plan->command; word && *word; word++) {
        text_add(&command, command.length ? " " : "");
        text_add_shell_word(&command, *word);
    }
    enum { LONGEST_QUOTED = 80 };
    add_gpu_summaries(gpus, count, command.length <= LONGEST_QUOTED ? command.bytes : NULL, result);
    add_backends_table(scope, result);
    if (count > 0)
        explain_sampling(plan, &gpus[0].figures, result);
}

// False if the command could not be run.
static bool watch(const struct watch_plan *plan, struct gpuscope *scope,
                  const struct outlets *outlets, struct result *result, struct error *error) {
    if (!plan->command) {
        await_end(plan, outlets);
        return true;
    }
    struct child child = {0};
    if (!start_command(plan, &child, error)) {
        result->exit_status = child.status;
        return false;
    }
    follow_command(plan, scope, &child, result);
    return true;
}

bool watch_gpus(const struct watch_plan *plan, struct result *result, struct error *error) {
    SCOPED(close_gpus) struct gpuscope *scope = open_gpus(error);
    if (!scope)
        return false;
    // A job is not held up for want of a GPU to watch.
    if (gpuscope_device_count(scope) == 0 && !plan->command)
        return explain_no_gpu(scope, error);
    if (gpuscope_device_count(scope) == 0)
        print_message("warning", "no GPU was found, so the command runs unwatched");
    SCOPED(close_outlets) struct outlets outlets = {0};
    if (!open_outlets(&outlets, plan, scope, error))
        return false;
    const struct gpuscope_recording_options options = {.size = sizeof options,
                                                       .interval_ns = plan->interval_ns,
                                                       .capacity = 1,
                                                       .on_samples = pass_on,
                                                       .context = &outlets,
                                                       .leave_profiler = true};
    int status = gpuscope_start(scope, &options);
    if (status != GPUSCOPE_OK)
        return error_set(error, "cannot start sampling: %s", gpuscope_status_text(status));
    bool has_run = watch(plan, scope, &outlets, result, error);
    gpuscope_stop(scope);
    panel_close(&outlets.panel);
    if (!has_run) { // with a shell's status for it, and no summary
        report_error(error);
        return true;
    }
    summarize(plan, scope, result);
    if (plan->log_path && !telemetry_writer_finish(&outlets.log, error)) {
        result_warn(result, "log_not_written", 1, "%s", error->message);
        result->exit_status = result->exit_status ? result->exit_status : EXIT_COULD_NOT;
    }
    return true;
}
