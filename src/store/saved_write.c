// A profile into a saved file.
#include <errno.h>

#include "base/file.h"
#include "store/columns.h"
#include "store/saved.h"
#include "store/saved_format.h"
#include "store/views.h"

struct writer {
    const struct profile *profile;
    sqlite3 *database;
    string_id *saved_ids; // by string id; strings that no row uses are left out
    int status;           // the first failure
    // The table that is being written:
    sqlite3_stmt *insert;
    int next_column;
    int64_t rows;
    uint64_t checksum;
};

static void execute(struct writer *writer, const char *statements) {
    if (writer->status == SQLITE_OK)
        writer->status = sqlite3_exec(writer->database, statements, NULL, NULL, NULL);
}

static void put_null(struct writer *writer) {
    sqlite3_bind_null(writer->insert, ++writer->next_column);
    writer->checksum = checksum_null(writer->checksum);
}

static void put_int(struct writer *writer, int64_t value) {
    if (value == UNKNOWN) {
        put_null(writer);
        return;
    }
    sqlite3_bind_int64(writer->insert, ++writer->next_column, value);
    writer->checksum = checksum_word(writer->checksum, (uint64_t)value);
}

static void put_real(struct writer *writer, double value) {
    if (isnan(value)) {
        put_null(writer);
        return;
    }
    sqlite3_bind_double(writer->insert, ++writer->next_column, value);
    writer->checksum = checksum_real(writer->checksum, value);
}

static void put_text(struct writer *writer, const char *text) {
    if (!text) {
        put_null(writer);
        return;
    }
    size_t length = strlen(text);
    sqlite3_bind_text(writer->insert, ++writer->next_column, text, (int)length, SQLITE_STATIC);
    writer->checksum = checksum_text(writer->checksum, text, length);
}

static void end_row(struct writer *writer) {
    sqlite3_step(writer->insert);
    writer->status = sqlite3_reset(writer->insert);
    writer->next_column = 0;
    writer->rows++;
}

struct definition {
    struct text columns, values;
    uint64_t checksum;
};

static void define_column(struct definition *table, const char *name, const char *type) {
    text_format(&table->columns, "%s\n  \"%s\" %s", table->columns.length ? "," : "", name, type);
    text_add(&table->values, table->values.length ? ", ?" : "?");
    table->checksum = checksum_text(table->checksum, name, strlen(name));
}

// Frees the definition.
static void begin_table(struct writer *writer, const char *name, struct definition *table) {
    OWNED char *create =
        format_string("CREATE TABLE " SAVED_PREFIX "%s (%s)", name, table->columns.bytes);
    OWNED char *insert =
        format_string("INSERT INTO " SAVED_PREFIX "%s VALUES (%s)", name, table->values.bytes);
    execute(writer, create);
    if (writer->status == SQLITE_OK)
        writer->status = sqlite3_prepare_v2(writer->database, insert, -1, &writer->insert, NULL);
    writer->rows = 0;
    writer->checksum = table->checksum;
    text_free(&table->columns);
    text_free(&table->values);
}

static void end_table(struct writer *writer, const char *name) {
    sqlite3_finalize(writer->insert);
    writer->insert = NULL;
    OWNED char *entry =
        format_string("INSERT INTO gpuscope_tables VALUES ('" SAVED_PREFIX "%s', %lld, '%016llx')",
                      name, (long long)writer->rows, (unsigned long long)writer->checksum);
    execute(writer, entry);
}

static void mark_used_strings(const struct profile *profile, string_id *marks) {
    for (enum set_id set = 0; set < SET_COUNT; set++) {
        for (size_t column = 0; column < profile_schema[set].column_count; column++) {
            if (profile_schema[set].columns[column].type != VALUE_TEXT)
                continue;
            const string_id *ids = set_column(profile, set, column);
            for (row_id row = 0, count = set_rows(profile, set); ids && row < count; row++)
                marks[ids[row]] = ids[row] != NO_STRING;
        }
    }
}

static void write_strings(struct writer *writer) {
    const struct profile *profile = writer->profile;
    struct definition table = {0};
    define_column(&table, "id", "INTEGER PRIMARY KEY");
    define_column(&table, "text", "TEXT");
    begin_table(writer, "strings", &table);
    mark_used_strings(profile, writer->saved_ids);
    for (string_id id = 1; !writer->status && id < pool_id_limit(&profile->strings); id++) {
        if (!writer->saved_ids[id])
            continue;
        put_int(writer, writer->saved_ids[id] = (string_id)writer->rows + 1);
        put_text(writer, text_of(profile, id));
        end_row(writer);
    }
    end_table(writer, "strings");
}

struct source_column {
    enum value_type type;
    const void *values;
    struct enum_names names;
};

static void put_value(struct writer *writer, const struct source_column *column, row_id row) {
    if (!column->values) {
        put_int(writer, UNKNOWN);
    } else if (column->type == VALUE_INT) {
        put_int(writer, ((const int64_t *)column->values)[row]);
    } else if (column->type == VALUE_REAL) {
        put_real(writer, ((const double *)column->values)[row]);
    } else if (column->type == VALUE_TEXT) {
        string_id id = ((const string_id *)column->values)[row];
        put_int(writer, id == NO_STRING ? UNKNOWN : (int64_t)writer->saved_ids[id]);
    } else if (column->type == VALUE_LINK) {
        row_id link = ((const row_id *)column->values)[row];
        put_int(writer, link == NO_ROW ? UNKNOWN : (int64_t)link);
    } else {
        uint8_t value = ((const uint8_t *)column->values)[row];
        if (column->names.names && value < column->names.count)
            put_text(writer, column->names.names[value]);
        else
            put_int(writer, value);
    }
}

static char *declared_type(const struct column_schema *column, struct enum_names names) {
    if (column->type == VALUE_TEXT || column->type == VALUE_LINK)
        return format_string("INTEGER REFERENCES " SAVED_PREFIX "%s",
                             column->type == VALUE_TEXT ? "strings"
                                                        : profile_schema[column->target].name);
    return copy_string(column->type == VALUE_REAL ? "REAL" : names.names ? "TEXT" : "INTEGER");
}

static void write_set(struct writer *writer, enum set_id set) {
    const struct set_schema *schema = &profile_schema[set];
    OWNED struct source_column *columns = NEW(struct source_column, schema->column_count);
    struct definition table = {0};
    define_column(&table, "id", "INTEGER PRIMARY KEY");
    for (size_t i = 0; i < schema->column_count; i++) {
        columns[i] = (struct source_column){
            schema->columns[i].type, set_column(writer->profile, set, i), enum_names_of(set, i)};
        OWNED char *type = declared_type(&schema->columns[i], columns[i].names);
        define_column(&table, schema->columns[i].name, type);
    }
    begin_table(writer, schema->name, &table);
    for (row_id row = 0; !writer->status && row < set_rows(writer->profile, set); row++) {
        put_int(writer, row);
        for (size_t i = 0; i < schema->column_count; i++)
            put_value(writer, &columns[i], row);
        end_row(writer);
    }
    end_table(writer, schema->name);
}

// The file gets its name only when it is complete, so it needs no journal and no locks.
static void write_database(struct writer *writer) {
    OWNED char *opening = format_string(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
        "PRAGMA application_id = %d; PRAGMA user_version = %d;"
        "CREATE TABLE gpuscope_about (name TEXT, value TEXT);"
        "INSERT INTO gpuscope_about VALUES ('written_by', 'gpuscope " GPUSCOPE_VERSION "');"
        "CREATE TABLE gpuscope_tables (name TEXT, row_count INTEGER, checksum TEXT)",
        SAVED_APPLICATION_ID, SAVED_VERSION);
    execute(writer, opening);
    write_strings(writer);
    for (enum set_id set = 0; set < SET_COUNT; set++)
        write_set(writer, set);
    SCOPED(text_free) struct text closing = {0};
    for (const struct view *view = views; view->name; view++)
        add_view_statement(&closing, view);
    text_add(&closing, "COMMIT");
    execute(writer, closing.bytes);
}

static bool explain_failure(const struct writer *writer, const char *path, struct error *error) {
    if (writer->status == SQLITE_NOMEM)
        out_of_memory();
    int cause = sqlite3_system_errno(writer->database);
    if (!cause && writer->database)
        sqlite3_file_control(writer->database, NULL, SQLITE_FCNTL_LAST_ERRNO, &cause);
    errno = writer->status == SQLITE_FULL ? ENOSPC : cause;
    return errno ? error_system(error, "%s: cannot write", path)
                 : error_set(error, "%s: cannot write: %s", path, sqlite3_errstr(writer->status));
}

bool save_profile(const struct profile *profile, const char *path, struct error *error) {
    if (!check_recorded_columns(profile, error))
        return error_prefix(error, "%s: not saved, since it could not be read back", path);
    SCOPED(output_discard) struct output_file file = {0};
    if (!output_open(&file, path, error))
        return false;
    if (!file.temporary_path)
        return error_set(error, "%s: a saved profile must be a regular file", path);
    OWNED string_id *saved_ids = NEW(string_id, pool_id_limit(&profile->strings));
    // With "./", no path passes for a URI.
    OWNED char *name =
        format_string("%s%s", *file.temporary_path == '/' ? "" : "./", file.temporary_path);
    struct writer writer = {profile, .saved_ids = saved_ids};
    writer.status = sqlite3_open_v2(name, &writer.database,
                                    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
    write_database(&writer);
    bool done = writer.status == SQLITE_OK || explain_failure(&writer, path, error);
    sqlite3_close(writer.database);
    return done && output_commit(&file, error);
}
