// Types and macros that every layer uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An integer that the capture does not give. It is shown as null; for reals, NAN plays this part.
#define UNKNOWN INT64_MIN

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Calls `release(&variable)` when the variable leaves its scope.
#define SCOPED(release) __attribute__((cleanup(release)))

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline int compare_i64(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

// A sum of non-negative amounts that stops at the largest integer, whatever a file claims.
static inline int64_t add_capped(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

static inline void add_to(int64_t *sum, int64_t amount) {
    *sum = add_capped(*sum, amount);
}

// NAN where either is unknown or the whole is nothing.
static inline double percent_of(int64_t part, int64_t whole) {
    return part == UNKNOWN || whole <= 0 ? __builtin_nan("") : 100.0 * (double)part / (double)whole;
}

static inline const char *plural(int64_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}
