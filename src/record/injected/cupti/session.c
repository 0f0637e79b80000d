// From the driver's call to the program's exit. A thread of our own has CUPTI hand back its buffers
// ten times a second, since a kill or _exit gives no warning, and does all that could block.
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/injected/cupti/recorder.h"

EXPORTED int InitializeInjection(void);

enum { BUFFER_BYTES = 1 << 20, MOST_BUFFERS = 256, MOST_SPARES = 4 };
enum { TICK_MS = 100, PATIENCE_AT_EXIT_MS = 10000 };
enum state { WAITING, RECORDING, DRAINING, OVER };

static struct {
    _Atomic pid_t owner; // the child of a fork must leave CUPTI alone, or it hangs
    enum state state;
    uint32_t thread;
    sem_t has_started, may_go_on, is_exiting, has_finished;
    bool driver_call_is_traced;
    bool is_stalled; // the last flush brought back none of the buffers that were out
    // These change in a turn.
    _Atomic uint64_t lent, returned;
    void *spares[MOST_SPARES];
    size_t spare_count;
    bool is_settled;
} session;

static __thread bool was_lent_a_buffer;

static void note_buffers_out(void) {
    process_record()->buffers_out = session.is_settled ? 0 : session.lent - session.returned;
}

// Buffers come from malloc, since a profiler that takes CUPTI over may get one and free it.
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    int saved = errno;
    *buffer = NULL;
    log_take_turn();
    if (session.owner == getpid() && session.lent - session.returned < MOST_BUFFERS)
        *buffer =
            session.spare_count ? session.spares[--session.spare_count] : malloc(BUFFER_BYTES);
    if (*buffer) {
        session.lent++;
        note_buffers_out();
    }
    log_end_turn();
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    was_lent_a_buffer = true;
    errno = saved;
}

static void count_dropped(size_t known) {
    size_t dropped = 0;
    cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    log_take_turn();
    process_record()->dropped += dropped + known;
    log_end_turn();
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    (void)context, (void)stream;
    if (!buffer || size != BUFFER_BYTES || session.owner != getpid())
        return;
    count_dropped(!activities_log(buffer, used));
    log_take_turn();
    session.returned++;
    note_buffers_out();
    if (session.spare_count < MOST_SPARES)
        session.spares[session.spare_count++] = buffer;
    else
        free(buffer);
    log_end_turn();
}

static void ignore_callback(void *data, int domain, uint32_t id, const void *details) {
    (void)data, (void)domain, (void)id, (void)details;
}

// This only tells whether another profiler is there. Staying subscribed would fail the program's
// own profiler, should it start one.
static int try_to_subscribe(void) {
    void *subscriber;
    int result = cupti.Subscribe(&subscriber, ignore_callback, NULL);
    if (result == 0)
        cupti.Unsubscribe(subscriber);
    return result;
}

static void finish_at_exit(void);

static bool attach(void) {
    uint32_t version = 0;
    if (!library_load(&version))
        return false;
    log_take_turn();
    process_record()->cupti_version = version;
    log_end_turn();
    int result = try_to_subscribe();
    if (result != 0)
        return stand_down_for(result, "cuptiSubscribe");
    if ((result = cupti.SetThreadIdType(SYSTEM_THREAD_IDS)) != 0)
        return stand_down_for(result, "cuptiSetThreadIdType");
    if ((result = cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer)) != 0)
        return stand_down_for(result, "cuptiActivityRegisterCallbacks");
    bool is_on = activities_enable(version, session.thread);
    atexit(finish_at_exit); // again, so that it runs before CUPTI's own handlers
    return is_on;
}

static bool give_way(void) {
    return stand_down("the program started a profiler of its own, which took CUPTI over");
}

static bool flush(uint32_t flags) {
    uint64_t returned = session.returned;
    bool any_is_out = session.lent != returned;
    int result = cupti.ActivityFlushAll(flags);
    if (result == 0 && activities_ask_for_devices())
        result = cupti.ActivityFlushAll(flags);
    session.is_stalled = any_is_out && session.returned == returned;
    count_dropped(0);
    return result == 0 || stand_down_for(result, "cuptiActivityFlushAll");
}

// CUPTI does not say when another profiler replaces our callbacks. A buffer that is out then never
// comes back. With none out, a call that is known to be traced must ask us for one.
static bool still_holds_cupti(void) {
    uint64_t lent = session.lent;
    was_lent_a_buffer = false;
    if (lent == 0 || lent != session.returned || !library_call_driver())
        return true;
    session.driver_call_is_traced |= was_lent_a_buffer;
    return session.lent == lent && session.driver_call_is_traced ? give_way() : flush(0);
}

static enum state take_a_turn(enum state state) {
    enum window_state window = log_window(log_time());
    switch (state) {
    case WAITING:
        return window == WINDOW_AHEAD              ? WAITING
               : window == WINDOW_OPEN && attach() ? RECORDING
                                                   : OVER;
    case RECORDING:
        if (!flush(0) || !still_holds_cupti())
            return OVER;
        if (window != WINDOW_OVER)
            return RECORDING;
        activities_disable();
        return DRAINING;
    case DRAINING:
        return session.lent != session.returned && flush(0) ? DRAINING : OVER;
    default:
        return OVER;
    }
}

// Kernels that still run get no end. What other threads do from here on is not waited for.
static bool finish(void) {
    uint64_t lent = session.lent;
    // A flush would call into the other profiler, which may be gone by now.
    if (session.is_stalled && try_to_subscribe() == RESULT_HAS_A_SUBSCRIBER)
        return give_way();
    if (!flush(FORCED_FLUSH))
        return false;
    if (session.returned < lent)
        return give_way();
    return session.state == DRAINING || still_holds_cupti();
}

static void settle(void) {
    log_take_turn();
    session.is_settled = true;
    note_buffers_out();
    log_end_turn();
}

static bool wait_for(sem_t *semaphore, int64_t milliseconds) {
    int64_t end = log_time() + milliseconds * 1000000;
    const struct timespec deadline = {end / 1000000000, end % 1000000000};
    while (sem_timedwait(semaphore, &deadline) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static void *watch_over(void *nothing) {
    // No thread-local variable yet: CUDA may be starting under the loader's lock, which that takes.
    session.thread = (uint32_t)syscall(SYS_gettid);
    sem_post(&session.has_started);
    sem_wait(&session.may_go_on);
    while (session.state != OVER && !wait_for(&session.is_exiting, TICK_MS))
        session.state = take_a_turn(session.state);
    if ((session.state == RECORDING || session.state == DRAINING) && finish())
        settle();
    sem_post(&session.has_finished);
    return nothing;
}

// With a limit, since exit may have been called from a signal handler that interrupted CUPTI.
static void finish_at_exit(void) {
    static atomic_bool has_run;
    if (session.owner != getpid() || atomic_exchange(&has_run, true))
        return;
    sem_post(&session.is_exiting);
    wait_for(&session.has_finished, PATIENCE_AT_EXIT_MS);
}

static bool start_thread(void) {
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask); // signals are for the program's threads
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, watch_over, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (failure)
        return stand_down("it could not start a thread");
    pthread_detach(thread);
    while (sem_wait(&session.has_started) != 0 && errno == EINTR)
        continue;
    return true;
}

// Until the window opens, CUPTI is not even loaded.
int InitializeInjection(void) {
    int saved = errno;
    pid_t nobody = 0;
    if (process_configure() && atomic_compare_exchange_strong(&session.owner, &nobody, getpid())) {
        sem_t *all[] = {&session.has_started, &session.may_go_on, &session.is_exiting,
                        &session.has_finished};
        for (size_t i = 0; i < COUNT_OF(all); i++)
            sem_init(all[i], 0, 0);
        if (start_thread()) {
            atexit(finish_at_exit); // or a window could open while the program exits
            session.state = take_a_turn(WAITING);
            sem_post(&session.may_go_on);
        }
    }
    errno = saved;
    return 1;
}
