// While calls are quick, one worker makes them all, which costs two wake-ups a round. The reader
// looks in now and then, and calls more workers to whatever is waiting behind a slow call. A probe
// never runs twice at once, so a dead driver holds one thread per probe and no more.
#include "live/sampler.h"

#include <stdlib.h>

#define LOOK_IN_EVERY (5 * NS_PER_MS)
#define SLOW_CALL (10 * NS_PER_MS)
#define STALE_AFTER (2 * NS_PER_S) // from the start of a call whose findings came late

// A bit for each probe, in the order in which they run.
enum {
    GATE = 1,
    PROCESSES = 2,
    UPKEEP = 4,
    SELDOM = 8,
    FIRST_READING = 16,
    PROBE_BITS = MOST_PROBES + 4
};

struct watch {
    const struct live_device *device;
    uint32_t readings;       // all that a sample takes
    uint32_t waiting;        // to be run in this round
    uint32_t awaited;        // waiting, or begun in this round and not yet back
    uint32_t running;        // begun in any round
    const void *worker;      // the one that is going through `waiting`, or NULL
    int64_t call_start;      // of that worker's call
    int64_t findings_expire; // those that came after their round
    struct findings found;
    int64_t seldom_due;
    struct gpuscope_sample seldom_found;
};

struct sampler {
    pthread_mutex_t turn; // one round at a time
    pthread_mutex_t lock; // for all that follows
    pthread_cond_t has_work, is_done;
    int64_t timeout_ns, upkeep_period_ns;
    enum occasion occasion; // of this round
    pthread_t *workers;
    size_t worker_count, idle_count;
    bool is_closing;
    size_t count;
    struct watch watches[];
};

static live_probe *probe_for(const struct live_device *device, uint32_t bit) {
    return bit == GATE        ? device->gate
           : bit == PROCESSES ? device->processes
           : bit == UPKEEP    ? device->upkeep
           : bit == SELDOM    ? device->seldom
                              : device->probes[__builtin_ctz(bit / FIRST_READING)];
}

static bool needs_worker(const struct watch *watch) {
    return watch->waiting && !watch->worker;
}

static bool is_any_awaited(const struct sampler *sampler) {
    for (size_t i = 0; i < sampler->count; i++)
        if (sampler->watches[i].awaited)
            return true;
    return false;
}

static void drop_waiting(struct watch *watch) {
    watch->awaited &= ~watch->waiting;
    watch->waiting = 0;
}

// Lets go of the lock for the call.
static void run_next_probe(struct sampler *sampler, struct watch *watch) {
    uint32_t bit = watch->waiting & -watch->waiting;
    int64_t start = watch->call_start = steady_now();
    struct findings found = {blank_sample(),
                             .is_between_samples = sampler->occasion == BETWEEN_TICKS};
    watch->waiting &= ~bit;
    watch->running |= bit;
    pthread_mutex_unlock(&sampler->lock);
    probe_for(watch->device, bit)(watch->device->state, &found);
    pthread_mutex_lock(&sampler->lock);

    bool is_late = !(watch->awaited & bit);
    watch->running &= ~bit;
    watch->awaited &= ~bit;
    if (bit == PROCESSES && is_late) {
        free(found.processes.items);
    } else if (bit == PROCESSES) {
        watch->found.processes = found.processes;
    } else if (!is_late || steady_now() < start + STALE_AFTER) {
        sample_merge(&watch->found.sample, &found.sample);
        watch->findings_expire = start + STALE_AFTER;
    }
    if (bit == SELDOM) {
        watch->seldom_found = found.sample;
        watch->seldom_due = start + watch->device->seldom_period_ns;
    }
    if (bit == GATE && found.sample.state != GPUSCOPE_STATE_OK)
        drop_waiting(watch);
}

static void *work(void *argument) {
    struct sampler *sampler = argument;
    const void *self = &argument;
    HOLD(&sampler->lock);
    while (!sampler->is_closing) {
        struct watch *watch = sampler->watches, *end = watch + sampler->count;
        while (watch < end && !needs_worker(watch))
            watch++;
        if (watch == end) {
            if (!is_any_awaited(sampler))
                pthread_cond_signal(&sampler->is_done);
            pthread_cond_wait(&sampler->has_work, &sampler->lock);
            continue;
        }
        sampler->idle_count--;
        watch->worker = self;
        while (watch->worker == self && watch->waiting)
            run_next_probe(sampler, watch);
        if (watch->worker == self)
            watch->worker = NULL;
        sampler->idle_count++;
    }
    return NULL;
}

static void call_workers(struct sampler *sampler, size_t wanted) {
    while (sampler->idle_count < wanted && sampler->worker_count < sampler->count * PROBE_BITS &&
           thread_start(&sampler->workers[sampler->worker_count], work, sampler)) {
        sampler->worker_count++;
        sampler->idle_count++;
    }
    for (size_t i = 0; i < wanted; i++)
        pthread_cond_signal(&sampler->has_work);
}

// Returns whether any probe has yet to begin.
static bool help_the_waiting(struct sampler *sampler, int64_t now) {
    size_t wanted = 0;
    bool is_any_waiting = false;
    for (size_t i = 0; i < sampler->count; i++) {
        struct watch *watch = &sampler->watches[i];
        if (watch->running & GATE)
            continue;
        if (now - watch->call_start >= SLOW_CALL)
            watch->worker = NULL;
        wanted += needs_worker(watch);
        is_any_waiting |= watch->waiting != 0;
    }
    // At most as many again as are at work, or a moment without the CPU would cost a thread per
    // GPU.
    call_workers(sampler, min_size(wanted, sampler->worker_count - sampler->idle_count + 1));
    return is_any_waiting;
}

static void ask(struct watch *watch, uint32_t probes) {
    watch->waiting = watch->awaited = watch->running & probes & GATE ? 0 : probes & ~watch->running;
    watch->worker = NULL;
}

static void run_round(struct sampler *sampler, int64_t hurry_ns) {
    int64_t start = steady_now(), now = start;
    call_workers(sampler, is_any_awaited(sampler));
    while (sampler->worker_count > 0 && is_any_awaited(sampler)) {
        condition_wait_until(&sampler->is_done, &sampler->lock, now + LOOK_IN_EVERY);
        now = steady_now();
        bool is_any_waiting = help_the_waiting(sampler, now);
        if (now - start >= (is_any_waiting ? sampler->timeout_ns : hurry_ns))
            break;
    }
}

// Returns the probes that the sample needs.
static uint32_t begin_sample(struct watch *watch, enum occasion occasion, int64_t now) {
    if (now >= watch->findings_expire)
        watch->found.sample = blank_sample();
    bool repeats = occasion == ON_TICK && now < watch->seldom_due;
    if (!repeats)
        watch->seldom_found = blank_sample();
    return watch->readings & ~(repeats ? SELDOM : 0U);
}

static struct gpuscope_sample finish_sample(struct watch *watch) {
    struct gpuscope_sample sample = watch->found.sample;
    if ((watch->running | watch->waiting) & watch->readings && sample.state == GPUSCOPE_STATE_OK)
        sample.state = GPUSCOPE_STATE_STALLED;
    // Only beside new readings, so that a GPU that has gone silent does not seem to answer.
    if (watch->readings & SELDOM &&
        (sample.state == GPUSCOPE_STATE_OK || sample_has_reading(&sample)))
        sample_merge(&sample, &watch->seldom_found);
    drop_impossible_readings(&sample);
    watch->found.sample = blank_sample();
    watch->waiting = watch->awaited = 0;
    return sample;
}

bool sampler_read(struct sampler *sampler, enum occasion occasion, int64_t hurry_ns,
                  struct gpuscope_sample *samples, size_t count) {
    pthread_mutex_lock(&sampler->turn);
    HOLD(&sampler->lock);
    int64_t time = wall_now(), now = steady_now();
    sampler->occasion = occasion;
    for (struct watch *watch = sampler->watches; watch < sampler->watches + count; watch++)
        ask(watch, begin_sample(watch, occasion, now));
    run_round(sampler, min_i64(hurry_ns, sampler->timeout_ns));
    for (size_t i = 0; i < count; i++) {
        samples[i] = finish_sample(&sampler->watches[i]);
        samples[i].time_ns = time;
        samples[i].device = (int32_t)i;
    }
    pthread_mutex_unlock(&sampler->turn);
    return count == 0 || sampler->worker_count > 0;
}

int64_t sampler_upkeep_period(const struct sampler *sampler) {
    return sampler->upkeep_period_ns;
}

void sampler_keep_up(struct sampler *sampler) {
    pthread_mutex_lock(&sampler->turn);
    HOLD(&sampler->lock);
    struct watch *end = sampler->watches + sampler->count;
    sampler->occasion = BETWEEN_TICKS;
    for (struct watch *watch = sampler->watches; watch < end; watch++)
        ask(watch, watch->readings & UPKEEP);
    run_round(sampler, 0);
    for (struct watch *watch = sampler->watches; watch < end; watch++)
        watch->waiting = watch->awaited = 0;
    pthread_mutex_unlock(&sampler->turn);
}

struct process_list sampler_processes(struct sampler *sampler, size_t device) {
    pthread_mutex_lock(&sampler->turn);
    HOLD(&sampler->lock);
    struct watch *watch = &sampler->watches[device];
    ask(watch, watch->device->processes ? PROCESSES : 0);
    run_round(sampler, sampler->timeout_ns);
    struct process_list processes = watch->found.processes;
    watch->found.processes = (struct process_list){0};
    watch->waiting = watch->awaited = 0;
    pthread_mutex_unlock(&sampler->turn);
    return processes;
}

struct sampler *sampler_new(struct live_device *const *devices, size_t count, int64_t timeout_ns) {
    struct sampler *sampler = calloc(1, sizeof *sampler + count * sizeof *sampler->watches);
    if (!sampler || !(sampler->workers = calloc(count * PROBE_BITS + 1, sizeof(pthread_t)))) {
        free(sampler);
        return NULL;
    }
    pthread_mutex_init(&sampler->turn, NULL);
    pthread_mutex_init(&sampler->lock, NULL);
    condition_init(&sampler->has_work);
    condition_init(&sampler->is_done);
    sampler->timeout_ns = timeout_ns;
    sampler->upkeep_period_ns = INT64_MAX;
    sampler->count = count;
    for (size_t i = 0; i < count; i++) {
        struct watch *watch = &sampler->watches[i];
        *watch = (struct watch){devices[i],
                                (devices[i]->gate ? GATE : 0) | (devices[i]->upkeep ? UPKEEP : 0) |
                                    (devices[i]->seldom ? SELDOM : 0),
                                .found = {blank_sample()}};
        if (devices[i]->upkeep)
            sampler->upkeep_period_ns =
                min_i64(sampler->upkeep_period_ns, devices[i]->upkeep_period_ns);
        for (size_t probe = 0; probe < MOST_PROBES && devices[i]->probes[probe]; probe++)
            watch->readings |= (uint32_t)FIRST_READING << probe;
    }
    return sampler;
}

bool sampler_is_stalled(struct sampler *sampler) {
    HOLD(&sampler->lock);
    return sampler->idle_count < sampler->worker_count;
}

void sampler_free(struct sampler *sampler) {
    if (!sampler)
        return;
    pthread_mutex_lock(&sampler->lock);
    // First, so that no worker is left ended but unjoined behind one that is stuck.
    while (sampler->idle_count < sampler->worker_count)
        pthread_cond_wait(&sampler->is_done, &sampler->lock);
    sampler->is_closing = true;
    pthread_cond_broadcast(&sampler->has_work);
    pthread_mutex_unlock(&sampler->lock);
    for (size_t i = 0; i < sampler->worker_count; i++)
        pthread_join(sampler->workers[i], NULL);
    pthread_cond_destroy(&sampler->has_work);
    pthread_cond_destroy(&sampler->is_done);
    pthread_mutex_destroy(&sampler->lock);
    pthread_mutex_destroy(&sampler->turn);
    free(sampler->workers);
    free(sampler);
}
