// UTF-16 with a byte order mark, to UTF-8.
#include "codec/stream_layer.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

struct utf16 {
    iconv_t converter;
    char input[LAYER_BUFFER_BYTES], output[2 * LAYER_BUFFER_BYTES];
    size_t input_left, output_length, output_used;
};

static size_t produce(struct byte_stream *stream, char *buffer, size_t length) {
    struct utf16 *utf16 = stream->state;
    while (utf16->output_used == utf16->output_length) {
        size_t count = stream_read(stream->inner, utf16->input + utf16->input_left,
                                   sizeof utf16->input - utf16->input_left);
        if (count == 0 || stream->damage)
            return 0;
        char *in = utf16->input, *out = utf16->output;
        size_t room = sizeof utf16->output;
        utf16->input_left += count;
        // Half of a surrogate pair becomes a replacement character.
        while (iconv(utf16->converter, &in, &utf16->input_left, &out, &room) == (size_t)-1 &&
               errno == EILSEQ) {
            out = mempcpy(out, "\uFFFD", 3);
            in += 2, utf16->input_left -= 2, room -= 3;
        }
        memmove(utf16->input, in, utf16->input_left);
        utf16->output_length = (size_t)(out - utf16->output);
        utf16->output_used = 0;
    }
    length = min_size(length, utf16->output_length - utf16->output_used);
    memcpy(buffer, utf16->output + utf16->output_used, length);
    utf16->output_used += length;
    return length;
}

static void release(void *utf16) {
    iconv_close(((struct utf16 *)utf16)->converter);
}

struct byte_stream *utf16_layer(struct byte_stream *inner) {
    struct byte_stream *stream = new_layer(inner, sizeof(struct utf16));
    iconv_t converter = ((struct utf16 *)stream->state)->converter = iconv_open("UTF-8", "UTF-16");
    stream->produce = produce;
    stream->release = (intptr_t)converter == -1 ? NULL : release;
    stream->damage = stream->release ? NULL : "the C library cannot decode UTF-16, so reading ends";
    return stream;
}
