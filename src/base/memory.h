// Allocation for the command. Running out of memory ends the process with one clear line and
// status 1, so callers need no checks. The library must not exit, and so uses malloc itself.
#pragma once

#include "base/common.h"

#include <stdlib.h>

_Noreturn void out_of_memory(void);

// Makes each large block go back to the system when it is freed. Call it first.
void memory_start(void);

// None returns NULL, even for no items.
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *allocate_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
// For a large array that will be filled from its start, and may grow again.
void *grow_column(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

#define NEW(type, count) ((type *)allocate_zeroed(count, sizeof(type)))

static inline void free_pointed_to(void *pointer) {
    free(*(void **)pointer);
}

// `OWNED char *name = ...;` is freed when it leaves its scope.
#define OWNED SCOPED(free_pointed_to)
