// `ncu --csv`. The details page has a row per metric or rule; the raw page has a row of units, then
// a row per launch with a column per metric.
#include "codec/csv.h"
#include "codec/cell_number.h"

#include <ctype.h>
#include <strings.h>

#include "base/map.h"
#include "base/number.h"
#include "read/format.h"
#include "read/ncu/csv_locale.h"
#include "read/ncu/csv_values.h"
#include "read/ncu/launches.h"

static const char *const header_words[] = {"Process ID", "Kernel Name", NULL};

// clang-format off
#define KNOWN_COLUMNS(X)                                                                           \
    X(ID, "ID") X(PID, "Process ID") X(PROCESS, "Process Name") X(HOST, "Host Name")               \
    X(KERNEL, "Kernel Name") X(TIME, "Kernel Time") X(CONTEXT, "Context") X(STREAM, "Stream")      \
    X(BLOCK, "Block Size") X(GRID, "Grid Size") X(DEVICE, "Device") X(CAPABILITY, "CC")            \
    X(SECTION, "Section Name") X(METRIC, "Metric Name") X(UNIT, "Metric Unit")                     \
    X(VALUE, "Metric Value") X(RULE, "Rule Name") X(RULE_TYPE, "Rule Type")                        \
    X(MESSAGE, "Rule Description") X(GAIN_SCOPE, "Estimated Speedup Type")                         \
    X(GAIN, "Estimated Speedup")                                                                   \
    X(PUSHED, "thread Domain:Push/Pop_Range:PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg")         \
    X(SPANS, "Id:Domain:Start/Stop_Range:PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg")
// clang-format on
#define COLUMN_NUMBER(name, heading) AT_##name,
#define COLUMN_HEADING(name, heading) heading,
enum known_column { KNOWN_COLUMNS(COLUMN_NUMBER) KNOWN_COLUMN_COUNT };

struct metric {
    string_id name, label, unit;
    int exponent;
};

struct reader {
    struct launches launches;
    struct csv csv;
    int columns[KNOWN_COLUMN_COUNT];
    VEC(struct metric) raw_metrics; // by column; those with no name are no metrics
    bool has_units;
    struct map launch_of_id;
    struct waiting_values values;
    struct text scratch;
    int64_t skipped, scaled;
};

static void reader_free(struct reader *reader) {
    launches_free(&reader->launches);
    csv_free(&reader->csv);
    vec_free(&reader->raw_metrics);
    map_free(&reader->launch_of_id);
    waiting_values_free(&reader->values);
    text_free(&reader->scratch);
}

static const char *cell(const struct reader *reader, enum known_column column) {
    return csv_text(&reader->csv, reader->columns[column]);
}

static string_id cell_string(struct reader *reader, enum known_column column) {
    const char *text = cell(reader, column);
    return *text ? profile_string(reader->launches.profile, text) : NO_STRING;
}

static int64_t whole_number(const char *text) {
    struct either_number both = read_either_way(text, 0);
    for (int mark = DECIMAL_POINT; mark <= DECIMAL_COMMA; mark++)
        if (both.is_valid[mark] && both.number[mark].integer >= 0)
            return both.number[mark].integer;
    return UNKNOWN;
}

static bool is_raw_page(const struct reader *reader) {
    return reader->columns[AT_METRIC] < 0;
}

// Exports that were joined end to end each have a header, and number their launches from 0.
static bool use_header(struct reader *reader, struct error *error) {
    static const char *const headings[] = {KNOWN_COLUMNS(COLUMN_HEADING)};
    for (size_t i = 0; i < KNOWN_COLUMN_COUNT; i++)
        reader->columns[i] = csv_column(&reader->csv, headings[i]);
    if (reader->columns[AT_ID] < 0 || (!is_raw_page(reader) && reader->columns[AT_VALUE] < 0))
        return error_set(error,
                         "line %lld: the header has no column '%s'; export every launch with `ncu "
                         "--csv`, without --print-summary",
                         (long long)reader->csv.line,
                         headings[reader->columns[AT_ID] < 0 ? AT_ID : AT_VALUE]);
    map_free(&reader->launch_of_id);
    reader->raw_metrics.count = 0;
    reader->has_units = false;
    for (size_t i = 0; is_raw_page(reader) && i < reader->csv.header.count; i++) {
        const char *name = reader->csv.header.items[i];
        bool is_metric = strchr(name, '_') && !strchr(name, ' ');
        vec_push(&reader->raw_metrics, (struct metric){profile_string(reader->launches.profile,
                                                                      is_metric ? name : NULL)});
    }
    return true;
}

static void set_unit(struct reader *reader, struct metric *metric, const char *unit) {
    text_truncate(&reader->scratch, 0);
    metric->exponent = add_base_unit(&reader->scratch, unit);
    metric->unit =
        profile_string(reader->launches.profile, *unit ? text_string(&reader->scratch) : NULL);
    reader->scaled += metric->exponent != 0;
}

// "(256, 1, 1)"
static void read_size(const char *text, int64_t *x, int64_t *y, int64_t *z) {
    int64_t *sizes[] = {x, y, z};
    for (size_t i = 0; i < COUNT_OF(sizes) && text && *text; i++) {
        text += strspn(text, "(,; ");
        text = parse_scaled(text, text + strspn(text, "0123456789"), 0, sizes[i]);
    }
}

// Each range is "DOMAIN:NAME:" and six more fields, in quotes.
static void read_regions(struct profile *profile, row_id launch, const char *text, int before) {
    enum { FIELDS_AFTER = 6 };
    for (const char *end; (text = strchr(text, '"')) && (end = strchr(text + 1, '"'));
         text = end + 1) {
        const char *first = text, *last = end;
        for (int i = 0; first && i < before; i++)
            first = memchr(first + 1, ':', (size_t)(end - first - 1));
        for (int i = 0; first && last && i < FIELDS_AFTER; i++)
            last = memrchr(first + 1, ':', (size_t)(last - first - 1));
        if (!first || !last)
            continue;
        row_id row = add_row(profile, measured_regions);
        profile->measured_regions.measured[row] = launch;
        profile->measured_regions.name[row] =
            profile_bytes(profile, first + 1, (size_t)(last - first - 1));
    }
}

static string_id read_architecture(struct reader *reader) {
    const char *capability = cell(reader, AT_CAPABILITY);
    size_t major = strspn(capability, "0123456789");
    if (major == 0 || major > 2)
        return NO_STRING;
    const char *minor = capability[major] ? capability + major + 1 : "0"; // a spreadsheet drops it
    OWNED char *name = format_string("sm_%.*s%.1s", (int)major, capability, minor);
    return profile_string(reader->launches.profile, name);
}

static row_id launch_of_row(struct reader *reader, int64_t id) {
    struct profile *profile = reader->launches.profile;
    row_id *launch = map_at(&reader->launch_of_id, (uint64_t)id);
    if (*launch != NO_ROW)
        return *launch;
    const char *name = cell(reader, AT_KERNEL);
    *launch = add_launch(&reader->launches, equals(name, "range")   ? MEASURED_RANGE
                                            : equals(name, "graph") ? MEASURED_GRAPH
                                                                    : MEASURED_KERNEL);
    profile->measured.name[*launch] = profile_string(profile, *name ? name : "(unnamed)");
    struct launch_facts *facts = &vec_last(&reader->launches.facts);
    struct config *config = &facts->config;
    facts->pid = whole_number(cell(reader, AT_PID));
    facts->process_name = cell_string(reader, AT_PROCESS);
    facts->device = whole_number(cell(reader, AT_DEVICE));
    facts->stream = whole_number(cell(reader, AT_STREAM));
    facts->architecture = read_architecture(reader);
    read_size(cell(reader, AT_GRID), &config->grid_x, &config->grid_y, &config->grid_z);
    read_size(cell(reader, AT_BLOCK), &config->block_x, &config->block_y, &config->block_z);
    read_regions(profile, *launch, cell(reader, AT_SPANS), 2);
    read_regions(profile, *launch, cell(reader, AT_PUSHED), 1);
    return *launch;
}

static void add_counter(struct reader *reader, row_id launch, const struct metric *metric,
                        const char *value) {
    struct profile *profile = reader->launches.profile;
    row_id row = add_row(profile, counters);
    profile->counters.measured[row] = launch;
    profile->counters.metric[row] = metric->name;
    profile->counters.label[row] = metric->label;
    profile->counters.unit[row] = metric->unit;
    add_waiting_value(&reader->values,
                      (struct waiting_value){value, reader->csv.line, row, metric->exponent});
}

// The cell holds a name, a label, or with --print-metric-name label-name "LABEL (NAME)".
static struct metric name_metric(struct reader *reader) {
    struct profile *profile = reader->launches.profile;
    const char *text = cell(reader, AT_METRIC), *bracket = strrchr(text, '(');
    if (!strchr(text, ' ') && strchr(text, '_'))
        return (struct metric){profile_string(profile, text)};
    if (bracket && bracket > text && strchr(bracket, '_') && ends_with(bracket, ")"))
        return (struct metric){profile_bytes(profile, bracket + 1, strlen(bracket) - 2),
                               profile_bytes(profile, text, (size_t)(bracket - text - 1))};
    const char *known = metric_of_label(text, cell(reader, AT_UNIT));
    if (known)
        return (struct metric){profile_string(profile, known), profile_string(profile, text)};
    OWNED char *whole = format_string("%s: %s", cell(reader, AT_SECTION), text);
    return (struct metric){profile_string(profile, whole), profile_string(profile, text)};
}

// "UncoalescedGlobalAccess" is "Uncoalesced Global Access".
static string_id title_of_rule(struct reader *reader, const char *rule) {
    text_truncate(&reader->scratch, 0);
    for (const char *at = rule; *at; at++) {
        if (at > rule && isupper((unsigned char)*at) && islower((unsigned char)at[1]))
            text_add_char(&reader->scratch, ' ');
        text_add_char(&reader->scratch, *at);
    }
    return profile_string(reader->launches.profile, text_string(&reader->scratch));
}

static void add_rule_result(struct reader *reader, row_id launch) {
    struct profile *profile = reader->launches.profile;
    struct rule_results *results = &profile->rule_results;
    const char *type = cell(reader, AT_RULE_TYPE), *scope = cell(reader, AT_GAIN_SCOPE);
    row_id row = add_row(profile, rule_results);
    results->measured[row] = launch;
    results->rule[row] = cell_string(reader, AT_RULE);
    results->title[row] = title_of_rule(reader, cell(reader, AT_RULE));
    results->message[row] = cell_string(reader, AT_MESSAGE);
    results->level[row] = equals(type, "OPT")   ? RULE_ADVICE
                          : equals(type, "WRN") ? RULE_WARNING
                          : equals(type, "ERR") ? RULE_FAILED
                                                : RULE_INFO;
    results->scope[row] = equals(scope, "global")  ? GAIN_OF_KERNEL
                          : equals(scope, "local") ? GAIN_OF_UNIT
                                                   : GAIN_UNKNOWN;
    // It follows no locale, and is too small to be grouped: any mark in it is a decimal one.
    const char *gain = cell(reader, AT_GAIN);
    enum decimal_mark mark = strchr(gain, ',') ? DECIMAL_COMMA : DECIMAL_POINT;
    struct either_number both = read_either_way(gain, 0);
    if (both.is_valid[mark])
        results->gain[row] = both.number[mark].real;
}

static void read_launch_row(struct reader *reader, row_id launch) {
    for (size_t i = 0; i < reader->raw_metrics.count; i++)
        if (reader->raw_metrics.items[i].name)
            add_counter(reader, launch, &reader->raw_metrics.items[i],
                        csv_text(&reader->csv, (int)i));
    if (*cell(reader, AT_METRIC)) {
        struct metric metric = name_metric(reader);
        set_unit(reader, &metric, cell(reader, AT_UNIT));
        add_counter(reader, launch, &metric, cell(reader, AT_VALUE));
    }
    if (*cell(reader, AT_RULE) && *cell(reader, AT_MESSAGE))
        add_rule_result(reader, launch);
}

static bool is_short_row(const struct reader *reader) {
    const struct csv *csv = &reader->csv;
    return csv->has_open_quote ||
           csv->fields.count <
               (is_raw_page(reader) ? csv->header.count : (size_t)reader->columns[AT_VALUE] + 1);
}

// It stands between the header and the first launch, and has no ID.
static bool is_units_row(const struct reader *reader) {
    return is_raw_page(reader) && reader->launch_of_id.count == 0 && !*cell(reader, AT_ID);
}

static bool read_row(struct reader *reader, struct error *error) {
    struct csv *csv = &reader->csv;
    int64_t id = whole_number(cell(reader, AT_ID));
    if (starts_with(csv_text(csv, 0), "==")) // ncu's own messages
        return true;
    if (strcasecmp(cell(reader, AT_ID), "ID") == 0) {
        csv_take_header(csv);
        return use_header(reader, error);
    }
    if (csv->lines.is_cut && is_short_row(reader)) {
        profile_loss(reader->launches.profile, LOSS_DAMAGE, 0, "truncated", 1,
                     "the file is cut off in line %lld; the lines before it were read",
                     (long long)csv->line);
    } else if (is_units_row(reader)) {
        if (reader->has_units)
            return error_set(error,
                             "line %lld: there are two rows of units, so the values have no clear "
                             "scale; export it again with `ncu --page raw --csv`",
                             (long long)csv->line);
        for (size_t i = 0; i < reader->raw_metrics.count; i++)
            set_unit(reader, &reader->raw_metrics.items[i], csv_text(csv, (int)i));
        reader->has_units = true;
    } else if (id == UNKNOWN || is_short_row(reader)) {
        reader->skipped++;
    } else if (is_raw_page(reader) && !reader->has_units) {
        return error_set(error,
                         "line %lld: the row of units is missing below the header, so the values "
                         "have no scale; export it again with `ncu --page raw --csv`",
                         (long long)csv->line);
    } else {
        read_launch_row(reader, launch_of_row(reader, id));
    }
    return true;
}

static bool read_csv(struct input *input, const struct read_options *options,
                     struct profile *profile, struct error *error) {
    SCOPED(reader_free) struct reader reader = {{profile}, csv_start(input->stream)};
    if (!csv_find_header(&reader.csv, header_words))
        return lines_check(&reader.csv.lines, error) &&
               error_set(error, "this is ncu's log, but it holds no CSV; run ncu with --csv, or "
                                "with -o NAME for a report");
    if (!use_header(&reader, error))
        return false;
    while (csv_next(&reader.csv))
        if (!read_row(&reader, error))
            return false;
    if (!lines_check(&reader.csv.lines, error) || !settle_values(&reader.values, profile, error))
        return false;
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", reader.skipped,
                 "%s %s below the header %s skipped, being no whole row of ncu's",
                 show_count(reader.skipped).text, plural(reader.skipped, "line", "lines"),
                 plural(reader.skipped, "was", "were"));
    profile_loss(profile, LOSS_NOTE, 0, "rounded", reader.scaled,
                 "ncu rounded the values that it scaled; `--print-units base` keeps every digit.");
    finish_launches(&reader.launches, options->parts);
    return true;
}

// A long log can push the header out of the head.
static bool recognize(struct input *input) {
    return csv_holds_header(input->head, input->head_length, header_words) ||
           starts_with(input->head, "==PROF== ") || input_mentions(input, "\n==PROF== ");
}

const struct format ncu_csv_format = {"Nsight Compute CSV", recognize, read_csv};
