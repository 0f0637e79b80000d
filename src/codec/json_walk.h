// Walks JSON of any size as it streams in. Memory is that of the largest value that is taken whole.
//
//     if (json_enter(&walk, '{'))
//         while (json_next(&walk))
//             if (equals(walk.key, "events")) read_events(&walk); else json_skip(&walk);
//
// Each value must be entered, taken or skipped. A fault ends every loop.
#pragma once

#include "codec/json_record.h"
#include "codec/stream.h"
#include "codec/stream_layer.h"

// Start one as `SCOPED(json_walk_free) struct json_walk walk = {.stream = stream};`.
struct json_walk {
    struct byte_stream *stream;
    char key[48]; // of the current member, as written; empty if it is longer
    bool has_fault;
    enum json_fault fault; // JSON_INCOMPLETE if the text is cut off
    int64_t mended;        // values that were taken through json_mend

    struct text window, mended_text;
    const char *at;
    size_t offset; // of the window in the stream
    bool drained, is_first;
    int depth;
    char closers[JSON_DEEPEST];
};

// The first byte of the next value, or 0 at the end or after a fault.
char json_peek(struct json_walk *walk);
// Steps into the value if it starts with `opener`. Otherwise it skips the value.
bool json_enter(struct json_walk *walk, char opener);
// Steps to the next item or member. At the end of the container it steps out, and gives false.
bool json_next(struct json_walk *walk);
void json_skip(struct json_walk *walk);

// What these give is valid until the walk moves on. They fail only at a fault.
bool json_take(struct json_walk *walk, struct json_span *value);
// A value that is no object has no fields.
bool json_take_record(struct json_walk *walk, struct json_record *record);

// Sets the error for the walk's fault, and returns false.
bool json_walk_explain(const struct json_walk *walk, struct error *error);
void json_walk_free(struct json_walk *walk);
