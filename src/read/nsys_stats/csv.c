// The CSV of `nsys stats`: cuda_gpu_trace, and the totals of kernels and of transfers. One file may
// hold several reports, with lines of progress between them.
#include <ctype.h>
#include <strings.h>

#include "base/number.h"
#include "codec/cell_number.h"
#include "codec/vector.h"
#include "model/registry.h"
#include "read/format.h"
#include "read/spellings.h"
#include "read/stated_totals.h"
#include "read/unread.h"

// clang-format off
enum field {
    NAME, START, DURATION, CORRELATION, GRID_X, GRID_Y, GRID_Z, BLOCK_X, BLOCK_Y, BLOCK_Z,
    REGISTERS, BYTES, THROUGHPUT, SOURCE, DESTINATION, DEVICE, STREAM,
    SHARE, TOTAL, COUNT, MEDIAN, SHORTEST, LONGEST, GRID, BLOCK, CATEGORY, OTHER_SOURCE, FIELDS
};

// Without their units. The second is an older version's, or another report's.
static const char *const headings[FIELDS][3] = {
    {"Name", "Operation"}, {"Start"}, {"Duration"}, {"CorrId"}, {"GrdX"}, {"GrdY"}, {"GrdZ"},
    {"BlkX"}, {"BlkY"}, {"BlkZ"}, {"Reg/Trd"}, {"Bytes"}, {"Throughput", "Thru"}, {"SrcMemKd"},
    {"DstMemKd"}, {"Device"}, {"Strm"}, {"Time"}, {"Total Time"},
    {"Instances", "Count", "Operations"}, {"Med", "Median"}, {"Min", "Minimum"},
    {"Max", "Maximum"}, {"GridXYZ"}, {"BlockXYZ"}, {"Category"}, {"Source"}};

static const struct { const char *name; double size; } units[] = {
    {"ns", 1}, {"nsec", 1}, {"us", 1e3}, {"usec", 1e3}, {"μs", 1e3}, {"µs", 1e3}, {"ms", 1e6},
    {"msec", 1e6}, {"s", 1e9}, {"sec", 1e9}, {"%", 1}, {"B", 1}, {"KB", 1e3}, {"MB", 1e6},
    {"GB", 1e9}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}};
// clang-format on

// As bits, since a table of totals may hold both kinds of work.
enum report { NO_REPORT, KERNEL_TOTALS, TRANSFER_TOTALS, ALL_TOTALS, LAUNCHES };

struct stats_reader {
    struct profile *profile;
    struct registry registry;
    struct work_names names;
    struct csv csv;
    struct number_style style;
    struct unread unread, repeated;
    size_t widths[LAUNCHES + 1]; // of the reports that were read
    bool is_repeated;
    enum report report; // of the rows that follow
    unsigned reports;   // that were read
    int columns[FIELDS];
    double units[FIELDS];
    bool has_shapes_together;
    struct string_pool shapes;
    row_list configs;   // by shape id - 1
    struct text device; // the cell that `stream` was found for
    int64_t stream_number;
    row_id stream;
    double share; // of the table's time, which its rows add up to
    int64_t rows, lost, partial_tables;
    struct error *error;
    bool failed;
};

static void reader_free(struct stats_reader *reader) {
    registry_free(&reader->registry);
    work_names_free(&reader->names);
    csv_free(&reader->csv);
    unread_free(&reader->unread);
    unread_free(&reader->repeated);
    pool_free(&reader->shapes);
    vec_free(&reader->configs);
    text_free(&reader->device);
}

// From "(us)" or "(MB/s)". NAN for one that is not known.
static double unit_size(const char *text) {
    size_t length = strcspn(text += *text == '(', "/)");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, text, length) == 0)
            return units[i].size;
    return NAN;
}

static void place_column(struct stats_reader *reader, int column) {
    struct csv_field cell = csv_trimmed(csv_field(&reader->csv, column));
    const char *unit = strchr(cell.text, '(');
    cell =
        csv_trimmed((struct csv_field){cell.text, unit ? (size_t)(unit - cell.text) : cell.length});
    for (int field = 0; field < FIELDS; field++)
        for (int i = 0; i < 3 && headings[field][i] && reader->columns[field] < 0; i++)
            if (strlen(headings[field][i]) == cell.length &&
                strncasecmp(headings[field][i], cell.text, cell.length) == 0) {
                reader->columns[field] = column;
                reader->units[field] = unit ? unit_size(unit) : UNKNOWN;
            }
}

static enum report report_of(const struct stats_reader *reader) {
    const int *columns = reader->columns;
    if (columns[NAME] < 0 || columns[OTHER_SOURCE] >= 0) // MPI's totals have a source
        return NO_REPORT;
    if (columns[START] >= 0 && columns[DURATION] >= 0 && columns[STREAM] >= 0)
        return LAUNCHES;
    if (columns[TOTAL] < 0 || columns[COUNT] < 0)
        return NO_REPORT;
    if (columns[CATEGORY] >= 0)
        return ALL_TOTALS;
    if (strcasestr(csv_text(&reader->csv, columns[NAME]), "Operation"))
        return TRANSFER_TOTALS;
    return strcasestr(csv_text(&reader->csv, columns[COUNT]), "Instances") ? KERNEL_TOTALS
                                                                           : NO_REPORT;
}

// A header has several cells, of which none is a number and one heads a time or a total.
static bool is_header(const struct csv *csv) {
    static const char *const figures[] = {"Time", "Start", "Total", "Duration", NULL};
    size_t words = 0;
    bool has_figure = false;
    VEC_EACH(cell, &csv->fields) {
        if (isdigit((unsigned char)*csv_trimmed(*cell).text))
            return false;
        words += cell->length > 0;
        has_figure |= holds_any(cell->text, figures);
    }
    return words >= 3 && has_figure;
}

static enum report take_header(struct stats_reader *reader) {
    memset(reader->columns, 0xFF, sizeof reader->columns);
    for (size_t column = 0; column < reader->csv.fields.count; column++)
        place_column(reader, (int)column);
    csv_take_header(&reader->csv);
    return report_of(reader);
}

static inline struct csv_field cell_of(const struct stats_reader *reader, enum field field) {
    return csv_field(&reader->csv, reader->columns[field]);
}

static void refuse_cell(struct stats_reader *reader, enum field field, const char *why) {
    if (!reader->failed)
        error_set(reader->error,
                  "line %lld: %.40s under \"%.40s\" %s; use the file as nsys wrote it",
                  (long long)reader->csv.line, cell_of(reader, field).text,
                  reader->csv.header.items[reader->columns[field]], why);
    reader->failed = true;
}

static bool is_read(struct stats_reader *reader, enum field field, enum number_status status) {
    if (UNLIKELY(status > NUMBER_ABSENT))
        refuse_cell(reader, field,
                    status == NUMBER_ROUNDED ? "has lost digits, as in a spreadsheet"
                                             : "may have a decimal mark or a thousands separator");
    return status == NUMBER_READ;
}

ALWAYS_INLINE int64_t count_in(struct stats_reader *reader, enum field field) {
    int64_t value;
    return is_read(reader, field, cell_integer(cell_of(reader, field), &reader->style, &value))
               ? value
               : UNKNOWN;
}

// As nsys itself writes a real, which spares trying it in each locale.
static bool is_plain_real(const struct stats_reader *reader, struct csv_field cell, double *value) {
    enum { DECIMALS = 3, MOST_DIGITS = 8 };
    size_t digits = cell.length - DECIMALS - 1;
    uint64_t whole = 0, fraction = 0;
    if (reader->style.delimiter != ',' || reader->style.decimal_mark == ',' ||
        digits - 1 >= MOST_DIGITS || cell.text[digits] != '.' ||
        !take_digits(cell.text, digits, &whole) ||
        !take_digits(cell.text + digits + 1, DECIMALS, &fraction))
        return false;
    *value = (double)(whole * 1000 + fraction) / 1000;
    return true;
}

// In nanoseconds or bytes. Headings with no unit are those of old versions, which used these.
static double amount_in(struct stats_reader *reader, enum field field) {
    struct csv_field cell = cell_of(reader, field);
    double value, unit = reader->units[field];
    if (!is_plain_real(reader, cell, &value) &&
        (cell.length == 0 || !is_read(reader, field, cell_real(cell, &reader->style, &value))))
        return NAN;
    if (isnan(unit))
        refuse_cell(reader, field, "is in a unit that gpuscope does not know");
    return unit > 0 ? value * unit : value;
}

static int64_t rounded(double value) {
    return fabs(value) < 0x1p62 ? llround(value) : UNKNOWN;
}

static int64_t time_in(struct stats_reader *reader, enum field field) {
    return reader->units[field] <= 1 && field != MEDIAN ? count_in(reader, field)
                                                        : rounded(amount_in(reader, field));
}

// Sizes are rounded to a thousandth of their unit, but the throughput keeps their digits. nsys
// makes it with a whole number of such copies a second.
static int64_t bytes_in(struct stats_reader *reader, int64_t duration) {
    double stated = amount_in(reader, BYTES);
    double implied = amount_in(reader, THROUGHPUT) / floor(1e9 / (double)duration);
    int64_t bytes =
        rounded(fabs(implied - stated) <= reader->units[BYTES] / 2000 ? implied : stated);
    return bytes > 0 ? bytes : UNKNOWN;
}

// "NVIDIA A100 (3)"
static row_id stream_in(struct stats_reader *reader) {
    struct csv_field cell = csv_trimmed(cell_of(reader, DEVICE));
    int64_t number = count_in(reader, STREAM);
    if (reader->stream != NO_ROW && number == reader->stream_number &&
        equals_bytes(text_string(&reader->device), cell.text, cell.length))
        return reader->stream;
    const char *index = cell.length && cell.text[cell.length - 1] == ')'
                            ? memrchr(cell.text, '(', cell.length)
                            : NULL;
    row_id process = registry_process(&reader->registry, UNKNOWN);
    row_id device = registry_device(&reader->registry, process,
                                    index ? last_number(index, strlen(index)) : UNKNOWN);
    struct csv_field name = csv_trimmed(
        (struct csv_field){cell.text, index ? (size_t)(index - cell.text) : cell.length});
    if (name.length)
        reader->profile->devices.name[device] =
            profile_bytes(reader->profile, name.text, name.length);
    text_truncate(&reader->device, 0);
    text_append(&reader->device, cell.text, cell.length);
    reader->stream_number = number;
    return reader->stream = registry_stream(&reader->registry, device, number);
}

static void name_row(struct stats_reader *reader, row_id row) {
    struct csv_field name = csv_trimmed(cell_of(reader, NAME));
    name_work(reader->profile, &reader->names, row,
              profile_bytes(reader->profile, name.text, name.length));
}

static bool has_side(const struct stats_reader *reader, const char *memory) {
    return equals(cell_of(reader, SOURCE).text, memory) ||
           equals(cell_of(reader, DESTINATION).text, memory);
}

// Shared memory is left unknown, being rounded to a kilobyte.
static row_id parse_shape(struct stats_reader *reader) {
    struct config config = config_at(reader->profile, NO_ROW);
    config.grid_x = count_in(reader, GRID_X);
    config.grid_y = count_in(reader, GRID_Y);
    config.grid_z = count_in(reader, GRID_Z);
    config.block_x = count_in(reader, BLOCK_X);
    config.block_y = count_in(reader, BLOCK_Y);
    config.block_z = count_in(reader, BLOCK_Z);
    config.registers = count_in(reader, REGISTERS);
    return profile_config(reader->profile, &config);
}

// Shapes repeat, and nsys puts their cells side by side, so their text can be looked up.
static row_id shape_in(struct stats_reader *reader) {
    if (!reader->has_shapes_together)
        return parse_shape(reader);
    struct csv_field first = cell_of(reader, GRID_X), last = cell_of(reader, REGISTERS);
    string_id id =
        pool_intern(&reader->shapes, first.text, (size_t)(last.text - first.text) + last.length);
    if (id > reader->configs.count)
        vec_push(&reader->configs, parse_shape(reader));
    return reader->configs.items[id - 1];
}

static bool add_launch(struct stats_reader *reader) {
    struct profile *profile = reader->profile;
    struct work *work = &profile->work;
    int64_t start = time_in(reader, START), duration = time_in(reader, DURATION);
    if (!is_usable_time(start, duration))
        return false;
    row_id stream = stream_in(reader), row = add_row(profile, work);
    work->start[row] = start;
    work->end[row] = start + duration;
    work->stream[row] = stream;
    work->correlation[row] = count_in(reader, CORRELATION);
    name_row(reader, row);
    if (work->kind[row] == WORK_KERNEL && cell_of(reader, BYTES).length > 0)
        work->kind[row] = strstr(cell_of(reader, NAME).text, "memset") ? WORK_MEMSET : WORK_COPY;
    if (work->kind[row] == WORK_KERNEL) {
        work->config[row] = shape_in(reader);
        return true;
    }
    work->bytes[row] = bytes_in(reader, duration);
    work->host_memory[row] = has_side(reader, "Pageable") ? HOST_MEMORY_PAGEABLE
                             : has_side(reader, "Pinned") ? HOST_MEMORY_PINNED
                                                          : HOST_MEMORY_UNKNOWN;
    return true;
}

static bool add_total(struct stats_reader *reader) {
    struct profile *profile = reader->profile;
    reader->share += amount_in(reader, SHARE);
    if (strcasestr(cell_of(reader, CATEGORY).text, "API"))
        return true;
    struct stated_total stated = {count_in(reader, COUNT), time_in(reader, TOTAL),
                                  time_in(reader, SHORTEST), time_in(reader, MEDIAN),
                                  time_in(reader, LONGEST)};
    row_id row = add_stated_total(profile, stream_in(reader), stated);
    if (row == NO_ROW)
        return false;
    name_row(reader, row);
    struct config config = config_at(profile, NO_ROW);
    struct csv_field grid = cell_of(reader, GRID), block = cell_of(reader, BLOCK);
    read_dimensions(grid.text, grid.text + grid.length, &config.grid_x, &config.grid_y,
                    &config.grid_z);
    read_dimensions(block.text, block.text + block.length, &config.block_x, &config.block_y,
                    &config.block_z);
    profile->work.config[row] = profile_config(profile, &config);
    return true;
}

// Each share is rounded to a tenth, and by some versions cut to a whole number.
static void end_table(struct stats_reader *reader) {
    double slack = (double)reader->rows * (reader->share == trunc(reader->share) ? 1 : 0.1);
    reader->partial_tables +=
        reader->report != NO_REPORT && reader->report != LAUNCHES && reader->share + slack < 99.9;
    reader->share = 0;
    reader->rows = 0;
}

// Another report of the same work would count it twice. The same report again is another capture's.
static void start_table(struct stats_reader *reader) {
    end_table(reader);
    enum report report = take_header(reader);
    reader->report = report & reader->reports || reader->reports & LAUNCHES ? NO_REPORT : report;
    reader->reports |= reader->report;
    reader->is_repeated = report != NO_REPORT && reader->widths[report] == reader->csv.header.count;
    reader->widths[reader->report] = reader->csv.header.count;
    reader->has_shapes_together = reader->columns[GRID_X] >= 0;
    for (int field = GRID_Y; field <= REGISTERS; field++)
        reader->has_shapes_together &= reader->columns[field] == reader->columns[field - 1] + 1;
    double unit = reader->units[report == LAUNCHES ? DURATION : TOTAL];
    profile_loss(reader->profile, LOSS_NOTE, 0, "rounded_times",
                 reader->report != NO_REPORT && unit > 1e3,
                 "nsys rounded these times to their unit; `--timeunit ns` keeps them whole.");
}

static void read_row(struct stats_reader *reader) {
    const struct csv *csv = &reader->csv;
    if (is_header(csv)) {
        start_table(reader);
    } else if (reader->report == NO_REPORT) {
        const char *label = csv->header.count ? vec_last(&csv->header) : "";
        unread_add(reader->is_repeated ? &reader->repeated : &reader->unread, label, strlen(label),
                   csv->header.count && csv->fields.count == csv->header.count);
    } else if (csv->fields.count >= csv->header.count && !csv->has_open_quote &&
               cell_of(reader, NAME).length) {
        reader->rows++;
        reader->lost += !(reader->report == LAUNCHES ? add_launch : add_total)(reader);
        if (csv->lines.is_cut)
            profile_loss(reader->profile, LOSS_NOTE, 0, "open_line", 1,
                         "The last line has no line ending, so its name may be cut short.");
    } else { // unless it is a line of progress
        reader->lost += isdigit((unsigned char)*csv_text(csv, 0)) != 0;
    }
}

// 0 unless the head holds a report of GPU work.
static char find_delimiter(const struct input *input) {
    if (!strcasestr(input->head, "Strm") && !strcasestr(input->head, "Total Time"))
        return 0;
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        struct byte_stream *head = stream_from_memory(input->head, input->head_length);
        struct stats_reader probe = {.csv = {.lines.stream = head, .delimiter = *delimiter}};
        bool found = false;
        while (!found && csv_next(&probe.csv))
            found = is_header(&probe.csv) && take_header(&probe) != NO_REPORT;
        csv_free(&probe.csv);
        stream_close(head);
        if (found)
            return *delimiter;
    }
    return 0;
}

static bool read_stats(struct input *input, const struct read_options *options,
                       struct profile *profile, struct error *error) {
    (void)options;
    char delimiter = find_delimiter(input) ?: ',';
    SCOPED(reader_free)
    struct stats_reader reader = {profile,
                                  {.profile = profile},
                                  .csv = {.lines.stream = input->stream, .delimiter = delimiter},
                                  .style = {delimiter},
                                  .stream = NO_ROW,
                                  .error = error};
    while (!reader.failed && csv_next(&reader.csv))
        read_row(&reader);
    end_table(&reader);
    if (reader.failed || !lines_check(&reader.csv.lines, error))
        return false;
    if (profile->work.count == 0 && reader.lost > 0)
        return error_set(error,
                         "none of its rows has a name and a time; use the file as nsys wrote it");
    settle_timing(profile);
    profile_loss(profile, LOSS_DAMAGE, 0, reader.csv.lines.is_cut ? "truncated" : "repaired",
                 reader.lost, "%s %s cut off or without a usable time, and skipped",
                 show_count(reader.lost).text, plural(reader.lost, "row is", "rows are"));
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated",
                 reader.reports & LAUNCHES || reader.lost ? 0 : reader.partial_tables,
                 "the rows' shares do not add up to 100%%, so this is only a part of the report");
    warn_unread(profile, &reader.repeated,
                "the rows of a report that comes again, whose last heading is");
    note_unread(profile, &reader.unread, "rows of other reports, whose last heading is");
    return true;
}

static bool recognize(struct input *input) {
    return find_delimiter(input) != 0;
}

const struct format nsys_stats_format = {"nsys stats CSV", recognize, read_stats,
                                         .is_export = true};
