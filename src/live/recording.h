// A handle's background recording.
#pragma once

#include <stdatomic.h>

#include "live/tally.h"
#include "live/threads.h"

// The newest `capacity` items.
struct ring {
    char *items;
    size_t item_size, capacity, first, count;
};

struct recorded_device {
    struct gpu_tally tally;
    int64_t dropped;
};

struct recording {
    pthread_mutex_t control; // one start or stop at a time
    struct gpuscope_recording_options options;
    pthread_t thread;
    int64_t origin;
    uint64_t capture;
    struct gpuscope_sample *round;
    const struct gpuscope_sample **round_pointers;

    pthread_mutex_t lock; // for what follows
    pthread_cond_t must_stop;
    atomic_bool is_running; // may also be read without the lock
    int64_t stop_time;      // 0 until it is told to stop
    int64_t missed;
    struct recorded_device *devices; // NULL before the first start
    struct ring samples, ranges;
};

void recording_init(struct recording *recording);
void recording_free(struct recording *recording);
// Waits until `length_ns` after `from` on the steady clock, or until the recording is stopped, and
// meanwhile keeps up with the counters that wrap.
void wait_between_samples(struct gpuscope *scope, int64_t from, int64_t length_ns);
// Does nothing unless it is running.
void recording_add_range(struct recording *recording, const struct gpuscope_range *range);
