// Growable arrays of any type. A zeroed one is empty.
#pragma once

#include "base/memory.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define vec_reserve(vec, wanted)                                                                   \
    do {                                                                                           \
        if (UNLIKELY((wanted) > (vec)->capacity)) {                                                \
            (vec)->capacity = max_size((wanted), (vec)->capacity * 2 + 8);                         \
            (vec)->items = grow_column((vec)->items, (vec)->capacity, sizeof *(vec)->items);       \
        }                                                                                          \
    } while (0)

#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        vec_reserve(vec, (vec)->count + 1);                                                        \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                \
        (vec)->count++;                                                                            \
    } while (0)

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

// `item` points at each element in turn. The vector must not grow meanwhile.
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item < (vec)->items + (vec)->count; item++)

typedef VEC(int64_t) int_list;
typedef VEC(const char *) word_list; // borrows its strings
