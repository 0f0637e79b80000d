// Compiled code in memory: checked access to its bytes, and libelf.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const char *start;
    size_t length;
};

// NULL unless it is a little-endian ELF file, which must be aligned to 8 bytes.
struct Elf *open_elf(struct bytes file);
void close_elf(struct Elf **elf);

// libelf, msgpack-c and the decompressors fail for lack of memory as they do for damage. Clear
// errno before them, and pass their outcome through this.
bool unless_starved(bool done);

static inline bool bytes_start_with(struct bytes bytes, const char *magic) {
    return bytes.length >= strlen(magic) && memcmp(bytes.start, magic, strlen(magic)) == 0;
}

// False, and `*part` is untouched, if the range is not wholly inside.
static inline bool bytes_slice(struct bytes bytes, uint64_t offset, uint64_t length,
                               struct bytes *part) {
    if (offset > bytes.length || length > bytes.length - offset)
        return false;
    *part = (struct bytes){bytes.start + offset, length};
    return true;
}

// A little-endian number of `size` bytes, or UINT64_MAX if it is not wholly inside.
static inline uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size) {
    uint64_t number = 0;
    if (!bytes_slice(bytes, offset, size, &bytes))
        return UINT64_MAX;
    memcpy(&number, bytes.start, size);
    return number;
}

// The text that starts at an offset, or NULL if it does not end inside.
static inline const char *bytes_string(struct bytes bytes, uint64_t offset) {
    return offset < bytes.length && memchr(bytes.start + offset, '\0', bytes.length - offset)
               ? bytes.start + offset
               : NULL;
}
