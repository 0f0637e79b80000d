// SQLite itself says what each table holds.
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "read/database.h"
#include "unit.h"

static const char *const columns[] = {"d", "absent", "A", "text", "id", "c"};
enum { TEXT = 3 };

// Every size of integer, reals, NULLs, texts as numbers and back, and records of up to 40 pages.
static const char rows[] =
    "WITH RECURSIVE n(i, x) AS (SELECT 1, %d UNION ALL SELECT i + 1, (x * 48271 + 11) %% "
    "2147483647 FROM n WHERE i < 3000) INSERT INTO t(id, a, text, b, c) SELECT i * 1000003, "
    "(x * 2147483647 >> x %% 64) * (1 - x %% 3), CASE x %% 7 WHEN 0 THEN NULL WHEN 1 THEN x WHEN "
    "2 THEN '' ELSE printf('%%.*c', iif(x %% 50, x %% 40, x %% 20000), 'x') || x END, "
    "zeroblob(iif(x %% 9, 0, x %% 5000)), CASE x %% 5 WHEN 0 THEN x / -3.0 WHEN 1 THEN 1e300 * (x "
    "%% 3 - 1) WHEN 2 THEN 'word' WHEN 3 THEN x %% 2 END FROM n;"
    "DELETE FROM t WHERE id %% 11 = 0 OR id / 1000003 BETWEEN 1000 AND 1300;";

static sqlite3 *make(int seed, const char *before, const char *after) {
    char path[] = "/tmp/gpuscope-btree-XXXXXX";
    close(mkstemp(path));
    OWNED char *fill = format_string(rows, seed);
    OWNED char *script = format_string("PRAGMA synchronous = 0; %s; %s %s", before, fill, after);
    sqlite3 *database;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, script, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    struct error error;
    return database_open(path, &error);
}

static void assert_same_rows(sqlite3 *database, unsigned threads, bool is_from_pages) {
    struct scan ours = scan_with_text(database, "T", columns, COUNT_OF(columns), TEXT, threads);
    struct scan theirs = scan_table(database, "T", columns, COUNT_OF(columns));
    assert_int_equal(ours.blocks != NULL, is_from_pages);
    size_t count = 0;
    for (; scan_next(&theirs); count++) {
        assert_true(scan_next(&ours));
        for (int i = 0; i < (int)COUNT_OF(columns); i++)
            assert_true(i == TEXT ? same_text(scan_text(&ours, i), scan_text(&theirs, i))
                                  : scan_int(&ours, i) == scan_int(&theirs, i));
    }
    struct error error;
    assert_false(scan_next(&ours));
    assert_true(count > 2000 && scan_finish(&ours, &error) && scan_finish(&theirs, &error));
    unlink(sqlite3_db_filename(database, "main"));
    sqlite3_close(database);
}

#define TABLE "CREATE TABLE t(id INTEGER PRIMARY KEY, a, text, b, c)"

TEST(pages_of_any_size_give_sqlites_rows) {
    for (int seed = 0; seed < 8; seed++) {
        OWNED char *before = format_string("PRAGMA page_size = %d; PRAGMA auto_vacuum = %d; " TABLE,
                                           512 << seed, seed % 2);
        const char *after = "ALTER TABLE t ADD d; UPDATE t SET d = id WHERE id % 3 = 0";
        assert_same_rows(make(seed + 1, before, after), 1 + seed % 3, true);
    }
    assert_same_rows(make(9, "CREATE TABLE t(id, a, text, b, c REAL, PRIMARY KEY(id, a))", ""), 2,
                     true);
}

TEST(what_is_unusual_is_left_to_sqlite) {
    static const char *const ways[][2] = {
        {"PRAGMA encoding = 'UTF-16le'; " TABLE, ""},
        {TABLE " WITHOUT ROWID", ""},
        {TABLE, "ALTER TABLE t ADD d DEFAULT 7"},
        {TABLE, "ALTER TABLE t ADD d AS (id + 1)"},
        {TABLE, "ALTER TABLE t RENAME TO u; CREATE VIEW t AS SELECT *, 5 AS d FROM u"},
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        assert_same_rows(make(1, ways[i][0], ways[i][1]), 2, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_of_any_size_give_sqlites_rows),
        cmocka_unit_test(what_is_unusual_is_left_to_sqlite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
