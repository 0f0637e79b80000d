#include "codec/csv.h"

#include <string.h>
#include <strings.h>

#include "codec/vector.h"

static const char delimiters[] = ",;\t|";

// A quote that stays open for longer than this is damage, not a field with line breaks in it.
enum { MOST_LINES_IN_A_ROW = 100, MOST_FIELDS = 1 << 20 };

// What splitting a row came across.
struct quoting {
    bool is_open, is_doubled, is_stray;
};

// The quote that ends a field is one that a delimiter or the row's end follows. Others are kept as
// text, since tools write names without escaping them. `*after` is that delimiter or that end.
static char *closing_quote(char *cursor, char *end, char delimiter, char **after,
                           struct quoting *quoting) {
    for (char *quote; (quote = memchr(cursor, '"', (size_t)(end - cursor)));) {
        cursor = quote + 1;
        if (cursor < end && *cursor == '"') {
            quoting->is_doubled = true;
            cursor++;
            continue;
        }
        while (cursor < end && *cursor == ' ')
            cursor++;
        *after = cursor;
        if (cursor == end || *cursor == delimiter)
            return quote;
        quoting->is_stray = true;
    }
    quoting->is_open = true;
    return *after = end;
}

// Finds the fields of the current line, and leaves its bytes as they are.
static struct quoting split(struct csv *csv, char delimiter) {
    struct quoting quoting = {0};
    char *cursor = csv->lines.text, *end = cursor + csv->lines.length;
    for (csv->fields.count = 0;; cursor++) {
        while (cursor < end && *cursor == ' ')
            cursor++;
        char *first = cursor, *last;
        if (cursor < end && *cursor == '"') {
            last = closing_quote(++first, end, delimiter, &cursor, &quoting);
        } else {
            while (cursor < end && *cursor != delimiter)
                cursor++;
            for (last = cursor; last > first && last[-1] == ' ';)
                last--;
        }
        vec_push(&csv->fields, (struct csv_field){first, (size_t)(last - first)});
        if (cursor == end || csv->fields.count == MOST_FIELDS)
            return quoting;
    }
}

ALWAYS_INLINE uint64_t block_is(enum isa isa, const char *block, char value) {
    return bytes_are(isa, block, value) | (uint64_t)bytes_are(isa, block + VECTOR_BYTES, value)
                                              << VECTOR_BYTES;
}

// Each bit becomes the parity of the bits up to and including it.
ALWAYS_INLINE uint64_t running_parity(uint64_t bits) {
#pragma GCC unroll 6
    for (int step = 0; step < 6; step++)
        bits ^= bits << (1 << step);
    return bits;
}

// Splits as `split` does, 64 bytes at a time, but only a row as tools write it: quotes around
// whole fields and nowhere else, and no spaces around fields. False for any other.
ALWAYS_INLINE bool split_regular_with(enum isa isa, struct csv *csv) {
    enum { BLOCK = 2 * VECTOR_BYTES };
    char *text = csv->lines.text, *first = text;
    size_t length = csv->lines.length, count = 0;
    uint64_t in_quotes = 0, after_end = 1, after_closer = 0, after_space = 0, faults = 0;
    for (size_t at = 0; at <= length && count < MOST_FIELDS - BLOCK; at += BLOCK) {
        uint64_t row_end = length - at < BLOCK ? UINT64_C(1) << (length - at) : 0;
        uint64_t quotes = block_is(isa, text + at, '"') & (row_end - 1);
        if (in_quotes && !(quotes | row_end))
            continue;
        uint64_t inside = running_parity(quotes) ^ in_quotes, outside = ~inside & (row_end - 1);
        in_quotes = (uint64_t)((int64_t)inside >> 63);
        uint64_t ends = (block_is(isa, text + at, csv->delimiter) & outside) | row_end;
        uint64_t spaces = block_is(isa, text + at, ' ') & outside, closers = quotes & ~inside;
        uint64_t starts = ends << 1 | after_end;
        faults |= (quotes & inside & ~starts) | ((closers << 1 | after_closer) & ~ends) |
                  (spaces & starts) | ((spaces << 1 | after_space) & ends);
        after_end = ends >> 63, after_closer = closers >> 63, after_space = spaces >> 63;
        vec_reserve(&csv->fields, count + BLOCK);
        for (struct csv_field *fields = csv->fields.items; ends; ends &= ends - 1) {
            char *end = text + at + __builtin_ctzll(ends);
            size_t quoted = *first == '"';
            fields[count++] =
                (struct csv_field){first + quoted, (size_t)(end - first) - 2 * quoted};
            first = end + 1;
        }
    }
    csv->fields.count = count;
    return !faults && !in_quotes && first > text + length;
}

#if defined(__x86_64__)
TARGET_AVX2 static bool split_regular_avx2(struct csv *csv) {
    return split_regular_with(ISA_AVX2, csv);
}
#endif

static bool split_regular(struct csv *csv) {
    if (UNLIKELY(!csv->isa_plus_one))
        csv->isa_plus_one = best_isa() + 1;
#if defined(__x86_64__)
    if (csv->isa_plus_one == ISA_AVX2 + 1)
        return split_regular_avx2(csv);
#endif
    return csv->isa_plus_one != ISA_SCALAR + 1 && split_regular_with(ISA_BASELINE, csv);
}

static struct quoting split_over_lines(struct csv *csv) {
    int extensions = 0;
    while (extensions < MOST_LINES_IN_A_ROW && lines_extend(&csv->lines)) {
        extensions++;
        struct quoting quoting = split(csv, csv->delimiter);
        if (quoting.is_stray)
            break;
        if (!quoting.is_open)
            return quoting;
    }
    lines_retract(&csv->lines, extensions);
    return split(csv, csv->delimiter);
}

static void undouble_quotes(struct csv_field *field) {
    size_t kept = 0;
    for (size_t i = 0; i < field->length; i++) {
        field->text[kept++] = field->text[i];
        i += field->text[i] == '"' && i + 1 < field->length && field->text[i + 1] == '"';
    }
    field->length = kept;
}

// Turns the fields into strings, in place. Returns whether any has something in it.
static bool finish_row(struct csv *csv, struct quoting quoting) {
    struct csv_field *first = csv->fields.items, *end = first + csv->fields.count;
    for (struct csv_field *field = first; quoting.is_doubled && field < end; field++)
        if (field->text > csv->lines.text && field->text[-1] == '"')
            undouble_quotes(field);
#pragma GCC unroll 4
    for (struct csv_field *field = first; field < end; field++)
        field->text[field->length] = '\0';
    csv->has_open_quote = quoting.is_open;
    while (first < end && first->length == 0)
        first++;
    return first < end;
}

static char likeliest_delimiter(struct csv *csv) {
    char best = delimiters[0];
    size_t most = 0;
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        split(csv, *delimiter);
        if (csv->fields.count > most) {
            most = csv->fields.count;
            best = *delimiter;
        }
    }
    return best;
}

bool csv_next(struct csv *csv) {
    while (lines_next(&csv->lines)) {
        if (csv->lines.length == 0)
            continue;
        csv->line = csv->lines.number;
        if (UNLIKELY(!csv->delimiter))
            csv->delimiter = likeliest_delimiter(csv);
        struct quoting quoting = {0};
        if (UNLIKELY(!split_regular(csv)))
            quoting = split(csv, csv->delimiter);
        if (UNLIKELY(quoting.is_open))
            quoting = split_over_lines(csv);
        if (finish_row(csv, quoting))
            return true;
    }
    csv->fields.count = 0;
    return false;
}

void csv_join_fields(struct csv *csv, int first, size_t count) {
    struct csv_field *field = &csv->fields.items[first], *last = field + count - 1;
    for (const struct csv_field *part = field + 1; part <= last; part++) {
        bool follows_space = part->text[-1] == ' ';
        field->text[field->length++] = ',';
        if (follows_space)
            field->text[field->length++] = ' ';
        memmove(field->text + field->length, part->text, part->length + 1);
        field->length += part->length;
    }
    csv->fields.count -= count - 1;
    memmove(field + 1, last + 1, (csv->fields.count - (size_t)first - 1) * sizeof *field);
}

static bool row_has_all(const struct csv *csv, const char *const *names) {
    bool found = true;
    for (; found && *names; names++) {
        size_t length = strlen(*names);
        found = false;
        VEC_EACH(field, &csv->fields) {
            struct csv_field name = csv_trimmed(*field);
            found |= name.length == length && strncasecmp(name.text, *names, length) == 0;
        }
    }
    return found;
}

bool csv_find_header(struct csv *csv, const char *const *names) {
    while (lines_next(&csv->lines)) {
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            if (csv->delimiter && csv->delimiter != *delimiter)
                continue;
            struct quoting quoting = split(csv, *delimiter);
            if (!row_has_all(csv, names))
                continue;
            csv->delimiter = *delimiter;
            csv->line = csv->lines.number;
            finish_row(csv, quoting);
            csv_take_header(csv);
            return true;
        }
    }
    csv->fields.count = 0;
    return false;
}

bool csv_holds_header(const char *bytes, size_t length, const char *const *names) {
    struct byte_stream *stream = stream_from_memory(bytes, length);
    SCOPED(csv_free) struct csv csv = csv_start(stream);
    bool found = csv_find_header(&csv, names);
    stream_close(stream);
    return found;
}

void csv_take_header(struct csv *csv) {
    csv->header.count = 0;
    VEC_EACH(field, &csv->fields) {
        struct csv_field name = csv_trimmed(*field);
        vec_push(&csv->header, arena_copy(&csv->arena, name.text, name.length));
    }
}

int csv_column(const struct csv *csv, const char *name) {
    for (size_t i = 0; i < csv->header.count; i++)
        if (strcasecmp(csv->header.items[i], name) == 0)
            return (int)i;
    return -1;
}

void csv_free(struct csv *csv) {
    lines_free(&csv->lines);
    vec_free(&csv->fields);
    vec_free(&csv->header);
    arena_free(&csv->arena);
}
