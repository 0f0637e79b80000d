// With a terminal, the program shares our process group, so that reading from the terminal, Ctrl-C
// and Ctrl-Z need no help. Without one it gets its own, so that a signal to our group reaches it
// once and not twice. Either way we adopt its orphans, which is how none can get away.
#include "record/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "base/number.h"
#include "base/text.h"

#define MILLISECOND INT64_C(1000000)
#define TIME_TO_FOLLOW (1000 * MILLISECOND) // for helpers that end once the program has
#define TIME_TO_OBEY (5000 * MILLISECOND)

static const int relayed[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD};

static struct {
    _Atomic pid_t target; // 0 once its id may have been given to another process
    _Atomic pid_t deputy; // gets the signals instead, unless it is 0
    _Atomic int interruption;
    bool has_own_group;
    int log; // for a child that runs apart, else -1
    int wake[2];
    struct sigaction earlier[COUNT_OF(relayed)];
} relay;

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    int saved = errno;
    pid_t deputy = relay.deputy, target = deputy ? deputy : relay.target;
    if (number == SIGCHLD) {
        (void)!write(relay.wake[1], "", 1);
    } else if (number == SIGUSR1 || number == SIGUSR2) {
        if (target)
            kill(target, number);
    } else {
        relay.interruption = number;
        bool was_typed = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
        if (target && (relay.has_own_group || !was_typed))
            kill(relay.has_own_group && !deputy ? -target : target, number);
    }
    errno = saved;
}

static void take_signals(void) {
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP};
    for (size_t i = 0; i < COUNT_OF(relayed); i++) {
        sigaction(relayed[i], NULL, &relay.earlier[i]);
        void (*earlier)(int) = relay.earlier[i].sa_handler;
        bool is_ours = earlier != SIG_DFL && (relayed[i] == SIGUSR1 || relayed[i] == SIGUSR2);
        if ((earlier != SIG_IGN && !is_ours) || relayed[i] == SIGCHLD)
            sigaction(relayed[i], &action, NULL);
    }
}

static void give_signals_back(void) {
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaction(relayed[i], &relay.earlier[i], NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    close(relay.wake[0]);
    close(relay.wake[1]);
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static void sleep_until_a_child_ends(int64_t most_ns) {
    struct pollfd wake = {relay.wake[0], POLLIN};
    const struct timespec most = {most_ns / (1000 * MILLISECOND), most_ns % (1000 * MILLISECOND)};
    char bytes[256];
    if (ppoll(&wake, 1, &most, NULL) > 0)
        (void)!read(relay.wake[0], bytes, sizeof bytes);
}

// The parent of a living process, or 0.
static uint32_t parent_of(int64_t pid) {
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%lld/stat", (long long)pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, line, sizeof line - 1);
    close(file);
    line[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(line, ')'); // "12 (any name) S 7 ..."
    if (!name_end || strlen(name_end) < 5 || name_end[2] == 'Z')
        return 0;
    return (uint32_t)strtoul(name_end + 4, NULL, 10);
}

static bool is_listed(const int_list *pids, int64_t pid) {
    VEC_EACH(listed, pids)
        if (*listed == pid)
            return true;
    return false;
}

void child_processes(const struct child *child, int_list *pids) {
    SCOPED(map_free) struct map parents = {0};
    int_list all = {0};
    DIR *folder = opendir("/proc");
    int64_t number;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (parse_integer(entry->d_name, &number)) {
            *map_at(&parents, (uint64_t)number) = parent_of(number);
            vec_push(&all, number);
        }
    if (folder)
        closedir(folder);
    uint32_t self = (uint32_t)getpid();
    VEC_EACH(pid, &all) {
        uint32_t top = (uint32_t)*pid, parent = map_get(&parents, top);
        for (size_t steps = 0; parent != self && parent != MAP_ABSENT && steps < all.count; steps++)
            parent = map_get(&parents, top = parent);
        if (parent == self && !is_listed(&child->others, top))
            vec_push(pids, *pid);
    }
    vec_free(&all);
}

static bool has_children(void) {
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Returns whether we have any child left.
static bool collect_the_ended(struct child *child) {
    int raw;
    pid_t pid;
    while ((pid = waitpid(-1, &raw, WNOHANG)) > 0)
        if (pid == child->pid && !child->has_ended) {
            relay.target = 0;
            child->has_ended = true;
            child->signal = WIFSIGNALED(raw) ? WTERMSIG(raw) : 0;
            child->status = child->signal ? 128 + child->signal : WEXITSTATUS(raw);
        }
    child->interruption = relay.interruption;
    return pid == 0;
}

static void merge_environment(const char *const *extra, word_list *merged) {
    for (char **item = environ; *item; item++) {
        const char *const *added = extra;
        while (added && *added && strncmp(*added, *item, strcspn(*added, "=") + 1) != 0)
            added++;
        if (!added || !*added)
            vec_push(merged, *item);
    }
    for (; extra && *extra; extra++)
        vec_push(merged, *extra);
    vec_push(merged, NULL);
}

static bool has_terminal(void) {
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && close(terminal) == 0;
}

static _Noreturn void become(const char *const *argv, const char *const *environment,
                             const sigset_t *mask, int report) {
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        signal(relayed[i], relay.earlier[i].sa_handler == SIG_IGN ? SIG_IGN : SIG_DFL);
    if (relay.log >= 0) {
        setsid();
        dup2(relay.log, STDOUT_FILENO);
        dup2(relay.log, STDERR_FILENO);
        close(STDIN_FILENO);
        open("/dev/null", O_RDONLY);
    } else if (relay.has_own_group) {
        setpgid(0, 0);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL); // the one signal that we cannot pass on
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvpe(argv[0], (char *const *)argv, (char *const *)environment);
    int failure = errno;
    (void)!write(report, &failure, sizeof failure);
    _exit(127);
}

// Returns an errno, or 0 once the program runs.
static int spawn(struct child *child, const char *const *argv, const char *const *environment) {
    int report[2], failure = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    if (pipe2(relay.wake, O_CLOEXEC | O_NONBLOCK) != 0) {
        failure = errno;
    } else {
        sigset_t all, mask;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &mask);
        take_signals();
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        child->pid = fork();
        if (child->pid == 0)
            become(argv, environment, &mask, report[1]);
        failure = child->pid < 0 ? errno : 0;
        close(report[1]);
        report[1] = -1;
        (void)!read(report[0], &failure, sizeof failure);
        if (failure && child->pid > 0)
            waitpid(child->pid, NULL, 0);
        if (failure)
            give_signals_back();
        relay.target = child->pid = failure ? 0 : child->pid;
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
    close(report[0]);
    if (report[1] >= 0)
        close(report[1]);
    return failure;
}

bool child_start(struct child *child, const char *const *argv, const char *const *environment,
                 struct error *error) {
    return child_start_apart(child, argv, environment, -1, error);
}

void child_send_signals_to(pid_t deputy) {
    relay.deputy = deputy;
}

bool child_start_apart(struct child *child, const char *const *argv, const char *const *environment,
                       int log, struct error *error) {
    *child = (struct child){0};
    int_list others = {0}; // a shell's process substitutions, for one
    if (has_children())
        child_processes(child, &others);
    word_list merged = {0};
    merge_environment(environment, &merged);
    relay.interruption = 0;
    relay.log = log;
    relay.has_own_group = log >= 0 || !has_terminal();
    fflush(NULL);
    int failure = spawn(child, argv, merged.items);
    vec_free(&merged);
    if (!failure) {
        child->others = others;
        return true;
    }
    vec_free(&others);
    child->has_ended = true;
    child->status = failure == ENOENT ? 127 : 126;
    errno = failure;
    return error_system(error, "cannot run %s", argv[0]);
}

bool child_wait(struct child *child, int64_t timeout_ns) {
    int64_t deadline = timeout_ns == UNKNOWN ? INT64_MAX : add_capped(now_ns(), timeout_ns);
    while (!child->has_ended) {
        collect_the_ended(child);
        int64_t left = deadline - now_ns();
        if (child->has_ended || left <= 0)
            break;
        // The limit covers a caller that has SIGCHLD blocked.
        sleep_until_a_child_ends(min_i64(left, 1000 * MILLISECOND));
    }
    return child->has_ended;
}

// Sends `number`, unless it is 0, and waits for all to be gone. Returns how many there were.
static size_t end_all(struct child *child, int number, int64_t patience_ns) {
    int64_t deadline = now_ns() + patience_ns;
    int_list pids = {0};
    size_t found = 0;
    for (bool is_first = true; collect_the_ended(child) && now_ns() < deadline; is_first = false) {
        pids.count = 0;
        child_processes(child, &pids);
        if (pids.count == 0 && !child->has_ended) // there is no /proc
            vec_push(&pids, child->pid);
        if (pids.count == 0)
            break;
        found = is_first ? pids.count : found;
        if (number && (is_first || number == SIGKILL))
            VEC_EACH(pid, &pids)
                kill((pid_t)*pid, number);
        sleep_until_a_child_ends(20 * MILLISECOND);
    }
    vec_free(&pids);
    return found;
}

void child_finish(struct child *child) {
    if (child->pid == 0)
        return;
    if (child->has_ended)
        end_all(child, 0, TIME_TO_FOLLOW);
    child->stopped = end_all(child, SIGTERM, TIME_TO_OBEY);
    end_all(child, SIGKILL, TIME_TO_OBEY);
    child_let_go(child);
}

void child_let_go(struct child *child) {
    collect_the_ended(child);
    relay.deputy = relay.target = child->pid = 0;
    give_signals_back();
    vec_free(&child->others);
}
