// Work shared between threads.
#pragma once

#include "base/common.h"

// The cores that this process may run on.
unsigned available_cores(void);

// Calls `task(context, i)` once for each i below `count`, starting them in order, on up to
// `threads` threads of which the caller is one. Fewer run if the system refuses to start more.
void parallel_for(size_t count, unsigned threads, void (*task)(void *context, size_t index),
                  void *context);

// Calls `task(context, first, end)` for runs of items that together are those below `count`.
// The runs are the same with any number of threads, and each is worth a thread.
enum { SPAN_ITEMS = 1 << 15 };
void parallel_spans(size_t count, unsigned threads,
                    void (*task)(void *context, size_t first, size_t end), void *context);

static inline size_t span_count(size_t items) {
    return (items + SPAN_ITEMS - 1) / SPAN_ITEMS;
}

// Fewer items are done before another thread has started.
static inline unsigned threads_for(size_t items, unsigned threads) {
    return items > SPAN_ITEMS ? threads : 1;
}

// Calls each function with `context`, starting them in order. Put the slowest first.
#define parallel_calls(threads, context, ...)                                                      \
    call_each((void (*const[])(void *)){__VA_ARGS__, NULL}, threads, context)
void call_each(void (*const *functions)(void *context), unsigned threads, void *context);
