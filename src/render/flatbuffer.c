#include "render/flatbuffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are copied as they are");

static void add_zeros(struct text *out, size_t count) {
    memset(text_reserve(out, count), 0, count + 1);
    out->length += count;
}

void pad_to_eight(struct text *out) {
    add_zeros(out, -out->length % 8);
}

void flat_start(struct text *out) {
    text_truncate(out, 0);
    add_zeros(out, sizeof(uint32_t));
}

// Tables and vectors start with four bytes, and what follows those is aligned to eight.
static void align_part(struct text *out) {
    add_zeros(out, (4 - out->length) % 8);
}

static void start_part(struct text *out, size_t link, uint32_t first_word) {
    uint32_t distance = (uint32_t)(out->length - link);
    memcpy(out->bytes + link, &distance, sizeof distance);
    text_append(out, (const char *)&first_word, sizeof first_word);
}

static void add_short(struct text *out, size_t value) {
    text_append(out, (const char *)&(uint16_t){(uint16_t)value}, sizeof(uint16_t));
}

size_t flat_add_table(struct text *out, size_t link, const int64_t *fields, size_t count) {
    pad_to_eight(out);
    size_t vtable = out->length;
    add_short(out, (2 + count) * sizeof(uint16_t));
    add_short(out, flat_field(sizeof(int32_t), count));
    for (size_t i = 0; i < count; i++)
        add_short(out, fields[i] == UNKNOWN ? 0 : flat_field(sizeof(int32_t), i));
    align_part(out);
    start_part(out, link, (uint32_t)(out->length - vtable));
    text_append(out, (const char *)fields, count * sizeof *fields);
    return out->length - count * sizeof *fields;
}

size_t flat_vector(struct text *out, size_t link, const void *items, size_t count, size_t size) {
    align_part(out);
    start_part(out, link, (uint32_t)count);
    if (items)
        text_append(out, items, count * size);
    else
        add_zeros(out, count * size);
    return out->length - count * size;
}

void flat_string(struct text *out, size_t link, const char *string) {
    flat_vector(out, link, string, strlen(string), 1);
    add_zeros(out, 1);
}
