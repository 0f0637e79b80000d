// Makes a track's events few enough to draw: short neighbours merge into blocks, and long events
// stay as they are. Every event ends up in exactly one block.
#pragma once

#include "model/profile.h"

enum { MOST_EVENT_KINDS = 20 };

// A stretch of time that is drawn at one resolution, with at most `budget` blocks.
struct zone {
    int64_t from, to;
    size_t budget;
    int64_t resolution; // shorter events merge; 0 merges nothing
    size_t used;
};

struct event {
    int64_t start, end;
    row_id row;
    row_id parent; // only events with the same one merge, so that blocks nest as events do
    uint8_t kind;  // below MOST_EVENT_KINDS
};

struct block {
    int64_t start, end;
    int64_t count, busy; // its events, and the time that they cover
    row_id row;          // of the first
    uint32_t track;
    uint8_t kind; // the one that takes most of the time
};

// Set `zones`, of which the first covers everything, and leave the rest zeroed. Where zones overlap
// the finest counts.
struct thinning {
    VEC(struct zone) zones;
    VEC(struct block) blocks;

    struct block open;
    struct zone *open_zone;
    row_id open_parent;
    int64_t open_times[MOST_EVENT_KINDS];
};

// A track's events come together and in start order, outer ones first.
void thinning_add(struct thinning *thinning, uint32_t track, struct event event);
// Says whether the blocks are final. If not, the zones over budget were made coarser, and all
// events must be added again.
bool thinning_finish(struct thinning *thinning);
void thinning_free(struct thinning *thinning);
