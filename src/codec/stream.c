#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "codec/stream_layer.h"

enum { HEAD_BYTES = 64 * 1024, MOST_WRAPPINGS = 3 };

// The innermost layer's state.
struct origin {
    int descriptor, failure; // the descriptor is -1 for memory
    const char *bytes;
    size_t size, consumed;
    bool is_regular;
};

struct byte_stream *new_layer(struct byte_stream *inner, size_t state_size) {
    struct byte_stream *stream = NEW(struct byte_stream, 1);
    stream->inner = inner;
    stream->state = allocate_zeroed(1, state_size);
    return stream;
}

static size_t produce_original(struct byte_stream *stream, char *buffer, size_t length) {
    struct origin *origin = stream->state;
    ssize_t count;
    if (origin->descriptor < 0) {
        count = (ssize_t)min_size(length, origin->size - origin->consumed);
        if (count > 0)
            memcpy(buffer, origin->bytes + origin->consumed, (size_t)count);
    } else {
        while ((count = read(origin->descriptor, buffer, length)) < 0 && errno == EINTR)
            continue;
    }
    if (count < 0) {
        origin->failure = errno;
        return 0;
    }
    origin->consumed += (size_t)count;
    return (size_t)count;
}

static void release_original(void *state) {
    const struct origin *origin = state;
    if (origin->descriptor > STDIN_FILENO)
        close(origin->descriptor);
}

static size_t fill(struct byte_stream *stream, char *buffer, size_t length) {
    size_t filled = 0;
    while (filled < length && !stream->ended) {
        size_t count = stream->produce(stream, buffer + filled, length - filled);
        stream->ended = count == 0;
        filled += count;
    }
    return filled;
}

const char *stream_head(struct byte_stream *stream, size_t *length) {
    if (!stream->head) {
        stream->head = allocate(HEAD_BYTES + 1, 1);
        stream->head_length = fill(stream, stream->head, HEAD_BYTES);
        stream->head[stream->head_length] = '\0';
    }
    *length = stream->head_length - stream->head_used;
    return stream->head + stream->head_used;
}

void stream_watch(struct byte_stream *stream, void (*progress)(const char *label, double done),
                  const char *label) {
    stream->progress = progress;
    stream->label = label;
}

size_t stream_read(struct byte_stream *stream, void *buffer, size_t length) {
    if (stream->progress)
        stream->progress(stream->label, stream_progress(stream));
    size_t from_head = min_size(length, stream->head_length - stream->head_used);
    if (from_head > 0)
        memcpy(buffer, stream->head + stream->head_used, from_head);
    stream->head_used += from_head;
    return from_head + fill(stream, (char *)buffer + from_head, length - from_head);
}

static bool head_is(struct byte_stream *stream, const char *magic, size_t magic_length) {
    size_t length;
    const char *head = stream_head(stream, &length);
    return length >= magic_length && memcmp(head, magic, magic_length) == 0;
}

static struct byte_stream *add_decoders(struct byte_stream *stream) {
    for (int i = 0; i < MOST_WRAPPINGS; i++) {
        if (head_is(stream, "\x1F\x8B", 2))
            stream = gzip_layer(stream);
        else if (head_is(stream, "\x28\xB5\x2F\xFD", 4) || head_is(stream, "\x50\x2A\x4D\x18", 4))
            stream = zstd_layer(stream);
    }
    if (head_is(stream, "\xFF\xFE", 2) || head_is(stream, "\xFE\xFF", 2))
        stream = utf16_layer(stream);
    if (head_is(stream, "\xEF\xBB\xBF", 3))
        stream->head_used = 3;
    return stream;
}

static struct byte_stream *open_original(struct origin origin) {
    struct byte_stream *stream = new_layer(NULL, sizeof origin);
    *(struct origin *)stream->state = origin;
    stream->produce = produce_original;
    stream->release = release_original;
    return add_decoders(stream);
}

struct byte_stream *stream_open(const char *path, struct error *error) {
    bool is_input = equals(path, "-");
    struct origin origin = {.descriptor =
                                is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC)};
    struct stat status;
    if (origin.descriptor < 0 || fstat(origin.descriptor, &status) != 0) {
        error_system(error, "%s: cannot open", path);
        release_original(&origin);
        return NULL;
    }
    if (is_input && isatty(STDIN_FILENO)) {
        error_set(error, "standard input is a terminal: pipe a capture in, or name a file");
        return NULL;
    }
    origin.is_regular = S_ISREG(status.st_mode) && !is_input;
    origin.size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    return open_original(origin);
}

struct byte_stream *stream_from_memory(const void *bytes, size_t length) {
    return open_original((struct origin){.descriptor = -1, .bytes = bytes, .size = length});
}

void stream_close(struct byte_stream *stream) {
    while (stream) {
        struct byte_stream *inner = stream->inner;
        if (stream->release)
            stream->release(stream->state);
        free(stream->state);
        free(stream->head);
        free(stream);
        stream = inner;
    }
}

static const struct origin *origin_of(const struct byte_stream *stream) {
    while (stream->inner)
        stream = stream->inner;
    return stream->state;
}

const char *stream_damage(const struct byte_stream *stream) {
    const char *innermost = NULL;
    for (; stream; stream = stream->inner)
        innermost = stream->damage ? stream->damage : innermost;
    return innermost;
}

int stream_errno(const struct byte_stream *stream) {
    return origin_of(stream)->failure;
}

bool stream_is_compressed(const struct byte_stream *stream) {
    while (stream && !stream->decompresses)
        stream = stream->inner;
    return stream != NULL;
}

bool stream_is_plain_file(const struct byte_stream *stream) {
    return !stream->inner && origin_of(stream)->is_regular;
}

double stream_progress(const struct byte_stream *stream) {
    const struct origin *origin = origin_of(stream);
    return origin->size ? (double)origin->consumed / (double)origin->size : -1;
}
