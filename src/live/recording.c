#include "live/recording.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "live/profilers.h"
#include "live/scope.h"

enum { USUAL_CAPACITY = 65536 };
#define USUAL_INTERVAL (500 * NS_PER_MS)
#define LEAST_WAIT (50 * NS_PER_MS) // for a call, however short the interval

static _Thread_local bool is_recording_thread;

static bool ring_init(struct ring *ring, size_t item_size, size_t capacity) {
    bool fits = capacity <= PTRDIFF_MAX / item_size;
    *ring = (struct ring){fits ? malloc(capacity * item_size) : NULL, item_size, capacity};
    return ring->items != NULL;
}

static const void *ring_take(struct ring *ring) {
    const void *oldest = ring->items + ring->first * ring->item_size;
    // Starting over when empty keeps untouched pages untouched.
    ring->first = --ring->count ? (ring->first + 1) % ring->capacity : 0;
    return oldest;
}

static void ring_add(struct ring *ring, const void *item) {
    if (ring->count == ring->capacity)
        ring_take(ring);
    size_t place = (ring->first + ring->count++) % ring->capacity;
    memcpy(ring->items + place * ring->item_size, item, ring->item_size);
}

static void forget(struct recording *recording) {
    free(recording->round);
    free((void *)recording->round_pointers);
    free(recording->devices);
    free(recording->samples.items);
    free(recording->ranges.items);
    recording->round = NULL;
    recording->round_pointers = NULL;
    recording->devices = NULL;
    recording->samples = recording->ranges = (struct ring){0};
    recording->stop_time = recording->missed = 0;
}

void recording_init(struct recording *recording) {
    pthread_mutex_init(&recording->control, NULL);
    pthread_mutex_init(&recording->lock, NULL);
    condition_init(&recording->must_stop);
}

void recording_free(struct recording *recording) {
    forget(recording);
    pthread_cond_destroy(&recording->must_stop);
    pthread_mutex_destroy(&recording->lock);
    pthread_mutex_destroy(&recording->control);
}

static bool prepare(struct recording *recording, size_t device_count) {
    HOLD(&recording->lock);
    forget(recording);
    size_t capacity = recording->options.capacity;
    recording->round = calloc(device_count + 1, sizeof *recording->round);
    recording->round_pointers = calloc(device_count + 1, sizeof *recording->round_pointers);
    recording->devices = calloc(device_count + 1, sizeof *recording->devices);
    if (!recording->round || !recording->round_pointers || !recording->devices ||
        !ring_init(&recording->samples, sizeof(struct gpuscope_sample), capacity) ||
        !ring_init(&recording->ranges, sizeof(struct gpuscope_range), capacity)) {
        forget(recording);
        return false;
    }
    for (size_t i = 0; i < device_count; i++)
        recording->round_pointers[i] = &recording->round[i];
    return true;
}

static bool take_round(struct gpuscope *scope, bool is_edge) {
    struct recording *recording = &scope->recording;
    int64_t hurry_ns = max_i64(recording->options.interval_ns / 5 * 4, LEAST_WAIT);
    bool done = sampler_read(scope->sampler, is_edge ? ON_REQUEST : ON_TICK, hurry_ns,
                             recording->round, scope->device_count);
    HOLD(&recording->lock);
    for (size_t i = 0; i < scope->device_count; i++) {
        const struct gpuscope_sample *sample = &recording->round[i];
        if (is_edge) {
            tally_add_edge(&recording->devices[i].tally, sample);
            continue;
        }
        gpu_tally_add(&recording->devices[i].tally, sample);
        if (recording->samples.count == recording->samples.capacity) {
            const struct gpuscope_sample *oldest = ring_take(&recording->samples);
            recording->devices[oldest->device].dropped++;
        }
        ring_add(&recording->samples, sample);
    }
    return done;
}

// False if the recording was stopped.
static bool sleep_until(struct recording *recording, int64_t time) {
    HOLD(&recording->lock);
    while (!recording->stop_time && steady_now() < time)
        condition_wait_until(&recording->must_stop, &recording->lock, time);
    return !recording->stop_time;
}

void wait_between_samples(struct gpuscope *scope, int64_t from, int64_t length_ns) {
    int64_t steps = (length_ns - 1) / sampler_upkeep_period(scope->sampler) + 1;
    int64_t step = length_ns / steps;
    for (int64_t i = 1; i < steps && sleep_until(&scope->recording, from + i * step); i++)
        if (steady_now() < from + (i + 1) * step)
            sampler_keep_up(scope->sampler);
    sleep_until(&scope->recording, add_capped(from, length_ns));
}

// Moves `*due` on to the next tick and waits for it. False if the recording stopped before it.
// Ticks lie on a grid from the origin, so lateness never adds up.
static bool await_tick(struct gpuscope *scope, int64_t *due) {
    struct recording *recording = &scope->recording;
    int64_t interval = recording->options.interval_ns;
    wait_between_samples(scope, *due, interval);
    add_to(due, interval);
    HOLD(&recording->lock);
    int64_t now = recording->stop_time ? recording->stop_time : steady_now();
    if (now < *due)
        return false;
    int64_t missed = (now - *due) / interval;
    recording->missed += missed;
    *due += missed * interval;
    return true;
}

static void *record(void *argument) {
    struct gpuscope *scope = argument;
    struct recording *recording = &scope->recording;
    const struct gpuscope_recording_options *options = &recording->options;
    is_recording_thread = true;
    for (int64_t due = recording->origin; await_tick(scope, &due);) {
        take_round(scope, false);
        if (options->on_samples)
            options->on_samples(options->context, recording->round_pointers, scope->device_count);
    }
    return NULL;
}

static int check_control_call(const struct gpuscope *scope) {
    return is_recording_thread ? GPUSCOPE_WRONG_STATE : check_handle(scope);
}

int gpuscope_start(struct gpuscope *scope, const struct gpuscope_recording_options *given) {
    int status = check_control_call(scope);
    if (status != GPUSCOPE_OK)
        return status;
    struct gpuscope_recording_options options = {0};
    if (given)
        copy_versioned(&options, sizeof options, given, given->size);
    options.interval_ns = options.interval_ns ? options.interval_ns : USUAL_INTERVAL;
    options.capacity = options.capacity ? options.capacity : USUAL_CAPACITY;
    if ((given && given->size < sizeof given->size) || options.interval_ns < NS_PER_MS)
        return GPUSCOPE_BAD_ARGUMENT;

    struct recording *recording = &scope->recording;
    HOLD(&recording->control);
    if (recording->is_running)
        return GPUSCOPE_WRONG_STATE;
    recording->options = options;
    if (!prepare(recording, scope->device_count) || !take_round(scope, true))
        return GPUSCOPE_NO_RESOURCES;
    recording->origin = steady_now();
    if (!thread_start(&recording->thread, record, scope))
        return GPUSCOPE_NO_RESOURCES;
    recording->is_running = true;
    if (!options.leave_profiler)
        recording->capture = profilers_start_capture();
    return GPUSCOPE_OK;
}

int gpuscope_stop(struct gpuscope *scope) {
    int status = check_control_call(scope);
    if (status != GPUSCOPE_OK)
        return status;
    struct recording *recording = &scope->recording;
    HOLD(&recording->control);
    if (!recording->is_running)
        return GPUSCOPE_WRONG_STATE;
    pthread_mutex_lock(&recording->lock);
    recording->is_running = false;
    recording->stop_time = steady_now();
    pthread_cond_signal(&recording->must_stop);
    pthread_mutex_unlock(&recording->lock);
    pthread_join(recording->thread, NULL);
    take_round(scope, true);
    if (!recording->options.leave_profiler)
        profilers_stop_capture(recording->capture);
    return GPUSCOPE_OK;
}

void recording_add_range(struct recording *recording, const struct gpuscope_range *range) {
    HOLD(&recording->lock);
    if (recording->is_running)
        ring_add(&recording->ranges, range);
}

static int fetch(struct recording *recording, struct ring *ring, void *items, size_t item_size,
                 size_t capacity) {
    HOLD(&recording->lock);
    size_t count = min_size(min_size(capacity, ring->count), INT_MAX);
    for (size_t i = 0; i < count; i++)
        copy_versioned((char *)items + i * item_size, item_size, ring_take(ring), ring->item_size);
    return (int)count;
}

int gpuscope_fetch_samples(struct gpuscope *scope, struct gpuscope_sample *samples,
                           size_t sample_size, size_t capacity) {
    int status = check_array_call(scope, samples, sample_size, capacity);
    if (status != GPUSCOPE_OK)
        return status;
    return fetch(&scope->recording, &scope->recording.samples, samples, sample_size, capacity);
}

int gpuscope_fetch_ranges(struct gpuscope *scope, struct gpuscope_range *ranges, size_t range_size,
                          size_t capacity) {
    int status = check_array_call(scope, ranges, range_size, capacity);
    if (status != GPUSCOPE_OK)
        return status;
    return fetch(&scope->recording, &scope->recording.ranges, ranges, range_size, capacity);
}

int gpuscope_summarize(struct gpuscope *scope, size_t device, struct gpuscope_summary *summary,
                       size_t summary_size) {
    int status = check_array_call(scope, summary, summary_size, 1);
    if (status != GPUSCOPE_OK || device >= scope->device_count)
        return status != GPUSCOPE_OK ? status : GPUSCOPE_BAD_ARGUMENT;
    struct recording *recording = &scope->recording;
    HOLD(&recording->lock);
    if (!recording->devices)
        return GPUSCOPE_WRONG_STATE;
    struct gpuscope_summary own = tally_summary(&recording->devices[device].tally);
    own.missed_samples = recording->missed;
    own.dropped_samples = recording->devices[device].dropped;
    copy_versioned(summary, summary_size, &own, sizeof own);
    return GPUSCOPE_OK;
}
