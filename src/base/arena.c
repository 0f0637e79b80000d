#include "base/arena.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { BLOCK_BYTES = 32 * 1024 };

struct arena_block {
    struct arena_block *older;
    char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size) {
    size = (max_size(size, 1) + 7) & ~(size_t)7;
    if (size > arena->room) {
        arena->room = max_size(size, BLOCK_BYTES);
        struct arena_block *block = allocate_zeroed(1, sizeof *block + arena->room);
        block->older = arena->blocks;
        arena->blocks = block;
        arena->next = block->bytes;
    }
    char *start = arena->next;
    arena->next += size;
    arena->room -= size;
    return start;
}

char *arena_copy(struct arena *arena, const char *bytes, size_t length) {
    char *copy = arena_allocate(arena, length + 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_string(struct arena *arena, const char *string) {
    return string ? arena_copy(arena, string, strlen(string)) : NULL;
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments) {
    char *formatted;
    int length = vasprintf(&formatted, format, arguments);
    if (length < 0)
        out_of_memory();
    char *copy = arena_copy(arena, formatted, (size_t)length);
    free(formatted);
    return copy;
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return string;
}

void arena_adopt(struct arena *arena, struct arena *from) {
    struct arena_block **oldest = &arena->blocks;
    while (*oldest)
        oldest = &(*oldest)->older;
    *oldest = from->blocks;
    *from = (struct arena){0};
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (struct arena){0};
}
