// Runs a user's program as if nothing stood between it and its caller: it gets our input, output,
// terminal and signals. One runs at a time, and the main thread starts it.
//
//     if (!child_start(&child, argv, NULL, error)) ...
//     while (!child_wait(&child, interval_ns))
//         sample();
//     child_finish(&child);
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct child {
    pid_t pid;
    bool has_ended;
    // Its exit status, or 128 plus the signal that ended it. If it could not be started, 127 (not
    // found) or 126, as in a shell.
    int status;
    int signal;       // the one that ended it, or 0
    int interruption; // SIGINT, SIGTERM, SIGHUP or SIGQUIT if one came meanwhile, or 0
    size_t stopped;   // processes that child_finish had to end
    int_list others;  // children that we had before it, which are none of its doing
};

// `argv` ends with NULL. `environment`, which may be NULL, holds NAME=VALUE items up to a NULL,
// which add to ours or replace it. Until child_finish, signals go to the program and do not end us,
// but for a SIGUSR1 or SIGUSR2 that we have a handler for.
bool child_start(struct child *child, const char *const *argv, const char *const *environment,
                 struct error *error);
// The same for a tool: in a session of its own, with no input, and with its output going to `log`.
bool child_start_apart(struct child *child, const char *const *argv, const char *const *environment,
                       int log, struct error *error);
// Has signals go to another process instead of the child, until it is called with 0.
void child_send_signals_to(pid_t deputy);
// Whether it has ended, waiting at most `timeout_ns` for that; UNKNOWN waits for ever.
bool child_wait(struct child *child, int64_t timeout_ns);
// Adds the living processes that it consists of: itself, its descendants and their orphans.
void child_processes(const struct child *child, int_list *pids);
// Ends whatever is still there, by SIGTERM and after some seconds by SIGKILL, and takes the signals
// back. Harmless a second time, after a failed start, and on a zeroed struct.
void child_finish(struct child *child);
// Instead of child_finish, once it has ended: takes the signals back, and leaves running whatever
// it started.
void child_let_go(struct child *child);
