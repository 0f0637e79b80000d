// A streaming reader of delimited text, as tools write it and as spreadsheets save it again.
//
//     SCOPED(csv_free) struct csv csv = csv_start(stream);
//     if (!csv_find_header(&csv, (const char *const[]){"Name", "Calls", NULL})) ...
//     int calls = csv_column(&csv, "calls");
//     while (csv_next(&csv)) use(csv_text(&csv, calls));
//     return lines_check(&csv.lines, error);
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "codec/lines.h"

// Without its quotes or the spaces around it, and followed by a NUL. Valid until the next row.
struct csv_field {
    char *text;
    size_t length;
};

struct csv {
    struct lines lines; // `lines.is_cut` says that the row has no line ending
    // A comma, semicolon, tab or bar. Where 0, the header or else the first row decides.
    char delimiter;
    VEC(struct csv_field) fields; // the current row; rows may differ in length
    int64_t line;                 // where it starts, from 1
    bool has_open_quote;          // its last field's quote is never closed
    word_list header;
    struct arena arena;
    unsigned isa_plus_one; // chosen at the first row
};

static inline struct csv csv_start(struct byte_stream *stream) {
    return (struct csv){.lines.stream = stream};
}

// Skips to the first line that has all the NULL-terminated `names` as fields, in any letter case,
// and makes it the header. The lines before it may hold anything.
bool csv_find_header(struct csv *csv, const char *const *names);
// Whether csv_find_header would succeed on these bytes: for recognising a file by its head.
bool csv_holds_header(const char *bytes, size_t length, const char *const *names);
// Makes the current row the header.
void csv_take_header(struct csv *csv);
// The first column of that name, in any letter case, or -1.
int csv_column(const struct csv *csv, const char *name);

// Steps to the next row that has anything in it. False at the end.
bool csv_next(struct csv *csv);
// Makes one field of `count`, which were split at the commas of an unquoted text.
void csv_join_fields(struct csv *csv, int first, size_t count);
void csv_free(struct csv *csv);

// Empty for column -1, and past the end of the row.
static inline struct csv_field csv_field(const struct csv *csv, int column) {
    return (size_t)column < csv->fields.count ? csv->fields.items[column]
                                              : (struct csv_field){"", 0};
}

// Without the spaces that stood inside its quotes, and so perhaps without a NUL after it.
static inline struct csv_field csv_trimmed(struct csv_field field) {
    while (field.length > 0 && field.text[field.length - 1] == ' ')
        field.length--;
    while (field.length > 0 && *field.text == ' ')
        field.text++, field.length--;
    return field;
}

static inline const char *csv_text(const struct csv *csv, int column) {
    return csv_field(csv, column).text;
}
