// One table as an Arrow IPC stream: its schema, a dictionary for each column of names, and batches
// of rows. The order of each header's fields is that of Arrow's Schema.fbs and Message.fbs.
#include "base/intern.h"
#include "base/utf8.h"
#include "render/flatbuffer.h"
#include "render/render.h"

enum { BATCH_ROWS = 1 << 14, RECENT_NAMES = 256, VERSION_5 = 4, DOUBLE_PRECISION = 2 };
enum header { HEADER_SCHEMA = 1, HEADER_DICTIONARY, HEADER_BATCH };
// Text and lists are of the "large" types, whose offsets cannot overflow.
enum type { TYPE_INT = 2, TYPE_REAL = 3, TYPE_BOOL = 6, TYPE_TEXT = 20, TYPE_LIST = 21 };

struct field {
    size_t column;
    enum type type;
    bool is_json;          // its cells fit no one type, so each is written as JSON text
    unsigned kinds;        // a bit for each enum cell_kind in it
    bool has_wide_integer; // one that a real would round
    struct string_pool names;
    uint32_t *indices; // by row, into `names`
    struct {
        const char *text;
        string_id id;
    } recent[RECENT_NAMES]; // by address, since most cells share the profile's strings
};

struct writer {
    FILE *out;
    const struct table *table;
    struct field *fields;
    size_t field_count;
    struct text header, body, scratch;
    int_list nodes, buffers; // in pairs: a length and a count of nulls; an offset and a length
};

static const char *mended(struct text *scratch, const char *string) {
    text_truncate(scratch, 0);
    utf8_add_mended(scratch, string, strlen(string));
    return text_string(scratch);
}

static uint32_t index_of_name(struct field *field, const char *name, struct text *scratch) {
    __auto_type recent = &field->recent[(uintptr_t)name / 8 % RECENT_NAMES];
    if (recent->text != name) {
        const char *valid = utf8_is_valid(name, strlen(name)) ? name : mended(scratch, name);
        recent->id = pool_intern(&field->names, valid, strlen(valid));
        recent->text = name;
    }
    return recent->id - 1;
}

static void survey_cell(struct writer *writer, struct field *field, size_t row) {
    const int64_t exact = INT64_C(1) << 53;
    const struct cell *cell = table_cell(writer->table, row, field->column);
    field->kinds |= 1U << cell->kind;
    if (cell->kind == CELL_INT)
        field->has_wide_integer |= cell->integer > exact || cell->integer < -exact;
    if (cell->kind != CELL_TEXT)
        return;
    field->indices = field->indices ?: NEW(uint32_t, table_rows(writer->table));
    field->indices[row] = index_of_name(field, cell->text, &writer->scratch);
}

// The declared type where the cells allow it, so that it is the same for every capture.
static void choose_type(struct field *field, enum column_type declared) {
    static const enum cell_kind usual[] = {
        [COLUMN_TEXT] = CELL_TEXT, [COLUMN_ID] = CELL_INT,    [COLUMN_COUNT] = CELL_INT,
        [COLUMN_NS] = CELL_INT,    [COLUMN_BYTES] = CELL_INT, [COLUMN_PERCENT] = CELL_REAL,
        [COLUMN_REAL] = CELL_REAL, [COLUMN_BOOL] = CELL_BOOL, [COLUMN_LIST] = CELL_LIST,
        [COLUMN_ANY] = CELL_NULL};
    unsigned kinds = (field->kinds | 1U << usual[declared]) & ~(1U << CELL_NULL);
    if (kinds & 1U << CELL_REAL && !field->has_wide_integer)
        kinds &= ~(1U << CELL_INT);
    field->is_json = kinds & (kinds - 1);
    field->type = kinds == 0 || kinds == 1U << CELL_INT ? TYPE_INT
                  : kinds == 1U << CELL_REAL            ? TYPE_REAL
                  : kinds == 1U << CELL_BOOL            ? TYPE_BOOL
                  : kinds == 1U << CELL_LIST            ? TYPE_LIST
                                                        : TYPE_TEXT;
}

static void find_fields(struct writer *writer) {
    const struct table *table = writer->table;
    writer->fields = NEW(struct field, table->column_count);
    for (size_t column = 0; column < table->column_count; column++)
        if (!(table->columns[column].flags & TEXT_ONLY))
            writer->fields[writer->field_count++].column = column;
    for (size_t row = 0, rows = table_rows(table); row < rows; row++)
        for (size_t i = 0; i < writer->field_count; i++)
            survey_cell(writer, &writer->fields[i], row);
    for (size_t i = 0; i < writer->field_count; i++)
        choose_type(&writer->fields[i], table->columns[writer->fields[i].column].type);
}

static bool has_dictionary(const struct field *field) {
    return field->type == TYPE_TEXT && !field->is_json;
}

// The body must be complete. Returns the link to the header.
static size_t start_message(struct writer *writer, enum header header) {
    flat_start(&writer->header);
    int64_t body_bytes = (int64_t)writer->body.length;
    return flat_field(flat_table(&writer->header, 0, VERSION_5, header, FLAT_LINK, body_bytes), 2);
}

// An empty one ends the stream.
static void send_message(struct writer *writer) {
    pad_to_eight(&writer->header);
    const uint32_t prefix[] = {UINT32_MAX, (uint32_t)writer->header.length};
    fwrite(prefix, sizeof prefix, 1, writer->out);
    fwrite(text_string(&writer->header), 1, writer->header.length, writer->out);
    fwrite(text_string(&writer->body), 1, writer->body.length, writer->out);
    writer->header.length = writer->body.length = writer->nodes.count = writer->buffers.count = 0;
}

static void describe_metadata(struct text *out, size_t link, const char *value) {
    size_t pair = flat_table(out, flat_links(out, link, 1), FLAT_LINK, FLAT_LINK);
    flat_string(out, flat_field(pair, 0), "gpuscope");
    flat_string(out, flat_field(pair, 1), value);
}

// Returns the link to its children, which are for the caller to add.
static size_t describe_field(struct text *out, size_t link, const char *name, enum type type,
                             int64_t dictionary, bool is_json) {
    size_t field = flat_table(out, link, FLAT_LINK, true, type, FLAT_LINK,
                              dictionary == UNKNOWN ? UNKNOWN : FLAT_LINK, FLAT_LINK,
                              is_json ? FLAT_LINK : UNKNOWN);
    flat_string(out, flat_field(field, 0), name);
    if (type == TYPE_INT)
        flat_table(out, flat_field(field, 3), 64, true);
    else
        flat_table(out, flat_field(field, 3), type == TYPE_REAL ? DOUBLE_PRECISION : UNKNOWN);
    if (dictionary != UNKNOWN) {
        size_t encoding = flat_table(out, flat_field(field, 4), dictionary, FLAT_LINK);
        flat_table(out, flat_field(encoding, 1), 32, true);
    }
    if (is_json)
        describe_metadata(out, flat_field(field, 6), "json");
    return flat_field(field, 5);
}

static void send_schema(struct writer *writer, const char *about) {
    struct text *out = &writer->header;
    size_t schema =
        flat_table(out, start_message(writer, HEADER_SCHEMA), UNKNOWN, FLAT_LINK, FLAT_LINK);
    size_t fields = flat_links(out, flat_field(schema, 1), writer->field_count);
    for (size_t i = 0; i < writer->field_count; i++) {
        const struct field *field = &writer->fields[i];
        const char *name = mended(&writer->scratch, writer->table->columns[field->column].name);
        size_t link = describe_field(out, flat_item(fields, i), name, field->type,
                                     has_dictionary(field) ? (int64_t)i : UNKNOWN, field->is_json);
        size_t children = flat_links(out, link, field->type == TYPE_LIST);
        if (field->type == TYPE_LIST)
            flat_links(out, describe_field(out, children, "item", TYPE_TEXT, UNKNOWN, false), 0);
    }
    describe_metadata(out, flat_field(schema, 2), about);
    send_message(writer);
}

static void push_pair(int_list *pairs, size_t first, size_t second) {
    vec_push(pairs, (int64_t)first);
    vec_push(pairs, (int64_t)second);
}

// Zeroed, and valid until the next one is added.
static void *add_buffer(struct writer *writer, size_t bytes) {
    struct text *body = &writer->body;
    size_t padded = bytes + -bytes % 8;
    push_pair(&writer->buffers, body->length, bytes);
    void *buffer = memset(text_reserve(body, padded), 0, padded);
    body->length += padded;
    return buffer;
}

// Strings on their way into a batch.
struct strings {
    struct text bytes;
    int_list ends;
};

static void end_string(struct strings *strings) {
    vec_push(&strings->ends, (int64_t)strings->bytes.length);
}

// Frees them.
static void add_strings(struct writer *writer, struct strings *strings) {
    int64_t *offsets = add_buffer(writer, (strings->ends.count + 1) * sizeof *offsets);
    VEC_EACH(end, &strings->ends)
        *++offsets = *end;
    size_t length = strings->bytes.length;
    memcpy(add_buffer(writer, length), text_string(&strings->bytes), length);
    text_free(&strings->bytes);
    vec_free(&strings->ends);
}

static void add_array_of_strings(struct writer *writer, struct strings *strings) {
    push_pair(&writer->nodes, strings->ends.count, 0);
    add_buffer(writer, 0); // no validity bits, since none is null
    add_strings(writer, strings);
}

static void describe_batch(struct writer *writer, size_t link, size_t rows) {
    struct text *out = &writer->header;
    const size_t pair_bytes = 2 * sizeof(int64_t);
    size_t batch = flat_table(out, link, (int64_t)rows, FLAT_LINK, FLAT_LINK);
    flat_vector(out, flat_field(batch, 1), writer->nodes.items, writer->nodes.count / 2,
                pair_bytes);
    flat_vector(out, flat_field(batch, 2), writer->buffers.items, writer->buffers.count / 2,
                pair_bytes);
}

static void send_dictionary(struct writer *writer, size_t id) {
    const struct string_pool *names = &writer->fields[id].names;
    struct strings strings = {0};
    VEC_EACH(name, &names->entries) {
        text_append(&strings.bytes, name->bytes, name->length);
        end_string(&strings);
    }
    add_array_of_strings(writer, &strings);
    size_t link = start_message(writer, HEADER_DICTIONARY);
    size_t dictionary = flat_table(&writer->header, link, (int64_t)id, FLAT_LINK);
    describe_batch(writer, flat_field(dictionary, 1), names->entries.count);
    send_message(writer);
}

// A stretch of one column.
struct cells {
    const struct cell *first;
    size_t count, stride;
};

static const struct cell *cell_at(struct cells cells, size_t index) {
    return cells.first + index * cells.stride;
}

static void add_validity(struct writer *writer, struct cells cells) {
    uint8_t *bits = add_buffer(writer, (cells.count + 7) / 8);
    size_t nulls = 0;
    for (size_t i = 0; i < cells.count; i++) {
        bool is_null = cell_at(cells, i)->kind == CELL_NULL;
        bits[i / 8] |= !is_null << i % 8;
        nulls += is_null;
    }
    push_pair(&writer->nodes, cells.count, nulls);
}

static void add_bools(struct writer *writer, struct cells cells) {
    uint8_t *bits = add_buffer(writer, (cells.count + 7) / 8);
    for (size_t i = 0; i < cells.count; i++)
        bits[i / 8] |= (cell_at(cells, i)->kind == CELL_BOOL && cell_at(cells, i)->integer)
                       << i % 8;
}

static void add_integers(struct writer *writer, struct cells cells) {
    int64_t *values = add_buffer(writer, cells.count * sizeof *values);
    for (size_t i = 0; i < cells.count; i++)
        values[i] = cell_at(cells, i)->kind == CELL_INT ? cell_at(cells, i)->integer : 0;
}

static void add_reals(struct writer *writer, struct cells cells) {
    double *values = add_buffer(writer, cells.count * sizeof *values);
    for (size_t i = 0; i < cells.count; i++) {
        const struct cell *cell = cell_at(cells, i);
        if (cell->kind != CELL_NULL)
            values[i] = cell->kind == CELL_INT ? (double)cell->integer : cell->real;
    }
}

static void add_lists(struct writer *writer, struct cells cells) {
    struct strings items = {0};
    int64_t *offsets = add_buffer(writer, (cells.count + 1) * sizeof *offsets);
    for (size_t i = 0; i < cells.count; i++) {
        const struct cell *cell = cell_at(cells, i);
        for (size_t item = 0; cell->kind == CELL_LIST && cell->list[item]; item++) {
            utf8_add_mended(&items.bytes, cell->list[item], strlen(cell->list[item]));
            end_string(&items);
        }
        offsets[i + 1] = (int64_t)items.ends.count;
    }
    add_array_of_strings(writer, &items);
}

static void add_json_texts(struct writer *writer, struct cells cells) {
    struct strings texts = {0};
    for (size_t i = 0; i < cells.count; i++) {
        if (cell_at(cells, i)->kind != CELL_NULL)
            add_json_cell(&texts.bytes, cell_at(cells, i));
        end_string(&texts);
    }
    add_strings(writer, &texts);
}

static void add_indices(struct writer *writer, const struct field *field, size_t first,
                        size_t rows) {
    uint32_t *indices = add_buffer(writer, rows * sizeof *indices);
    if (field->indices)
        memcpy(indices, field->indices + first, rows * sizeof *indices);
}

static void send_batch(struct writer *writer, size_t first, size_t rows) {
    static void (*const add_values[])(struct writer *, struct cells) = {
        [TYPE_INT] = add_integers, [TYPE_REAL] = add_reals,      [TYPE_BOOL] = add_bools,
        [TYPE_LIST] = add_lists,   [TYPE_TEXT] = add_json_texts,
    };
    for (size_t i = 0; i < writer->field_count; i++) {
        const struct field *field = &writer->fields[i];
        struct cells cells = {table_cell(writer->table, first, field->column), rows,
                              writer->table->column_count};
        add_validity(writer, cells);
        if (has_dictionary(field))
            add_indices(writer, field, first, rows);
        else
            add_values[field->type](writer, cells);
    }
    describe_batch(writer, start_message(writer, HEADER_BATCH), rows);
    send_message(writer);
}

static void writer_free(struct writer *writer) {
    for (size_t i = 0; i < writer->field_count; i++) {
        pool_free(&writer->fields[i].names);
        free(writer->fields[i].indices);
    }
    free(writer->fields);
    text_free(&writer->header);
    text_free(&writer->body);
    text_free(&writer->scratch);
    vec_free(&writer->nodes);
    vec_free(&writer->buffers);
}

void render_arrow(FILE *out, const struct result *result, const struct render_options *options) {
    static const struct table nothing;
    const struct table *table = options->only ?: result_main_table(result);
    SCOPED(writer_free) struct writer writer = {out, table ?: &nothing};
    SCOPED(text_free) struct text about = {0};
    add_json_without_rows(&about, result, table);
    find_fields(&writer);
    send_schema(&writer, about.bytes);
    for (size_t i = 0; i < writer.field_count; i++)
        if (has_dictionary(&writer.fields[i]))
            send_dictionary(&writer, i);
    size_t rows = table_rows(writer.table);
    for (size_t first = 0; first < rows && !ferror(out); first += BATCH_ROWS)
        send_batch(&writer, first, min_size(rows - first, BATCH_ROWS));
    send_message(&writer);
}
