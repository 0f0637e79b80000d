#include "cli/shell/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "cli/shell/confinement.h"
#include "engine/memory_cap.h"
#include "render/terminal.h"

static bool read_exactly(int descriptor, void *bytes, size_t length) {
    for (char *next = bytes; length > 0;) {
        ssize_t count = read(descriptor, next, length);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        next += max_i64(count, 0);
        length -= (size_t)max_i64(count, 0);
    }
    return true;
}

static bool receive_words(int channel, struct arena *arena, word_list *words) {
    uint32_t length;
    if (!read_exactly(channel, &length, sizeof length))
        return false;
    char *bytes = arena_allocate(arena, (size_t)length + 1);
    if (!read_exactly(channel, bytes, length))
        return false;
    for (const char *word = bytes; word < bytes + length; word += strlen(word) + 1)
        vec_push(words, word);
    return true;
}

// If Python is killed, a long load or a query that never ends must not outlive it.
static void *end_with_channel(void *channel) {
    struct pollfd watched = {*(int *)channel, POLLRDHUP};
    while (poll(&watched, 1, -1) < 0)
        continue;
    kill(getpid(), SIGTERM);
    return NULL;
}

static bool watch_channel(int channel) {
    static int watched;
    watched = channel;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t watcher;
    errno = pthread_create(&watcher, NULL, end_with_channel, &watched) ?: pthread_detach(watcher);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errno == 0;
}

// Python may ignore them, as in the background, but it sends them to us.
static void heed_signal(int signal_number) {
    struct sigaction inherited;
    if (sigaction(signal_number, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN)
        signal(signal_number, SIG_DFL);
}

bool open_channel(struct session *session, struct error *error) {
    int64_t number;
    if (!parse_integer(getenv("GPUSCOPE_CHANNEL") ?: "", &number))
        return true;
    unsetenv("GPUSCOPE_CHANNEL");
    session->channel = (int)number;
    heed_signal(SIGINT);
    heed_signal(SIGTERM);
    if (fcntl(session->channel, F_SETFD, FD_CLOEXEC) != 0 ||
        !receive_words(session->channel, &session->arena, &session->roots) ||
        !watch_channel(session->channel))
        return error_system(error, "cannot use GPUSCOPE_CHANNEL");
    session->most_job_bytes = usable_memory() / 8;
    watch_memory_cap(); // while its files can be read
    return session->roots.count == 0 || confine(session->roots, error);
}

static int follow_message(struct session *session, const word_list *words) {
    struct error error;
    if (chdir(words->items[0]) == 0)
        return run_verb(session, &(word_list){words->items + 1, words->count - 1});
    error_system(&error, "cannot work in %s", words->items[0]);
    return report_error(&error);
}

void follow_channel(struct session *session) {
    bool is_open = true;
    for (uint8_t status = EXIT_DONE; is_open && write_all(session->channel, &status, 1);) {
        SCOPED(arena_free) struct arena arena = {0};
        word_list words = {0};
        is_open = receive_words(session->channel, &arena, &words) && words.count > 1;
        status = is_open ? (uint8_t)follow_message(session, &words) : status;
        vec_free(&words);
        fflush(stdout);
    }
}
