#include "report/outline/thinning.h"

static struct zone *finest_zone(struct thinning *thinning, const struct event *event) {
    struct zone *finest = thinning->zones.items;
    for (struct zone *zone = finest + 1; zone < thinning->zones.items + thinning->zones.count;
         zone++)
        if (event->end >= zone->from && event->start <= zone->to &&
            zone->resolution < finest->resolution)
            finest = zone;
    return finest;
}

// At a resolution above the whole length, everything that can merge has done so.
static bool can_coarsen(const struct thinning *thinning, const struct zone *zone) {
    return zone->resolution <= thinning->zones.items[0].to - thinning->zones.items[0].from;
}

static void keep(struct thinning *thinning, struct zone *zone, struct block block) {
    if (++zone->used <= zone->budget || !can_coarsen(thinning, zone))
        vec_push(&thinning->blocks, block);
}

static void close_block(struct thinning *thinning) {
    struct block *block = &thinning->open;
    if (block->count == 0)
        return;
    for (uint8_t kind = 0; block->count > 1 && kind < MOST_EVENT_KINDS; kind++)
        if (thinning->open_times[kind] > thinning->open_times[block->kind])
            block->kind = kind;
    keep(thinning, thinning->open_zone, *block);
    block->count = 0;
}

void thinning_add(struct thinning *thinning, uint32_t track, struct event event) {
    struct block *open = &thinning->open;
    if (open->track != track)
        close_block(thinning);
    if (open->count > 0 && event.start < open->end && event.end <= open->end) {
        open->count++;
        return;
    }
    struct zone *zone = finest_zone(thinning, &event);
    int64_t duration = event.end - event.start;
    struct block alone = {event.start, event.end, 1, duration, event.row, track, event.kind};
    if (duration >= zone->resolution) {
        close_block(thinning);
        keep(thinning, zone, alone);
    } else if (open->count > 0 && zone == thinning->open_zone &&
               event.parent == thinning->open_parent &&
               event.start - open->start < zone->resolution) {
        open->count++;
        open->busy += event.end - max_i64(event.start, open->end);
        open->end = event.end;
        add_to(&thinning->open_times[event.kind], duration);
    } else {
        close_block(thinning);
        *open = alone;
        thinning->open_zone = zone;
        thinning->open_parent = event.parent;
        memset(thinning->open_times, 0, sizeof thinning->open_times);
        thinning->open_times[event.kind] = duration;
    }
}

// The count of blocks falls about as the resolution rises.
static int64_t coarser(const struct zone *zone) {
    enum { LARGEST_FACTOR = 16 };
    if (zone->resolution == 0)
        return (zone->to - zone->from) / (int64_t)(zone->budget + 1) + 1;
    size_t factor = min_size(zone->used / (zone->budget + 1) + 1, LARGEST_FACTOR);
    int64_t resolution;
    return __builtin_mul_overflow(zone->resolution, (int64_t)max_size(factor, 2), &resolution)
               ? INT64_MAX
               : resolution;
}

bool thinning_finish(struct thinning *thinning) {
    close_block(thinning);
    bool is_final = true;
    VEC_EACH(zone, &thinning->zones) {
        if (zone->used > zone->budget && can_coarsen(thinning, zone)) {
            zone->resolution = coarser(zone);
            is_final = false;
        }
        zone->used = 0;
    }
    if (!is_final)
        thinning->blocks.count = 0;
    return is_final;
}

void thinning_free(struct thinning *thinning) {
    vec_free(&thinning->zones);
    vec_free(&thinning->blocks);
}
