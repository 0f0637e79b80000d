#include "read/rocm/sheet.h"

#include <strings.h>

#include "base/hash.h"
#include "base/number.h"

#define FIELD_HEADINGS(name, ...) {__VA_ARGS__},
static const char *const headings_of[FIELD_COUNT][5] = {SHEET_FIELDS(FIELD_HEADINGS)};

static bool is_among(const char *heading, const char *const *headings) {
    while (*headings && strcasecmp(*headings, heading) != 0)
        headings++;
    return *headings != NULL;
}

bool is_counter_heading(const char *heading) {
    static const char *const unused[] = {
        "",    "Kind", "Kernel_Id",  "queue-index", "Queue_Index", "fbar",
        "sig", "obj",  "DispatchNs", "CompleteNs",  "DurationNs",  NULL};
    bool is_known = is_among(heading, unused);
    for (enum field field = 0; field < FIELD_COUNT; field++)
        is_known |= is_among(heading, headings_of[field]);
    return !is_known;
}

bool sheet_start(struct sheet *sheet, const char *const *headings) {
    if (!csv_find_header(&sheet->csv, headings))
        return error_set(sheet->error, "it has no header with the column %s", *headings);
    sheet->style.delimiter = sheet->csv.delimiter;
    sheet->was_saved_again = sheet->csv.delimiter != ',' || *sheet->csv.lines.text != '"';
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        int *column = &sheet->columns[field];
        *column = -1;
        for (const char *const *heading = headings_of[field]; *heading && *column < 0; heading++)
            *column = csv_column(&sheet->csv, *heading);
        if (*column >= 0)
            sheet->fewest_cells = max_size(sheet->fewest_cells, (size_t)*column + 1);
    }
    return true;
}

void sheet_skip(struct sheet *sheet) {
    if (sheet->csv.lines.is_cut)
        sheet->is_cut = true;
    else if (sheet->garbled++ == 0)
        sheet->first_garbled_line = sheet->csv.line;
}

// More cells than headings mean that the columns have shifted.
static bool row_fits(const struct sheet *sheet) {
    const struct csv *csv = &sheet->csv;
    for (size_t i = csv->header.count; i < csv->fields.count; i++)
        if (csv->fields.items[i].length > 0)
            return false;
    return csv->fields.count >= sheet->fewest_cells && !csv->has_open_quote;
}

// A row of sums that someone added has a word in front and no name. The tools start each row with
// a number, or with a kind such as KERNEL_DISPATCH.
static bool is_row_of_sums(const struct sheet *sheet) {
    if (LIKELY(
            sheet_cell(sheet, sheet_has(sheet, FIELD_NAME) ? FIELD_NAME : FIELD_OPERATION).length))
        return false;
    return !strpbrk(csv_text(&sheet->csv, 0), "0123456789_");
}

// rocprof v1 writes a name's commas bare. The surplus cells are the name's if they close the
// brackets that it opens.
static void join_unquoted_name(struct sheet *sheet) {
    struct csv *csv = &sheet->csv;
    size_t surplus = csv->fields.count - csv->header.count;
    if (!sheet_has(sheet, FIELD_NAME))
        return;
    struct csv_field *name = &csv->fields.items[sheet->columns[FIELD_NAME]];
    int64_t depth = 0;
    for (size_t i = 0; i <= surplus; i++) {
        for (const char *at = name[i].text; *at; at++)
            depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        if (depth <= 0 || i == surplus) {
            if (depth == 0 && i > 0)
                csv_join_fields(csv, sheet->columns[FIELD_NAME], i + 1);
            return;
        }
    }
}

bool sheet_next(struct sheet *sheet) {
    while (!sheet->failed && csv_next(&sheet->csv)) {
        sheet->rows++;
        if (UNLIKELY(sheet->csv.fields.count > sheet->csv.header.count))
            join_unquoted_name(sheet);
        if (LIKELY(row_fits(sheet) && !is_row_of_sums(sheet)))
            return true;
        sheet_skip(sheet);
    }
    return false;
}

string_id sheet_string(struct sheet *sheet, enum field field) {
    enum { START_BYTES = 32 };
    struct profile *profile = sheet->builder->profile;
    struct csv_field cell = csv_trimmed(sheet_cell(sheet, field));
    if (cell.length == 0)
        return NO_STRING;
    uint64_t hash = hash_bytes(cell.text, min_size(cell.length, START_BYTES)) + cell.length;
    string_id *recent = &sheet->recent_strings[hash % COUNT_OF(sheet->recent_strings)];
    if (pool_length(&profile->strings, *recent) != cell.length ||
        memcmp(text_of(profile, *recent), cell.text, cell.length) != 0)
        *recent = profile_bytes(profile, cell.text, cell.length);
    return *recent;
}

void sheet_doubt(struct sheet *sheet, int column, enum number_status status) {
    bool must_be_exact =
        column == sheet->columns[FIELD_START] || column == sheet->columns[FIELD_END];
    if (status == NUMBER_ROUNDED && !must_be_exact) {
        sheet->rounded_values++;
    } else if (!sheet->failed) {
        sheet->failed = true;
        error_set(sheet->error, "line %lld: %s is %s, %s; use the file as the profiler wrote it",
                  (long long)sheet->csv.line, sheet->csv.header.items[column],
                  csv_text(&sheet->csv, column),
                  status == NUMBER_ROUNDED
                      ? "a timestamp that a spreadsheet has rounded, so durations are lost"
                      : "which is ambiguous: its separator may be a decimal mark or stand for "
                        "thousands");
    }
}

double sheet_real(struct sheet *sheet, int column) {
    double value = NAN;
    sheet->ends_in_counter |=
        sheet->csv.lines.is_cut && (size_t)column + 1 == sheet->csv.fields.count;
    enum number_status status = cell_real(csv_field(&sheet->csv, column), &sheet->style, &value);
    if (status > NUMBER_ABSENT)
        sheet_doubt(sheet, column, status);
    return value;
}

static int64_t agent_of_type(const struct rocm_builder *builder, bool is_gpu, int64_t position) {
    int64_t left = position;
    VEC_EACH(agent, &builder->agents)
        if (agent->is_gpu == is_gpu && left-- == 0)
            return agent->number;
    return position;
}

int64_t sheet_agent(struct sheet *sheet, enum field field) {
    struct csv_field cell = sheet_cell(sheet, field), digits = cell;
    while (digits.length > 0 && (*digits.text > '9' || *digits.text == ' '))
        digits = (struct csv_field){digits.text + 1, digits.length - 1};
    int64_t number = UNKNOWN;
    cell_integer(digits, &sheet->style, &number);
    char type = (char)(*cell.text | 0x20);
    return number >= 0 && (type == 'g' || type == 'c')
               ? agent_of_type(sheet->builder, type == 'g', number)
               : number;
}

// A spreadsheet keeps 15 digits of a number, and writes zeros for the rest.
static void watch_digits(struct sheet *sheet, int64_t time) {
    const int64_t first_with_16_digits = 1000000000000000;
    if (time < first_with_16_digits)
        return;
    for (; time >= first_with_16_digits; time /= 10)
        sheet->uses_later_digits |= time % 10 != 0;
    sheet->uses_15th_digit |= time % 10 != 0;
    sheet->long_times++;
}

bool sheet_interval(struct sheet *sheet, struct interval *when) {
    *when = (struct interval){sheet_integer(sheet, FIELD_START), sheet_integer(sheet, FIELD_END),
                              sheet_integer(sheet, FIELD_CORRELATION)};
    bool is_whole = when->start != UNKNOWN && when->end != UNKNOWN &&
                    !(sheet->csv.lines.is_cut && when->end < when->start);
    if (UNLIKELY(!is_whole) && sheet_has(sheet, FIELD_START)) {
        sheet_skip(sheet);
        return false;
    }
    if (!sheet->uses_later_digits) {
        watch_digits(sheet, when->start);
        watch_digits(sheet, when->end);
    }
    return true;
}

static bool times_were_rounded(const struct sheet *sheet) {
    enum { TOO_MANY_FOR_CHANCE = 8 };
    return sheet->uses_15th_digit && !sheet->uses_later_digits &&
           (sheet->was_saved_again || sheet->long_times >= TOO_MANY_FOR_CHANCE);
}

bool sheet_finish(struct sheet *sheet, const char *label) {
    struct profile *profile = sheet->builder->profile;
    if (sheet->failed || !lines_check(&sheet->csv.lines, sheet->error))
        return false;
    if (times_were_rounded(sheet))
        return error_set(sheet->error, "every timestamp is rounded to 15 digits, as a spreadsheet "
                                       "saves them, so durations would be wrong; use the file as "
                                       "the profiler wrote it");
    if (sheet->garbled > 0 && sheet->garbled + sheet->is_cut == sheet->rows)
        return error_set(sheet->error,
                         "no row can be read: line %lld, like the others, does not have the "
                         "header's columns, or has no number where one belongs",
                         (long long)sheet->first_garbled_line);
    const char *damage = stream_damage(sheet->csv.lines.stream);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", sheet->is_cut || damage,
                 "%s%s; what came before it was read", label,
                 damage ? damage : "the last row is cut off");
    profile_loss(profile, LOSS_NOTE, PART_COUNTERS, "unended_row", sheet->ends_in_counter,
                 "%sThe last row has no line ending, so its last value may be cut off.", label);
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", sheet->garbled,
                 "%s%s %s not fit the header, and %s left out (the first is line %lld)", label,
                 show_count(sheet->garbled).text, plural(sheet->garbled, "row does", "rows do"),
                 plural(sheet->garbled, "is", "are"), (long long)sheet->first_garbled_line);
    profile_loss(profile, LOSS_DAMAGE, 0, "rounded_values", sheet->rounded_values,
                 "%s%s %s an exponent and few digits, as if a spreadsheet had rounded them", label,
                 show_count(sheet->rounded_values).text,
                 plural(sheet->rounded_values, "number has", "numbers have"));
    return true;
}

void sheet_free(struct sheet *sheet) {
    csv_free(&sheet->csv);
}
