// A saved file into a profile. Tables and columns are found by name: one that the file lacks is
// unknown, and one that only a later release knows is counted. What can be derived is derived
// again, so that old files gain from new releases and no file can hold a cycle of links.
#include "link/link.h"
#include "link/measured.h"
#include "link/unrecorded.h"
#include "store/columns.h"
#include "store/saved.h"
#include "store/saved_format.h"

struct reader {
    sqlite3 *database;
    struct profile *profile;
    unsigned parts;
    VEC(string_id) strings; // by saved id - 1
    int64_t tables_known, unknown_columns;
    bool needs_later_release;
    struct error *error;
};

// A pass over one table, which is checked against its entry in gpuscope_tables.
struct pass {
    char *table;
    sqlite3_stmt *statement; // NULL for a table that is younger than the file
    int status, column_count;
    int64_t rows, stated_rows;
    uint64_t checksum, stated_checksum;
};

static void pass_free(struct pass *pass) {
    sqlite3_finalize(pass->statement);
    free(pass->table);
}

static void finalize(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
}

// The statement at its first row, or NULL.
static sqlite3_stmt *first_row(sqlite3 *database, const char *query) {
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, query, -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW)
        return statement;
    sqlite3_finalize(statement);
    return NULL;
}

static int64_t ask_number(sqlite3 *database, const char *query) {
    SCOPED(finalize) sqlite3_stmt *row = first_row(database, query);
    return row ? sqlite3_column_int64(row, 0) : UNKNOWN;
}

static bool pass_begin(struct reader *reader, const char *name, struct pass *pass) {
    pass->table = format_string(SAVED_PREFIX "%s", name);
    OWNED char *lookup = format_string(
        "SELECT row_count, checksum FROM gpuscope_tables WHERE name = '%s'", pass->table);
    OWNED char *select = format_string("SELECT * FROM %s ORDER BY rowid", pass->table);
    SCOPED(finalize) sqlite3_stmt *entry = first_row(reader->database, lookup);
    pass->status = sqlite3_prepare_v2(reader->database, select, -1, &pass->statement, NULL);
    if (!entry && !pass->statement) {
        pass->status = SQLITE_DONE;
        return true;
    }
    const char *checksum = entry ? (const char *)sqlite3_column_text(entry, 1) : NULL;
    if (!checksum || !pass->statement)
        return error_set(reader->error, "%s is missing, or not listed", pass->table);
    reader->tables_known++;
    pass->stated_rows = sqlite3_column_int64(entry, 0);
    pass->stated_checksum = strtoull(checksum, NULL, 16);
    pass->column_count = sqlite3_column_count(pass->statement);
    for (int i = 0; i < pass->column_count; i++) {
        const char *column = sqlite3_column_name(pass->statement, i);
        pass->checksum = checksum_text(pass->checksum, column, strlen(column));
    }
    return true;
}

static bool pass_next(struct pass *pass) {
    if (pass->status == SQLITE_OK || pass->status == SQLITE_ROW)
        pass->status = sqlite3_step(pass->statement);
    return pass->status == SQLITE_ROW && ++pass->rows <= pass->stated_rows;
}

struct value {
    int type;
    int64_t integer;
    double real;
    const char *text;
    size_t length;
};

// Every column of a row must be taken, in order.
static struct value pass_take(struct pass *pass, int column) {
    sqlite3_value *stored = sqlite3_column_value(pass->statement, column);
    struct value value = {sqlite3_value_type(stored)};
    if (value.type == SQLITE_INTEGER) {
        value.integer = sqlite3_value_int64(stored);
        pass->checksum = checksum_word(pass->checksum, (uint64_t)value.integer);
    } else if (value.type == SQLITE_FLOAT) {
        value.real = sqlite3_value_double(stored);
        pass->checksum = checksum_real(pass->checksum, value.real);
    } else if (value.type == SQLITE_TEXT) {
        if (!(value.text = (const char *)sqlite3_value_text(stored)))
            out_of_memory();
        value.length = (size_t)sqlite3_value_bytes(stored);
        pass->checksum = checksum_text(pass->checksum, value.text, value.length);
    } else {
        pass->checksum = checksum_null(pass->checksum);
    }
    return value;
}

static bool pass_end(struct reader *reader, const struct pass *pass) {
    if (pass->status == SQLITE_NOMEM)
        return error_set(reader->error, "%s has a record of 2 GB or more", pass->table);
    if (pass->status != SQLITE_DONE && pass->status != SQLITE_ROW)
        return error_set(reader->error, "%s: %s", pass->table, sqlite3_errstr(pass->status));
    return (pass->rows == pass->stated_rows && pass->checksum == pass->stated_checksum) ||
           error_set(reader->error, "%s is not as it was saved", pass->table);
}

static bool read_strings(struct reader *reader) {
    SCOPED(pass_free) struct pass pass = {0};
    if (!pass_begin(reader, "strings", &pass))
        return false;
    while (pass_next(&pass)) {
        string_id id = NO_STRING;
        for (int i = 0; i < pass.column_count; i++) {
            struct value value = pass_take(&pass, i);
            if (i == 1 && value.text)
                id = profile_bytes(reader->profile, value.text, value.length);
        }
        vec_push(&reader->strings, id);
    }
    return pass_end(reader, &pass);
}

// Where a column of the file goes.
struct target {
    int column; // -1 for nowhere
    enum value_type type;
    struct enum_names names;
};

static bool is_wanted(const struct reader *reader, enum set_id set) {
    bool is_derived = set == SET_kernels || set == SET_steps;
    return !is_derived && (part_of_set(set) & reader->parts) == part_of_set(set);
}

static struct target target_of(struct reader *reader, enum set_id set, const char *name) {
    int column = find_column(set, name, strlen(name));
    if (column < 0) {
        reader->unknown_columns += !equals(name, "id");
        return (struct target){-1};
    }
    const struct column_schema *schema = &profile_schema[set].columns[column];
    if (schema->type == VALUE_LINK && !is_wanted(reader, schema->target))
        return (struct target){-1};
    return (struct target){column, schema->type, enum_names_of(set, (size_t)column)};
}

static bool store_enum(const struct value *value, struct enum_names names, uint8_t *place) {
    if (!names.names) {
        *place = (uint8_t)value->integer;
        return value->type == SQLITE_INTEGER &&
               (uint64_t)value->integer < (names.count ? names.count : UINT8_MAX + 1);
    }
    for (size_t i = 0; value->text && i < names.count; i++) {
        if (names.names[i] && equals(names.names[i], value->text)) {
            *place = (uint8_t)i;
            return true;
        }
    }
    return false;
}

static bool store_value(const struct reader *reader, const struct target *target,
                        const struct value *value, void *values, row_id row) {
    if (target->type == VALUE_ENUM)
        return store_enum(value, target->names, (uint8_t *)values + row);
    if (value->type != (target->type == VALUE_REAL ? SQLITE_FLOAT : SQLITE_INTEGER))
        return false;
    if (target->type == VALUE_REAL)
        ((double *)values)[row] = value->real;
    else if (target->type == VALUE_INT)
        ((int64_t *)values)[row] = value->integer;
    else if (target->type == VALUE_LINK && (uint64_t)value->integer < NO_ROW)
        ((row_id *)values)[row] = (row_id)value->integer;
    else if (target->type == VALUE_TEXT && (uint64_t)value->integer - 1 < reader->strings.count)
        ((string_id *)values)[row] = reader->strings.items[value->integer - 1];
    else
        return false;
    return true;
}

static bool read_set(struct reader *reader, enum set_id set) {
    enum { BATCH = 4096 };
    SCOPED(pass_free) struct pass pass = {0};
    if (!pass_begin(reader, profile_schema[set].name, &pass))
        return false;
    if (!is_wanted(reader, set))
        return true;
    OWNED struct target *targets = NEW(struct target, (size_t)pass.column_count);
    for (int i = 0; i < pass.column_count; i++)
        targets[i] = target_of(reader, set, sqlite3_column_name(pass.statement, i));
    bool all_fit = true, has_new_name = false;
    for (row_id row = 0; pass_next(&pass); row++) {
        if (row % BATCH == 0) // the stated count is not believed before the rows are seen
            set_add_rows(reader->profile, set, (size_t)min_i64(BATCH, pass.stated_rows - row));
        for (int i = 0; i < pass.column_count; i++) {
            struct value value = pass_take(&pass, i);
            if (value.type == SQLITE_NULL || targets[i].column < 0 || !all_fit)
                continue;
            void *values = set_make_column(reader->profile, set, (size_t)targets[i].column);
            all_fit = store_value(reader, &targets[i], &value, values, row);
            has_new_name = !all_fit && value.text && targets[i].names.names;
            if (!all_fit)
                error_set(reader->error, "row %u of %s has an unknown %s", row, pass.table,
                          sqlite3_column_name(pass.statement, i));
        }
    }
    if (!pass_end(reader, &pass))
        return false;
    reader->needs_later_release = has_new_name;
    return all_fit;
}

static bool check_links(const struct profile *profile, enum set_id set, struct error *error) {
    for (size_t i = 0; i < profile_schema[set].column_count; i++) {
        const struct column_schema *column = &profile_schema[set].columns[i];
        if (column->type != VALUE_LINK)
            continue;
        const row_id *links = set_column(profile, set, i);
        row_id limit = set_rows(profile, column->target);
        for (row_id row = 0, count = set_rows(profile, set); links && row < count; row++)
            if (links[row] >= limit && links[row] != NO_ROW)
                return error_set(error, "the %s of row %u of " SAVED_PREFIX "%s does not exist",
                                 column->name, row, profile_schema[set].name);
    }
    return true;
}

static bool read_tables(struct reader *reader) {
    bool done = read_strings(reader);
    for (enum set_id set = 0; done && set < SET_COUNT; set++)
        done = read_set(reader, set);
    for (enum set_id set = 0; done && set < SET_COUNT; set++)
        done = check_links(reader->profile, set, reader->error);
    return done && check_recorded_columns(reader->profile, reader->error);
}

static bool refuse_later_release(sqlite3 *database, struct error *error) {
    SCOPED(finalize)
    sqlite3_stmt *row =
        first_row(database, "SELECT value FROM gpuscope_about WHERE name = 'written_by'");
    const char *writer = row ? (const char *)sqlite3_column_text(row, 0) : NULL;
    struct error cause = *error;
    return error_set(error, "%.500s: it was saved by %.60s, so upgrade this gpuscope (%s)",
                     cause.message, writer ? writer : "a later release", GPUSCOPE_VERSION);
}

bool is_saved_profile(const char *head, size_t length) {
    enum { APPLICATION_ID_AT = 68 };
    static const char magic[] = "SQLite format 3";
    return length >= APPLICATION_ID_AT + 4 && memcmp(head, magic, sizeof magic) == 0 &&
           memcmp(head + APPLICATION_ID_AT, "GPUS", 4) == 0;
}

bool read_saved_profile(sqlite3 *database, unsigned parts, unsigned threads,
                        struct profile *profile, struct error *error) {
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL); // one could run for ever
    int64_t version = ask_number(database, "PRAGMA user_version");
    if (version > SAVED_VERSION) {
        error_set(error, "this saved profile has version %lld, newer than the %d known here",
                  (long long)version, SAVED_VERSION);
        return refuse_later_release(database, error);
    }
    // Stand-ins for measured launches are taken back through both their calls and their ranges.
    struct reader reader = {database, profile, parts & PARTS_HOST ? parts | PARTS_HOST : parts,
                            .error = error};
    bool done = version < 1 ? error_set(error, "it has no version") : read_tables(&reader);
    vec_free(&reader.strings);
    if (reader.needs_later_release)
        return refuse_later_release(database, error);
    if (!done) {
        struct error cause = *error;
        return error_set(error,
                         "the saved profile is damaged or was edited (%.500s); copy it again, or "
                         "save it again from its captures",
                         cause.message);
    }
    int64_t tables = ask_number(database, "SELECT count(*) FROM gpuscope_tables");
    int64_t unknown = max_i64(tables, reader.tables_known) - reader.tables_known;
    profile_loss(profile, LOSS_WARNING, 0, "later_release", unknown + reader.unknown_columns,
                 "its saved profile has tables or columns that only a later gpuscope reads");
    relink_saved_profile(profile, reader.parts, threads);
    return true;
}

void relink_saved_profile(struct profile *profile, unsigned parts, unsigned threads) {
    demote_measured(profile);
    settle_unrecorded(profile);
    profile_relink(profile, parts, threads);
}
