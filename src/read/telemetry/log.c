// The three syntaxes of telemetry logs, each cut into headings and values for rows.c.
#include "base/pattern.h"
#include "codec/csv.h"
#include "codec/json_tree.h"
#include "read/telemetry/rows.h"

enum syntax { NO_LOG, DELIMITED, HEADERLESS, SPACED, JSON_LINES };
enum { LINES_BEFORE_HEADER = 20 };

static void words_free(word_list *words) {
    vec_free(words);
}

// Cuts `text` up in place.
static void split_at(char *text, const char *separators, word_list *words) {
    words->count = 0;
    for (char *word; (word = strsep(&text, separators));)
        if (*word)
            vec_push(words, word);
}

// A spreadsheet may put the space after nvidia-smi's comma, and any padding, inside quotes. A log
// copied from a web page has no-break spaces.
static char *unpadded(char *text) {
    size_t length = 0;
    for (const char *letter = text; *letter; letter++) {
        bool is_no_break = letter[0] == '\xC2' && letter[1] == '\xA0';
        text[length++] = (char)(is_no_break ? ' ' : *letter);
        letter += is_no_break;
    }
    while (length > 0 && strchr(" \t", text[length - 1]))
        length--;
    text[length] = '\0';
    return text + strspn(text, " \t");
}

static bool next_delimited(struct csv *csv, word_list *words) {
    words->count = 0;
    if (!csv_next(csv))
        return false;
    VEC_EACH(field, &csv->fields)
        vec_push(words, field->length ? unpadded(field->text) : field->text);
    return true;
}

// A dmon heading is a comment. Commas come with its --format csv.
static bool next_spaced(struct lines *lines, word_list *words, bool *is_comment) {
    if (!lines_next(lines))
        return false;
    lines->text[lines->length] = '\0';
    *is_comment = lines->text[strspn(lines->text, " \t")] == '#';
    split_at(unpadded(lines->text), "# \t,", words);
    return true;
}

// The members of a line's object, with an array as one text. None if it is no object.
static void split_object(const struct lines *lines, struct arena *arena, word_list *keys,
                         word_list *values) {
    struct error ignored;
    const struct json *object = json_parse(lines->text, lines->length, arena, &ignored);
    keys->count = values->count = 0;
    for (const struct json *member = object && object->type == JSON_OBJECT ? object->first : NULL;
         member; member = member->next) {
        SCOPED(text_free) struct text items = {0};
        for (const struct json *item = member->first; item; item = item->next)
            text_format(&items, "%s ", item->text ? item->text : "?");
        vec_push(keys, member->key);
        vec_push(values, member->first                ? arena_string(arena, items.bytes)
                         : member->type == JSON_ARRAY ? "none"
                         : member->type == JSON_NULL || !member->text ? ""
                                                                      : member->text);
    }
}

// nvidia-smi's own spelling of a time, or of an amount.
static bool looks_like_readings(const word_list *words) {
    struct wall_clock clock = {0};
    int64_t number;
    size_t numbers = 0, telltales = 0;
    VEC_EACH(word, words) {
        bool is_number = **word >= '0' && **word <= '9';
        numbers += is_number;
        telltales += is_number && (ends_with(*word, " MiB") || ends_with(*word, " %") ||
                                   ends_with(*word, " W") || ends_with(*word, " MHz") ||
                                   (strchr(*word, '/') && parse_moment(&clock, *word, &number)));
    }
    return telltales > 0 && numbers >= 2 && numbers * 2 >= words->count;
}

static enum syntax syntax_of_line(const char *text, size_t length, bool is_first) {
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(words_free) word_list words = {0};
    SCOPED(words_free) word_list values = {0};
    char *line = arena_copy(&arena, text, length), first = line[strspn(line, " \t")];
    if (first == '{') {
        split_object(&(struct lines){.text = line, .length = length}, &arena, &words, &values);
        return is_first && header_dialect(&words, OWN) ? JSON_LINES : NO_LOG;
    }
    if (first == '#') {
        split_at(unpadded(line), "# \t,", &words);
        return header_dialect(&words, DMON) ? SPACED : NO_LOG;
    }
    struct byte_stream *stream = stream_from_memory(text, length);
    SCOPED(csv_free) struct csv csv = csv_start(stream);
    next_delimited(&csv, &words);
    enum syntax syntax = header_dialect(&words, OWN | QUERY)       ? DELIMITED
                         : is_first && looks_like_readings(&words) ? HEADERLESS
                                                                   : NO_LOG;
    stream_close(stream);
    return syntax;
}

static enum syntax syntax_of(const struct input *input) {
    enum syntax syntax = NO_LOG;
    const char *line = input->head;
    for (int number = 0; !syntax && number <= LINES_BEFORE_HEADER; number++) {
        line += strspn(line, " \t\r\n");
        size_t length = strcspn(line, "\r\n");
        syntax = length ? syntax_of_line(line, length, number == 0) : NO_LOG;
        line += length;
    }
    return syntax;
}

static bool split_columns(const char *columns, struct arena *arena, word_list *names,
                          struct error *error) {
    bool has_reading = false;
    char *rest = arena_string(arena, columns);
    for (char *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " ");
        name[strcspn(name, " [")] = '\0';
        const struct field *field = find_field(name, OWN | QUERY);
        // nvidia-smi has hundreds more, so only a near miss is refused.
        for (const struct field *known = telemetry_fields; !field && known->name; known++)
            if (known->dialects != DMON && strlen(name) > 7 &&
                edit_distance(name, known->name) <= 2)
                return error_usage(error, "--columns names '%s'; did you mean '%s'?", name,
                                   known->name);
        has_reading |= is_reading(field);
        vec_push(names, *name ? name : "-");
    }
    return has_reading || error_usage(error, "--columns names no reading; give the list that "
                                             "nvidia-smi's --query-gpu had, such as "
                                             "timestamp,utilization.gpu,memory.used");
}

bool check_telemetry_columns(const char *columns, struct error *error) {
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(words_free) word_list names = {0};
    return split_columns(columns, &arena, &names, error);
}

// A wrong list would give wrong answers, so the first row must fit it in full.
static bool check_first_row(const struct row_reader *reader, const struct csv *csv, bool was_added,
                            struct error *error) {
    if (was_added && !reader->unreadable.count && !reader->untimed.count)
        return true;
    if (!was_added && csv->fields.count != reader->column_count)
        return error_set(error, "--columns names %zu columns, but line %lld has %zu",
                         reader->column_count, (long long)csv->line, csv->fields.count);
    return error_set(error, "line %lld does not fit --columns%s%s; check their order",
                     (long long)csv->line, reader->unreadable.count ? ", with " : "",
                     reader->unreadable.first);
}

static bool read_delimited(struct row_reader *reader, struct byte_stream *stream,
                           struct error *error) {
    SCOPED(csv_free) struct csv csv = csv_start(stream);
    SCOPED(words_free) word_list words = {0};
    bool must_fit = reader->column_count > 0;
    while (next_delimited(&csv, &words)) {
        reader->numbers.delimiter = csv.delimiter;
        bool was_added = rows_add(reader, &words, csv.line, csv.lines.is_cut);
        // Each run that is appended to a log starts with a header.
        if (!was_added && header_dialect(&words, OWN | QUERY))
            rows_bind(reader, &words, OWN | QUERY);
        else if (must_fit && !check_first_row(reader, &csv, was_added, error))
            return false;
        else if (reader->column_count == 0)
            csv.delimiter = 0; // a title above the header
        else if (!was_added && !rows_add_complaint(reader, &words, csv.line))
            rows_skip(reader, csv.line, csv.lines.is_cut);
        must_fit = false;
    }
    return lines_check(&csv.lines, error);
}

static bool read_spaced(struct row_reader *reader, struct byte_stream *stream,
                        struct error *error) {
    SCOPED(lines_free) struct lines lines = {.stream = stream};
    SCOPED(words_free) word_list words = {0};
    for (bool is_comment; next_spaced(&lines, &words, &is_comment);)
        if (is_comment && header_dialect(&words, DMON))
            rows_bind(reader, &words, DMON);
        else if (!is_comment && words.count > 0 && reader->column_count > 0 &&
                 !rows_add_complaint(reader, &words, lines.number) &&
                 !rows_add(reader, &words, lines.number, lines.is_cut))
            rows_skip(reader, lines.number, lines.is_cut);
    return lines_check(&lines, error);
}

static bool read_json_lines(struct row_reader *reader, struct byte_stream *stream,
                            struct error *error) {
    SCOPED(lines_free) struct lines lines = {.stream = stream};
    SCOPED(words_free) word_list keys = {0};
    SCOPED(words_free) word_list values = {0};
    while (lines_next(&lines)) {
        SCOPED(arena_free) struct arena arena = {0};
        lines.text[lines.length] = '\0';
        if (strspn(lines.text, " \t") == lines.length)
            continue;
        split_object(&lines, &arena, &keys, &values);
        rows_bind(reader, &keys, OWN);
        bool names_gpu = false;
        VEC_EACH(binding, &reader->bindings)
            names_gpu |= binding->field->kind == FIELD_GPU;
        if (!names_gpu || !rows_add(reader, &values, lines.number, false))
            rows_skip(reader, lines.number, lines.is_cut);
    }
    return lines_check(&lines, error);
}

static bool bind_given_columns(struct row_reader *reader, struct error *error) {
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(words_free) word_list names = {0};
    if (!split_columns(reader->options->columns, &arena, &names, error))
        return false;
    rows_bind(reader, &names, OWN | QUERY);
    return true;
}

bool read_telemetry_log(struct input *input, const struct telemetry_options *options,
                        struct profile *profile, struct error *error) {
    SCOPED(rows_free) struct row_reader reader = {profile, options, {','}};
    enum syntax syntax = syntax_of(input);
    bool lacks_header = syntax == NO_LOG || syntax == HEADERLESS;
    if (lacks_header && !options->columns)
        return error_set(
            error, "this looks like an nvidia-smi log with no header; say what it holds, as "
                   "in `gpuscope monitor LOG --columns timestamp,utilization.gpu,memory.used`");
    if (lacks_header && !bind_given_columns(&reader, error))
        return false;
    if (!(syntax == SPACED       ? read_spaced
          : syntax == JSON_LINES ? read_json_lines
                                 : read_delimited)(&reader, input->stream, error))
        return false;
    if (reader.rows == 0 && reader.skipped.count > 0)
        return error_set(error, "no line fits the columns, from line %lld on",
                         (long long)reader.skipped.first_line);
    rows_finish(&reader);
    return true;
}

static bool recognize(struct input *input) {
    return syntax_of(input) != NO_LOG;
}

static bool read_whole(struct input *input, const struct read_options *options,
                       struct profile *profile, struct error *error) {
    (void)options;
    return read_telemetry_log(input, &(struct telemetry_options){0}, profile, error);
}

const struct format telemetry_log_format = {"telemetry log", recognize, read_whole};
