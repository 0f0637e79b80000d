#include "engine/memory_cap.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

enum { TEXT_BYTES = 4096, FILLED_PER_MICROSECOND = 4000 };

static int64_t most_bytes;

// Takes no lock, since the shell forks while the watcher runs.
static const char *read_text(const char *path, char text[TEXT_BYTES]) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, TEXT_BYTES - 1);
    if (descriptor >= 0)
        close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

// The least cap of a group and those around it. `group` is cut short on the way.
static int64_t least_cap(const char *controller, char *group, const char *file) {
    int64_t least = INT64_MAX;
    for (char *end = group + strlen(group), text[TEXT_BYTES]; end; end = strrchr(group, '/')) {
        *end = '\0';
        OWNED char *path = format_string("%s/fs/cgroup%s%s/%s", getenv("GPUSCOPE_SYSFS") ?: "/sys",
                                         controller, group, file);
        int64_t cap = strtoll(read_text(path, text), NULL, 10);
        least = cap > 0 ? min_i64(least, cap) : least;
    }
    return least;
}

static int64_t find_cap(void) {
    OWNED char *path = format_string("%s/self/cgroup", getenv("GPUSCOPE_PROCFS") ?: "/proc");
    char groups[TEXT_BYTES], *rest = groups;
    read_text(path, groups);
    int64_t cap = INT64_MAX;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *first_version = strstr(line, ":memory:");
        if (first_version)
            cap = min_i64(cap, least_cap("/memory", first_version + strlen(":memory:"),
                                         "memory.limit_in_bytes"));
        else if (starts_with(line, "0::"))
            cap = min_i64(cap, least_cap("", line + strlen("0::"), "memory.max"));
    }
    return cap;
}

// Pages of files do not count, since the kernel can drop them.
static int64_t bytes_held(void) {
    char text[TEXT_BYTES], *next = strchrnul(read_text("/proc/self/statm", text), ' ');
    int64_t resident = strtoll(next, &next, 10), of_files = strtoll(next, NULL, 10);
    return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

static void *watch(void *unused) {
    (void)unused;
    for (int64_t room; (room = most_bytes - bytes_held()) > 0;)
        usleep((useconds_t)min_i64(1000 + room / FILLED_PER_MICROSECOND, 900000));
    out_of_memory();
}

static void start_watching(void) {
    int64_t cap = find_cap();
    if (cap > INT64_MAX / 2) // the first version's way to say that there is none
        return;
    most_bytes = cap - cap / 16; // the rest is for the kernel's share, and the time between looks
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch, NULL) == 0)
        pthread_detach(watcher);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void watch_memory_cap(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
}

int64_t usable_memory(void) {
    return min_i64(find_cap(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}
