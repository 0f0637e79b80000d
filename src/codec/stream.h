// A stream of bytes from a file, a pipe or memory. gzip and zstd are undone, UTF-16 becomes
// UTF-8, and a byte order mark is dropped, all by content.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct byte_stream;

// "-" is standard input.
struct byte_stream *stream_open(const char *path, struct error *error);
// `bytes` must outlive the stream.
struct byte_stream *stream_from_memory(const void *bytes, size_t length);
void stream_close(struct byte_stream *stream);

// Fills `buffer`, except at the end. Damage and read errors end the stream early.
size_t stream_read(struct byte_stream *stream, void *buffer, size_t length);
// The first 64 KiB, or all there is, followed by a NUL. Only before the first read.
const char *stream_head(struct byte_stream *stream, size_t *length);

// Why the data ended before it should have, such as "the gzip data is cut off", or NULL.
const char *stream_damage(const struct byte_stream *stream);
// The errno of a failed read, or 0.
int stream_errno(const struct byte_stream *stream);
bool stream_is_compressed(const struct byte_stream *stream);
// Whether the stream gives exactly the bytes of a regular file.
bool stream_is_plain_file(const struct byte_stream *stream);
// From now on, each read calls `progress`, if that is not NULL, with `label` and stream_progress.
void stream_watch(struct byte_stream *stream, void (*progress)(const char *label, double done),
                  const char *label);
// The share of the file that has been consumed, from 0 to 1; negative if its size is unknown.
double stream_progress(const struct byte_stream *stream);
