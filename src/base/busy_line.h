// A union of intervals that can say how much of any window it covers.
#pragma once

#include "base/sort.h"
#include "base/vec.h"

struct busy_stretch {
    int64_t start, end;
    int64_t covered_before; // by the earlier stretches
};

// Disjoint, in order. A zeroed one is empty.
typedef VEC(struct busy_stretch) busy_line;

// Intervals must come in start order.
static inline void busy_line_add(busy_line *line, int64_t start, int64_t end) {
    struct busy_stretch *last = line->count ? &vec_last(line) : NULL;
    if (last && start <= last->end) {
        last->end = max_i64(last->end, end);
        return;
    }
    int64_t covered = last ? last->covered_before + last->end - last->start : 0;
    vec_push(line, (struct busy_stretch){start, end, covered});
}

// `*cursor` starts at 0. Moving it costs little between times that are near each other.
static inline int64_t covered_before(const busy_line *line, size_t *cursor, int64_t time) {
    size_t low = *cursor =
        PARTITION_POINT_NEAR(i, *cursor, line->count, line->items[i].start < time);
    const struct busy_stretch *last = low ? &line->items[low - 1] : NULL;
    return last ? last->covered_before + min_i64(last->end, time) - last->start : 0;
}

static inline int64_t covered_between(const busy_line *line, size_t *cursor, int64_t start,
                                      int64_t end) {
    int64_t before = covered_before(line, cursor, start);
    return covered_before(line, cursor, end) - before;
}
