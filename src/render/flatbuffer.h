// Just enough of FlatBuffers for Arrow's headers. A buffer is written front to back, so each part
// is added after the one that points to it, and is given the `link` to fill in. The root's is 0.
#pragma once

#include "base/text.h"

// For a field that will be a link. UNKNOWN leaves a field out.
enum { FLAT_LINK = 0 };

void flat_start(struct text *out);
// Every field gets eight bytes, which serve for any integer, since the low bytes come first.
size_t flat_add_table(struct text *out, size_t link, const int64_t *fields, size_t count);
#define flat_table(out, link, ...)                                                                 \
    flat_add_table(out, link, (const int64_t[]){__VA_ARGS__},                                      \
                   COUNT_OF(((const int64_t[]){__VA_ARGS__})))
// With NULL `items`, they are links.
size_t flat_vector(struct text *out, size_t link, const void *items, size_t count, size_t size);
void flat_string(struct text *out, size_t link, const char *string);

// The links in what flat_table and flat_links returned.
static inline size_t flat_field(size_t table, size_t index) {
    return table + index * sizeof(int64_t);
}

static inline size_t flat_item(size_t vector, size_t index) {
    return vector + index * sizeof(uint32_t);
}

static inline size_t flat_links(struct text *out, size_t link, size_t count) {
    return flat_vector(out, link, NULL, count, sizeof(uint32_t));
}

// Adds zeros up to a multiple of eight bytes.
void pad_to_eight(struct text *out);
