#include "record/injected/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "record/window_bounds.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { GROWTH_BYTES = 256 << 10, USUAL_LIMIT_BYTES = 1 << 30, REMEMBERED_NAMES = 4096 };

static struct {
    const struct log_kind *kind;
    char folder[PATH_MAX - 64];
    size_t limit_bytes;
    int64_t base_time;
    struct window_bounds fixed_window;
    const struct window_bounds *window;
} settings;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct log_file {
    char path[PATH_MAX];
    struct log_header *header; // the start of a mapping of `limit_bytes`
    size_t backed_bytes;
    bool is_full;
    uint64_t names[REMEMBERED_NAMES]; // a newcomer takes the place of one with the same hash
} file;

void log_take_turn(void) {
    pthread_mutex_lock(&lock);
}

void log_end_turn(void) {
    pthread_mutex_unlock(&lock);
}

static void leave_the_parents_log(void) {
    if (file.header)
        munmap(file.header, settings.limit_bytes);
    memset(&file, 0, sizeof file);
    settings.kind->start_afresh();
    log_end_turn();
}

int64_t log_setting(const char *name, int64_t fallback) {
    const char *text = getenv(name);
    long long value = text && *text ? strtoll(text, NULL, 10) : -1;
    return value >= 0 && value < WINDOW_NEVER ? value : fallback;
}

int64_t log_time(void) {
    return clock_ns(settings.kind->clock);
}

static void find_window(int64_t now) {
    const char *path = getenv("GPUSCOPE_RECORD_WINDOW");
    int64_t opens = path ? WINDOW_NEVER
                         : log_setting("GPUSCOPE_RECORD_START_NS", now) +
                               log_setting("GPUSCOPE_RECORD_DELAY_NS", 0);
    settings.fixed_window = (struct window_bounds){
        opens, opens + log_setting("GPUSCOPE_RECORD_DURATION_NS", WINDOW_NEVER)};
    settings.window = &settings.fixed_window;
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    void *mapping = mmap(NULL, sizeof *settings.window, PROT_READ, MAP_SHARED, descriptor, 0);
    if (mapping != MAP_FAILED)
        settings.window = mapping;
    close(descriptor);
}

bool log_configure(const struct log_kind *kind) {
    const char *folder = getenv(kind->variable);
    if (!folder || !*folder || strlen(folder) >= sizeof settings.folder)
        return false;
    settings.kind = kind;
    memcpy(settings.folder, folder, strlen(folder) + 1);
    settings.limit_bytes = (size_t)log_setting("GPUSCOPE_RECORD_LIMIT_BYTES", USUAL_LIMIT_BYTES);
    struct rlimit most; // writing past it would kill the program
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < settings.limit_bytes)
        settings.limit_bytes = most.rlim_cur;
    int64_t now = clock_ns(CLOCK_REALTIME);
    settings.base_time = kind->clock == CLOCK_REALTIME ? 0 : now - log_time();
    find_window(now);
    return pthread_atfork(log_take_turn, log_end_turn, leave_the_parents_log) == 0;
}

enum window_state log_window(int64_t time) {
    time += settings.base_time;
    return time < settings.window->opens    ? WINDOW_AHEAD
           : time < settings.window->closes ? WINDOW_OPEN
                                            : WINDOW_OVER;
}

// Blocks are reserved first, since a store to a mapping on a full disk is a fatal signal.
static bool back_more(int descriptor) {
    size_t room = settings.limit_bytes - file.backed_bytes;
    size_t more = room < GROWTH_BYTES ? room : GROWTH_BYTES;
    if (more == 0 || posix_fallocate(descriptor, (off_t)file.backed_bytes, (off_t)more) != 0)
        return false;
    char *fresh = (char *)file.header + file.backed_bytes;
    madvise(fresh, more, MADV_POPULATE_WRITE);
    if (file.backed_bytes > 2 * GROWTH_BYTES) // keeps the program's resident size flat
        madvise(fresh - 2 * GROWTH_BYTES, GROWTH_BYTES, MADV_DONTNEED);
    file.backed_bytes += more;
    return true;
}

// No descriptor stays open, since programs close those that they do not know.
static bool grow(void) {
    int descriptor = open(file.path, O_RDWR | O_CLOEXEC);
    bool done = descriptor >= 0 && back_more(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return done;
}

// A process id comes again after an exec, and on other hosts that share the folder.
static int create_file(void) {
    for (int attempt = 0;; attempt++) {
        snprintf(file.path, sizeof file.path, "%s/%s-%d-%d.log", settings.folder,
                 settings.kind->name, getpid(), attempt);
        int descriptor = open(file.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static bool create(void) {
    int descriptor = create_file();
    if (descriptor < 0)
        return false;
    void *mapping =
        mmap(NULL, settings.limit_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    file.header = mapping == MAP_FAILED ? NULL : mapping;
    if (file.header && (settings.limit_bytes < sizeof *file.header || !back_more(descriptor))) {
        munmap(mapping, settings.limit_bytes);
        file.header = NULL;
    }
    close(descriptor);
    if (!file.header)
        return false;
    *file.header = (struct log_header){.version = LOG_VERSION,
                                       .pid = (uint32_t)getpid(),
                                       .used_bytes = sizeof *file.header,
                                       .base_time = settings.base_time};
    snprintf(file.header->program, sizeof file.header->program, "%s",
             program_invocation_short_name);
    memcpy(file.header->magic, settings.kind->magic, sizeof file.header->magic);
    return true;
}

static bool make_room(size_t size) {
    if (file.is_full)
        return false;
    if (file.header && file.header->used_bytes + size <= file.backed_bytes)
        return true;
    int saved = errno;
    file.is_full = !file.header && !create();
    while (!file.is_full && file.header->used_bytes + size > file.backed_bytes)
        file.is_full = !grow();
    errno = saved;
    return !file.is_full;
}

void *log_append(int type, struct log_record *record, size_t size, const char *text) {
    size_t length = text ? strnlen(text, LOG_LONGEST_RECORD - size - 1) : 0;
    size_t whole = text ? (size + length + 8) & ~(size_t)7 : size;
    if (!make_room(whole)) {
        if (file.header)
            file.header->dropped++;
        return NULL;
    }
    *record = (struct log_record){(uint16_t)type, (uint16_t)whole};
    char *place = (char *)file.header + file.header->used_bytes;
    memcpy(place, record, size);
    if (text)
        memcpy(place + size, text, length); // the file's zeros end it
    __atomic_store_n(&file.header->used_bytes, file.header->used_bytes + whole, __ATOMIC_RELEASE);
    return place;
}

uint64_t log_name(const char *text) {
    if (!text || file.is_full) // only the record that would use it counts as dropped
        return 0;
    struct log_name name = {.key = hash_bytes(text, strlen(text))};
    uint64_t *slot = &file.names[name.key % REMEMBERED_NAMES];
    if (*slot != name.key && !log_append(LOG_NAME, &name.record, sizeof name, text) && file.header)
        file.header->dropped--;
    return *slot = name.key;
}
