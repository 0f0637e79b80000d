#include "record/window.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "record/window_bounds.h"

static struct window_bounds *shared;
static int64_t duration_ns;

static void open_or_close(int number) {
    (void)number;
    int64_t now = clock_ns(CLOCK_REALTIME);
    if (shared->opens != WINDOW_NEVER) {
        shared->closes = min_i64(shared->closes, now);
        return;
    }
    shared->closes = duration_ns == UNKNOWN ? WINDOW_NEVER : now + duration_ns;
    shared->opens = now;
}

char *window_path(const struct recording *recording) {
    return format_string("%s/.window", recording->folder);
}

bool window_wait_for_signal(const struct recording *recording, struct error *error) {
    if (!recording->signal)
        return true;
    OWNED char *path = window_path(recording);
    const struct window_bounds closed = {WINDOW_NEVER, WINDOW_NEVER};
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    void *mapping = file >= 0 && write_all(file, &closed, sizeof closed)
                        ? mmap(NULL, sizeof closed, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                        : MAP_FAILED;
    bool done = mapping != MAP_FAILED || error_system(error, "cannot create %s", path);
    if (file >= 0)
        close(file);
    if (done) {
        shared = mapping;
        duration_ns = recording->duration_ns;
        sigaction(recording->signal,
                  &(struct sigaction){.sa_handler = open_or_close, .sa_flags = SA_RESTART}, NULL);
    }
    return done;
}

bool window_finish(const struct recording *recording) {
    OWNED char *path = window_path(recording);
    unlink(path);
    return shared && shared->opens != WINDOW_NEVER;
}
