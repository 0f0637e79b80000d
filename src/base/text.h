// A growable string, and questions about plain strings. A zeroed `struct text` is empty.
#pragma once

#include <string.h>

#include "base/common.h"

struct text {
    char *bytes; // ends with a NUL once anything was added
    size_t length, capacity;
};

// Makes room for `extra` more bytes and a NUL, and returns where they go.
char *text_reserve(struct text *text, size_t extra);
void text_append(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_add_char(struct text *text, char character);
void text_repeat(struct text *text, const char *string, size_t times);
void text_format(struct text *text, const char *format, ...) PRINTF_LIKE(2);
// Adds `word` so that a POSIX shell reads it back as one word.
void text_add_shell_word(struct text *text, const char *word);
void text_truncate(struct text *text, size_t length);
void text_free(struct text *text);

static inline const char *text_string(const struct text *text) {
    return text->bytes ? text->bytes : "";
}

static inline bool equals(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool equals_bytes(const char *string, const char *bytes, size_t length) {
    return strlen(string) == length && memcmp(string, bytes, length) == 0;
}

// Either may be NULL.
static inline bool same_text(const char *a, const char *b) {
    return a && b ? equals(a, b) : a == b;
}

static inline bool starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix);
// Whether `string` holds any of the NULL-terminated `words`, in any letter case.
bool holds_any(const char *string, const char *const *words);
