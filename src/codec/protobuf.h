// A reader of the protobuf wire format, which needs no schema and copies nothing.
//
//     struct wire_field field;
//     while (wire_next(&message, &field))
//         if (field.number == 3) use(wire_inner(&message, &field));
//
// A fault ends the loop, and sets the flag that a message shares with all those inside it.
#pragma once

#include <string.h>

#include "base/text.h"
#include "codec/stream.h"
#include "codec/stream_layer.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct wire {
    const uint8_t *at, *end;
    bool *is_malformed;
};

// `number` and `type` say which of the others holds the value; the rest are 0.
struct wire_field {
    uint32_t number;
    enum wire_type type;
    uint64_t integer; // also the bits of a fixed-width value
    const char *bytes;
    size_t length;
};

static inline struct wire wire_start(const void *bytes, size_t length, bool *is_malformed) {
    const uint8_t *start = length ? bytes : (const void *)"";
    return (struct wire){start, start + length, is_malformed};
}

// The slow path of wire_next.
bool wire_next_slowly(struct wire *wire, struct wire_field *field);

// False at the end of the message, or at a fault.
static inline bool wire_next(struct wire *wire, struct wire_field *field) {
    enum { LONGEST_VARINT = 10 };
    const uint8_t *at = wire->at;
    size_t left = (size_t)(wire->end - at);
    if (left == 0)
        return false;
    // Nearly every field has a key of one byte, and a number or a short length.
    if (LIKELY(left >= 2 && at[0] >= 8 && at[0] < 0x80)) {
        if ((at[0] & 7) == WIRE_BYTES && at[1] < 0x80 && at[1] <= left - 2) {
            *field = (struct wire_field){at[0] >> 3, WIRE_BYTES, 0, (const char *)at + 2, at[1]};
            wire->at = at + 2 + at[1];
            return true;
        }
        uint64_t value = 0;
        for (size_t i = 1; (at[0] & 7) == WIRE_VARINT && i < left && i <= LONGEST_VARINT; i++) {
            value |= (uint64_t)(at[i] & 0x7F) << 7 * (i - 1);
            if (at[i] < 0x80) {
                *field = (struct wire_field){at[0] >> 3, WIRE_VARINT, value};
                wire->at = at + i + 1;
                return true;
            }
        }
    }
    return wire_next_slowly(wire, field);
}

// The same for the head of a file: a field that runs past the end is given as far as it goes.
bool wire_next_clipped(struct wire *wire, struct wire_field *field);
// The last field with this number, as protobuf has it; zeroed if there is none.
struct wire_field wire_find(struct wire wire, uint32_t number);

// The message in a field; an empty one if the field is absent or of another type.
static inline struct wire wire_inner(const struct wire *outer, const struct wire_field *field) {
    return wire_start(field->bytes, field->length, outer->is_malformed);
}

static inline struct wire wire_find_inner(struct wire wire, uint32_t number) {
    struct wire_field field = wire_find(wire, number);
    return wire_inner(&wire, &field);
}

// A double or a float; NAN for any other type.
double wire_real(const struct wire_field *field);

// The fields of a message that is a whole file, of which only one is in memory at a time.
// Start one as `SCOPED(wire_stream_free) struct wire_stream file = {.stream = stream};`.
struct wire_stream {
    struct byte_stream *stream;
    bool is_malformed; // also for the messages inside
    bool is_cut;       // the file ends inside a field
    size_t offset;     // of the last field that was asked for
    struct text window;
    size_t used, dropped;
    bool drained;
};

// `inner` is the message in the field. Both are valid until the next call.
bool wire_stream_next(struct wire_stream *file, struct wire_field *field, struct wire *inner);
void wire_stream_free(struct wire_stream *file);
