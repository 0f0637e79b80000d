#include "codec/cell_number.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"

enum { LONGEST_NUMBER = 96 };

static size_t digits_at(const char *text) {
    size_t count = 0;
    while ((unsigned)(text[count] - '0') < 10)
        count++;
    return count;
}

static size_t separator_at(const char *at, enum decimal_mark mark) {
    static const char *const shared[] = {" ", "'", "\u00A0", "\u202F", "\u2009", "\u2019", "\xA0"};
    if (*at == '.' || *at == ',')
        return *at == (mark == DECIMAL_POINT ? ',' : '.');
    for (size_t i = 0; *at && i < COUNT_OF(shared); i++)
        if (starts_with(at, shared[i]))
            return strlen(shared[i]);
    return 0;
}

// The last group has three digits; earlier ones three, or two as in India. NULL if they do not.
static const char *copy_whole_part(const char *at, enum decimal_mark mark, char **out) {
    size_t length = digits_at(at), gap;
    if (separator_at(at + length, mark) && (length == 0 || length > 3 || *at == '0'))
        return NULL;
    *out = mempcpy(*out, at, length);
    for (at += length; (gap = separator_at(at, mark)); at += gap + length) {
        length = digits_at(at + gap);
        if (length != 3 && !(length == 2 && separator_at(at + gap + 2, mark)))
            return NULL;
        *out = mempcpy(*out, at + gap, length);
    }
    return at;
}

static bool read_number(const char *at, enum decimal_mark mark, int exponent,
                        struct printed_number *number) {
    char plain[LONGEST_NUMBER + 16], *end = plain;
    if (*at == '-' || *at == '+')
        *end++ = *at++;
    if (!(at = copy_whole_part(at, mark, &end)))
        return false;
    const char *fraction = end;
    if ((number->has_mark = *at == (mark == DECIMAL_POINT ? '.' : ',') && digits_at(at + 1))) {
        number->decimals = (int)digits_at(++at);
        *end++ = '.';
        end = mempcpy(end, at, (size_t)number->decimals);
        at += number->decimals;
    }
    if ((number->has_exponent = (*at | 0x20) == 'e')) {
        size_t sign = at[1] == '+' || at[1] == '-', length = digits_at(at + 1 + sign);
        if (length == 0 || length > 3)
            return false;
        exponent += number->exponent = (int)strtol(at + 1, NULL, 10);
        at += 1 + sign + length;
    }
    if (*at || end == plain || end[-1] < '0')
        return false;
    *end = '\0';
    // Counters are mostly whole, and strtod is slow.
    if (exponent == 0 && !fraction[strspn(fraction, ".0")] &&
        parse_scaled(plain, end, 0, &number->integer)) {
        number->real = (double)number->integer;
        return true;
    }
    end += sprintf(end, "e%d", exponent);
    number->real = strtod(plain, NULL);
    if (number->real != trunc(number->real) || !parse_scaled(plain, end, 0, &number->integer))
        number->integer = UNKNOWN;
    return isfinite(number->real);
}

struct either_number read_either_way(const char *text, int exponent) {
    struct either_number both = {0};
    for (int mark = DECIMAL_POINT; mark <= DECIMAL_COMMA && strlen(text) <= LONGEST_NUMBER; mark++)
        both.is_valid[mark] = read_number(text, mark, exponent, &both.number[mark]);
    both.is_ambiguous = both.is_valid[DECIMAL_POINT] && both.is_valid[DECIMAL_COMMA] &&
                        both.number[DECIMAL_POINT].real != both.number[DECIMAL_COMMA].real;
    return both;
}

// "1.024" and "1,024" read both ways. A count has no fraction, and a spreadsheet that puts commas
// between cells has a decimal point.
static enum number_status read_cell(struct csv_field cell, struct number_style *style,
                                    bool is_count, struct printed_number *number) {
    const char *text = cell.text + (*cell.text == '\''); // which keeps a cell from being a number
    struct either_number both = read_either_way(strlen(cell.text) == cell.length ? text : "", 0);
    enum decimal_mark mark = both.is_valid[DECIMAL_POINT] ? DECIMAL_POINT : DECIMAL_COMMA;
    if (!both.is_valid[mark])
        return NUMBER_ABSENT;
    if (both.is_ambiguous) {
        enum decimal_mark as_decimal =
            both.number[DECIMAL_POINT].has_mark ? DECIMAL_POINT : DECIMAL_COMMA;
        if (both.number[as_decimal].has_exponent)
            mark = as_decimal;
        else if (is_count && both.number[as_decimal].integer == UNKNOWN)
            mark = !as_decimal;
        else if (style->decimal_mark || style->delimiter == ',')
            mark = style->decimal_mark == ',' ? DECIMAL_COMMA : DECIMAL_POINT;
        else if (style->delimiter == ';' && as_decimal == DECIMAL_COMMA)
            mark = DECIMAL_COMMA;
        else
            return NUMBER_AMBIGUOUS;
    } else if (both.number[mark].has_mark) {
        style->decimal_mark = mark == DECIMAL_POINT ? '.' : ',';
    }
    *number = both.number[mark];
    return NUMBER_READ;
}

// An exponent stands for digits that were dropped. Tools write reals so too, but with more digits
// than the six that a spreadsheet shows.
static bool is_rounded(const struct printed_number *number, bool is_count) {
    return number->exponent > number->decimals && (is_count || number->decimals < 6);
}

enum number_status unusual_cell_integer(struct csv_field cell, struct number_style *style,
                                        int64_t *value) {
    struct printed_number number;
    enum number_status status = read_cell(cell, style, true, &number);
    if (status != NUMBER_READ || !(fabs(number.real) < 0x1p63))
        return status ?: NUMBER_ABSENT;
    *value = number.integer == UNKNOWN ? llround(number.real) : number.integer;
    // Past 2^53, having been a real has dropped digits too.
    return is_rounded(&number, true) || (number.has_mark && number.real > 0x1p53) ? NUMBER_ROUNDED
                                                                                  : NUMBER_READ;
}

enum number_status cell_real(struct csv_field cell, struct number_style *style, double *value) {
    struct printed_number number;
    enum number_status status = read_cell(cell, style, false, &number);
    if (status != NUMBER_READ)
        return status;
    *value = number.real;
    return is_rounded(&number, false) ? NUMBER_ROUNDED : NUMBER_READ;
}
