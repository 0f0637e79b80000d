// Saved profiles. Random damage never gets past their checksums, so the input is a list of edits
// to the columns of the version 1 fixture, which is then checked, relinked and questioned. Few
// inputs go through a file, since that takes ten times as long.
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz_questions.h"
#include "read/database.h"
#include "store/cache_entry.h"
#include "store/columns.h"
#include "store/saved.h"
#include "store/saved_format.h"

static const char fixture[] = "tests/fixtures/version1.gpuscope.gz";

struct edit {
    uint8_t set, column;
    uint16_t row;
    int8_t number;
    uint8_t shift;
};

static bool read_file(const char *path, struct profile *profile) {
    SCOPED(input_close) struct input input = {0};
    struct error error;
    sqlite3 *database = input_open(&input, path, &error) ? input_database(&input, &error) : NULL;
    return database && read_saved_profile(database, PARTS_ALL, 1, profile, &error);
}

// It is read once, and then mapped as the cache would.
static void copy_fixture(struct profile *copy) {
    static int entry = -1;
    SCOPED(profile_free) struct profile original = {0};
    if (entry < 0 &&
        (!read_file(fixture, &original) || // it must run in the repository's root
         !cache_entry_write(entry = memfd_create("fixture", 0), 1, PARTS_ALL, &original)))
        abort();
    if (cache_entry_map(entry, 1, PARTS_ALL, 1, copy) != ENTRY_MAPPED)
        abort();
}

// Links, strings and kinds stay within bounds, as the writer needs them to.
static void apply(struct profile *profile, struct edit edit) {
    enum set_id set = edit.set % SET_COUNT;
    if (set_rows(profile, set) == 0)
        return;
    size_t column = edit.column % profile_schema[set].column_count;
    const struct column_schema *schema = &profile_schema[set].columns[column];
    void *values = set_make_column(profile, set, column);
    row_id row = edit.row % set_rows(profile, set), small = (uint8_t)edit.number;
    int64_t large = (int64_t)((uint64_t)edit.number << edit.shift % 64);
    if (schema->type == VALUE_INT)
        ((int64_t *)values)[row] = edit.shift < 128 ? large : ~large;
    else if (schema->type == VALUE_REAL)
        ((double *)values)[row] = edit.shift == UINT8_MAX ? INFINITY : (double)large;
    else if (schema->type == VALUE_TEXT)
        ((string_id *)values)[row] = small % pool_id_limit(&profile->strings);
    else if (schema->type == VALUE_LINK)
        ((row_id *)values)[row] = small % (set_rows(profile, schema->target) + 1) - 1;
    else
        ((uint8_t *)values)[row] = small % max_size(enum_names_of(set, column).count, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED(profile_free) struct profile edited = {0}, reread = {0};
    copy_fixture(&edited);
    input_hash = hash_bytes(data, size);
    for (struct edit edit; size >= sizeof edit; data += sizeof edit, size -= sizeof edit) {
        memcpy(&edit, data, sizeof edit);
        apply(&edited, edit);
    }
    struct error error;
    if (input_hash >> 56 != 0) {
        if (check_recorded_columns(&edited, &error)) {
            relink_saved_profile(&edited, PARTS_ALL, 1);
            profile_index(&edited);
            ask_a_question(&edited);
        }
        return 0;
    }
    const char *folder = getenv("TMPDIR");
    OWNED char *path = format_string("%s/fuzz-%d.gpuscope", folder ? folder : "/tmp", getpid());
    bool is_read = save_profile(&edited, path, &error) && read_file(path, &reread);
    unlink(path);
    if (is_read) {
        profile_index(&reread);
        ask_a_question(&reread);
    }
    return 0;
}
