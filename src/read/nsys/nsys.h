// Nsight Systems SQLite exports. Every table and column is optional.
#pragma once

#include "base/map.h"
#include "model/registry.h"
#include "read/database.h"
#include "read/format.h"

// Reads an export that is open, whether the user made it or we did.
bool nsys_read_database(sqlite3 *database, const struct read_options *options,
                        struct profile *profile, struct error *error);

// What the parts of the reader share.
struct nsys_reader {
    sqlite3 *database;
    struct profile *profile;
    struct registry registry;
    unsigned thread_count, parts;
    sqlite3_stmt *string_query;
    bool lost_a_string; // to damage, which a lookup cannot report
    struct map strings; // the export's string id to ours
    struct map threads; // a global thread id to its row
    struct map device_of_context;
    int64_t untimed;
    struct recent_stream {
        int64_t global_pid, device, number;
        row_id row_plus_one;
    } recent_streams[64];
};

#define NSYS_NUMBERS(reader, table, columns)                                                       \
    scan_numbers((reader)->database, table, columns, COUNT_OF(columns), (reader)->thread_count)

// Makes room for a table's rows at once, since growing a column is slow.
void nsys_expect(struct nsys_reader *reader, enum set_id set, const struct scan *scan);
// Only the strings that are asked for are copied: the rest hold the host's environment.
string_id nsys_string(struct nsys_reader *reader, int64_t id);
row_id nsys_process(struct nsys_reader *reader, int64_t global_id);
row_id nsys_thread(struct nsys_reader *reader, int64_t global_tid);
row_id nsys_stream(struct nsys_reader *reader, int64_t global_pid, int64_t device, int64_t number);
// Counts the event as untimed if not.
bool nsys_is_timed(struct nsys_reader *reader, int64_t start, int64_t end);

bool nsys_read_work(struct nsys_reader *reader, struct error *error);
bool nsys_read_syncs(struct nsys_reader *reader, struct error *error);
bool nsys_read_memory(struct nsys_reader *reader, struct error *error);
bool nsys_read_calls(struct nsys_reader *reader, struct error *error);
bool nsys_read_ranges(struct nsys_reader *reader, struct error *error);
bool nsys_read_overheads(struct nsys_reader *reader, struct error *error);
bool nsys_read_series(struct nsys_reader *reader, struct error *error);
bool nsys_read_stacks(struct nsys_reader *reader, struct error *error);
// After the stacks, which it puts in order.
bool nsys_read_os_activity(struct nsys_reader *reader, struct error *error);
bool nsys_count_unread(struct nsys_reader *reader, struct error *error);
// Names and limits for the processes, threads and devices that events have mentioned.
bool nsys_read_metadata(struct nsys_reader *reader, struct error *error);
