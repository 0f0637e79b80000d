#include "record/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/child.h"

#define LINK_VARIABLE "GPUSCOPE_RELAY"

// The descriptors that the relay inherits: our three streams, and its end of the link.
enum { LINK = 3, HANDED_COUNT, FIRST_HANDED = 100, POLL_MS = 100, SLOW_POLL_MS = 1000 };

// Sent when the program starts, and again when it has ended.
struct report {
    pid_t relay;
    bool has_ended;
    int status, signal, interruption;
    size_t stopped;
};

static bool is_readable(int link, int timeout_ms) {
    return poll(&(struct pollfd){link, POLLIN}, 1, timeout_ms) > 0;
}

static bool take_handed(int *handed) {
    const char *list = getenv(LINK_VARIABLE);
    for (int i = 0; list && i < HANDED_COUNT; i++)
        handed[i] = (int)strtol(list, (char **)&list, 10);
    if (!list || fcntl(handed[LINK], F_SETFD, FD_CLOEXEC) != 0)
        return false;
    unsetenv(LINK_VARIABLE);
    for (int stream = 0; stream < LINK; stream++) {
        if (dup2(handed[stream], stream) < 0)
            close(stream); // ours was closed
        close(handed[stream]);
    }
    return true;
}

int relay_program(const char *const *argv) {
    int handed[HANDED_COUNT];
    int link = take_handed(handed) ? handed[LINK] : -1;
    if (link >= 0)
        prctl(PR_SET_PDEATHSIG, 0);
    prctl(PR_SET_NAME, "record-relay"); // or `pkill gpuscope` would find it too
    struct child child;
    struct error error;
    if (!child_start(&child, argv, NULL, &error))
        fprintf(stderr, "gpuscope: %s\n", error.message);
    struct report report = {getpid()};
    send(link, &report, sizeof report, MSG_NOSIGNAL);
    // Nothing is sent to us, so the link is readable only once the recorder is gone.
    while (!child_wait(&child, POLL_MS * INT64_C(1000000)) && !is_readable(link, 0))
        continue;
    child_finish(&child);
    report = (struct report){report.relay,       true,         child.status, child.signal,
                             child.interruption, child.stopped};
    send(link, &report, sizeof report, MSG_NOSIGNAL);
    return child.status;
}

static bool is_alive(const struct child *tool, pid_t relay) {
    int_list pids = {0};
    child_processes(tool, &pids);
    bool found = false;
    VEC_EACH(pid, &pids)
        found |= *pid == relay;
    vec_free(&pids);
    return found;
}

// Where the relay is our own child, signals reach it without help.
static struct report wait_for(struct child *relay, int link) {
    struct report report = {relay->pid};
    child_wait(relay, UNKNOWN);
    while (is_readable(link, 0) && recv(link, &report, sizeof report, 0) > 0)
        continue;
    if (!report.has_ended)
        report = (struct report){report.relay, true, relay->status, relay->signal};
    return report;
}

static struct report follow(struct child *tool, int link) {
    struct report report = {0};
    for (bool is_over = false; !report.has_ended;) {
        int patience = is_over ? 0 : tool->has_ended ? SLOW_POLL_MS : POLL_MS;
        if (is_readable(link, patience) && recv(link, &report, sizeof report, 0) > 0)
            child_send_signals_to(report.relay);
        else if (is_over)
            break;
        else // one more look follows, for a report that was sent meanwhile
            is_over = child_wait(tool, 0) && !(report.relay && is_alive(tool, report.relay));
    }
    child_send_signals_to(0);
    child_wait(tool, UNKNOWN);
    return report;
}

static bool start(struct child *child, const char *const *argv, const char *const *environment,
                  const char *log_path, struct error *error) {
    if (log_path) {
        int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        bool done = log >= 0 ? child_start_apart(child, argv, environment, log, error)
                             : error_system(error, "cannot create %s", log_path);
        close(log);
        return done;
    }
    struct launch relay = {0};
    launch_add_words(&relay, "/proc/self/exe", RELAY_OPTION);
    launch_add_all(&relay, argv);
    vec_push(&relay.words, NULL);
    bool done = child_start(child, relay.words.items, environment, error);
    launch_free(&relay);
    return done;
}

bool run_through_relay(const char *const *argv, const char *const *environment,
                       const char *log_path, struct outcome *outcome, struct error *error) {
    int handed[HANDED_COUNT], ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(error, "cannot run %s", argv[0]);
    for (int i = 0; i < HANDED_COUNT; i++)
        handed[i] = fcntl(i == LINK ? ends[1] : i, F_DUPFD, FIRST_HANDED);
    OWNED char *list =
        format_string(LINK_VARIABLE "=%d %d %d %d", handed[0], handed[1], handed[2], handed[LINK]);
    word_list variables = {0};
    for (; *environment; environment++)
        vec_push(&variables, *environment);
    vec_push(&variables, list);
    vec_push(&variables, NULL);

    struct child tool = {0};
    bool done = start(&tool, argv, variables.items, log_path, error);
    for (int i = 0; i < HANDED_COUNT; i++)
        close(handed[i]);
    if (done) {
        struct report report = log_path ? follow(&tool, ends[0]) : wait_for(&tool, ends[0]);
        child_finish(&tool);
        if (report.relay && !report.has_ended) // the relay was killed, and the program with it
            report = (struct report){report.relay, true, 128 + SIGKILL, SIGKILL};
        *outcome = (struct outcome){report.relay != 0, report.status, report.signal,
                                    tool.interruption ?: report.interruption, report.stopped};
    }
    close(ends[0]);
    close(ends[1]);
    vec_free(&variables);
    return done;
}
