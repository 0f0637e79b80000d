// Runs probes on worker threads, so that one that hangs costs only its own readings.
#pragma once

#include "live/backend.h"

struct sampler;

// Borrows the devices. No call waits longer than `timeout_ns`. NULL without memory.
struct sampler *sampler_new(struct live_device *const *devices, size_t count, int64_t timeout_ns);

enum occasion { ON_REQUEST, ON_TICK, BETWEEN_TICKS };

// Reads the first `count` devices. After `hurry_ns` it no longer waits for calls that have begun;
// what those find goes into the next sample. False if no thread could be started.
bool sampler_read(struct sampler *sampler, enum occasion occasion, int64_t hurry_ns,
                  struct gpuscope_sample *samples, size_t count);
// The longest that may pass between a sample or an upkeep and the next. INT64_MAX if none is
// needed.
int64_t sampler_upkeep_period(const struct sampler *sampler);
void sampler_keep_up(struct sampler *sampler);
// The caller frees the items.
struct process_list sampler_processes(struct sampler *sampler, size_t device);
bool sampler_is_stalled(struct sampler *sampler);
// Waits for every probe to return, however long that takes.
void sampler_free(struct sampler *sampler);
