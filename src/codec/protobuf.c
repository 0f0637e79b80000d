#include "codec/protobuf.h"

#include <math.h>

static inline bool take_varint(struct wire *wire, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
        uint8_t byte = *wire->at++;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline bool take_fixed(struct wire *wire, size_t size, uint64_t *value) {
    if ((size_t)(wire->end - wire->at) < size)
        return false;
    memcpy(value, wire->at, size); // both the wire and every supported host are little-endian
    wire->at += size;
    return true;
}

// Leaves the bytes of a field that has some; their number is in `length`.
static inline bool take_start(struct wire *wire, struct wire_field *field) {
    uint64_t key;
    if (!take_varint(wire, &key) || key >> 3 == 0 || key > UINT32_MAX)
        return false;
    *field = (struct wire_field){.number = (uint32_t)(key >> 3), .type = key & 7};
    switch (field->type) {
    case WIRE_VARINT:
        return take_varint(wire, &field->integer);
    case WIRE_FIXED64:
        return take_fixed(wire, 8, &field->integer);
    case WIRE_FIXED32:
        return take_fixed(wire, 4, &field->integer);
    case WIRE_BYTES:
        return take_varint(wire, &field->length);
    }
    return false;
}

static inline bool take_field(struct wire *wire, struct wire_field *field, bool clips) {
    bool has_start = take_start(wire, field);
    size_t left = (size_t)(wire->end - wire->at);
    if (UNLIKELY(!has_start || (field->length > left && !clips))) {
        *wire->is_malformed = true;
        wire->at = wire->end;
        return false;
    }
    if (field->type == WIRE_BYTES) {
        field->bytes = (const char *)wire->at;
        wire->at += field->length = min_size(field->length, left);
    }
    return true;
}

bool wire_next_slowly(struct wire *wire, struct wire_field *field) {
    return take_field(wire, field, false);
}

bool wire_next_clipped(struct wire *wire, struct wire_field *field) {
    return wire->at < wire->end && take_field(wire, field, true);
}

struct wire_field wire_find(struct wire wire, uint32_t number) {
    struct wire_field found = {0}, field;
    while (wire_next(&wire, &field))
        if (field.number == number)
            found = field;
    return found;
}

double wire_real(const struct wire_field *field) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {field->integer};
    return field->type == WIRE_FIXED64   ? value.wide
           : field->type == WIRE_FIXED32 ? (double)value.narrow
                                         : (double)NAN;
}

// The window grows only as bytes arrive, so a false length costs no memory.
static size_t fill(struct wire_stream *file, size_t wanted) {
    enum { STEP_BYTES = 256 << 10 };
    struct text *window = &file->window;
    while (window->length - file->used < wanted && !file->drained) {
        if (file->used > 0)
            memmove(window->bytes, window->bytes + file->used, window->length -= file->used);
        file->dropped += file->used;
        file->used = 0;
        size_t count = stream_read(file->stream, text_reserve(window, STEP_BYTES), STEP_BYTES);
        window->length += count;
        file->drained = count < STEP_BYTES;
    }
    return window->length - file->used;
}

bool wire_stream_next(struct wire_stream *file, struct wire_field *field, struct wire *inner) {
    enum { LONGEST_START = 20 };
    size_t left = file->is_malformed ? 0 : fill(file, LONGEST_START);
    if (left == 0)
        return false;
    file->offset = file->dropped + file->used;
    struct wire wire = wire_start(file->window.bytes + file->used, left, &file->is_malformed);
    if (!take_start(&wire, field)) {
        *(left < LONGEST_START ? &file->is_cut : &file->is_malformed) = true;
        return false;
    }
    file->used += left - (size_t)(wire.end - wire.at);
    if ((file->is_cut = fill(file, field->length) < field->length))
        return false;
    field->bytes = field->type == WIRE_BYTES ? file->window.bytes + file->used : NULL;
    file->used += field->length;
    *inner = wire_inner(&wire, field);
    return true;
}

void wire_stream_free(struct wire_stream *file) {
    text_free(&file->window);
}
