#include "link/alignment.h"

#include <string.h>

struct walk {
    struct strand own, other;
    ptrdiff_t direction;
};

// NULL past either end.
static const uint32_t *symbol_at(const struct strand *strand, ptrdiff_t ahead) {
    ptrdiff_t index = strand->index + ahead;
    return index < 0 || index >= strand->count
               ? NULL
               : strand->symbols + (size_t)index * (strand->stride / sizeof(uint32_t));
}

static bool agrees(const struct walk *walk, ptrdiff_t own_on, ptrdiff_t other_on) {
    const uint32_t *own = symbol_at(&walk->own, own_on * walk->direction);
    const uint32_t *other = symbol_at(&walk->other, other_on * walk->direction);
    return own && other && *own == *other;
}

static void move_on(struct walk *walk, ptrdiff_t own, ptrdiff_t other) {
    walk->own.index += own * walk->direction;
    walk->other.index += other * walk->direction;
}

// A library may pick another kernel, or split one. Common kernels agree by chance, so after a
// skip on one side alone, two in a row must.
static bool find_agreement(struct walk *walk) {
    enum { MOST_SKIPPED = 12 };
    for (ptrdiff_t skipped = 0; skipped <= MOST_SKIPPED; skipped++) {
        for (ptrdiff_t own = 0; own <= skipped; own++) {
            ptrdiff_t other = skipped - own;
            if (agrees(walk, own, other) &&
                (own == other || agrees(walk, own + 1, other + 1) ||
                 (skipped == 1 && !symbol_at(&walk->own, (own + 1) * walk->direction)))) {
                move_on(walk, own, other);
                return true;
            }
        }
    }
    return false;
}

static size_t follow(struct walk walk, row_id *matches) {
    size_t matched = 0;
    for (; find_agreement(&walk); move_on(&walk, 1, 1), matched++)
        matches[walk.own.index] = (row_id)walk.other.index;
    return matched;
}

size_t align_around(struct strand own, struct strand other, row_id *matches) {
    struct walk back = {own, other, -1};
    move_on(&back, 1, 1);
    memset(matches, 0xFF, (size_t)own.count * sizeof *matches);
    return follow((struct walk){own, other, 1}, matches) + follow(back, matches);
}
