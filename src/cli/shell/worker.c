#include "cli/shell/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "render/terminal.h"
#include "table/result.h"

static struct sigaction ending_action; // what Ctrl-C does to a command
static volatile sig_atomic_t current_worker;

// A terminal signals the worker itself; `kill` reaches only the shell.
static void pass_on(int signal_number, siginfo_t *info, void *unused) {
    (void)unused;
    if (current_worker && info->si_code != SI_KERNEL)
        kill(current_worker, signal_number);
}

void survive_interrupts(void) {
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGINT, NULL, &ending_action) == 0 && ending_action.sa_handler != SIG_IGN)
        sigaction(SIGINT, &action, NULL);
}

static void hold_interrupts(int how) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(how, &interrupt, NULL);
}

static pid_t start_worker(void) {
    pid_t shell = getpid();
    fflush(NULL);
    hold_interrupts(SIG_BLOCK);
    pid_t worker = fork();
    if (worker == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != shell)
            _exit(EXIT_COULD_NOT);
        sigaction(SIGINT, &ending_action, NULL);
    } else if (worker < 0) {
        struct error error;
        error_system(&error, "cannot start the command");
        report_error(&error);
    }
    current_worker = worker > 0 ? worker : 0;
    hold_interrupts(SIG_UNBLOCK);
    return worker;
}

// Not exit(), which would move the shared standard input back to what this copy has consumed.
static _Noreturn void end_worker(int status) {
    fflush(stdout);
    _exit(status);
}

static int wait_for(pid_t worker) {
    int status = 0;
    while (waitpid(worker, &status, 0) < 0 && errno == EINTR)
        continue;
    current_worker = 0;
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    OWNED char *message = format_string("the command ended: %s", strsignal(WTERMSIG(status)));
    if (WTERMSIG(status) == SIGINT && isatty(STDERR_FILENO))
        fputs(wants_colour(STDERR_FILENO) ? "\033[0m\n" : "\n", stderr);
    print_message(NULL, WTERMSIG(status) == SIGINT ? "cancelled" : message);
    return 128 + WTERMSIG(status);
}

int run_in_worker(int (*task)(void *context), void *context) {
    pid_t worker = start_worker();
    if (worker == 0)
        end_worker(task(context));
    return worker < 0 ? EXIT_COULD_NOT : wait_for(worker);
}

int change_in_worker(int (*task)(void *context), void (*release)(void *context), void *context) {
    int news[2];
    char success = 1;
    if (pipe2(news, O_CLOEXEC) != 0)
        return EXIT_COULD_NOT;
    pid_t worker = start_worker();
    if (worker == 0) {
        int status = task(context);
        if (status != 0)
            end_worker(status);
        survive_interrupts();
        if (write(news[1], &success, 1) != 1)
            end_worker(EXIT_COULD_NOT);
    }
    close(news[1]);
    ssize_t count = 0;
    while (worker > 0 && (count = read(news[0], &success, 1)) < 0 && errno == EINTR)
        continue;
    close(news[0]);
    if (worker <= 0)
        return worker == 0 ? EXIT_DONE : EXIT_COULD_NOT;
    if (count != 1)
        return wait_for(worker);
    release(context);
    _exit(wait_for(worker));
}
