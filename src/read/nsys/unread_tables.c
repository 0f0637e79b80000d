// Counts the events that an export holds in tables that no part of the reader knows.
#include "read/nsys/nsys.h"
#include "read/unread.h"

// CUPTI's overhead is in PROFILER_OVERHEAD too.
static const char unknown_tables[] =
    "SELECT name FROM sqlite_master AS t WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%' "
    "AND replace(name, 'CUPTI_ACTIVITY_KIND_', '') NOT IN ('KERNEL', 'MEMCPY', 'MEMSET', "
    "'GRAPH_TRACE', 'RUNTIME', 'DRIVER', 'SYNCHRONIZATION', 'CUDA_EVENT', 'OVERHEAD', "
    "'PROFILER_OVERHEAD', 'NVTX_EVENTS', 'CUDA_GPU_MEMORY_USAGE_EVENTS', 'GPU_METRICS', "
    "'COMPOSITE_EVENTS', 'OSRT_API', 'MPI_RANKS', 'DIAGNOSTIC_EVENT') AND EXISTS "
    "(SELECT 1 FROM pragma_table_info(t.name) AS c WHERE c.name IN ('start', 'timestamp')) "
    "ORDER BY name";

// nsys only appends, so the last row's id is the count, and costs no pass.
static int64_t rows_in(sqlite3 *database, const char *table) {
    char *query = sqlite3_mprintf("SELECT max(rowid) FROM \"%w\"", table);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database, query, -1, &statement, NULL);
    int64_t count =
        statement && sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    sqlite3_free(query);
    return max_i64(count, 0);
}

bool nsys_count_unread(struct nsys_reader *reader, struct error *error) {
    struct unread work = {0}, others = {0};
    struct scan scan = {reader->database, .table = "its list of tables", .status = SQLITE_OK};
    scan.status = sqlite3_prepare_v2(reader->database, unknown_tables, -1, &scan.statement, NULL);
    while (scan_next(&scan)) {
        const char *table = scan_text(&scan, 0) ?: "";
        // The GPU's side of Vulkan, Direct3D and OpenGL.
        unread_add(ends_with(table, "_WORKLOAD") ? &work : &others, table, strlen(table),
                   rows_in(reader->database, table));
    }
    warn_unread(reader->profile, &work, "the rows of these tables");
    note_unread(reader->profile, &others, "rows of these tables");
    return scan_finish(&scan, error);
}
