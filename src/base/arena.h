// Many small allocations that are freed together. A zeroed arena is empty.
#pragma once

#include <stdarg.h>

#include "base/common.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
};

// Zeroed, and aligned to 8 bytes.
void *arena_allocate(struct arena *arena, size_t size);
// The copy ends with a NUL.
char *arena_copy(struct arena *arena, const char *bytes, size_t length);
// NULL stays NULL.
char *arena_string(struct arena *arena, const char *string);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(struct arena *arena, const char *format, va_list arguments);
// Takes over all that `from` holds, and empties it.
void arena_adopt(struct arena *arena, struct arena *from);
void arena_free(struct arena *arena);
