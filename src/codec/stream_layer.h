// How a decoder wraps another stream. For src/codec only.
#pragma once

#include "codec/stream.h"

enum { LAYER_BUFFER_BYTES = 128 * 1024 };

struct byte_stream {
    // Gives 1 to `length` bytes, or 0 at the end.
    size_t (*produce)(struct byte_stream *stream, char *buffer, size_t length);
    void (*release)(void *state); // frees what `state` holds, but not `state`; may be NULL
    void *state;
    struct byte_stream *inner;
    const char *damage;
    bool ended, decompresses;
    void (*progress)(const char *label, double done);
    const char *label;
    char *head; // read ahead, and not yet consumed from `head_used` on
    size_t head_length, head_used;
};

// Each takes over `inner`.
struct byte_stream *gzip_layer(struct byte_stream *inner);
struct byte_stream *zstd_layer(struct byte_stream *inner);
struct byte_stream *utf16_layer(struct byte_stream *inner);
// A layer with `state_size` zeroed bytes of state.
struct byte_stream *new_layer(struct byte_stream *inner, size_t state_size);
