// A timeline's outline while it is made: what timeline.c decides, and tables.c lists.
#pragma once

#include "report/outline/outline.h"
#include "report/outline/thinning.h"

// The first three are enum work_class. On the path's track, a kind is an enum path_part instead.
enum event_kind {
    EVENT_COMPUTE,
    EVENT_COMMUNICATION,
    EVENT_TRANSFER,
    EVENT_RANGE, // plus its enum range_kind
    EVENT_CALL = EVENT_RANGE + RANGE_STEP + 1,
    EVENT_WAIT,
};

enum track_kind { TRACK_THREAD, TRACK_STREAM, TRACK_PATH };

struct track {
    enum track_kind kind;
    row_id row; // of threads or streams
    int64_t events, launches;
};

// What a zone is there for.
struct window {
    const char *purpose; // "whole", "typical", "slowest", "finding" or "sample"
    int64_t number;      // of the step or the finding
};

struct sketch {
    const struct selection *selection;
    const struct path *path; // may be NULL
    row_id source;
    int64_t origin;
    VEC(struct track) tracks;   // threads, then streams, then the path
    VEC(struct window) windows; // one for each zone
    struct thinning thinning;
};

void list_sketch(const struct sketch *sketch, struct result *result);
