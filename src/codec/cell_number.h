// Numbers in CSV cells, as a tool writes them and as a spreadsheet of any locale saves them again.
#pragma once

#include <string.h>

#include "codec/csv.h"

// 89856.5 is 89,856.5 in one and 89.856,5 in the other. Spaces and apostrophes group in both.
enum decimal_mark { DECIMAL_POINT, DECIMAL_COMMA };

// A text as read with each mark.
struct either_number {
    bool is_valid[2], is_ambiguous;
    struct printed_number {
        int64_t integer; // UNKNOWN unless the number is whole and fits
        double real;
        bool has_mark, has_exponent;
        int decimals, exponent; // as they were written
    } number[2];
};

// Reads all of `text` as a number, times 10^`exponent`.
struct either_number read_either_way(const char *text, int exponent);

enum number_status {
    NUMBER_READ,
    NUMBER_ABSENT,    // the cell is empty, or holds something else
    NUMBER_ROUNDED,   // it has fewer digits than were measured; the value is still set
    NUMBER_AMBIGUOUS, // such as 64.000, where the file has not shown its decimal mark
};

// What a file's numbers have shown so far. Start one as `{csv.delimiter}`.
struct number_style {
    char delimiter, decimal_mark;
};

// Each leaves `*value` as it is unless the number is read or rounded.
enum number_status cell_real(struct csv_field cell, struct number_style *style, double *value);
enum number_status unusual_cell_integer(struct csv_field cell, struct number_style *style,
                                        int64_t *value);

// Whether the first one to eight bytes are all digits; if so, appends them to `*number`, which must
// be 0 unless there are eight. It loads eight bytes, which a row's padding allows.
static inline bool take_digits(const char *text, size_t count, uint64_t *number) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = (word ^ '0' * ones) << (sizeof word - count) * 8;
    if ((word | (word + (0x80 - 10) * ones)) & 0x80 * ones)
        return false;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    *number = *number * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    return true;
}

// `cell` lies in the current row of a `struct csv`.
static inline __attribute__((always_inline)) enum number_status
cell_integer(struct csv_field cell, struct number_style *style, int64_t *value) {
    enum { SAFE_DIGITS = 18 };
    if (cell.length == 0)
        return NUMBER_ABSENT;
    uint64_t number = 0;
    size_t at = (cell.length - 1) % 8 + 1;
    bool is_plain = cell.length <= SAFE_DIGITS && take_digits(cell.text, at, &number);
    for (; is_plain && at < cell.length; at += 8)
        is_plain = take_digits(cell.text + at, 8, &number);
    if (UNLIKELY(!is_plain))
        return unusual_cell_integer(cell, style, value);
    *value = (int64_t)number;
    return NUMBER_READ;
}
