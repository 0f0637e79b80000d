// The frame of Trace Event JSON, for dialects other than PyTorch's, which has its own pipeline.
#pragma once

#include "codec/json_walk.h"
#include "model/profile.h"
#include "read/input.h"

// A dialect's paths start with these, and its fields go on from EVENT_OWN_FIELDS.
#define EVENT_PATHS "ph", "name", "pid", "tid", "ts", "dur"
enum {
    EVENT_PHASE,
    EVENT_NAME,
    EVENT_PID,
    EVENT_TID,
    EVENT_START,
    EVENT_DURATION,
    EVENT_OWN_FIELDS
};

// 0 for an event that has none, such as `{}`.
static inline char event_phase(const struct json_record *event) {
    return json_has(event, EVENT_PHASE) ? event->fields[EVENT_PHASE].start[1] : 0;
}

// Whether the head opens a trace that names its processes, and is not PyTorch's.
bool names_its_processes(const struct input *input);

// Calls `take` for each event. Nothing else in the file is kept, and damage is counted.
bool read_trace_events(struct input *input, const char *const *paths, size_t path_count,
                       void (*take)(void *context, const struct json_record *event), void *context,
                       struct profile *profile, struct error *error);

// For the end of any walk: counts a cut and what was mended, and fails at any other fault.
bool finish_walk(struct json_walk *walk, struct profile *profile, struct error *error);

// NO_STRING for an absent or empty text.
static inline string_id profile_span(struct profile *profile, struct json_span text) {
    return text.start == text.end ? NO_STRING
                                  : profile_bytes(profile, text.start, json_span_length(text));
}
