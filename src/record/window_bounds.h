// When to record, in nanoseconds since 1970. With --signal, a file holds this for the program's
// processes, which is named by GPUSCOPE_RECORD_WINDOW.
#pragma once

#include <stdint.h>
#include <time.h>

#define WINDOW_NEVER (INT64_MAX / 3)

struct window_bounds {
    _Atomic int64_t opens, closes;
};

static inline int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}
