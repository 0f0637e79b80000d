#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

unsigned available_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return cores > 0 ? (unsigned)cores : 1;
}

struct shared_loop {
    atomic_size_t next;
    size_t count;
    void (*task)(void *context, size_t index);
    void *context;
};

// Each helper starts a part of the others, so that 64 are at work after six steps.
struct team {
    struct shared_loop *loop;
    size_t size;
};

static void *take_tasks(void *argument) {
    struct team *team = argument;
    struct shared_loop *loop = team->loop;
    struct team other = {loop, team->size / 2}, own = {loop, team->size - other.size};
    pthread_t helper;
    if (other.size > 0 && loop->next < loop->count &&
        pthread_create(&helper, NULL, take_tasks, &other) == 0) {
        take_tasks(&own);
        pthread_join(helper, NULL);
        return NULL;
    }
    for (size_t i; (i = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->task(loop->context, i);
    return NULL;
}

void parallel_for(size_t count, unsigned threads, void (*task)(void *context, size_t index),
                  void *context) {
    struct shared_loop loop = {.count = count, .task = task, .context = context};
    take_tasks(&(struct team){&loop, min_size(count, threads)});
}

struct spans {
    size_t count;
    void (*task)(void *context, size_t first, size_t end);
    void *context;
};

static void take_span(void *context, size_t index) {
    const struct spans *spans = context;
    spans->task(spans->context, index * SPAN_ITEMS,
                min_size((index + 1) * SPAN_ITEMS, spans->count));
}

void parallel_spans(size_t count, unsigned threads,
                    void (*task)(void *context, size_t first, size_t end), void *context) {
    parallel_for(span_count(count), threads, take_span, &(struct spans){count, task, context});
}

struct calls {
    void (*const *functions)(void *context);
    void *context;
};

static void call_one(void *context, size_t index) {
    const struct calls *calls = context;
    calls->functions[index](calls->context);
}

void call_each(void (*const *functions)(void *context), unsigned threads, void *context) {
    size_t count = 0;
    while (functions[count])
        count++;
    parallel_for(count, threads, call_one, &(struct calls){functions, context});
}
